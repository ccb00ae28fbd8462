"""What is known of each candidate, for a fitted model to weigh. Pure functions."""

import math
import re
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from knowledge.document import Hit
from knowledge.fitted import Signals
from knowledge.index import keywords
from knowledge.markup import plain

# Fitted on handbooks alone, keywords would count for nothing. Manuals and follow-ups need them.
_KEYWORD_SHARE = 0.3
_LEAST_SPREAD = 0.02


@dataclass(frozen=True)
class Match:
    """The two halves of a hit's score in the hybrid search."""

    cosine: float
    keywords: float


def of(hits: Sequence[Hit], scores: Sequence[float], matches: Mapping[str, Match]) -> list[Signals]:
    """`scores` are the reranker's, for the first of the hits. `matches` are by passage."""
    judged = [matches[hit.passage.id] for hit in hits[: len(scores)]]
    totals = [each.cosine + _KEYWORD_SHARE * each.keywords for each in judged]
    mean, spread = statistics.fmean(totals), max(statistics.pstdev(totals), _LEAST_SPREAD)
    return [
        {
            "logit": logit(score),
            "cosine": match.cosine,
            "match": total,
            "relative_match": (total - mean) / spread,
            "length": math.log(len(plain(hit.passage.text)) + 20),
        }
        for hit, score, match, total in zip(hits, scores, judged, totals, strict=False)
    ]


def logit(score: float) -> float:
    score = min(max(score, 1e-6), 1 - 1e-6)
    return math.log(score / (1 - score))


def names_an_unknown_subject(
    question: str, hits: Sequence[Hit], is_rare: Callable[[str], bool]
) -> bool:
    """True if the question names a kind of the best hit's subject, and no page names that kind.

    A search brings up any passage with a rare word, so the hits stand for all the reader's pages.
    """
    subject = set(keywords.terms(hits[0].passage.place)) if hits else set()
    words = re.findall(r"[^\W_]+", keywords.fold(question))
    kinds = {
        keywords.stem(word)
        for word, following in pairwise(words)
        if keywords.stem(following) in subject and is_rare(word)
    }
    for hit in hits:
        if kinds:
            kinds.difference_update(keywords.terms(hit.passage.search_text))
    return bool(kinds)
