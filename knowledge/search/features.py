"""What is known of each candidate, for the ranking to weigh. Pure functions.

Nothing reorders hits afterwards: whatever should move a hit is a feature here.
"""

import math
import re
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from knowledge.document import Hit, PageKey
from knowledge.search import twins
from knowledge.search.fitted import Signals
from knowledge.search.query import Doubt, Query
from knowledge.text import english, keywords, periods
from knowledge.text.markup import plain

BONUSES = {
    "identifiers": 30.0,  # No model tells INV-4471-B from INV-4417-B.
    "replaces": 6.0,
    "own_case": 1.5,
    "another_case": -4.0,
    "another_place": -2.5,
    "another_time": -6.0,
    "deprecated": -2.0,
    "newer": 0.25,
}
"""In log odds, for every reranker. The labelled sets hold too few such cases to fit them."""
LOG_ODDS_A_POINT = 14.3
"""About what one point of the index's score is worth."""

# Fitted on handbooks alone, keywords would count for nothing. Manuals and follow-ups need them.
_KEYWORD_SHARE = 0.3
_LEAST_SPREAD = 0.02
_BRIEF = 7  # In terms.
_BEFORE_NO_KIND = frozenset(("i", "we", "you", "they", "to", "how"))  # A verb or "much" follows.
# Such a word stands before a subject without naming a kind of it.
_NO_KIND = re.compile(
    r"\w+est|\w{3,}ed|bought|got|lost|recent|last|next|current|max\w*|min(?:imum)?"
)
_NAMED_CASE = re.compile(r"\b(?:about|at|for|in|of) (?:the )?([A-Z]\w+)")


class Match(NamedTuple):
    """The two halves of a hit's score in the hybrid search."""

    cosine: float
    keywords: float


def traits(
    query: Query, hits: Sequence[Hit], replacement: PageKey | None, *, prefer_newer: bool
) -> list[Signals]:
    """For each hit, what speaks for it or against it that no model can see. `situation` has more.

    `replacement` is the page that an admin has put in the place of one that would have led.
    """
    codes, best = keywords.identifiers(query.text), hits[: twins.COMPARED]
    days = [twins.recency(hit)[1] for hit in hits]
    asked = {*keywords.terms(query.text), *keywords.terms(query.antecedent)}
    named = [hit for hit in best if not asked.isdisjoint(keywords.terms(hit.passage.place))]

    def of(n: int, hit: Hit) -> Signals:
        held = codes and codes.intersection(keywords.words(hit.passage.search_text))
        older = sum(each < days[n] for each in days[: len(best)])
        every = {
            "identifiers": len(held) / (len(codes) or 1),
            "replaces": hit.page == replacement,
            "another_case": n < len(best) and _is_another_case(hit, named, query),
            "deprecated": prefer_newer and hit.is_deprecated,
            "newer": prefer_newer and older / len(best),
        }
        return {name: float(value) for name, value in every.items() if value}

    return [of(n, hit) for n, hit in enumerate(hits)]


def bonus(own: Signals) -> float:
    """What a hit's traits are worth."""
    return sum(BONUSES.get(name, 0) * value for name, value in own.items())


def doubt_about(own: Signals, query: Query) -> Doubt | None:
    """Why a hit with these traits is no sure answer, even if it is the best."""
    if own.get("another_time") == 1:
        return "another_time"
    is_elsewhere = own.get("another_place") == 1 and english.is_about_the_asker(query.standalone)
    is_a_guess = own.get("counterpart", 1) < 1
    return "another_case" if is_elsewhere or is_a_guess or own.get("another_case") else None


def _is_another_case(hit: Hit, others: Sequence[Hit], query: Query) -> bool:
    """As Poland's sick pay is, where its twin for Ireland was asked for.

    A follow-up's own words count first, since "and in Poland?" changes the case.
    """
    for twin in (each.passage for each in others if twins.are_twins(hit.passage, each.passage)):
        for words in (query.text, query.antecedent):
            if twins.is_named(hit.passage, twin, words):
                break
            if twins.is_named(twin, hit.passage, words):
                return True
    return False


def for_the_fit(
    hits: Sequence[Hit], matches: Sequence[Match], bonuses: Sequence[float]
) -> list[Signals]:
    """What a small reranker's fit weighs. The logit is 0 until the reranker sets it."""
    totals = [each.cosine + _KEYWORD_SHARE * each.keywords for each in matches]
    mean, spread = statistics.fmean(totals), max(statistics.pstdev(totals), _LEAST_SPREAD)
    return [
        {
            "logit": 0.0,
            "cosine": match.cosine,
            "match": total,
            "relative_match": (total - mean) / spread,
            "length": math.log(len(plain(hit.passage.text)) + 20),
            "bonus": bonus,
        }
        for hit, match, total, bonus in zip(hits, matches, totals, bonuses, strict=False)
    ]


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
    kinds = (
        periods.without_dates(e)
        for e in wanted
        if not (_NO_KIND.fullmatch(e) or e.lower() in periods.WEEKDAYS)
    )
    unknown = [terms for each in kinds if (terms := set(keywords.terms(each)))]
    for hit in hits:
        if unknown:
            held = set(keywords.terms(hit.passage.search_text))
            unknown = [terms for terms in unknown if terms.isdisjoint(held)]
    return bool(unknown)
