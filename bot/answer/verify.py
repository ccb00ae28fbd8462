"""Check a written sentence against the passages that it cites, word for word."""

import re
import unicodedata
from collections.abc import Sequence

from knowledge.document import Passage
from knowledge.index import keywords
from knowledge.markup import LIST_MARK, plain

# A model that paraphrases keeps about this share of a passage's words. One that invents does not.
_SHARED_WORDS = 0.6
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_STEP = re.compile(r"^\W*step \d+", re.I)
_NUMBER_WORDS = {
    word: str(number)
    for number, word in enumerate(
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "  # noqa: SIM905
        "fifteen sixteen seventeen eighteen nineteen twenty".split()
    )
} | {"thirty": "30", "forty": "40", "fifty": "50", "sixty": "60", "ninety": "90", "twice": "2"}


def figures(text: str) -> set[str]:
    """Its numbers, spelt so that 1,000 equals 1000 and 5.00 equals 5."""
    found = _NUMBER.findall(unicodedata.normalize("NFKC", text))
    whole = (re.sub(r"[.,](?=\d{3}(?!\d))|[.,]00?$", "", number) for number in found)
    return {number.replace(",", ".").lstrip("0") or "0" for number in whole}


def has_its_figures(sentence: str, passages: Sequence[Passage], question: str) -> bool:
    """The question's own numbers may be repeated: "after 7 years you get 30 days"."""
    evidence = " ".join([question, *(passage.search_text for passage in passages)])
    spelt = {_NUMBER_WORDS.get(word) for word in re.findall(r"[a-z]+", evidence.lower())}
    return figures(claim(sentence)) <= figures(evidence) | spelt | {"0"}


def has_its_words(sentence: str, passages: Sequence[Passage]) -> bool:
    said = set(keywords.terms(claim(sentence))) - {"yes", "no"}
    found = {term for passage in passages for term in keywords.terms(passage.search_text)}
    return len(said & found) >= _SHARED_WORDS * len(said)


def claim(sentence: str) -> str:
    """Its words, without the number that it has as a step."""
    mark = LIST_MARK.match(sentence.lstrip("\n"))
    return _STEP.sub("", plain(sentence.lstrip("\n")[mark.end() :] if mark else sentence))
