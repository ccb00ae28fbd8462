"""Answer in the pages' own words: the best passage whole, with what continues or rivals it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from bot.answer.quote import procedure
from bot.answer.quote.quotation import Quotation, length
from knowledge.document import Hit
from knowledge.search import hop, twins
from knowledge.search.query import Ranked
from knowledge.text import keywords
from knowledge.text.markup import plain

MAX_CHARACTERS = 1440
"""With the notes that may follow a reply, or stand before an unsure one, that is about 1,500."""
_CONTENDERS = 6
_HOPS_AMONG = 6
# These were chosen on the four labelled handbooks, for a median reply of at most 850 characters.
_SHORT = 760  # Up to this length, more context costs a reader little.
_LEAST_WORTH_SHOWING = 200
_MOST_PASSAGES = 3
# At equal relevance, the best passage's neighbour completes it this many times as often.
_NEIGHBOUR_ODDS = 4


def quote(found: Ranked, around: Sequence[Hit], room: int = MAX_CHARACTERS) -> list[Quotation]:
    """Choose what a sure reply quotes.

    `around` holds the best hit among its neighbours on its page, in their order.
    """
    question, hits, best = found.query.standalone, found.hits, found.hits[0]
    neighbours = [best if hit.passage.id == best.passage.id else hit for hit in around]
    linked = procedure.linked(neighbours if best in neighbours else [best])
    labels = _labelled(Quotation.of(best), question, hits).labels
    page = [replace(each, labels=labels) for each in linked]
    places = {each.hit.passage.id: n for n, each in enumerate(page)}
    if (at := places.get(best.passage.id)) is None:  # It holds nothing that can be quoted.
        return []
    chosen = _with_its_procedure(page, at, question, room)

    def in_order(quotations: list[Quotation]) -> list[Quotation]:
        """The best passage stands first, behind only what leads up to it on its page."""
        shown = {places.get(each.hit.passage.id): each for each in quotations}
        first = last = at
        while first - 1 in shown and _leads_up_to(page[first - 1], page[first]):
            first -= 1
        while last + 1 in shown:
            last += 1
        run = [shown[n] for n in range(first, last + 1)]
        return [*run, *(each for each in quotations if each not in run)]

    def add(hit: Hit, limit: int) -> None:
        place = places.get(hit.passage.id)
        more = _labelled(Quotation.of(hit), question, hits) if place is None else page[place]
        said = {words for each in chosen for words in each.said}
        if more.said <= said or any(each.hit.passage.id == hit.passage.id for each in chosen):
            return
        left = limit - length(chosen) - len("\n\n")
        more = _fitted(more, question, left if left >= _LEAST_WORTH_SHOWING else room)
        if length(longer := in_order([*chosen, more])) <= limit:
            chosen[:] = longer

    adjoining = {each.hit.passage.id for each in page[max(at - 1, 0) : at + 2]}
    for hit in (*_hops(question, hits), *_rivals(hits, found.scale.rival, adjoining)):
        add(hit, room)
    for hit in _rivals(hits, found.scale.filler, adjoining):
        add(hit, min(_SHORT, room))
    return chosen


def guess(question: str, hits: Sequence[Hit]) -> list[Quotation]:
    """Choose what an unsure reply quotes: the nearest one or two passages."""
    nearest = (Quotation.of(hit) for hit in (hits[0], *_rivals(hits, 0)))
    quotable = [_labelled(each, question, hits) for each in nearest if each.excerpts]
    if not quotable:
        return []
    first, room = quotable[0], MAX_CHARACTERS
    second = next((each for each in quotable[1:] if not each.said <= first.said), None)
    if not second:
        return [_fitted(first, question, room)]
    first = _fitted(first, question, room - min(length([second]), room // 2))
    return [first, _fitted(second, question, room - length([first]))]


def _with_its_procedure(
    page: list[Quotation], at: int, question: str, room: int
) -> list[Quotation]:
    """What goes before is added first, so that a procedure that is too long loses its end."""
    chosen = [_fitted(page[at], question, room)]
    if len(chosen[0].shown) < len(page[at].shown):
        return chosen
    run = procedure.run_around(page, at)
    # The best passage may only open a page of steps, and answer something else, as who owns it.
    is_part_of_it = procedure.has_steps([page[at]]) or page[at].excerpts[-1].introduces
    is_wanted = is_part_of_it or procedure.is_asked_for(question)
    if not (is_wanted and procedure.has_steps(page[run.start : run.stop])):
        return chosen
    for earlier in reversed(page[run.start : at]):
        if length([earlier, *chosen]) > room:
            break
        chosen.insert(0, earlier)
    for later in page[at + 1 : run.stop]:
        counts = range(len(later.excerpts), len(later.repeated), -1)
        beginnings = (later.only(range(count)) for count in counts)
        part = next((each for each in beginnings if length([*chosen, each]) <= room), None)
        chosen += [part] if part else []
        if part != later:
            break
    return chosen


def _leads_up_to(before: Quotation, after: Quotation) -> bool:
    return bool(after.goes_on_from) or before.hit.passage.headings == after.hit.passage.headings


def _hops(question: str, hits: Sequence[Hit]) -> Iterator[Hit]:
    """Where the graph led from one good passage to another, neither makes sense alone."""
    best = hits[0]
    for hit in hits[1:_HOPS_AMONG]:
        if hit.passage.id == best.via or (
            hit.via == best.passage.id and hit.share_of(hop.residue_of(question, best))
        ):
            yield hit


def _rivals(hits: Sequence[Hit], share: float, adjoining: Collection[str] = ()) -> list[Hit]:
    """The next likeliest to hold the answer, with at least this share of the best relevance."""

    def odds(hit: Hit) -> float:
        return hit.relevance * (_NEIGHBOUR_ODDS if hit.passage.id in adjoining else 1)

    least = share * max(hit.relevance for hit in hits[:_MOST_PASSAGES])
    others = [
        hit
        for hit in hits[1:_CONTENDERS]
        if hit.relevance and odds(hit) >= least and hit.is_conversation <= hits[0].is_conversation
    ]
    return sorted(others, key=lambda hit: -odds(hit))[: _MOST_PASSAGES - 1]


def _fitted(quotation: Quotation, question: str, room: int) -> Quotation:
    """All of it if that fits, and otherwise the parts nearest to what was asked."""
    asked = set(keywords.terms(question))
    held = [asked.intersection(keywords.terms(plain(each.text))) for each in quotation.excerpts]
    # A word that stands in every row tells none of them apart.
    counts = Counter(term for terms in held for term in terms)
    fits = [sum(1 / counts[term] for term in terms) for terms in held]
    rows = [n for n, each in enumerate(quotation.excerpts) if each.kind == "table"]
    named = [n for n in rows if any(counts[term] < len(rows) / 2 for term in held[n])]
    wanted = quotation.shown - ({*rows} - {*named} if named else set())
    if length([whole := quotation.only(wanted)]) <= room:
        return whole
    first = max(sorted(wanted), key=lambda n: fits[n])
    part = quotation.only([first])
    blocked: set[bool] = set()
    leads = {each.lead for each in quotation.excerpts}
    # "You need:" comes along with the first thing that it introduces, and never alone.
    others = (n for n in wanted if not (n in leads and quotation.excerpts[n].introduces))
    for n in sorted(others, key=lambda n: (n < first, abs(n - first))):
        if (n < first) in blocked:
            continue
        if length([larger := quotation.only([*part.shown, n])]) <= room:
            part = larger
        elif quotation.excerpts[n].step is not None:  # No step is skipped for a shorter one.
            blocked.add(n < first)
    return part.shortened(question, room)


def _labelled(quotation: Quotation, question: str, hits: Sequence[Hit]) -> Quotation:
    """A label is shown if it was asked by, or tells the page from another of the same title."""
    own, asked = quotation.hit, set(keywords.terms(question))
    if not own.passage.labels:
        return quotation
    others = [e.passage for e in hits[: twins.COMPARED] if twins.are_twins(own.passage, e.passage)]
    namesakes = [each for each in others if each.title == own.passage.title]
    unsaid = asked - set(keywords.terms(f"{quotation.heading} {plain(own.passage.text)}"))
    labels = tuple(
        label
        for label in own.passage.labels
        if (asked >= (terms := set(keywords.terms(label))) and terms & unsaid)
        or any(label not in twin.labels for twin in namesakes)
    )
    return replace(quotation, labels=labels)
