"""A reply as Teams activities, in which no text is HTML."""

import html
import re
from typing import Any

from bot.answer import wording
from bot.answer.disarming import disarmed
from bot.answer.types import Citation
from bot.chat import flat
from bot.chat.flat import Line
from bot.chat.platform import Reply
from knowledge.text.markup import plain

_MAX_TEXT = 25_000  # Teams takes about 100 KB, counted as UTF-16.
_MAX_CITATIONS = 20
_NATIVE = ("helpful", "unhelpful")


def markdown(text: str) -> str:
    """Rewrite Markdown as plain paragraphs.

    In a bot's text, Teams shows no headings or tables, and on phones no lists.
    """
    lines = flat.lines(text, lambda token: token.content)
    return wording.within(disarmed("\n\n".join(map(_paragraph, lines))), _MAX_TEXT)


def settled(text: str) -> str:
    """The start of an unfinished text, up to any line that may be a table's."""
    return markdown(re.split(r"^[^|\n]*\|", text, maxsplit=1, flags=re.M)[0])


def _paragraph(line: Line) -> str:
    if line.kind == "code":
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", line.text))])
        return f"{fence}\n{line.text}\n{fence}"
    text = f"**{line.text.replace('**', '')}**" if line.kind == "heading" else line.text
    # After a no-break space, a number starts no list.
    indent = "\u2003" * line.indents
    text = f"{indent}{line.mark}\xa0{text}" if line.mark else indent + text
    return "> " + text.replace("\n", "\n> ") if line.is_quoted else text


def message(reply: Reply) -> dict[str, Any]:
    tags = [f"<at>{html.escape(each.name or 'colleague')}</at>" for each in reply.people]
    entities: list[dict[str, Any]] = [
        {"type": "mention", "text": tag, "mentioned": {"id": each.id, "name": each.name}}
        for tag, each in zip(tags, reply.people, strict=True)
    ]
    parts, data = [" ".join([*tags, markdown(reply.text)])], {}
    if answer := reply.answer:
        if answer.closest:
            pages = (f"- {wording.linked(wording.place(hit), hit.url)}" for hit in answer.closest)
            parts += [wording.about_the_closest(answer), markdown("\n".join(pages))]
        entities.append(
            {
                "type": "https://schema.org/Message",
                "@type": "Message",
                "@context": "https://schema.org",
                "additionalType": ["AIGeneratedContent"],
                "citation": [_citation(each) for each in answer.citations[:_MAX_CITATIONS]],
            }
        )
    if any(each.action in _NATIVE for each in reply.buttons):
        data["feedbackLoop"] = {"type": "default"}
    parts += [f"_{markdown(note)}_" for note in reply.notes]
    text = "\n\n".join(parts)
    return {
        "type": "message",
        "text": text,
        "textFormat": "markdown",
        "entities": entities,
        "channelData": data,
    }


def card(reply: Reply) -> dict[str, Any] | None:
    """A reply's buttons as a card.

    It is sent as a message of its own, since text that is sent with a card can never be edited.
    """
    actions = [
        {
            "type": "Action.Submit",
            "title": each.label,
            "data": {"action": each.action, "value": each.value},
        }
        for each in reply.buttons
        if each.action not in _NATIVE
    ]
    boxes = [
        {
            "type": "Input.Text",
            "id": name,
            "isMultiline": True,
            "label": each.label,
            "value": each.initial,
        }
        for name, each in reply.boxes.items()
    ]
    content = {"type": "AdaptiveCard", "version": "1.5", "body": boxes, "actions": actions}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": content}
    return {"type": "message", "attachments": [attachment]} if actions else None


def _citation(citation: Citation) -> dict[str, Any]:
    hit = citation.hit
    abstract = " · ".join(filter(None, (wording.age(hit), plain(citation.quote)))) or "…"
    appearance = {
        "@type": "DigitalDocument",
        "name": _shortened(wording.place(hit), 80),
        "abstract": _shortened(abstract, 160),
        **({"url": hit.url} if hit.url.startswith(("http://", "https://")) else {}),
    }
    return {"@type": "Claim", "position": citation.n, "appearance": appearance}


def _shortened(text: str, limit: int) -> str:
    """Teams counts in UTF-16."""
    units = text.encode("utf-16-le", "replace")
    if len(units) <= limit * 2:
        return text
    return units[: (limit - 1) * 2].decode("utf-16-le", "ignore") + "…"
