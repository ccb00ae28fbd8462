"""The passages that must be shown beside the best one, and the labels that tell them apart."""

import re
from collections.abc import Iterator

from bot.answer.excerpts import excerpts
from bot.answer.quote.spots import Spot
from knowledge.document import Hit
from knowledge.search import hop, twins
from knowledge.search.query import Ranked
from knowledge.search.situation import Situation, are_alternatives
from knowledge.text import cases, keywords, periods
from knowledge.text.cases import PLACE, Case
from knowledge.text.markup import plain

_COMPARES = re.compile(r"\b(?:differ\w*|compar\w+|versus|vs|or|both|between)\b", re.I)
_AMONG, _HOPS_AMONG = 30, 6
_AS_RELEVANT = 0.15


def side_by_side(found: Ranked, situation: Situation) -> tuple[list[Hit], list[Case]]:
    """The hits that a question compares. Or else those for each case, and those cases."""
    if not found.hits:
        return [], []
    best, asked = found.hits[0], found.query.text
    scope = situation.scope_of(best.passage)
    firsts = {scope.cases: best}
    for hit in found.hits[1:_AMONG]:
        other = situation.scope_of(hit.passage)
        kind = cases.differing([scope.cases, other.cases])
        if kind and (
            are_alternatives(scope, other) or (kind == PLACE and hit.relevance >= _AS_RELEVANT)
        ):
            firsts.setdefault(other.cases, hit)
    marks = list(firsts)
    if kind := cases.differing(marks):
        wanted = [each for each in situation.wanted(found.query) if each.kind == kind]
        shown = [marks[n] for n in cases.closest(marks, wanted)] or marks
        is_compared = len(wanted) > 1
        if len(shown) > 1 and scope.cases in shown and (is_compared or not _is_singled_out(found)):
            open_cases = [
                next(e for e in reversed(own) if e.kind == kind)
                for own in shown
                if any(e.kind == kind for e in own)
            ]
            return [firsts[each] for each in shown], [] if is_compared else open_cases
    for hit in found.hits[1 : twins.COMPARED] if _COMPARES.search(asked) else ():
        one, other_one = best.passage, hit.passage
        is_like = twins.are_twins(one, other_one) or one.headings[:-1] == other_one.headings[:-1]
        if is_like and _is_named(best, hit, asked) and _is_named(hit, best, asked):
            return [best, hit], []
    return [], []


def cases_beside(spot: Spot, situation: Situation) -> list[Case]:
    """The cases that one passage, or one table, gives side by side."""
    every = excerpts(spot.hit.passage.text)
    marks = [situation.vocabulary.named_in(plain(every[n].text)) for n in spot.beside]
    named = spot.rows.cases if spot.rows else [case for each in marks for case in each]
    kind = cases.differing([[each] for each in named])
    return [each for each in dict.fromkeys(named) if each.kind == kind]


def hops(found: Ranked) -> Iterator[Hit]:
    """Where the graph led from one good passage to another, neither makes sense alone."""
    best, question = found.hits[0], found.query.standalone
    for hit in found.hits[1:_HOPS_AMONG]:
        if hit.passage.id == best.via or (
            hit.via == best.passage.id and hit.share_of(hop.residue_of(question, best))
        ):
            yield hit


def labels(hit: Hit, found: Ranked, situation: Situation) -> tuple[str, ...]:
    """The parts of its place that name a case or a time, were asked by, or tell it from a twin."""
    own, asked = hit.passage, set(keywords.terms(found.query.standalone))
    others = [e.passage for e in found.hits[: twins.COMPARED] if twins.are_twins(own, e.passage)]
    scope = situation.scope_of(own)
    is_told_apart = scope.period or any(each.kind == PLACE for each in scope.cases)
    namesakes = [each for each in others if each.title == own.title and not is_told_apart]
    unsaid = asked - set(keywords.terms(f"{own.title} {own.section} {plain(own.text)}"))

    def is_needed(step: str) -> bool:
        terms, named = set(keywords.terms(step)), situation.vocabulary.named_in(step)
        if step not in own.labels:
            return bool(named or periods.has_a_year(step) or (terms & unsaid and asked >= terms))
        return (
            any(each.kind == PLACE for each in named)
            or periods.has_a_year(step)
            or bool(asked >= terms and terms & unsaid and not is_told_apart)
            or any(step not in twin.labels for twin in namesakes)
        )

    def spelt_out(label: str) -> str:
        """A folder may be called "uk" or "de"."""
        named = situation.vocabulary.named_in(label)
        is_only_that = len(named) == 1 and not situation.vocabulary.without(label).strip()
        return named[0].name if is_only_that and (label.islower() or len(label) == 2) else label

    needed = filter(is_needed, (own.title, *own.headings))
    return (*map(spelt_out, filter(is_needed, own.labels)), *needed)


def _is_singled_out(found: Ranked) -> bool:
    """True if the question names something that only the best hit has, such as a building."""
    best, *others = found.hits[: twins.COMPARED]
    names = {
        *keywords.terms(" ".join(re.findall(r"(?<=[a-z,] )[A-Z]\w+", plain(best.passage.text))))
    }
    own = names.intersection(keywords.terms(found.query.text))
    return bool(own.difference(*(keywords.terms(each.passage.search_text) for each in others)))


def _is_named(one: Hit, rather_than: Hit, question: str) -> bool:
    own = {*keywords.terms(one.passage.place)} - {*keywords.terms(rather_than.passage.place)}
    return bool(own) and own <= {*keywords.terms(question)}
