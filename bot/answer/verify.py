"""The literal checks: a sentence's numbers, dates, names and identifiers must be in its passages.

To be somewhere in them is not enough, since most passages hold a 3 or a May. Each must stand near
another word of the sentence. The reaches were tuned on half of the threads set.
"""

import calendar
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from bot.answer.excerpts import excerpts
from knowledge import english
from knowledge.document import Passage, breadcrumb
from knowledge.index import keywords
from knowledge.markup import LIST_MARK, figures, plain

_NUMBER_REACH, _NAME_REACH = 2, 3
_SLIGHT = 3
_TWIN = 0.6
_DENIAL = re.compile(
    rf"{english.NEGATION.pattern}|\b(?:unless|only|neither|nor|un(?:able|available))\b", re.I
)
_STEP = re.compile(r"^\W*step \d+", re.I)
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[$€£%]")
_OPENS_A_CLAUSE = re.compile(r"(?:[.:!?;•|\"“(]|\s[-–—])[\W\d]*$")
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-(\d\d)\b")
_SPELT = dict(
    zip(
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "  # noqa: SIM905
        "fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty "
        "ninety twice".split(),
        map(str, [*range(21), 30, 40, 50, 60, 90, 2]),
        strict=True,
    )
)
_SHORT = {"$": "dollar", "€": "euro", "£": "pound", "%": "percent"} | {
    each[:3].lower(): each for each in (*calendar.month_name[1:], *calendar.day_name)
}
_OPENERS = english.FUNCTION_WORDS | {
    *"all although after before during every many most once only since unless until".split()  # noqa: SIM905
}


def claim(sentence: str) -> str:
    """Its words, without the number that it has as a step."""
    mark = LIST_MARK.match(sentence.lstrip("\n"))
    return _STEP.sub("", plain(sentence.lstrip("\n")[mark.end() :] if mark else sentence))


def lacking(said: str, passages: Sequence[Passage], question: str) -> set[str]:
    """The literals of a claim that the passages do not bear out.

    The question's own may be repeated: "after 7 years you get 30 days".
    """
    evidence = "\n".join(text for each in passages for text in _statements(each))
    given = " ".join([question, *(breadcrumb(each.title, each.headings) for each in passages)])
    whole = " ".join([given, *(each.text for each in passages)])
    codes = keywords.identifiers(said)
    missing = codes and codes - set(keywords.words(whole))
    if english.is_foreign(said) or english.is_foreign(evidence):
        # It may be a translation, and German gives every noun a capital.
        return missing | figures(said) - figures(whole) - {*_terms(whole), "0"}
    terms, own = _terms(evidence), set(_terms(said))
    places = defaultdict(list)
    for at, term in enumerate(terms):
        places[term].append(at)
    rows = [
        set(_terms(line))
        for each in passages
        for line in each.text.split("\n")
        if line.startswith("|")
    ]
    free = {"0", *_terms(given)}

    def is_borne_out(term: str, reach: int) -> bool:
        others = own - {term}
        near = (terms[max(at - reach, 0) : at + reach + 1] for at in places[term])
        if reach == _NAME_REACH and any(term in row and others & row for row in rows):
            return True
        is_alone = others.isdisjoint(set(terms) - free)  # As in "It is 10."
        return term in free or any(is_alone or others.intersection(each) for each in near)

    for word, reach in _literals(said, evidence):
        missing |= {word for term in _terms(word) if not is_borne_out(term, reach)}
    return missing


def reverses(said: str, passages: Sequence[Passage]) -> bool:
    """True if it is nearly one of their sentences, with a "not" put in or left out."""
    own = set(_terms(english.NEGATION.sub(" ", said)))
    if len(own) < _SLIGHT or english.is_foreign(said):
        return False
    twins = [
        text
        for each in passages
        for text in _statements(each)
        if len(own & (theirs := set(_terms(english.NEGATION.sub(" ", text)))))
        >= _TWIN * len(own | theirs)
    ]
    denies = bool(_DENIAL.search(re.sub(r"^\W*no\b[,.]", "", said, flags=re.I)))
    return bool(twins) and all(bool(_DENIAL.search(each)) != denies for each in twins)


def is_slight(said: str) -> bool:
    """It says too little for a model to judge, as "Yes." does."""
    return len(set(keywords.terms(said))) < _SLIGHT


@lru_cache(256)
def _statements(passage: Passage) -> list[str]:
    """A table's rows come with their headers, so that each figure stands beside its name."""
    return [plain(each.text) for each in excerpts(passage.text)]


def share_of_words(said: str, passages: Sequence[Passage]) -> float:
    own = set(keywords.terms(said)) - {"yes", "no"}
    found = {term for passage in passages for term in keywords.terms(passage.search_text)}
    return len(own & found) / len(own) if own else 1.0


@lru_cache(64)
def _terms(text: str) -> list[str]:
    """In order, with one spelling for each number and date."""
    dated = _ISO_DATE.sub(lambda d: f"{d[3]} {calendar.month_name[int(d[2])]} {d[1]}", text)
    found: list[str] = []
    for word in _TOKEN.findall(keywords.fold(dated)):
        if word[0].isdecimal() or word in _SPELT:
            found += figures(_SPELT.get(word, word))
        elif word not in english.FUNCTION_WORDS:
            found.append(keywords.stem(_SHORT.get(word, word).lower()))
    return found


def _literals(said: str, evidence: str) -> Iterator[tuple[str, int]]:
    initials = "".join(word[0] for word in _TOKEN.findall(evidence) if word[0].isupper())
    for match in _TOKEN.finditer(said):
        word = match[0]
        # "One" is seldom a count, and "two" may count what the passage lists.
        if word[0].isdecimal() or _SPELT.get(word.lower(), "1") not in ("1", "2"):
            yield word, _NUMBER_REACH
        elif word.islower() or len(word) < 2 or (word.isupper() and word in initials):
            continue
        elif (
            word.isupper()
            or not _OPENS_A_CLAUSE.search(f".{said[: match.start()]}"[-12:])
            or _stands_for_a_name(word, said[match.end() :], evidence)
        ):
            yield word, _NAME_REACH


def _stands_for_a_name(word: str, rest: str, evidence: str) -> bool:
    """Any word has a capital at the start. This one is a name if the page has one in its place."""
    following = re.match(r"(?:['’]s)? (\w+ \w+)", rest)
    if not following or word.endswith("s") or word.lower() in _OPENERS:
        return False
    theirs = re.findall(rf"\b([A-Z]\w*[^s\W])(?:['’]s)? {re.escape(following[1])}\b", evidence)
    return any(each.lower() not in _OPENERS for each in theirs)
