"""Mend a question's typos from the words of the passages that it found.

Those passages have passed the access check, so a mended word never comes from a hidden page.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from rapidfuzz import process
from rapidfuzz.distance import OSA

from knowledge.text import english
from knowledge.text.keywords import stem

# Capitals mark names and acronyms, and neighbours such as "-" or "@" mark codes and addresses.
_TYPED_WORD = re.compile(r"(?<![\w@/.'’-])(?:^[A-Z])?[a-z]{3,24}(?![\w@/'’-]|\.\w)")
_WORD = re.compile(r"[a-z]{3,}")
_TWO_SLIPS_FROM = 9
_MOST_WORDS = 12


def mend(question: str, texts: Iterable[str], is_suspect: Callable[[str], bool]) -> str:
    """Correct the question's suspect words to the nearest words of these texts."""
    typed = {word.lower() for word in _TYPED_WORD.findall(question)} - english.FUNCTION_WORDS
    suspects = [word for word in sorted(typed) if len(word) > 3 and is_suspect(word)]
    if not suspects:
        return question
    known = Counter(_WORD.findall(" ".join(texts).lower()))
    meant = {word: _meant(word, known) for word in suspects[:_MOST_WORDS] if word not in known}
    return _TYPED_WORD.sub(lambda word: meant.get(word[0].lower()) or word[0], question)


def _meant(word: str, known: Counter[str]) -> str | None:
    slips = 2 if len(word) >= _TWO_SLIPS_FROM else 1
    near = process.extract(word, list(known), scorer=OSA.distance, score_cutoff=slips, limit=None)
    if any(stem(each) == stem(word) for each, _, _ in near):  # Another form of a real word.
        return None
    ranked = [
        (distance, -known[each], each)
        for each, distance, _ in near
        # Few people miss the first letter, and a short word is one letter away from too many.
        if each[0] == word[0] and (max(len(word), len(each)) > 4 or sorted(each) == sorted(word))
    ]
    return min(ranked)[2] if ranked else None
