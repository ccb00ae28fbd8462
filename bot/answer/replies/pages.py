"""Replies about a page as a whole: its link, its outline, and what has changed on it."""

import re
from collections.abc import Sequence

from bot.answer import links, wording
from bot.answer.intents import examples
from bot.answer.quote.quotation import Quotation, render
from bot.answer.replies.lookup import Lookup
from bot.answer.types import Citation, Written
from knowledge.catalog import history
from knowledge.catalog.history import Edit
from knowledge.document import Hit
from knowledge.text import english
from knowledge.text.differences import Part

NO_SUCH_PAGE = Written("That link is to no page that I can show here.", [], is_sure=False)
"""The same whether the page is unknown or may not be read."""

_LINKS = 4
_LEAD = 500  # In characters.
_FEW_HEADINGS, _HEADINGS = 4, 15
_EDITS = 3
_ROOM_FOR_EDITS, _ROOM_FOR_A_SECTION = 3500, 1000
_LATELY_EDITED = 8


async def where(lookup: Lookup) -> Written | None:
    """The links. None if no page is on the subject."""
    if not (hits := (await lookup.pages())[:_LINKS]):
        return None
    lines = [f"- {title_of(hit)} [{n}]" for n, hit in enumerate(hits, 1)]
    opening = "This page is on that:" if len(hits) == 1 else "These pages are on that:"
    return Written("\n".join([opening, "", *lines]), _cited(hits))


def outline(hits: Sequence[Hit]) -> Written:
    """A page's first sentences, and its headings."""
    quotations = [each for each in map(Quotation.of, hits[:3]) if each.excerpts]
    prose = (each for each in quotations if each.excerpts[0].kind == "paragraph")
    parts, citations = [f"{title_of(hits[0])} [1]"], _cited(hits[:1])
    if first := next(prose, None) or next(iter(quotations), None):
        sizes = [len(each.text) for each in first.excerpts]
        lead = first.only(n for n in range(len(sizes)) if sum(sizes[:n]) < _LEAD)
        parts, citations = [render([lead])], [Citation(1, lead.hit, lead.written)]
    paths = list(dict.fromkeys(hit.passage.headings for hit in hits if hit.passage.headings))
    depth = 1 if len({path[0] for path in paths}) >= _FEW_HEADINGS else 2
    if headings := list(dict.fromkeys(" › ".join(path[:depth]) for path in paths)):
        lines = [f"- {links.only_known(each, ())}" for each in headings[:_HEADINGS]]
        if len(headings) > _HEADINGS:
            lines.append(f"- and {len(headings) - _HEADINGS:,} more")
        parts.append("\n".join(["**It covers:**", *lines]))
    return Written("\n\n".join(parts), citations)


async def changes(lookup: Lookup) -> Written | None:
    """A page's last edits, or the pages that were edited last. None if it names no page."""
    if not lookup.addresses and not examples.subject_of(lookup.question.text, "changes"):
        is_on_its_thread = lookup.subject and english.points_back(lookup.question.text)
        if not is_on_its_thread:
            return await _lately_edited(lookup)
    if not (hits := await lookup.one_page()):
        return NO_SUCH_PAGE if lookup.addresses else None
    if (
        re.search(r"change ?log|release notes", hits[0].passage.title, re.I)
        and not lookup.addresses
    ):
        return None  # The page itself says what has changed.
    first, edits = hits[0], await lookup.read(history.of, hits[0].page, _EDITS)
    if not edits:
        date = f" It is dated {wording.date(first.updated_at)}." if first.updated_at else ""
        return Written(
            f"I have no changes on record for {title_of(first)}.{date} [1]", _cited([first])
        )
    page = [(hit.passage.section, hit.passage.text) for hit in hits]
    changed = {each.heading_in(page) for each in edits[0].sections}
    cited = next((hit for hit in hits if hit.passage.section in changed), first)
    told = wording.within(
        "\n\n".join(_described(each, first.passage.title, page) for each in edits), _ROOM_FOR_EDITS
    )
    return Written(f"This has changed in {title_of(first)}: [1]\n\n{told}", _cited([cited]))


def title_of(hit: Hit) -> str:
    """The page's title, as a link to its top."""
    return wording.linked(hit.passage.title or hit.passage.document, hit.url.partition("#")[0])


async def _lately_edited(lookup: Lookup) -> Written:
    snapshot, hits, lines = lookup.snapshot, [], []
    for page in await lookup.read(
        history.last_edited, snapshot.rule_ids, snapshot.sources, _LATELY_EDITED
    ):
        whole, edits = await lookup.whole(page), await lookup.read(history.of, page, 1)
        if whole and edits:
            hits.append(whole[0])
            lines.append(f"- {wording.date(edits[0].new_at)}: {title_of(whole[0])} [{len(hits)}]")
    if not hits:
        return Written("I have no changes on record for the pages that I can show here.", [])
    closing = "Ask what changed in one of them."
    return Written("\n".join(["These pages changed last:", "", *lines, "", closing]), _cited(hits))


def _described(edit: Edit, title: str, page: Sequence[Part]) -> str:
    """In today's words alone: what was taken off a page may have been taken off for a reason."""
    since = f", from the version of {wording.date(edit.old_at)}" if edit.old_at else ""
    lines = [f"**On {wording.date(edit.new_at)}{since}**"]
    if not edit.sections:
        lines.append("Too much changed to show here.")
    for each in edit.sections:
        heading = each.heading_in(page)
        where = "The opening" if heading in ("", title) else f"“{heading}”"
        if heading is None:
            lines.append("- A section that is no longer there.")
        elif words := " ".join(each.words_in(page)):
            lines.append(f"- {where} now says: {wording.within(words, _ROOM_FOR_A_SECTION)}")
        else:
            lines.append(f"- {where} {'was edited' if each.came else 'had words taken out'}.")
    text = "\n".join(lines)
    return links.only_known(text, links.addresses(text))


def _cited(hits: Sequence[Hit]) -> list[Citation]:
    return [Citation(n, hit, hit.passage.text) for n, hit in enumerate(hits, 1)]
