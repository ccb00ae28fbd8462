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

LOGIT_WEIGHT = 0.05
"""What one logit of a small reranker is worth, beside the fused score."""
_FURTHER_PASSAGES = 0.15
_NEWS_WEIGHT = 0.8
_STANDING_OUT = 1.0
_WORDINESS = 2.0
_TYPICAL_WORDS = 8
_EVEN_ODDS_AT = 0.7
_SPREAD = 6.0
_FLAT_LOGIT = -11.0
_UNRELATED_SCORE = 0.25  # Not tuned on a set: about what unrelated texts get from MiniLM models.


def logit(score: float) -> float:
    score = min(max(score, 1e-6), 1 - 1e-6)
    return math.log(score / (1 - score))


def context_weight(best_alone: float) -> float:
    """The better a question matches a passage by itself, the less its thread counts."""
    return min(max(2.5 * (0.95 - best_alone), 0.2), 1.3)


def reranked(hits: Sequence[Hit], scores: Sequence[float], *, blend: bool) -> list[Hit]:
    """`scores` are for the first of the hits. The others stay behind them."""
    lowest = min(map(logit, scores))
    judged = [
        hit.scored(hit.score + LOGIT_WEIGHT * (logit(each) - lowest) if blend else each, each, "")
        for hit, each in zip(hits, scores, strict=False)
    ]
    rest = [hit if blend else replace(hit, score=0.0) for hit in hits[len(scores) :]]
    return sorted(judged, key=lambda hit: -hit.score) + rest


def led_by(leaders: Sequence[Hit], hits: Sequence[Hit]) -> list[Hit]:
    """The leaders come first, in their order, whatever scores their own searches gave them."""
    ids = {hit.passage.id for hit in leaders}
    best = hits[0].score
    lifted = [replace(hit, score=best * (2 - n / len(leaders))) for n, hit in enumerate(leaders)]
    return lifted + [hit for hit in hits if hit.passage.id not in ids]


def favour(hits: Sequence[Hit], news: str) -> list[Hit]:
    """A thread pulls towards the passage that was just quoted, and a follow-up wants another.

    So the passages of each document trade places. The order of the documents stays.
    """
    if not news:
        return list(hits)
    waiting: dict[tuple[str, str], list[Hit]] = {}
    for hit in sorted(hits, key=lambda hit: hit.score + news_bonus(news, hit.passage.search_text)):
        waiting.setdefault(hit.page, []).append(hit)
    return [replace(waiting[hit.page].pop(), score=hit.score) for hit in hits]


def news_bonus(news: str, text: str) -> float:
    """The fewer the new words, the more surely each is the point of the question."""
    return _NEWS_WEIGHT * keywords.coverage(news, text) / len(news.split()) if news else 0.0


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
        key = hit.page
        if key not in best:
            best[key] = hit
        elif pool:
            more = (hit.score - floor) * _FURTHER_PASSAGES ** seen[key]
            best[key] = replace(best[key], score=best[key].score + more)
        seen[key] += 1
    return sorted(best.values(), key=lambda hit: -hit.score)


def small_model_confidence(scores: Sequence[float], question: str) -> float:
    """Chatty wording lowers all of a small model's scores, so standing out and length count too."""
    logits = [logit(score) for score in scores]
    typical = statistics.median(logits) if len(logits) > 2 else _FLAT_LOGIT
    evidence = max(logits) + _STANDING_OUT * (max(logits) - typical)
    evidence += _WORDINESS * math.log(min(max(len(question.split()) / _TYPICAL_WORDS, 1), 3))
    return 1 / (1 + math.exp((_EVEN_ODDS_AT - evidence) / _SPREAD))


def judged_plainly(hit: Hit, question: str, *, by_meaning: bool) -> Hit:
    """With no reranker, relevance is the share of the question's words that the passage holds.

    A page in another language holds none, so there a multilingual embedder's score counts too.
    """
    meaning = min(hit.score - _UNRELATED_SCORE, 1.0) if by_meaning else 0.0
    return replace(
        hit, relevance=max(keywords.coverage(question, hit.passage.search_text), meaning)
    )
