"""The same page twice: a copy of it, or its like for another country, office or product."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any

from knowledge.document import Hit, Passage, breadcrumb
from knowledge.text import keywords
from knowledge.text.english import NEGATION
from knowledge.text.markup import figures, plain

COMPARED = 16
"""Twins are looked for among so many of the best hits."""
_NEARLY_THE_SAME = 0.8  # The share of runs of three words that two passages have in common.
_NAME = re.compile(r"\b[A-Z]\w+|\S*[@_#/]\S+")


def are_twins(one: Passage, other: Passage) -> bool:
    """True if they stand on two pages, and have nearly the same words or nearly the same place.

    Places are that if at most one word is swapped, as in "Oslo office" and "Rome office".
    """
    if (one.source, one.document) == (other.source, other.document):
        return False
    places = _Traits.of(one).place, _Traits.of(other).place
    return _is_swapped(*places) or _have_the_same_words(one, other)


def is_named(one: Passage, rather_than: Passage, question: str) -> bool:
    """True if the question has a word of the one's place that the other lacks altogether."""
    named = set(keywords.terms(question)).intersection(keywords.terms(one.place))
    return not named.issubset(keywords.terms(rather_than.search_text))


def are_different_cases(one: Hit, other: Hit) -> bool:
    """True for twins that a word of their places sets apart, and not only a year."""
    own, theirs = _Traits.of(one.passage).place, _Traits.of(other.passage).place
    return _is_swapped(own, theirs) and not all(map(str.isdecimal, own ^ theirs))


def without_copies(
    hits: Sequence[Hit], question: str, preference: Callable[[Hit], tuple[object, ...]]
) -> list[Hit]:
    """Copies take one place, which goes to the first of them unless a later one is preferred."""
    kept: list[Hit] = []
    for n, hit in enumerate(hits):
        if len(kept) == COMPARED:
            return [*kept, *hits[n:]]
        at = next((at for at, each in enumerate(kept) if _is_a_copy(hit, each, question)), None)
        if at is None:
            kept.append(hit)
        elif preference(hit) > preference(kept[at]):
            kept[at] = hit.scored(kept[at].score)
    return kept


def recency(hit: Hit) -> tuple[bool, int]:
    """By the day, since the files of one upload differ by seconds."""
    return not hit.is_deprecated, int((hit.updated_at or 0) // 86400)


def _is_a_copy(later: Hit, earlier: Hit, question: str) -> bool:
    """Pages from one template differ in a fact, or in a place that the question names."""
    one, other = later.passage, earlier.passage
    return (
        _have_the_same_words(one, other)
        and _Traits.of(one).facts == _Traits.of(other).facts
        and not is_named(one, other, question)
    )


def _is_swapped(own: set[str], theirs: set[str]) -> bool:
    return bool(own & theirs) and len(own - theirs) == len(theirs - own) <= 1


def _have_the_same_words(one: Passage, other: Passage) -> bool:
    return _share(_Traits.of(one).runs, _Traits.of(other).runs) > _NEARLY_THE_SAME


def _share(one: set[Any], other: set[Any]) -> float:
    common = len(one & other)
    return common / (len(one) + len(other) - common or 1)


class _Traits:
    """What a passage is compared by. Each is worked out once."""

    def __init__(self, passage: Passage) -> None:
        self._text = plain(passage.text)
        self.place = {*keywords.terms(breadcrumb(passage.title, passage.headings))}
        words = self._text.casefold().split() if " " in self._text else list(self._text)
        self.runs = set(zip(words, words[1:], words[2:], strict=False))

    @staticmethod
    @lru_cache(256)
    def of(passage: Passage) -> "_Traits":
        return _Traits(passage)

    @cached_property
    def facts(self) -> tuple[object, ...]:
        text = self._text
        return set(_NAME.findall(text)), figures(text), NEGATION.findall(text.casefold())
