"""A reply as Slack blocks, in which no text can ping anyone."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from bot.answer import wording
from bot.answer.disarming import disarmed
from bot.chat.platform import Reply
from bot.platforms.slack import mrkdwn
from bot.platforms.slack.mrkdwn import plain
from knowledge.document import VERIFIED, Hit

Block = dict[str, Any]

# All of a message's blocks may have about 13,200 characters, but 11,341 have been refused.
_ROOMS = (13_000, 10_500, 4_000)
_MAX_MARKDOWN = 12_000  # Summed over a message's markdown blocks.
_MAX_SECTIONS = 40  # A message has 50 blocks, and the footer needs some.
_TOKEN_START = re.compile(r"<(?=[!@#]|[^\s<>]*[|:]|$)")


def markdown(text: str) -> str:
    """Disarm Slack's <tokens>, which are live even in code."""
    return mrkdwn.no_broadcast(_TOKEN_START.sub("&lt;", disarmed(text)))


def forms(reply: Reply, question_url: str | None = None) -> list[Callable[[], dict[str, Any]]]:
    """Ways to make the fields of a reply's message, from the richest to one that always fits.

    Slack makes a block of each heading, list and table in Markdown, and takes only 50.
    """

    def rich() -> dict[str, Any]:
        body = [{"type": "markdown", "text": wording.within(markdown(reply.text), _MAX_MARKDOWN)}]
        return _message(reply, body, footer(reply), question_url)

    return [rich, *(partial(_plain, reply, room, question_url) for room in _ROOMS)]


def aside(reply: Reply) -> dict[str, Any]:
    """For a `response_url`, which refuses Markdown blocks, and does not say why it refuses."""
    return _plain(reply, _ROOMS[1], None)


def _plain(reply: Reply, room: int, question_url: str | None) -> dict[str, Any]:
    """Its blocks have about `room` characters. The sources' addresses go before any text does."""
    text, below = reply.text, footer(reply)
    if len(text) + len(json.dumps(below)) > room:
        below = footer(reply, with_links=len(json.dumps(below)) < room / 4)
        text = wording.within(text, max(room - len(json.dumps(below)), room // 4))
    return _message(reply, _sections(text), below, question_url)


def _message(
    reply: Reply, body: list[Block], below: list[Block], question_url: str | None
) -> dict[str, Any]:
    """`text` is for notifications and screen readers. Slack refuses a long one in an update."""
    summary = plain(reply.text)
    if len(summary) > mrkdwn.MAX_TEXT:
        summary = plain(reply.text.partition("\n")[0].replace("`", "")[:300]) + " …"
    intro = [_small_print(f"You asked <{question_url}|in a channel>:")] if question_url else []
    if people := " ".join(f"<@{each.id}>" for each in reply.people):
        intro, summary = [_section(people), *intro], f"{people} {summary}"
    return {"text": summary, "blocks": [*intro, *body, *below]}


def footer(reply: Reply, *, with_links: bool = True) -> list[Block]:
    """The numbered sources, any notes, then the box and the buttons."""
    blocks = [
        _small_print(text) for text in mrkdwn.gathered(_footer_lines(reply, with_links), "\n")
    ]
    for name, field in reply.boxes.items():
        box = {"type": "plain_text_input", "action_id": name, "multiline": True}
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
    if buttons:
        blocks.append({"type": "actions", "elements": buttons})
    return blocks


def home(reply: Reply) -> dict[str, Any]:
    return {"type": "home", "blocks": _sections(reply.text)}


def _sections(text: str) -> list[Block]:
    texts = mrkdwn.from_markdown(text) or ["…"]
    if len(texts) > _MAX_SECTIONS:
        texts[_MAX_SECTIONS:] = ["… (cut at the limit of a message)"]
    return list(map(_section, texts))


def _footer_lines(reply: Reply, with_links: bool) -> Iterator[str]:
    if answer := reply.answer:
        yield from (f"{marks} {_source(hit, with_links)}" for marks, hit in wording.sources(answer))
        if answer.closest:
            yield wording.about_the_closest(answer)
            yield from (f"• {_source(hit, with_links)}" for hit in answer.closest)
    yield from (f"_{plain(note)}_" for note in reply.notes)


def _source(hit: Hit, with_link: bool) -> str:
    name = plain(wording.place(hit)[:100])
    page = f"verified answer {hit.page[1]}" if hit.page[0] == VERIFIED else hit.page[1]
    place = (with_link and mrkdwn.link(hit.url, name)) or f"{name} ({plain(page[:200])})"
    return " · ".join(filter(None, (place, wording.age(hit))))


def _label(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": text[:75]}


def _section(text: str) -> dict[str, Any]:
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}


def _small_print(text: str) -> dict[str, Any]:
    return {"type": "context", "elements": [{"type": "mrkdwn", "text": text, "verbatim": True}]}
