"""What is known of each candidate, for a fitted model to weigh. Pure functions."""

import math
import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from knowledge.document import Hit
from knowledge.search.fitted import Signals
from knowledge.search.query import Query
from knowledge.text import keywords
from knowledge.text.markup import plain

# Fitted on handbooks alone, keywords would count for nothing. Manuals and follow-ups need them.
_KEYWORD_SHARE = 0.3
_LEAST_SPREAD = 0.02
_BRIEF = 7  # In terms.
_BEFORE_NO_KIND = frozenset(("i", "we", "you", "they", "to", "how"))  # A verb or "much" follows.
_NAMED_CASE = re.compile(r"\b(?:about|at|for|in|of) (?:the )?([A-Z]\w+)")


@dataclass(frozen=True)
class Match:
    """The two halves of a hit's score in the hybrid search."""

    cosine: float
    keywords: float


def of(hits: Sequence[Hit], matches: Mapping[str, Match]) -> list[Signals]:
    """Each hit's signals, from `matches` by passage. The logit is 0 until a reranker sets it."""
    judged = [matches[hit.passage.id] for hit in hits]
    totals = [each.cosine + _KEYWORD_SHARE * each.keywords for each in judged]
    mean, spread = statistics.fmean(totals), max(statistics.pstdev(totals), _LEAST_SPREAD)
    return [
        {
            "logit": 0.0,
            "cosine": match.cosine,
            "match": total,
            "relative_match": (total - mean) / spread,
            "length": math.log(len(plain(hit.passage.text)) + 20),
        }
        for hit, match, total in zip(hits, judged, totals, strict=True)
    ]


def logit(score: float) -> float:
    score = min(max(score, 1e-6), 1 - 1e-6)
    return math.log(score / (1 - score))


def names_an_unknown_subject(query: Query, hits: Sequence[Hit]) -> bool:
    """True if the question turns on a word that no page has, such as a kind of leave or a country.

    A search brings up any passage with a rare word, so the hits stand for all the reader's pages.
    """
    subject = set(keywords.terms(hits[0].passage.place)) if hits else set()
    words = ["", *re.findall(r"[^\W_]+", keywords.fold(query.text))]
    wanted = [
        word
        for before, word, after in zip(words, words[1:], words[2:], strict=False)
        if keywords.stem(after) in subject and before not in _BEFORE_NO_KIND
    ]
    # In a longer message, a name is more often a part of the asker's story.
    if len(keywords.terms(query.text)) <= _BRIEF:
        wanted += _NAMED_CASE.findall(query.text)
    if len(query.new_terms.split()) == 1:
        wanted.append(query.new_terms)
    unknown = [terms for each in wanted if (terms := set(keywords.terms(each)))]
    for hit in hits:
        if unknown:
            held = set(keywords.terms(hit.passage.search_text))
            unknown = [terms for terms in unknown if terms.isdisjoint(held)]
    return bool(unknown)
