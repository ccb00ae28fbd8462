"""Text as a run of terms, with one spelling for each number, date, time and currency."""

import calendar
import re
from functools import lru_cache

from text_to_num import alpha2digit

from knowledge.text import english, keywords
from knowledge.text.markup import figures

TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[$€£%]")
PERIODS = frozenset(map(keywords.stem, ("minute", "hour", "day", "week", "month", "year")))
CURRENCIES = frozenset(("dollar", "euro", "pound"))
MONTHS = frozenset(keywords.stem(each.lower()) for each in calendar.month_name[1:])

_SHORT = {each[:3].lower(): each for each in (*calendar.month_name[1:], *calendar.day_name)} | {
    "sept": "september",
    "tues": "tuesday",
    "thurs": "thursday",
    "%": "percent",
    "$": "dollar",
    "usd": "dollar",
    "€": "euro",
    "eur": "euro",
    "£": "pound",
    "gbp": "pound",
}
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-(\d\d)\b")
_SLASHED_DATE = re.compile(r"\b(\d\d?)[./](\d\d?)[./](\d{4})\b")
_AFTERNOON = re.compile(r"\b(1[3-9]|2[0-3])(?::00|(:[0-5]\d))\b")
_SMALL_NUMBERS = {"zero": "0", "one": "1", "two": "2", "twice": "2"}  # The library leaves these.
_SMALL = re.compile(rf"\b(?:{'|'.join(_SMALL_NUMBERS)})\b", re.I | re.A)
_HYPHEN = re.compile(r"(?<=[A-Za-z])-(?=[A-Za-z])")
_DOTTED = re.compile(r"\b(?:[A-Z]\.){2,3}")
_THOUSANDS = re.compile(r"\b(\d{1,3})k\b", re.I)


@lru_cache(64)
def respelt(text: str) -> str:
    """The text with digits in place of number words, and "US" in place of "U.S."."""
    text = _DOTTED.sub(lambda initials: initials[0].replace(".", ""), _HYPHEN.sub(" ", text))
    return _SMALL.sub(lambda word: _SMALL_NUMBERS[word[0].lower()], alpha2digit(text, "en"))


def term(word: str) -> str:
    """The one spelling of a word that is not a number: "Sept" and "September" give the same."""
    word = keywords.fold(word)
    return keywords.stem(_SHORT.get(word, word).lower())


@lru_cache(64)
def terms(text: str) -> list[str]:
    """The text's numbers and meaningful words, in order, each in its one spelling."""
    text = respelt(text)
    text = _ISO_DATE.sub(lambda date: f"{date[3]} {_month(date[2])} {date[1]}", text)
    # Either part may be the month.
    text = _SLASHED_DATE.sub(lambda d: f"{d[1]} {_month(d[2])} {_month(d[1])} {d[2]} {d[3]}", text)
    text = _AFTERNOON.sub(lambda time: f"{time[1]} {int(time[1]) - 12}{time[2] or ''} pm", text)
    found: list[str] = []
    stop_words = english.stop_words(text)
    for word in TOKEN.findall(keywords.fold(_THOUSANDS.sub(r"\g<1>000", text))):
        if word[0].isdecimal():
            found += figures(word)
        elif word not in stop_words:
            found.append(term(word))
    return found


def quantities(text: str) -> dict[str, set[str]]:
    """The text's numbers, by unit: the currency beside each, or else the word after it."""
    found: dict[str, set[str]] = {}
    run = ["", *terms(text), ""]
    for before, number, after in zip(run, run[1:], run[2:], strict=False):
        if number[0].isdecimal() and MONTHS.isdisjoint((before, after)):
            unit = before if before in CURRENCIES else after
            if unit[:1].isalpha():
                found.setdefault(unit, set()).add(number)
    return found


def _month(digits: str) -> str:
    return calendar.month_name[int(digits)] if int(digits) <= 12 else ""
