"""A reply as Slack blocks, in which no text can ping anyone."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from bot.answer import wording
from bot.conversation.platform import Reply
from knowledge.document import Hit

_MAX_MARKDOWN = 12_000  # Summed over a message's markdown blocks.
_MAX_TEXT_OBJECT = 3000
_MAX_LINK = 2000
_TOKEN_START = re.compile(r"<(?=[!@#]|[^\s<>]*[|:]|$)")
_REPORT_MARKUP = re.compile(r"`[^`]*`|\*\*|\[(?P<label>[^\]]*)\]\((?P<url>https?://[^\s|)]*)\)")
_BROADCAST = re.compile(r"(?<![^\W_])@(?=(here|channel|everyone|group)\b)", re.I)


def markdown(text: str) -> str:
    """Disarm Slack's <tokens>, which are live even in code."""
    return _no_broadcast(_TOKEN_START.sub("&lt;", wording.without_tags(text)))


def plain(text: str) -> str:
    """For mrkdwn fields."""
    return _no_broadcast(text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))


def message(reply: Reply, question_url: str | None = None) -> dict[str, Any]:
    """`text` is for notifications and screen readers. Slack refuses a long one in an update."""
    summary = plain(reply.text)
    if len(summary) > _MAX_TEXT_OBJECT:
        summary = plain(reply.text.partition("\n")[0].replace("`", "")[:300]) + " …"
    intro = [_small_print(f"You asked <{question_url}|in a channel>:")] if question_url else []
    if people := " ".join(f"<@{each.id}>" for each in reply.people):
        intro, summary = [_section(people), *intro], f"{people} {summary}"
    body = {"type": "markdown", "text": wording.within(markdown(reply.text), _MAX_MARKDOWN)}
    return {"text": summary, "blocks": [*intro, body, *footer(reply)]}


def footer(reply: Reply) -> list[dict[str, Any]]:
    """The numbered sources, any notes, then the box and the buttons."""
    blocks = [_small_print(text) for text in _gathered(_footer_lines(reply))]
    if field := reply.field:
        box = {"type": "plain_text_input", "action_id": "typed", "multiline": True}
        box |= {"initial_value": field.initial} if field.initial else {}
        label = _label(field.label)
        blocks.append({"type": "input", "optional": True, "label": label, "element": box})
    buttons = [
        # No two in a block may have the same id.
        {
            "type": "button",
            "text": _label(each.label),
            "action_id": f"{each.action} {n}",
            "value": each.value,
        }
        for n, each in enumerate(reply.buttons)
    ]
    return blocks + [{"type": "actions", "elements": buttons}] * bool(buttons)


def home(reply: Reply) -> dict[str, Any]:
    """A tab takes no Markdown block, so this knows the little Markdown that reports use."""

    def converted(match: re.Match[str]) -> str:
        if match["url"]:
            return f"<{match['url']}|{match['label'].replace('|', '¦')}>"
        return "*" if match[0] == "**" else match[0]

    lines = (
        _REPORT_MARKUP.sub(converted, re.sub(r"^( *)- ", r"\1• ", plain(line)))[:_MAX_TEXT_OBJECT]
        for line in reply.text.split("\n")
    )
    return {
        "type": "home",
        "blocks": [_section(text) for text in _gathered(lines) if text.strip()][:100],
    }


def _gathered(lines: Iterable[str]) -> list[str]:
    texts: list[str] = []
    for line in lines:
        if texts and len(texts[-1]) + len(line) < _MAX_TEXT_OBJECT:
            texts[-1] += f"\n{line}"
        else:
            texts.append(line)
    return texts


def _footer_lines(reply: Reply) -> Iterator[str]:
    if answer := reply.answer:
        yield from (f"{marks} {_source(hit)}" for marks, hit in wording.sources(answer))
        if answer.closest:
            yield wording.CLOSEST
            yield from (f"• {_source(hit)}" for hit in answer.closest)
    yield from (f"_{plain(note)}_" for note in reply.notes)


def _source(hit: Hit) -> str:
    name = plain(wording.place(hit)[:100].replace("|", "¦"))
    url = plain(quote(hit.url, safe="%/:?#[]@!$&'()*+,;="))
    if url.startswith(("http://", "https://")) and len(url) < _MAX_LINK:
        place = f"<{url}|{name}>"
    else:
        place = f"{name} ({plain(hit.passage.document[:200])})"
    return " · ".join(filter(None, (place, wording.age(hit))))


def _label(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": text[:75]}


def _section(text: str) -> dict[str, Any]:
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}


def _small_print(text: str) -> dict[str, Any]:
    return {"type": "context", "elements": [{"type": "mrkdwn", "text": text, "verbatim": True}]}


def _no_broadcast(text: str) -> str:
    return _BROADCAST.sub("@\u2060", text)
