"""Pages that repeat or outdate each other. Pure functions."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from knowledge.document import Hit, Passage, breadcrumb
from knowledge.text import keywords
from knowledge.text.english import NEGATION
from knowledge.text.markup import figures, plain

_COMPARED = 16
_NEARLY_THE_SAME = 0.8  # The share of runs of three words that two passages have in common.
_EQUAL = 0.02  # Of the best score, the difference under which two hits are equals.
_EQUAL_TO_DEPRECATED = 0.15

_NAME = re.compile(r"\b[A-Z]\w+|\S*[@_#/]\S+")


def newer_first(hits: Sequence[Hit]) -> list[Hit]:
    """Where neighbours are equals, the one that is deprecated or older gives way."""
    ordered = list(hits)
    for at in reversed(range(min(len(ordered), _COMPARED) - 1)):
        upper, lower = ordered[at : at + 2]
        margin = _EQUAL_TO_DEPRECATED if upper.is_deprecated else _EQUAL
        if (
            _standing(lower) > _standing(upper)
            and upper.score - lower.score <= margin * hits[0].score
        ):
            ordered[at : at + 2] = (
                replace(lower, score=upper.score),
                replace(upper, score=lower.score),
            )
    return ordered


def _standing(hit: Hit) -> tuple[bool, int]:
    """By the day, since the files of one upload differ by seconds."""
    return not hit.is_deprecated, int((hit.updated_at or 0) // 86400)


def without_repeats(hits: Sequence[Hit], question: str) -> list[Hit]:
    """Of passages that say nearly the same, with the same names and figures, the first stays."""
    kept: list[tuple[Hit, set[str]]] = []
    for n, hit in enumerate(hits):
        if len(kept) == _COMPARED:
            return [each for each, _ in kept] + list(hits[n:])
        words = set(_words(hit.passage.text))
        alike = (each for each, theirs in kept if _share(words, theirs) > _NEARLY_THE_SAME * 0.8)
        if not any(_is_repeat(hit.passage, each.passage, question) for each in alike):
            kept.append((hit, words))
    return [each for each, _ in kept]


def _is_repeat(later: Passage, earlier: Passage, question: str) -> bool:
    """Pages from one template differ in a name, or in a heading that the question names."""
    own, theirs = ({*keywords.terms(breadcrumb(p.title, p.headings))} for p in (later, earlier))
    names = [set(_NAME.findall(plain(each.text))) for each in (later, earlier)]
    if names[0] != names[1] or (own - theirs).intersection(keywords.terms(question)):
        return False
    one, other = (plain(each.text).casefold() for each in (later, earlier))
    runs = [set(zip(w, w[1:], w[2:], strict=False)) for w in map(_words, (one, other))]
    same_facts = figures(one) == figures(other) and NEGATION.findall(one) == NEGATION.findall(other)
    return same_facts and _share(*runs) > _NEARLY_THE_SAME


def _words(text: str) -> list[str]:
    return text.split() if " " in text else list(text)


def _share(one: set[Any], other: set[Any]) -> float:
    common = len(one & other)
    return common / (len(one) + len(other) - common or 1)
