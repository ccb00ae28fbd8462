"""Slack's own markup, for where it takes no Markdown block: private replies and the Home tab."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from markdown_it.token import Token

from bot.chat import flat
from bot.chat.flat import Line

MAX_TEXT = 3000
"""Of one text object."""
_MAX_LINK = 2000
_BROADCAST = re.compile(r"(?<![^\W_])@(?=(here|channel|everyone|group)\b)", re.I)
_EMPHASIS = {"strong": "*", "em": "_", "s": "~"}
# A word that Slack would take to open emphasis. It has no escape, so that word is shown as code.
_WOULD_BE_EMPHASIS = re.compile(
    r"(?<![^\s(])(?=[^\s`]{0,200}?(?<![^\W_])([*_~])[^\s*_~].{0,500}?\1(?![^\W_]))[^\s`]{1,300}"
)
_WHOLE_OR_CHARACTER = re.compile(r"<[^<>]*>|`[^`\n]{1,600}`|&\w+;|[^\s<&`]{1,200}|.", re.S)
_WHOLE_LINE_OR_CHARACTER = re.compile(r"[^\n]{0,500}\n|&\w+;|.", re.S)


def plain(text: str) -> str:
    """Text that can open no link and ping nobody."""
    return no_broadcast(text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))


def no_broadcast(text: str) -> str:
    return _BROADCAST.sub("@\u2060", text)


def link(url: str, label: str) -> str | None:
    """A link in mrkdwn.

    `label` is mrkdwn already. None for an address that Slack would not open.
    """
    url = plain(quote(url, safe="%/:?#[]@!$&'()*+,;="))
    if not url.startswith(("http://", "https://", "mailto:")) or len(url) + len(label) > _MAX_LINK:
        return None
    label = label.replace("|", "¦").replace("\n", " ")
    return f"<{url}|{label}>" if label else f"<{url}>"


def from_markdown(markdown: str) -> list[str]:
    """Convert Markdown to mrkdwn, as texts that each fit into a section block.

    No cut falls inside a link, and code stays fenced.
    """
    pieces = (piece for line in flat.lines(markdown, _inline) for piece in _pieces(line))
    return [text.strip("\n") for text in gathered(pieces, "") if text.strip()]


def gathered(pieces: Iterable[str], between: str, limit: int = MAX_TEXT) -> list[str]:
    """Join them into as few texts as the limit allows."""
    texts: list[str] = []
    for piece in pieces:
        if texts and len(texts[-1]) + len(between) + len(piece) <= limit:
            texts[-1] += between + piece
        else:
            texts.append(piece)
    return texts


def _pieces(line: Line) -> Iterator[str]:
    gap, room = "\n" if line.is_tight else "\n\n", MAX_TEXT - 10
    if line.kind == "code":
        code = plain(line.text).replace("```", "`\u2060``")
        parts = gathered(_WHOLE_LINE_OR_CHARACTER.findall(code), "", room)
        yield from (f"{gap}```\n{part}\n```" for part in parts)
        return
    text = f"*{line.text.replace('*', '')}*" if line.kind == "heading" else line.text
    text = "    " * line.indents + f"{line.mark} {text}".strip()
    if line.is_quoted:
        text = "&gt; " + text.replace("\n", "\n&gt; ")
    yield from gathered([gap, *_WHOLE_OR_CHARACTER.findall(text)], "", room)


def _inline(token: Token) -> str:
    parts: list[str] = []
    opened = 0, ""
    for each in token.children or ():
        name, _, edge = each.type.rpartition("_")
        if each.type == "link_open":
            opened = len(parts), str(each.attrs["href"])
        elif each.type == "link_close":
            start, url = opened
            label = "".join(parts[start:])
            parts[start:] = [link(url, label) or label]
        elif each.type == "code_inline":
            parts.append(f"`{plain(each.content).replace('`', 'ˋ')}`")
        elif each.type in ("softbreak", "hardbreak"):
            parts.append("\n")
        elif edge in ("open", "close"):
            parts.append(_EMPHASIS[name])
        else:
            parts.append(_WOULD_BE_EMPHASIS.sub(r"`\g<0>`", plain(each.content)))
    return no_broadcast("".join(parts))
