"""Answer in the pages' own words: the best passage whole, with what continues or rivals it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.answer import procedure
from bot.answer.deciding import Scale
from bot.answer.quotation import Quotation, length
from knowledge import hop
from knowledge.document import Hit
from knowledge.index import keywords
from knowledge.markup import plain

MAX_CHARACTERS = 1400
"""With the words around an unsure reply, that stays within 1,500."""
PASSAGES = 3
_SHORT = 780  # Up to this length, more context costs a reader little.
_HOPS_AMONG = 6
_COMPARED = 10
_LEAST_WORTH_SHOWING = 200


def quote(
    question: str,
    hits: Sequence[Hit],
    around: Sequence[Hit],
    scale: Scale,
    room: int = MAX_CHARACTERS,
) -> list[Quotation]:
    """`around` holds the best hit among its neighbours on its page, in their order."""
    best = hits[0]
    if not Quotation.of(best).excerpts:
        return []
    neighbours = [best if hit.passage.id == best.passage.id else hit for hit in around]
    linked = procedure.linked(neighbours if best in neighbours else [best])
    page = {each.hit.passage.id: _labelled(each, question, hits) for each in linked}
    chosen = _with_its_procedure(list(page.values()), best, question, room)

    def add(hit: Hit, limit: int) -> None:
        more = page.get(hit.passage.id) or _labelled(Quotation.of(hit), question, hits)
        said = {words for each in chosen for words in each.said}
        if more.said <= said or any(each.hit.passage.id == hit.passage.id for each in chosen):
            return
        left = limit - length(chosen) - len("\n\n")
        more = _fitted(more, question, left if left >= _LEAST_WORTH_SHOWING else room)
        if length([*chosen, more]) <= limit:
            chosen.append(more)

    for hit in (*_hops(question, hits), *_rivals(hits, scale.rival)):
        add(hit, room)
    for hit in (*_rivals(hits, scale.filler), *_rest_of_the_section(best, neighbours)):
        add(hit, min(_SHORT, room))
    return chosen


def guess(question: str, hits: Sequence[Hit], room: int = MAX_CHARACTERS) -> list[Quotation]:
    """For an unsure reply: the nearest one or two passages, which share the room."""
    both = [_labelled(Quotation.of(hit), question, hits) for hit in [hits[0], *_rivals(hits, 0)]]
    both = [each for each in both if each.excerpts]
    if (
        len(both := [*both[:1], *(each for each in both[1:] if not each.said <= both[0].said)][:2])
        < 2
    ):
        return [_fitted(each, question, room) for each in both]
    first = _fitted(both[0], question, room - min(length(both[1:]), room // 2))
    return [first, _fitted(both[1], question, room - length([first]))]


def _with_its_procedure(
    page: list[Quotation], best: Hit, question: str, room: int
) -> list[Quotation]:
    """What goes before is added first, so that a procedure that is too long loses its end."""
    at = next(n for n, each in enumerate(page) if each.hit.passage.id == best.passage.id)
    chosen = [_fitted(page[at], question, room)]
    if len(chosen[0].shown) < len(page[at].shown):
        return chosen
    run = procedure.run_around(page, at)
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


def _hops(question: str, hits: Sequence[Hit]) -> Iterator[Hit]:
    """Where the graph led from one good passage to another, neither makes sense alone."""
    best = hits[0]
    for hit in hits[1:_HOPS_AMONG]:
        if hit.passage.id == best.via or (
            hit.via == best.passage.id
            and keywords.coverage(hop.residue_of(question, best), hit.passage.search_text)
        ):
            yield hit


def _rivals(hits: Sequence[Hit], share: float) -> list[Hit]:
    least = share * max(hit.relevance for hit in hits[:PASSAGES])
    return [hit for hit in hits[1:PASSAGES] if hit.relevance and hit.relevance >= least]


def _rest_of_the_section(best: Hit, neighbours: Sequence[Hit]) -> list[Hit]:
    """The next passage, if it stands under the best one's heading too."""
    own = best.passage.headings
    following = neighbours[neighbours.index(best) + 1 :][:1] if best in neighbours else ()
    return [hit for hit in following if own and hit.passage.headings[: len(own)] == own]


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
    for n in sorted(wanted, key=lambda n: (n < first, abs(n - first))):
        if length([larger := quotation.only([*part.shown, n])]) <= room:
            part = larger
    return part.shortened(question, room)


def _labelled(quotation: Quotation, question: str, hits: Sequence[Hit]) -> Quotation:
    """A label is shown if it was asked by, or tells the page from another of the same title."""
    own, asked = quotation.hit, set(keywords.terms(question))
    twins = [
        h for h in hits[:_COMPARED] if h.passage.title == own.passage.title and h.page != own.page
    ]
    unsaid = asked - set(keywords.terms(f"{quotation.heading} {plain(own.passage.text)}"))
    labels = tuple(
        label
        for label in own.passage.labels
        if (asked >= (terms := set(keywords.terms(label))) and terms & unsaid)
        or any(label not in twin.passage.labels for twin in twins)
    )
    return replace(quotation, labels=labels)
