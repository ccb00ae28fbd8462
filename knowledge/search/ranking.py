"""Order hits. Pure functions.

The numbers here were tuned on the handbook, threads, policies and manuals sets. Those for a small
reranker are fitted, and stand in `fitted`.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from knowledge.document import Hit, PageKey
from knowledge.search.query import Query
from knowledge.text import keywords

_MERIT_AS_SCORE = 0.07
"""Puts log odds on about the scale of the hybrid search, which the other steps expect."""
_POOLING = 0.1
"""A passage that is this far behind its page's best counts 1/e as much for the page."""
_NEW_TERMS_WEIGHT = 0.8
_TWINS_AMONG = 12
_UNRELATED_SCORE = 0.25  # Not tuned on a set: about what unrelated texts get from MiniLM models.


def context_weight(best_alone: float) -> float:
    """How much the thread counts in a search.

    The better a question matches a passage by itself, the less its thread counts.
    """
    return min(max(2.5 * (0.95 - best_alone), 0.2), 1.3)


def by_scores(hits: Sequence[Hit], scores: Sequence[float]) -> list[Hit]:
    """Order hits by their scores.

    `scores` are a large reranker's, for the first of the hits. The others stay behind them.
    """
    judged = [hit.scored(each, each, "") for hit, each in zip(hits, scores, strict=False)]
    rest = [replace(hit, score=0.0) for hit in hits[len(scores) :]]
    return sorted(judged, key=lambda hit: -hit.score) + rest


def by_merits(hits: Sequence[Hit], merits: Sequence[float]) -> list[Hit]:
    """As `by_scores`, for a fit's log odds. A hit's relevance is its odds against the best's."""
    floor, lowest, best = min(hit.score for hit in hits[: len(merits)]), min(merits), max(merits)
    judged = [
        hit.scored(floor + _MERIT_AS_SCORE * (each - lowest), math.exp(each - best), "")
        for hit, each in zip(hits, merits, strict=False)
    ]
    return sorted(judged, key=lambda hit: -hit.score) + list(hits[len(merits) :])


def led_by(leaders: Sequence[Hit], hits: Sequence[Hit]) -> list[Hit]:
    """Put the leaders first, in their order, whatever scores their own searches gave them."""
    ids = {hit.passage.id for hit in leaders}
    best = hits[0].score
    lifted = [replace(hit, score=best * (2 - n / len(leaders))) for n, hit in enumerate(leaders)]
    return lifted + [hit for hit in hits if hit.passage.id not in ids]


def favour(hits: Sequence[Hit], new_terms: str) -> list[Hit]:
    """Lift the hits that hold what a follow-up adds.

    A thread pulls towards the passage that was just quoted, and a follow-up wants another.

    So the passages of each document trade places. The order of the documents stays.
    """
    if not new_terms:
        return list(hits)
    waiting: dict[tuple[str, str], list[Hit]] = {}
    for hit in sorted(hits, key=lambda hit: hit.score + _new_terms_bonus(new_terms, hit)):
        waiting.setdefault(hit.page, []).append(hit)
    traded = [(waiting[place.page].pop(), place) for place in hits]
    # One that has given way is no rival of the passage that the follow-up wants.
    return [
        hit.scored(place.score, place.relevance if hit.score <= place.score else 0.0, hit.via)
        for hit, place in traded
    ]


def swapped_subject_first(hits: Sequence[Hit], query: Query) -> list[Hit]:
    """Put first the page that a follow-up switches to.

    After Germany's sick pay, "and in Ireland?" wants the twin page that is named after that.
    """
    if not hits or not (new_terms := set(keywords.terms(query.new_terms))):
        return list(hits)
    least = share_of(query.antecedent, hits[0]) / 2
    # A best hit that has the new words anywhere stays the best.
    for hit in hits[: 1 if share_of(query.new_terms, hits[0]) else _TWINS_AMONG]:
        is_named = new_terms <= set(keywords.terms(hit.passage.place))
        is_twin = hit.passage.headings == hits[0].passage.headings
        if is_named and is_twin and share_of(query.antecedent, hit) >= least:
            others = [
                each if share_of(query.new_terms, each) else replace(each, relevance=0.0)
                for each in hits[:_TWINS_AMONG]
                if each is not hit
            ]
            leader = hit.scored(hits[0].score + 0.01, 1.0, hit.via)
            return [leader, *others, *hits[_TWINS_AMONG:]]
    return list(hits)


def _new_terms_bonus(new_terms: str, hit: Hit) -> float:
    """The fewer the new words, the more surely each is the point of the question."""
    return _NEW_TERMS_WEIGHT * share_of(new_terms, hit) / len(new_terms.split())


def exact_first(hits: Sequence[Hit], question: str) -> list[Hit]:
    """Put first the passages that hold the question's very identifier.

    Models cannot tell INV-4471-B from INV-4417-B.
    """
    if not hits or not (codes := keywords.identifiers(question)):
        return list(hits)
    lead = max(hit.score for hit in hits) + 0.01
    lifted = [replace(hit, score=hit.score + lead * _share_held(codes, hit)) for hit in hits]
    return sorted(lifted, key=lambda hit: -hit.score)


def holds_the_codes(question: str, hit: Hit) -> bool:
    codes = keywords.identifiers(question)
    return bool(codes) and _share_held(codes, hit) == 1


def _share_held(codes: set[str], hit: Hit) -> float:
    return len(codes.intersection(keywords.words(hit.passage.search_text))) / len(codes)


def by_document(hits: Sequence[Hit], *, pool: bool) -> list[Hit]:
    """Each document's best hit. With `pool`, its further passages add a little to its score."""
    pages: dict[PageKey, list[Hit]] = {}
    for hit in hits:
        pages.setdefault(hit.page, []).append(hit)
    best = [_pooled(own) if pool and len(own) > 1 else own[0] for own in pages.values()]
    return sorted(best, key=lambda hit: -hit.score)


def _pooled(hits: Sequence[Hit]) -> Hit:
    top = max(hit.score for hit in hits)
    total = sum(math.exp((hit.score - top) / _POOLING) for hit in hits)
    return replace(hits[0], score=top + _POOLING * math.log(total))


def judged_plainly(hit: Hit, question: str, *, by_meaning: bool) -> Hit:
    """With no reranker, relevance is the share of the question's words that the passage holds.

    A page in another language holds none, so there a multilingual embedder's score counts too.
    """
    meaning = min(hit.score - _UNRELATED_SCORE, 1.0) if by_meaning else 0.0
    return replace(hit, relevance=max(share_of(question, hit), meaning))


def share_of(question: str, hit: Hit) -> float:
    """The share of the question's words that the hit's passage holds."""
    return keywords.coverage(question, hit.passage.search_text, foreign=hit.passage.is_foreign)
