"""Pass on what an outside service says of its own error, without secrets or the text we sent."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

_LONGEST = 400
_READ = 4000
_ECHO = 3  # So many words in a row, as we sent them, are taken for an echo.
_MESSAGE_KEYS = (
    "error_description",
    "message",
    "msg",
    "info",
    "detail",
    "title",
    "error",
    "errorMessages",
    "errors",
    "status",
    "code",
)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_ESCAPE = re.compile(r"\\[nrt]")
_TOKEN = re.compile(
    r"\b(?:Bearer|Basic) \S{12,}|\b(?:sk|xox\w|xapp|ntn|secret|gh\w|glpat)[-_][\w*.-]{6,}"
    r"|\S*\*{3}\S*|[\w+=]{40,}|(?<=://)[^\s/@]+(?=@)"
)


def explanation(reply: Any, *, sent: Any = None, secrets: Iterable[str | None] = ()) -> str:
    """A sentence to append to an error, with its leading space. Empty if the reply gives no reason.

    `reply` is the error's body, raw or parsed. `sent` is the request's, which some servers quote.
    """
    if isinstance(reply, bytes):
        reply = reply[:100_000].decode(errors="replace")
    if isinstance(reply, str):
        try:
            reply = json.loads(reply)
        except (RecursionError, ValueError):
            reply = "" if re.search(r"<(html|body|!doctype)", reply, re.I) else reply
    text = _ESCAPE.sub(" ", _message(reply)[:_READ])
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "…")
    text = _without_echoes(_TOKEN.sub("…", text), sent)
    text = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    if not _WORD.search(text):
        return ""
    return f' It said: "{text[:_LONGEST]}{"…" if len(text) > _LONGEST else ""}".'


def _message(reply: Any, depth: int = 0) -> str:
    if isinstance(reply, str):
        return reply
    if depth > 4:
        return ""
    if isinstance(reply, dict):
        reply = [reply.get(key) for key in _MESSAGE_KEYS]
    found = (_message(each, depth + 1) for each in reply) if isinstance(reply, list) else ()
    return next(filter(None, found), "")


def _without_echoes(text: str, sent: Any) -> str:
    words = list(_WORD.finditer(text))
    said = [word[0].casefold() for word in words]
    runs: set[tuple[str, ...]] = set()
    for each in _prose_in(sent):
        own = _WORD.findall(each.casefold())
        runs.update(tuple(own[at : at + _ECHO]) for at in range(max(len(own) - _ECHO, 0) + 1))
    echoed = {
        at + n
        for at in range(len(said))
        for length in range(1, _ECHO + 1)
        if tuple(said[at : at + length]) in runs
        for n in range(length)
    }
    for at in sorted(echoed & {*range(len(words))}, reverse=True):
        text = f"{text[: words[at].start()]}…{text[words[at].end() :]}"
    return re.sub(r"…(?:\W*…)+", "…", text)


def _prose_in(sent: Any) -> Iterator[str]:
    """Its texts. A model's name and the like are what an explanation is about, and may stay."""
    if isinstance(sent, str):
        yield sent
    elif isinstance(sent, dict):
        yield from _prose_in([v for k, v in sent.items() if k not in ("model", "role", "type")])
    elif isinstance(sent, list | tuple):
        for each in sent:
            yield from _prose_in(each)
