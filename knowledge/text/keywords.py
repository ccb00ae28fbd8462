"""Text as BM25 terms, in any language, with no setting.

English is stemmed. Other spaced languages are cut into runs of four letters, which stands in for
a stemmer and also opens compounds. Scripts without spaces become single characters and pairs.
An identifier counts whole and in parts. Qdrant supplies the inverse document frequency.
"""

import re
import threading
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache

import Stemmer

from knowledge.text import english

SparseVector = dict[int, float]

_K1 = 1.2
_B = 0.75
_AVERAGE_WORDS = 70  # Fixed, so that no passage's vector depends on the other passages.
_RUN = 4
_MOST_WANTED = 20
_FAINT = 0.3
_IDENTIFIER_WEIGHT = 3.0

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTERS = rf"(?:[^\W_{UNSPACED}]++|[\u0900-\u0963\u0966-\u0dff])+"  # With Indic vowel signs.
_SIGNED = r"[a-z](?:\+\+|#(?![a-z]))"  # C, C++ and C# are three words.
_TOKEN = re.compile(rf"(?P<unspaced>[{UNSPACED}]+)|{_SIGNED}|{_LETTERS}(?:[-_./]{_LETTERS})*")
_JOINER = re.compile(r"[-_./]")
_CONTRACTION = re.compile(r"['’](?<=\w.)(?:s|t|d|m|re|ve|ll)\b")
_FOOTNOTE_MARK = re.compile(r"(?<=\d)[⁰¹²³⁴⁵⁶⁷⁸⁹]+|(?<=[^\W\d]{3})[⁰¹²³⁴⁵⁶⁷⁸⁹]+")  # But not m².
_ACCENT = re.compile("[\u0300-\u036f]")
_LETTERS_THEN_DIGITS = re.compile(r"([a-z]{2,})(\d{2,}[a-z]?)")
_IDENTIFIER = re.compile(r"[a-z][-./]?\d\d|[a-z]\d+[-./]\w|[a-z]_[a-z0-9]|\d{4}-[a-z]\b|\d{5}")
_stemmers = threading.local()  # A stemmer may not be shared between threads.


def fold(text: str) -> str:
    """One spelling for upper and lower case, accents and full-width forms."""
    text = _CONTRACTION.sub("", text.casefold())
    if text.isascii():
        return text
    text = _FOOTNOTE_MARK.sub(r" \g<0>", text)
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))


def holds(text: str, wanted: str) -> bool:
    """For the search of a list: true if each wanted word stands in the text, even inside a word."""
    return all(word.strip('"“”') in fold(text) for word in fold(wanted).split()[:_MOST_WANTED])


@lru_cache(20_000)
def stem(word: str) -> str:
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english")
    return str(_stemmers.english.stemWord(word))


def words(text: str) -> list[str]:
    """The words that carry meaning, folded but not stemmed."""
    stop_words, found = english.stop_words(text), list[str]()
    for run in fold(text).split():
        if not (run.isascii() and run.isalpha()):
            found += _words_of(run, stop_words)
        elif run not in stop_words:  # Most runs are one plain word, and need no pattern.
            found.append(run)
    return found


@lru_cache(4096)
def _words_of(run: str, stop_words: frozenset[str]) -> tuple[str, ...]:
    """Those of a run of characters with no space in it."""
    found: list[str] = []
    for token in _TOKEN.finditer(run):
        if token["unspaced"]:
            found += (*token[0], *(token[0][at : at + 2] for at in range(len(token[0]) - 1)))
            continue
        parts = _JOINER.split(token[0])
        if len(parts) > 1:
            found.append("".join(parts))
        elif code := _LETTERS_THEN_DIGITS.fullmatch(token[0]):
            found += code.groups()
        found += (part for part in parts if part not in stop_words)
    return tuple(found)


@lru_cache(256)  # The steps of one answer look at the same few texts again and again.
def terms(text: str) -> tuple[str, ...]:
    return tuple(map(stem, words(text)))


LIGHT = frozenset(
    terms(
        "get got much many long often need take use make go give know want like work company "
        "process procedure policy step way rule allowed address name tell exactly actually happen "
        "difference compare between versus vs big far soon early quickly"
    )
)
"""Terms that many questions have, and that say little of their subject."""


def identifiers(text: str) -> set[str]:
    """Codes such as INV-4471-B or ERR_DISK_FULL, as `words` gives them whole."""
    return {
        _JOINER.sub("", token[0])
        for token in _TOKEN.finditer(fold(text))
        if _IDENTIFIER.search(token[0]) and not token["unspaced"]
    }


def coverage(question: str, text: str, *, foreign: bool = False) -> float:
    """The share of the question's words that the text holds, in some form.

    In a `foreign` text, runs of letters stand in for stems.
    """
    asked, stems = set(words(question)), set(terms(text))
    runs = {run for word in words(text) for run in _runs(word)} if foreign else set()

    def held(word: str) -> float:
        own = _runs(word) if runs else ()
        return 1.0 if stem(word) in stems else len(runs.intersection(own)) / (len(own) or 1)

    return sum(map(held, asked)) / (len(asked) or 1)


def _runs(word: str) -> list[str]:
    if len(word) < _RUN or not word.isalpha():
        return []
    edged = f"<{word}>"
    return [f"#{edged[at : at + _RUN]}" for at in range(len(edged) - _RUN + 1)]


def _hashed(weights: Mapping[str, float]) -> SparseVector:
    return {zlib.crc32(term.encode(errors="replace")): weight for term, weight in weights.items()}


def for_passage(text: str, *, foreign: bool = False) -> SparseVector:
    found = words(text)
    counts = Counter(map(stem, found))
    if foreign:
        counts.update(run for word in found for run in _runs(word))
    damping = _K1 * (1 - _B + _B * len(found) / _AVERAGE_WORDS)
    return _hashed({term: n * (_K1 + 1) / (n + damping) for term, n in counts.items()})


def for_query(*weighted: tuple[str, float], foreign: bool = False) -> SparseVector:
    """Add up texts, each scaled to its weight so that a long one does not drown a short one.

    Runs of letters are many, and rare in an English wiki. Until a question is known to be
    `foreign` they count only faintly, or a few foreign pages would win every search.
    """
    total: defaultdict[str, float] = defaultdict(float)
    for text, weight in weighted:
        found = set(words(text))
        weights = dict.fromkeys(map(stem, found), 1.0)
        scale = weight / max(len(weights), 1) ** 0.5
        for runs in map(_runs, sorted(found)):
            weights.update(
                {run: len(runs) ** -0.5 if foreign else _FAINT / len(runs) for run in runs}
            )
        weights.update(dict.fromkeys(map(stem, identifiers(text)), _IDENTIFIER_WEIGHT))
        for term, own in weights.items():
            total[term] += own * scale
    return _hashed(total)
