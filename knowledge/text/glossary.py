"""Put a question into the other words that the company has for the same thing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from knowledge.text import english, keywords

_WORD = re.compile(rf"[{keywords.UNSPACED}]|[^\W_{keywords.UNSPACED}]+[+#]{{0,2}}")
_ALTERNATIVES = 2  # Each costs a search.
_ABOUT_A_WORD = frozenset(keywords.terms("mean stand short acronym abbreviation define definition"))
_WHAT_IT_MEANS = re.compile(r"\b([A-Z][A-Z\d&]+)\W* (?:means?|stands? for)\b")


class Entry(NamedTuple):
    """A word or an acronym, and what it stands for."""

    term: str
    meaning: str


class Wording(NamedTuple):
    """One way to put a question."""

    text: str
    phrases: str
    """Those of its words that come from the glossary."""
    guessed: str = ""
    """Words in small letters that it takes for acronyms, as "cab" for CAB."""


class _Match(NamedTuple):
    start: int
    end: int
    others: list[str]


class Glossary:
    """Finds terms and their meanings in a text, in any letter case and inflection."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._others: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        self._defining: defaultdict[frozenset[str], list[Entry]] = defaultdict(list)
        self._acronyms: set[tuple[str, ...]] = set()
        for entry in entries:
            self._acronyms.update([_key(entry.term)] if entry.term.isupper() else ())
            self._others[_key(entry.term)].append(entry.meaning)
            self._others[_key(entry.meaning)].append(entry.term)
            self._defining[frozenset(keywords.terms(entry.term))].append(entry)
        self._longest = max(map(len, self._others), default=0)

    def wordings(self, text: str) -> list[Wording]:
        """The text itself, and then with each term or meaning swapped for the other."""
        matches = list(self._matches(text))
        found = [Wording(text, " ".join(text[each.start : each.end] for each in matches))]
        typed = (text[each.start : each.end] for each in matches)
        guessed = " ".join(e for e in typed if e.islower() and _key(e) in self._acronyms)
        for n in range(min(max((len(m.others) for m in matches), default=0), _ALTERNATIVES)):
            swapped, others = text, [each.others[n % len(each.others)] for each in matches]
            for match, other in reversed(list(zip(matches, others, strict=True))):
                swapped = swapped[: match.start] + other + swapped[match.end :]
            found.append(Wording(swapped, " ".join(others), guessed))
        return found

    def definitions(self, question: str) -> list[Entry]:
        """The entries for a term, if the question asks what it means and nothing else."""
        asked = frozenset(keywords.terms(question))
        subject = asked - _ABOUT_A_WORD
        small_words = set(_key(question)) & english.FUNCTION_WORDS
        is_about_the_word = subject != asked or small_words <= {"what", "is", "are", "a", "an"}
        if named := _WHAT_IT_MEANS.search(question):  # Whatever follows says where it was seen.
            subject = frozenset(keywords.terms(named[1]))
        return self._defining.get(subject, []) if subject and is_about_the_word else []

    def _matches(self, text: str) -> Iterator[_Match]:
        """From left to right, and the longest phrase first."""
        if not self._longest:
            return
        words, key, at = list(_WORD.finditer(text)), _key(text), 0
        while at < len(words):
            ends = range(min(at + self._longest, len(words)), at, -1)
            if end := next((end for end in ends if key[at:end] in self._others), None):
                yield _Match(words[at].start(), words[end - 1].end(), self._others[key[at:end]])
            at = end or at + 1


def _key(text: str) -> tuple[str, ...]:
    """Each word's stem. "IT" keeps its capitals, so that it is not found in "it"."""

    def stem(word: str) -> str:
        if word.endswith("s") and word[:-1].isupper() and len(word) > 2:  # As in "OKRs".
            word = word[:-1]
        is_name = len(word) > 1 and word.isupper() and word.lower() in english.FUNCTION_WORDS
        return word if is_name else keywords.stem(keywords.fold(word))

    return tuple(map(stem, _WORD.findall(text)))
