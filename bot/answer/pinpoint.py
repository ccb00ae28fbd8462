"""Find the very sentence, item or rows that answer, within the best passages.

Whether any one of them answers also says how sure the reply can be.
"""

import asyncio
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache

from bot.answer.excerpts import excerpts
from bot.answer.quote import alternatives, spots
from bot.answer.quote.spots import Pinpointed, Spot
from bot.answer.tables import rows
from bot.answer.tables.rows import Rows
from bot.answer.tables.table import may_be_a_row, tables_on
from knowledge.document import Hit
from knowledge.search import fitted
from knowledge.search.engine import Searcher
from knowledge.search.query import Query, Ranked, best_of_each_page
from knowledge.search.situation import Situation, traits
from knowledge.text import keywords
from knowledge.text.markup import plain

_PASSAGES, _LEAST_RELEVANCE = 4, 0.03  # Reading more gains nothing on the labelled handbooks.
_WITHIN = 12
_MOST_JUDGED = 40
_NO_IDEA = -3  # A logit. Above it, the slower embedder adds nothing on the labelled handbooks.
_WORTH_OF_ALL_WORDS = 12  # In log odds, where keywords stand in for a reranker.
# In log odds. The labelled sets hold too few tables to fit them.
_FOR_EXACT_ROWS, _ON_THE_BEST_PAGE = 4.0, {"named": 4.0, "unclear": 2.0}
_NEARLY = 0.9  # Too low for a guess, but a chat model is still asked.
_TOO_LONG = "The table is too long for me to go through all of it."
_EXACT = 0.8  # The confidence in exact rows, and in two pages that a question names.


@dataclass(frozen=True)
class Weights:
    """For the chance of a spot, and for the confidence in the best."""

    spot: Mapping[str, float]
    confidence: Mapping[str, float]


@cache
def fitted_weights() -> Weights:
    return Weights(**json.loads(spots.WEIGHTS.read_text()))


async def pinpoint(
    found: Ranked, searcher: Searcher, weights: Weights, *, may_judge: bool = True
) -> Pinpointed:
    """Without `may_judge`, the reranker is not asked, and the question's words decide."""
    query, situation = found.query, searcher.situation
    whole = Pinpointed(**{each.name: getattr(found, each.name) for each in fields(Ranked)})
    side_by_side, open_cases = alternatives.side_by_side(found, situation)
    hits = _contenders(found, [*side_by_side, *await _rest_of_that_day(found, searcher)], searcher)
    hits = _for_this_asker(hits, side_by_side, query, situation)
    every = [Spot(hit, n) for hit in hits for n in range(len(excerpts(hit.passage.text)))]
    if not every or every[0].hit is not found.hits[0]:
        return whole
    logits = await _logits(every, found, searcher if may_judge else None)
    needs_cosines = max(logits) < _NO_IDEA and not _is_picked_by_time(found, situation)
    cosines = await _cosines(every, found, searcher) if needs_cosines else []
    for n, spot in enumerate(every):
        signals = spots.signals(spot, logits[n], cosines[n] if cosines else 0, found)
        every[n] = replace(spot, signals=signals, merit=fitted.weighed(weights.spot, signals))
    in_tables, others = await _with_whole_tables(every, found, searcher)
    for hit in hits:
        in_tables += spots.for_the_case([e for e in others if e.hit is hit], query, situation)
    best, *rest = sorted(in_tables, key=lambda spot: -spot.merit)
    if not any(best.hit.page == each.page for each in side_by_side):
        side_by_side, open_cases = [], []
    around = await searcher.neighbours([best.hit], in_section=False)
    shown = [*hits, *(row.hit for each in in_tables if each.rows for row in each.rows.chosen)]
    whole = replace(
        whole,
        spots=[best, *rest],
        around=around.get(best.hit.passage.id, []),
        side_by_side=side_by_side,
        open_cases=open_cases or alternatives.cases_beside(best, situation),
        labels={hit.passage.id: alternatives.labels(hit, found, situation) for hit in shown},
    )
    return await _with_its_confidence(whole, searcher, weights)


async def _rest_of_that_day(found: Ranked, searcher: Searcher) -> list[Hit]:
    """If a date has picked the page, such as one meeting's, any of its sections may answer."""
    if not found.hits or not _is_picked_by_time(found, searcher.situation):
        return []
    best, scope_of = found.hits[0], searcher.situation.scope_of
    around = (await searcher.neighbours([best], in_section=False)).get(best.passage.id, [])
    own = (e for e in around if scope_of(e.passage).period == scope_of(best.passage).period)
    return [each.scored(best.score, best.relevance) for each in own if each is not best]


def _is_picked_by_time(found: Ranked, situation: Situation) -> bool:
    is_dated = situation.scope_of(found.hits[0].passage).period
    return bool(is_dated and situation.when(found.query) and found.doubt != "another_time")


def _contenders(found: Ranked, given: Sequence[Hit], searcher: Searcher) -> list[Hit]:
    """The passages whose excerpts are judged. A conversation never joins a page's answer."""
    if not (hits := found.hits):
        return []
    least = _LEAST_RELEVANCE if found.scale.is_fitted else found.scale.rival * hits[0].relevance
    near = [hit for hit in hits[1:_PASSAGES] if hit.relevance and hit.relevance >= least]
    situation, query = searcher.situation, found.query
    if query.context:  # The section that was just quoted fits its thread far better than any other.
        near += [hit for hit in hits[1:_PASSAGES] if hit.page == hits[0].page]
    may_be_dated = rows.may_need_a_table(query, situation)
    within_reach = [  # A reranker thinks little of any table.
        hit
        for hit in hits[:_WITHIN]
        if hit.score > hits[0].score - _FOR_EXACT_ROWS - 1
        or hit.page == hits[0].page
        or hit.share_of(query.text) >= 0.5
    ]
    near += best_of_each_page(
        hit
        for hit in within_reach
        for each in excerpts(hit.passage.text)
        if each.kind == "table" or (may_be_dated and may_be_a_row(each, situation.today))
    )
    every = [hits[0], *given, *alternatives.hops(found), *near]
    wanted: dict[str, Hit] = {}
    for hit in (each for each in every if each.is_conversation <= hits[0].is_conversation):
        wanted.setdefault(hit.passage.id, hit)
    return list(wanted.values())


def _for_this_asker(
    hits: Sequence[Hit], wanted_anyway: Sequence[Hit], query: Query, situation: Situation
) -> list[Hit]:
    """A sentence for another country or year may well fit the question's words best."""
    ruled_out = ("another_case", "another_place", "another_time")
    fits = [not any(e.get(name) == 1 for name in ruled_out) for e in traits(hits, query, situation)]
    return [hit for n, hit in enumerate(hits) if fits[n] or not fits[0] or hit in wanted_anyway]


async def _logits(every: Sequence[Spot], found: Ranked, searcher: Searcher | None) -> list[float]:
    """In a follow-up, its own words count as much again, or the last answer would come again."""
    query, texts = found.query, [spots.as_judged(each.hit, each.n) for each in every]
    shares = [
        keywords.coverage(query.text, plain(each.excerpt.text), foreign=each.hit.passage.is_foreign)
        for each in every
    ]
    judged = sorted(range(len(every)), key=lambda n: -shares[n])[:_MOST_JUDGED]
    totals = dict.fromkeys(sorted(judged), 0.0)
    questions = dict.fromkeys((query.standalone, query.text))
    for question in questions:
        scores = searcher and await searcher.ranker.score_excerpts(
            found.reranker, question, [texts[n] for n in totals], [each.hit for each in every]
        )
        if not scores:
            return [_WORTH_OF_ALL_WORDS * each for each in shares]
        for n, score in zip(totals, scores, strict=True):
            totals[n] += fitted.logit(score) / len(questions)
    return [totals.get(n, min(totals.values())) for n in range(len(every))]


async def _cosines(every: Sequence[Spot], found: Ranked, searcher: Searcher) -> list[float]:
    """The embedder knows better than the reranker that "boarding my dog" is about kennels."""
    places = (each.hit.passage.section or each.hit.passage.title for each in every)
    texts = [f"{place}\n{plain(e.excerpt.text)}" for place, e in zip(places, every, strict=True)]
    return (
        await searcher.vectors.cosines(found.query.standalone, texts)
        if len(texts) <= _MOST_JUDGED
        else []
    )


async def _with_whole_tables(
    every: Sequence[Spot], found: Ranked, searcher: Searcher
) -> tuple[list[Spot], list[Spot]]:
    """One spot for each table in the place of its rows, and the other spots."""
    query, situation = found.query, searcher.situation
    is_wanted = rows.may_need_a_table(query, situation)
    with_rows = [
        each.hit
        for each in every
        if each.excerpt.kind == "table"
        or (is_wanted and may_be_a_row(each.excerpt, situation.today))
    ]
    others, in_tables = {(e.hit.passage.id, e.n): e for e in every}, list[Spot]()

    def choose(page: Sequence[Hit], *, is_whole: bool) -> None:
        for table in tables_on(page, situation.today):
            keys = [(row.hit.passage.id, row.n) for row in table.rows]
            own = {n: others[key] for n, key in enumerate(keys) if key in others}
            if not own:
                continue
            best = max(own.values(), key=lambda spot: spot.merit)
            odds = {n: math.exp(each.merit - best.merit) for n, each in own.items()}
            chosen = rows.choose(table, query, situation, odds)
            if table.is_a_list and not chosen.note:
                continue
            if chosen.is_worked_out and not is_whole:
                chosen = replace(chosen, finding="unclear", note=_TOO_LONG)
            in_tables.append(
                replace(best, merit=_merit_of(chosen, best, every, query.text), rows=chosen)
            )
            for key in keys:
                others.pop(key, None)

    for hit in best_of_each_page(with_rows):
        page, is_whole = await searcher.page_around(hit)
        await asyncio.to_thread(choose, page, is_whole=is_whole)
    return in_tables, list(others.values())


def _merit_of(chosen: Rows, best: Spot, every: Sequence[Spot], question: str) -> float:
    """`best` is the table's best row. What is worked out beats the prose that introduces it."""
    is_on_the_best_page = best.hit.page == every[0].hit.page
    bonus = _ON_THE_BEST_PAGE.get(chosen.finding, 0) * is_on_the_best_page
    merit = best.merit + (_FOR_EXACT_ROWS if chosen.finding == "exact" else bonus)
    is_meant = chosen.finding == "exact" or (
        chosen.finding == "unclear" and question.lower().startswith("which")
    )
    if is_on_the_best_page and chosen.note and is_meant:
        return max(merit, *(each.merit + 1 for each in every))
    return merit


async def _with_its_confidence(
    found: Pinpointed, searcher: Searcher, weights: Weights
) -> Pinpointed:
    """A page whose heading fits the question, while none of its sentences does, has no answer."""
    best = found.spots[0]
    if best.rows and best.rows.finding == "unclear":
        return replace(found, doubt=found.doubt or "unclear_table")
    is_compared = (
        found.side_by_side and not found.open_cases and found.confidence >= found.scale.near
    )
    if is_compared or (best.rows and best.rows.finding == "exact"):
        doubt = None if found.doubt == "unknown_subject" else found.doubt
        return replace(found, confidence=max(found.confidence, _EXACT), doubt=doubt)
    if not any(each.is_about_it for each in found.spots) and not found.is_confident:
        return replace(found, confidence=min(found.confidence, found.scale.near * _NEARLY))
    # A question for a whole page is meant to fit its heading best, and so is a thread.
    is_for_a_page = found.query.context or _is_picked_by_time(found, searcher.situation)
    if is_for_a_page or not found.scale.is_fitted or found.confidence < found.scale.near:
        return found
    texts = [best.hit.passage.place, spots.as_judged(best.hit, best.n).partition("\n")[2]]
    question = found.query.standalone
    if not (
        scores := await searcher.ranker.score_excerpts(found.reranker, question, texts, [best.hit])
    ):
        return found
    signals = spots.signals_of_an_answer(found, *map(fitted.logit, scores))
    confidence = max(fitted.chance(weights.confidence, signals), found.scale.near)
    return replace(found, confidence=confidence, signals=signals)
