"""Order hits, and judge whether the best of them holds an answer. Pure functions.

The numbers were tuned together on the handbook, threads, policies and manuals sets.
"""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from knowledge.document import Hit
from knowledge.index import keywords

LOGIT_WEIGHT = 0.04
"""What one logit of a small reranker is worth, beside the fused score."""
_FURTHER_PASSAGES = 0.15
_STANDING_OUT = 0.6
_EVEN_ODDS_AT = -2.4
_SPREAD = 4.0
_FLAT_LOGIT = -11.0


def logit(score: float) -> float:
    score = min(max(score, 1e-6), 1 - 1e-6)
    return math.log(score / (1 - score))


def context_weight(best_alone: float) -> float:
    """The better a question matches a passage by itself, the less its thread counts."""
    return min(max(2.5 * (0.95 - best_alone), 0.2), 1.3)


def reranked(hits: Sequence[Hit], scores: Sequence[float], *, blend: bool) -> list[Hit]:
    """`scores` are for the first of the hits. The others stay behind them."""
    if blend:
        lowest = min(map(logit, scores))
        scores = [
            hit.score + LOGIT_WEIGHT * (logit(score) - lowest)
            for hit, score in zip(hits, scores, strict=False)
        ]
    judged = [replace(hit, score=score) for hit, score in zip(hits, scores, strict=False)]
    rest = [hit if blend else replace(hit, score=0.0) for hit in hits[len(scores) :]]
    return sorted(judged, key=lambda hit: -hit.score) + rest


def exact_first(hits: Sequence[Hit], question: str) -> list[Hit]:
    """Models cannot tell INV-4471-B from INV-4417-B, so a passage with the very code leads."""
    if not hits or not (codes := keywords.identifiers(question)):
        return list(hits)
    lead = max(hit.score for hit in hits) + 0.01
    lifted = [replace(hit, score=hit.score + lead * _share_held(codes, hit)) for hit in hits]
    return sorted(lifted, key=lambda hit: -hit.score)


def _share_held(codes: set[str], hit: Hit) -> float:
    return len(codes.intersection(keywords.words(hit.passage.search_text))) / len(codes)


def by_document(hits: Sequence[Hit], *, pool: bool) -> list[Hit]:
    """Each document's best hit. With `pool`, its further passages add a little to its score."""
    floor = min((hit.score for hit in hits), default=0.0)
    best: dict[tuple[str, str], Hit] = {}
    seen: Counter[tuple[str, str]] = Counter()
    for hit in hits:
        key = hit.passage.source, hit.passage.document
        if key not in best:
            best[key] = hit
        elif pool:
            more = (hit.score - floor) * _FURTHER_PASSAGES ** seen[key]
            best[key] = replace(best[key], score=best[key].score + more)
        seen[key] += 1
    return sorted(best.values(), key=lambda hit: -hit.score)


def small_model_confidence(scores: Sequence[float]) -> float:
    """Chatty wording lowers all of a small model's scores, so standing out counts as well."""
    logits = [logit(score) for score in scores]
    typical = statistics.median(logits) if len(logits) > 2 else _FLAT_LOGIT
    evidence = max(logits) + _STANDING_OUT * (max(logits) - typical)
    return 1 / (1 + math.exp((_EVEN_ODDS_AT - evidence) / _SPREAD))


def coverage(question: str, text: str) -> float:
    """The share of the question's keywords that the text holds."""
    asked = keywords.for_query((question, 1.0))
    held = keywords.for_passage(text)
    return sum(weight for term, weight in asked.items() if term in held) / (
        sum(asked.values()) or 1
    )


def closest(hits: Sequence[Hit], question: str) -> list[Hit]:
    """Those that are worth naming on a decline: near the best, and sharing words with it."""
    return [
        hit
        for hit in hits
        if hit.score >= hits[0].score * 0.7 and coverage(question, hit.passage.search_text) >= 0.25
    ]
