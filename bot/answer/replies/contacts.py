"""Whom to ask about something: the contact that a page names, its owner, or the experts."""

import re
from collections.abc import Iterable, Sequence

from bot.answer import compose, deciding
from bot.answer.quote.quotation import Quotation, citations_of, render
from bot.answer.replies.lookup import Lookup, naming
from bot.answer.replies.pages import title_of
from bot.answer.types import Citation, Written
from bot.answer.wording import literal
from knowledge.catalog import documents
from knowledge.document import Hit
from knowledge.search.query import Query
from knowledge.text import keywords
from knowledge.text.markup import plain

# An e-mail address, a handle or a channel. These look the same in every language.
_CONTACT = re.compile(r"\w@[\w-]+\.\w|(?<![\w/&#])[@#][^\W\d][\w-]+")
_PAGES = 3
_SHOWN = 2
_ON_THE_SUBJECT = 0.6


async def whom_to_ask(lookup: Lookup) -> Written | None:
    """None if it is best answered as a plain question, as when no page is on the subject."""
    if not (pages := (await lookup.pages())[:_PAGES]):
        return None
    # Its answer as a plain question leads, so that taking it for a request loses nothing.
    written = await _in_plain_words(lookup, pages) or Written("", [])
    parts, citations = [written.text], list(written.citations)
    named = await _named_on_a_page(lookup, pages)
    if named and named.hit.passage.id not in {each.hit.passage.id for each in citations}:
        citations.append(Citation(len(citations) + 1, named.hit, named.written))
        parts.append(render([named], [len(citations)]))
    owner = await _owner(lookup, citations[0].hit if citations else pages[0])
    if written.citations and citations == written.citations and not owner:
        return None  # There is nothing to add to that answer.
    if not citations:
        citations.append(Citation(1, pages[0], pages[0].passage.text))
        parts.append(f"I found no contact in {title_of(pages[0])}, the page on that. [1]")
    return Written("\n\n".join(filter(None, [*parts, owner])), citations)


async def _in_plain_words(lookup: Lookup, pages: Sequence[Hit]) -> Written | None:
    """The answer to it as a question, unless that is about asking people and not the subject."""
    found = await lookup.inquiry.searcher.find(Query(lookup.question.text))
    found = await lookup.inquiry.pinpoint(found)
    if not deciding.is_sure(found, lookup.inquiry.parts.settings):
        return None
    best = found.hits[0]
    if best.page not in {each.page for each in pages} or not best.share_of(lookup.subject):
        return None
    chosen = compose.quotations([found])
    return Written(render(chosen), citations_of(chosen))


async def _named_on_a_page(lookup: Lookup, pages: Sequence[Hit]) -> Quotation | None:
    """The sentences that give a contact, and that are on the subject or stand under it."""
    subject, found = lookup.subject, []
    for page in pages:
        is_its_page = min(naming(subject, page)) >= _ON_THE_SUBJECT
        for whole in map(Quotation.of, await lookup.whole(page.page)):
            heading = keywords.coverage(subject, whole.hit.passage.section) >= _ON_THE_SUBJECT
            for n, excerpt in enumerate(whole.excerpts):
                words = plain(excerpt.text)
                if excerpt.kind != "code" and _CONTACT.search(words):
                    own = keywords.coverage(subject, words) >= _ON_THE_SUBJECT
                    found.append((own + heading + is_its_page, whole, n))
    if not found or not (best := max(each[0] for each in found)):
        return None
    _, whole, _ = next(each for each in found if each[0] == best)
    return whole.only([n for score, its, n in found if score == best and its is whole][:_SHOWN])


async def _owner(lookup: Lookup, hit: Hit) -> str:
    audience, source = lookup.question.audience, hit.passage.source
    pages = await lookup.read(documents.summaries, [hit.page], audience, [source])
    if author := "".join(each.author for each in pages.values()):
        return f"The page's owner is {literal(author)}."
    parts = lookup.inquiry.parts
    if experts := listed(parts.experts.get(source, ())):
        return f"For questions on it, ask {experts}."
    contact = parts.settings.help_contact.rstrip(".")
    return f"You can ask {contact}." if contact else ""


def listed(experts: Iterable[str]) -> str:
    return ", ".join(literal(each.removeprefix("user:")) for each in dict.fromkeys(experts))
