"""The figures, dates and names in a text, each in one spelling and with the words around it."""

import calendar
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations

from text_to_num import alpha2digit

from knowledge.text import english, keywords
from knowledge.text.markup import figures

FIGURE, NAME = "figure", "name"
DOER = "doer"
"""The first word of "Priya approves it". Its capital does not tell whether it is a name."""

_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[$€£%]")
_MINUTE, _HOUR, _DAY, _WEEK, _MONTH, _YEAR = _PERIODS = tuple(
    map(keywords.stem, ("minute", "hour", "day", "week", "month", "year"))
)
CURRENCIES = ("dollar", "euro", "pound")
_FACTORS = {
    (_HOUR, _MINUTE): (60,),
    (_DAY, _HOUR): (24,),
    (_WEEK, _DAY): (5, 7),
    (_YEAR, _WEEK): (52,),
    (_YEAR, _MONTH): (12,),
}
_SYMBOLS = {"%": "percent", "$": "dollar", "€": "euro", "£": "pound"}
_SYMBOLS |= {"usd": "dollar", "eur": "euro", "gbp": "pound", "am": "am", "pm": "pm"}
_IN_THE_CALENDAR = {
    spelling.lower(): (kind, keywords.stem(name.lower()))
    for kind, names in (("month", calendar.month_name[1:]), ("weekday", calendar.day_name))
    for name in names
    for spelling in (name, name[:3], name[:4], name[:5])
}
_SMALL_NUMBERS = {"zero": "0", "one": "1", "two": "2", "twice": "2"}  # The library leaves these.
# "One" is seldom a count, unless a period follows.
_SMALL = re.compile(rf"\b(?:zero|two|twice|one(?= (?:{'|'.join(_PERIODS)})))\b", re.I | re.A)
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-(\d\d)\b")
_SLASHED_DATE = re.compile(r"\b(\d\d?)[./](\d\d?)[./](\d{4})\b")
_AFTERNOON = re.compile(r"\b(1[3-9]|2[0-3])(:[0-5]\d)\b")
_THOUSANDS = re.compile(r"\b(\d{1,3})k\b", re.I)
_MAY_HOLD_A_NUMBER = re.compile(
    r"\b(?:zero|one\b|two|twice|three|thir|four|fort|five|fif|six|seven|eigh|nin|ten(?:th|\b)"
    r"|eleven|twel|twent|hundred|thousand|[mb]illion)"
)
_DIGIT = re.compile(r"\d")
_DOTTED = re.compile(r"[A-Z](?<!\w.)\.(?:[A-Z]\.){1,2}")
_HYPHEN = re.compile(r"-(?<=[A-Za-z].)(?=[A-Za-z])")
_SAYS_NOTHING = re.compile(r"(?<=\d):00\b|(?<=\d)(?:st|nd|rd|th)\b|\bstep \d+", re.I)
_CONTRACTION = re.compile(r"['’](?<=\w.)(?:s|t|d|m|re|ve|ll)\b", re.I)
_OPENS_A_CLAUSE = re.compile(r"(?:[.:!?;•|\"“(]|\s[-–—])[\W\d]*$")
_LABEL = re.compile(r"[\w ]{1,40}:")  # As in "Notice Period: …", whose capitals make no names.
_VERB_FOLLOWS = re.compile(r" (?!was|has|does|this)[a-z]{3,}s\b")
_REACH = 12  # In terms.
_NEARNESS_OF_A_HEADING = 0.5


@dataclass(frozen=True)
class Literal:
    """One figure, month, weekday or name, where it stands in its sentence."""

    kind: str
    value: str
    unit: str
    """Of a figure: its currency, "percent", or a period such as "day". Often empty."""
    around: Mapping[str, float]
    """The terms that stand near it, each with its nearness from 0 to 1."""

    def equals(self, other: "Literal") -> bool:
        is_comparable = self.unit == other.unit or not (self.unit and other.unit)
        return self.value == other.value and is_comparable

    def could_be_mistaken_for(self, other: "Literal") -> bool:
        """As "16 weeks" could for "12 weeks" and for "16 months", but not for "5%"."""
        return self.kind == other.kind and (self.unit == other.unit or self.value == other.value)

    def fit_in_place_of(self, other: "Literal", headings: Iterable[str]) -> float:
        """From 0 to 1, how far the words around this one stand around the other too."""
        theirs = {**dict.fromkeys(headings, _NEARNESS_OF_A_HEADING), **other.around}
        shared = sum(min(near, theirs.get(term, 0)) for term, near in self.around.items())
        return shared / (sum(self.around.values()) or 1)

    def follows_from(self, others: Iterable["Literal"]) -> bool:
        """True if it is one of these in another unit, or one step of arithmetic on two of them."""
        known = [(value, each.unit) for each in others if (value := _number(each))]
        results = [v * n for v, unit in known for n in _FACTORS.get((unit, self.unit), ())]
        results += [v / n for v, unit in known for n in _FACTORS.get((self.unit, unit), ())]
        for (one, unit), (other, other_unit) in permutations(known, 2):
            if not unit or unit != self.unit:
                continue
            if other_unit == unit:
                results += [one + other, one - other]
            else:
                results += [one * other / (100 if other_unit == "percent" else 1), one / other]
        return any(round(each, 2) == _number(self) for each in results)


@lru_cache(1024)
def terms(text: str) -> tuple[str, ...]:
    """The text's numbers and meaningful words, in order, each in its one spelling."""
    spelt = respelt(text)
    stop_words = english.stop_words(spelt)
    return tuple(term for word in _TOKEN.findall(spelt) for term, _ in _read(word, stop_words))


@lru_cache(1024)
def of(text: str) -> tuple[Literal, ...]:
    """The literals of a sentence."""
    tokens, found = _tokens(text), []
    for at, (term, kind) in enumerate(tokens):
        if kind:
            near = range(max(at - _REACH, 0), min(at + _REACH + 1, len(tokens)))
            farthest_first = sorted((n for n in near if n != at), key=lambda n: -abs(n - at))
            around = {tokens[n][0]: abs(n - at) ** -0.5 for n in farthest_first}
            counts = _counted(tokens, at) if kind == FIGURE else ""
            unit = counts if counts in (*_PERIODS, *CURRENCIES, "percent") else ""
            found.append(Literal(kind, term, unit, around))
    return tuple(found)


def quantities(text: str) -> dict[str, set[str]]:
    """The text's figures, by what they count. Dates count nothing."""
    tokens, found = _tokens(text), dict[str, set[str]]()
    for at, (term, kind) in enumerate(tokens):
        is_a_date = any(each == "month" for _, each in tokens[max(at - 1, 0) : at + 2])
        if kind == FIGURE and not is_a_date and (counts := _counted(tokens, at)).isalpha():
            found.setdefault(counts, set()).add(term)
    return found


def _counted(tokens: tuple[tuple[str, str], ...], at: int) -> str:
    """The currency before a figure, or else the term after it."""
    if at and tokens[at - 1][0] in CURRENCIES:
        return tokens[at - 1][0]
    return tokens[at + 1][0] if at + 1 < len(tokens) else ""


@lru_cache(1024)
def _tokens(written: str) -> tuple[tuple[str, str], ...]:
    """Each term, with its kind if it is a literal."""
    text, found = respelt(written), list[tuple[str, str]]()
    stop_words, label = english.stop_words(text), _LABEL.match(text)
    for match in _TOKEN.finditer(text):
        for term, kind in _read(match[0], stop_words):
            if kind != NAME:
                found.append((term, kind))
                continue
            opens = _OPENS_A_CLAUSE.search(f".{text[: match.start()]}"[-12:])
            is_ordinary = opens or (label and match.end() < label.end())
            is_name = len(keywords.fold(match[0])) > 1 and (match[0].isupper() or not is_ordinary)
            is_doer = _VERB_FOLLOWS.match(text, match.end())
            found.append((term, NAME if is_name else DOER if is_doer else ""))
    return tuple(found)


@lru_cache(20_000)
def _read(written: str, stop_words: frozenset[str]) -> tuple[tuple[str, str], ...]:
    """One word's terms and their kinds. Any other word with a capital may be a name."""
    word, is_capital = keywords.fold(written), written[0].isupper()
    if word[:1].isdecimal():
        return tuple((each, FIGURE) for each in figures(word))
    if word in stop_words:
        return ()
    if word in _SYMBOLS:
        return ((_SYMBOLS[word], ""),)
    if word in _IN_THE_CALENDAR and is_capital:
        return (_IN_THE_CALENDAR[word][::-1],)
    return ((keywords.stem(word), NAME if is_capital else ""),)


def respelt(text: str) -> str:
    """With digits for number words, "US" for "U.S.", and one form for dates and times."""
    text = _DOTTED.sub(lambda initials: initials[0].replace(".", ""), _HYPHEN.sub(" ", text))
    if _MAY_HOLD_A_NUMBER.search(text.lower()):  # The library takes long to find none.
        text = _SMALL.sub(lambda word: _SMALL_NUMBERS[word[0].lower()], alpha2digit(text, "en"))
    if not _DIGIT.search(text):
        return _CONTRACTION.sub("", text)
    text = _ISO_DATE.sub(lambda date: f"{date[3]} {_month(date[2])} {date[1]}", text)
    # Either part may be the month.
    text = _SLASHED_DATE.sub(lambda d: f"{d[1]} {_month(d[2])} {_month(d[1])} {d[2]} {d[3]}", text)
    text = _AFTERNOON.sub(lambda time: f"{int(time[1]) - 12}{time[2]} pm", text)
    return _CONTRACTION.sub("", _SAYS_NOTHING.sub("", _THOUSANDS.sub(r"\g<1>000", text)))


def _month(digits: str) -> str:
    return calendar.month_name[int(digits)] if int(digits) <= 12 else ""


def _number(literal: Literal) -> float | None:
    return float(literal.value) if re.fullmatch(r"\d{1,15}(\.\d+)?", literal.value) else None
