"""The literal checks: a sentence's numbers, dates, names and identifiers must be in its passages.

To be somewhere in them is not enough, since most passages hold a 3 or a Monday. Each must stand
near another word of the sentence. The reaches were tuned on half of the threads set.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from bot.answer.claims import literals
from bot.answer.claims.literals import CURRENCIES, MONTHS, PERIODS, TOKEN, quantities
from bot.answer.excerpts import excerpts
from knowledge.document import ENGLISH, Passage
from knowledge.text import english, keywords, language
from knowledge.text.markup import LIST_MARK, figures, plain, sentences

_NUMBER_REACH, _NAME_REACH = 2, 3
_SLIGHT = 3
_TWIN = 0.6  # The share of its words that a sentence has in common with the one that it restates.
_CONDITION = re.compile(r"\b(?:unless|without|except|neither|nor)\b", re.I)
_STEP = re.compile(r"^\W*step \d+", re.I)
_OPENS_A_CLAUSE = re.compile(r"(?:[.:!?;•|\"“(]|\s[-–—])[\W\d]*$")
_OPENERS = english.FUNCTION_WORDS | {
    *"all although after before during every many most once only since unless until".split()  # noqa: SIM905
}


def claim(sentence: str) -> str:
    """A sentence's plain words, without its list mark or the number of its step."""
    mark = LIST_MARK.match(sentence.lstrip("\n"))
    return _STEP.sub("", plain(sentence.lstrip("\n")[mark.end() :] if mark else sentence))


def lacking(said: str, passages: Sequence[Passage], question: str) -> set[str]:
    """The literals of a claim that the passages do not bear out.

    The question's own may be repeated: "after 7 years you get 30 days".
    """
    statements = [text for each in passages for text in _statements(each)]
    evidence = "\n".join(statements)
    given = " ".join([question, *(each.place for each in passages)])
    whole = " ".join([given, *(each.text for each in passages)])
    codes = keywords.identifiers(said)
    missing = codes and codes - set(keywords.words(whole))
    if not is_english(said, passages):
        # It may be a translation, and German gives every noun a capital.
        return missing | figures(said) - figures(whole) - {*literals.terms(whole), "0"}
    said = _with_its_acronyms(said, evidence)
    terms, own = literals.terms(evidence), set(literals.terms(said))
    places = defaultdict(list)
    for at, term in enumerate(terms):
        places[term].append(at)
    free = {"0", *literals.terms(given)}
    stated = set(terms) - free
    restated = {
        term
        for each in map(set, map(literals.terms, statements))
        if len(own & each) >= _TWIN * len(own)
        for term in each
    }

    def is_borne_out(term: str, reach: int) -> bool:
        others = own - {term}
        near = (terms[max(at - reach, 0) : at + reach + 1] for at in places[term])
        is_alone = others.isdisjoint(stated)  # As in "It is 10."
        is_listed = reach == _NAME_REACH and term in restated
        return term in free or is_listed or any(is_alone or others & {*each} for each in near)

    missing |= {term for term, reach in _literals(said, evidence) if not is_borne_out(term, reach)}
    missing |= _displacing_names(said, passages, " ".join(statements))
    return missing | _displacing(said, evidence, question)


def _displacing_names(said: str, passages: Sequence[Passage], evidence: str) -> set[str]:
    """Names that stand where the page has another, as the asker's May does for its March."""
    if english.NEGATION.search(said):
        return set()
    known = literals.terms(" ".join([*(each.place for each in passages), evidence]))
    if not (guessed := _names(said, evidence).difference(known)):
        return set()
    own = set(literals.terms(said))
    rest = own - guessed - {"yes"}
    for sentence in _sentences(passages):
        is_restated = rest and len(rest.intersection(literals.terms(sentence))) >= _TWIN * len(rest)
        if is_restated and _names(sentence, "") - own:
            return guessed
    return set()


def _names(text: str, evidence: str) -> set[str]:
    return {term for term, reach in _literals(text, evidence) if reach == _NAME_REACH}


def _with_its_acronyms(said: str, evidence: str) -> str:
    """With "UK" for "United Kingdom", if the evidence has only the former."""
    for acronym in {word for word in TOKEN.findall(evidence) if word.isupper() and len(word) > 1}:
        if (match := _spelt_out(acronym, said)) and match[0] not in evidence:
            said = said.replace(match[0], acronym)
    return said


def _displacing(said: str, evidence: str, question: str) -> set[str]:
    """Figures that stand where the page has another: the asker's guess, a period or a sum."""
    ours, theirs, asked = quantities(said), quantities(evidence), quantities(question)
    has_theirs = any(numbers & theirs.get(unit, set()) for unit, numbers in ours.items())
    if has_theirs or english.NEGATION.search(said):
        return set()
    periods = {number for unit in PERIODS & theirs.keys() for number in theirs[unit]}
    return {
        number
        for unit, numbers in ours.items()
        for number in numbers
        if (unit in theirs and number in asked.get(unit, ()))
        or (unit in CURRENCIES and not CURRENCIES.isdisjoint(theirs))
        or (unit in PERIODS and number != "1" and (unit in theirs or number in periods))
    }


def reverses(said: str, passages: Sequence[Passage]) -> bool:
    """True if the claim repeats a sentence of the passages with a "not" put in or left out."""

    def content(text: str) -> set[str]:
        return set(literals.terms(english.NEGATION.sub(" ", text)))

    said = re.sub(r"^\W*no\b[,.]", "", said, flags=re.I)
    if len(own := content(said)) < _SLIGHT or _CONDITION.search(said):
        return False
    if not is_english(said, passages):
        return False
    twins = [
        text
        for each in passages
        for statement in _statements(each)
        for text in {statement, *sentences(statement)}
        if own <= (theirs := content(text)) and len(own) >= _TWIN * len(theirs)
    ]
    denies = bool(english.NEGATION.search(said))
    return bool(twins) and all(
        not _CONDITION.search(each) and bool(english.NEGATION.search(each)) != denies
        for each in twins
    )


def is_english(said: str, passages: Sequence[Passage]) -> bool:
    """True if the claim is in English, and so is at least one of the passages."""
    return not all(each.is_foreign for each in passages) and language.of(said) == ENGLISH


def is_slight(said: str) -> bool:
    """True if the claim says too little for a model to judge, as "Yes." does."""
    return len(set(keywords.terms(said))) < _SLIGHT


def share_of_words(said: str, passages: Sequence[Passage]) -> float:
    own = set(keywords.terms(said)) - {"yes", "no"}
    found = {term for passage in passages for term in keywords.terms(passage.search_text)}
    return len(own & found) / len(own) if own else 1.0


def nearest_sentences(said: str, passages: Sequence[Passage], count: int) -> list[str]:
    """The passages' sentences that share most words with the claim, in their order."""
    own = set(keywords.terms(said))
    found = _sentences(passages)
    nearest = sorted(found, key=lambda each: -len(own.intersection(keywords.terms(each))))[:count]
    return [each for each in found if each in nearest]


def _sentences(passages: Sequence[Passage]) -> list[str]:
    statements = (text for each in passages for text in _statements(each))
    return list(dict.fromkeys(each for text in statements for each in sentences(text)))


@lru_cache(256)
def _statements(passage: Passage) -> list[str]:
    """A table's rows come with their headers, so that each figure stands beside its name."""
    return [plain(each.text) for each in excerpts(passage.text)]


def _literals(said: str, evidence: str) -> Iterator[tuple[str, int]]:
    """The terms of its numbers and names, each with how near its other words it must stand."""
    # "One" is seldom a count, and "two" may count what the passage lists.
    loose = {"1", "2"} - figures(said)
    said = literals.respelt(said)
    stop_words = english.stop_words(said)
    for match in TOKEN.finditer(said):
        word, rest = match[0], said[match.end() :]
        if word[0].isdecimal():
            numbers = literals.terms(f"{word}k" if re.match(r"[kK]\b", rest) else word)
            yield from ((each, _NUMBER_REACH) for each in numbers if each not in loose)
            continue
        if word.islower() or len(word) < 2 or word in ("AM", "PM") or word.lower() in stop_words:
            continue
        if word.isupper():
            is_name = not _spelt_out(word, evidence)
        else:
            opens = _OPENS_A_CLAUSE.search(f".{said[: match.start()]}"[-12:])
            is_date = literals.term(word) in MONTHS
            is_name = not opens or is_date or _stands_for_a_name(word, rest, evidence)
        if is_name:
            yield literals.term(word), _NAME_REACH


def _spelt_out(acronym: str, text: str) -> re.Match[str] | None:
    """Find an acronym's full form in the text: "Department of Motor Vehicles" for "DMV"."""
    words = (rf"{re.escape(letter)}[a-z]+" for letter in acronym)
    return re.search(r"[ -](?:(?:of|and|for|the|&) ){0,2}".join(words), text)


def _stands_for_a_name(word: str, rest: str, evidence: str) -> bool:
    """Any word has a capital at the start. This one is a name if the page has one in its place."""
    following = re.match(r"(?:['’]s)? (\w+ \w+)", rest)
    if not following or word.endswith("s") or word.lower() in _OPENERS:
        return False
    theirs = re.findall(rf"\b([A-Z]\w*[^s\W])(?:['’]s)? {re.escape(following[1])}\b", evidence)
    return any(each.lower() not in _OPENERS for each in theirs)
