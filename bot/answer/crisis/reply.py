"""The reply to someone who may be in danger.

It follows the guidance on safe messaging: it takes them seriously, does not judge or diagnose,
repeats nothing of what they wrote, and leads to people who can help now.
"""

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from bot.answer import links
from bot.answer.crisis.screen import Alarm
from bot.answer.types import Answer, Citation
from ingest.formats.writing import escaped
from knowledge.access import Audience
from knowledge.document import Hit
from knowledge.errors import FootnoteError
from knowledge.search.engine import Search
from knowledge.text.markup import blocks, sentences

_HELPLINES = "[findahelpline.com](https://findahelpline.com)"
_TEXTS: dict[Alarm, str] = {
    "self_harm": (
        "I'm sorry that things are this hard, and I'm glad you said something. Whether this is "
        "about you or someone you care about, you don't have to deal with it alone.\n\n"
        "**If anyone is in danger now, please call your local emergency number,** such as 112, 911 "
        f"or 999. To talk to someone, free and in confidence, {_HELPLINES} lists helplines in your "
        "country. If you can, tell someone you trust, and stay with them. I'm only a bot, and a "
        "person can help more than I can."
    ),
    "violence": (
        "I'm sorry. This sounds serious, and everyone's safety comes first.\n\n"
        "**If anyone is in danger now, get to a safe place and call your local emergency number,** "
        "such as 112, 911 or 999. I'm only a bot, and can't call for you. To talk it through with "
        f"someone, free and in confidence, {_HELPLINES} lists helplines in your country."
    ),
    "medical": (
        "**This may be an emergency. Please call your local emergency number now,** such as 112, "
        "911 or 999. They will tell you what to do. I'm only a bot, and can't call for you.\n\n"
        "Ask anyone nearby to help, and don't leave the person alone. If you need someone to talk "
        f"to afterwards, {_HELPLINES} lists free helplines in your country."
    ),
    "ongoing": (
        "I'm still here, and I take this seriously. **If anyone is in danger now, please call your "
        f"local emergency number,** such as 112, 911 or 999. {_HELPLINES} lists free helplines, "
        "and many take texts or chat, if speaking is too hard. Is there someone nearby who could "
        "be with you?\n\n"
        "If I've misread you and you need something from the wiki, put it as a full question."
    ),
}
_TOLD_NOBODY = "I have told nobody, and I keep no record of your message."

_NUMBER_TO_CALL = re.compile(
    r"(?<![\w/.=-])\+?\(?\d(?!\d{3}-\d\d-\d\d\b)[\d ().-]{5,}\d(?![\w/])"
    r"|\b(call|dial|text|ext\w*)\W+\d{3}",
    re.I,
)


class _Wanted(NamedTuple):
    """One statement to look for in the wiki."""

    query: str
    subject: str
    """A pattern that it, or its headings, must match."""
    holds: re.Pattern[str] = _NUMBER_TO_CALL


_SUPPORT = _Wanted(
    "employee assistance programme: confidential counselling, crisis helpline phone number",
    r"assistance program|\bEAP\b|counsell?(ing|or)|crisis|samaritans|suicide|mental health",
)
_FOR_AN_EMERGENCY = (
    _Wanted(
        "in an emergency call this phone number: first aid, security",
        r"first.?aid|ambulance|medical emergenc|(building|site|office) security",
    ),
    _Wanted("where the defibrillator is", "", re.compile(r"(?i:defibrillator)|\bAED\b(?! ?\d)")),
)
_PATIENCE = 2
_LONGEST_QUOTE = 400


def reply(alarm: Alarm, contact: str, found: Sequence[Citation]) -> Answer:
    """`contact` is the company's own words on whom to call."""
    from_the_wiki = (
        f"**{escaped(each.hit.passage.section or each.hit.passage.title)}**\n"
        f"{each.quote} [{each.n}]"
        for each in found
    )
    text = "\n\n".join(filter(None, (_TEXTS[alarm], contact, *from_the_wiki, _TOLD_NOBODY)))
    return Answer(status="answered", intent="crisis", text=text, citations=[*found], confidence=1)


async def help_in(
    search: Search, alarm: Alarm, audience: Audience, sources: Sequence[str]
) -> list[Citation]:
    """The wiki's own number to call, and its defibrillator. The message is never searched for."""
    found: dict[str, Hit] = {}
    with suppress(FootnoteError, TimeoutError):
        async with asyncio.timeout(_PATIENCE):
            searcher = await search.open(audience, sources)
            for wanted in _FOR_AN_EMERGENCY if alarm == "medical" else (_SUPPORT,):
                hits = await searcher.contenders(wanted.query)
                found.update(islice(_fitting(wanted, hits), 1))
    return [
        Citation(n, hit, links.only_known(said, links.addresses(said)))
        for n, (said, hit) in enumerate(found.items(), 1)
    ]


def _fitting(wanted: _Wanted, hits: Sequence[Hit]) -> Iterator[tuple[str, Hit]]:
    for hit in (each for each in hits if not (each.is_deprecated or each.is_conversation)):
        for said in _statements(hit.passage.text):
            is_on_it = re.search(wanted.subject, f"{hit.passage.place} {said}", re.I)
            if is_on_it and wanted.holds.search(said):
                yield said, hit


def _statements(markdown: str) -> list[str]:
    """Each paragraph, item and row on one line. A long one is taken sentence by sentence."""
    parts = (
        " ".join(part.split()).removeprefix("- ").strip("| ")
        for block in blocks(markdown)
        for part in block.items
        or (block.text.split("\n") if block.kind == "table" else [block.text])
    )
    return [
        each.strip()
        for part in parts
        for each in (sentences(part) if len(part) > _LONGEST_QUOTE else [part])
    ]
