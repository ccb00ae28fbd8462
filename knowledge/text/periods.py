"""Dates as pages write them, and the time that a question asks about."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal, NamedTuple

from dateutil import parser
from dateutil.relativedelta import relativedelta, weekday

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY, _YEAR, _TO = (
    r"[0-3]?\d(?:st|nd|rd|th)?(?!\d|:\d)",
    r"20\d\d",
    r"\s?(?:[-–—]|to|until|through)\s?",
)
_DATE = re.compile(
    rf"""(?<![\w$€£.,])(?:
      (?P<iso>{_YEAR}(?:[-/._ ][01]?\d[-/._ ][0-3]?\d|[01]\d[0-3]\d))(?:T\d\d)?
    | (?P<digits>[0-3]?\d[-/.][0-3]?\d[-/.]{_YEAR}|[0-3]?\d/[0-3]?\d/\d\d|\d\d\.\d\d\.\d\d)
    | (?P<days>{_DAY}{_TO}{_DAY}\ {_MONTH}|{_MONTH}\ {_DAY}{_TO}{_DAY}(?!\ {_MONTH}))
      (?:,?\ {_YEAR})?
    | (?P<day>{_DAY}(?:\ of\ |\.?\ |-){_MONTH}|{_MONTH}\ (?:the\ )?{_DAY})
      (?:(?:,?\ |-){_YEAR}|(?:\ ['’]|-)(?P<short_year>\d\d))?
    | (?:{_YEAR}[-\ ]?w|(?:week|cw|wk)\ ?)(?P<week>[0-5]?\d)(?!\d|\ {_MONTH})(?:,?\ {_YEAR})?
    | (?:{_YEAR}[-\ ])?q(?P<quarter>[1-4])(?:\ {_YEAR})?
    | (?P<month>{_MONTH}\ {_YEAR}|{_YEAR}[-/\ ](?:0[1-9]|1[0-2]|{_MONTH})|{_MONTH})
    | (?P<season>{_YEAR}[-/–\ ](?:20)?[1-9]\d)
    | (?:fy\ ?)?(?P<year>{_YEAR})
    )(?![\w%]|[.,]\d)""",
    re.I | re.X,
)
_ALSO_A_WORD = re.compile(r"may|march|mar|jan|sep|dec|august|april|june", re.I)
_BEFORE_A_MONTH = re.compile(r"\b(?:in|for|of|during|last|next|this|since|until|from) $", re.I)
_FROM = re.compile(r"\b(?:from|effective|as of|since|starting)(?: on| the)*\W+$", re.I)
_UNTIL = re.compile(r"\b(?:until|till|up to|before|through)(?: the)?\W+$", re.I)
_JOINS = re.compile(rf"{_TO}(?:[a-z]{{3,9}},? )?", re.I)  # A weekday may stand before a date.
_SEASON_STARTS = 4  # A year such as 2026/27 is taken to start in April, as most tax years do.

_SHIFTS = {"this": 0, "current": 0, "next": 1, "coming": 1, "last": -1, "previous": -1}
_DAYS_AWAY = {"the day after tomorrow": 2, "tomorrow": 1, "yesterday": -1, "last night": -1}
_RELATIVE = re.compile(
    rf"""\b(?:(?P<away>{"|".join(map(re.escape, _DAYS_AWAY))})
    | today|tonight|this\ (?:morning|afternoon|evening)|(?:right\ )?now|currently|at\ the\ moment
    | (?P<shift>{"|".join(_SHIFTS)})\ (?P<unit>weekend|week|month|quarter|year)
    | in\ (?P<ahead>\d\d?\ (?:day|week))s?|(?P<ago>\d\d?\ (?:day|week))s?\ ago
    )\b""",
    re.I | re.X,
)
_WEEKDAY = re.compile(rf"\b(?:(this|next|last) )?({'|'.join(WEEKDAYS)})\b", re.I)
_PAST = re.compile(r"\b(?:was|were|did|had)\b", re.I)
_ORDER = re.compile(
    r"\b(?:(?P<next>next|upcoming)|latest|most recent(?:ly)?|newest|last|previous)\b", re.I
)


class Period(NamedTuple):
    """Some days in a row, with the first and the last among them."""

    first: date
    last: date

    @classmethod
    def of(cls, first: date, **length: int) -> "Period":
        """`length` is as `relativedelta` takes it, such as `months=3`."""
        return cls(first, first + relativedelta(**length) - timedelta(1))  # type: ignore[arg-type]

    def overlaps(self, other: "Period") -> bool:
        return self.first <= other.last and other.first <= self.last

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def middle(self) -> date:
        return self.first + timedelta(self.days // 2)

    def __str__(self) -> str:
        return (
            f"{self.first:%A}, {self.first}" if self.days == 1 else f"{self.first} to {self.last}"
        )


class Dated(NamedTuple):
    """A period, and where a text gives it."""

    period: Period
    start: int
    end: int


@dataclass(frozen=True)
class When:
    """The time that a question asks about. It is false if it asks about none."""

    period: Period | None = None
    order: Literal["next", "latest", ""] = ""
    words: str = ""
    """Those of the question that say so."""
    is_written_out: bool = False
    """As "in 2024" is, and "next week" is not."""

    def __bool__(self) -> bool:
        return bool(self.words)


def dates_in(text: str, near: date, *, day_first: bool = True) -> list[Dated]:
    """Every date and range. One that has no year gets the year that brings it nearest to `near`."""
    found: list[Dated] = []
    for match in reversed(list(_matches(text))):  # Often only the end of a range has a year.
        is_range = bool(found and _JOINS.fullmatch(text[match.end() : found[0].start]))
        with suppress(ValueError, OverflowError):  # As for 31 February.
            period = _period(match, found[0].period.first if is_range else near, day_first)
            if is_range and period.first <= found[0].period.last:
                whole = Period(period.first, found[0].period.last)
                found[0] = Dated(whole, match.start(), found[0].end)
            else:
                found.insert(0, Dated(period, *match.span()))
    return found


def possible_orders(texts: Iterable[str]) -> list[bool]:
    """Whether their dates with slashes have the day first. Both, unless one of them settles it."""
    written = " ".join(texts)
    if re.search(r"(?<![\d/])\d\d?/(?:1[3-9]|[23]\d)/", written):
        return [False]
    is_settled = re.search(r"\b(?:1[3-9]|[23]\d)/\d\d?/", written) or "/" not in written
    return [True] if is_settled else [True, False]


def is_a_start(text: str, found: Dated) -> bool:
    """True for a day or a month from which something holds, as in "effective 1 July"."""
    return found.period.days <= 31 and bool(_FROM.search(text[: found.start]))


def is_an_end(text: str, found: Dated) -> bool:
    """True for a day or a month up to which something held, as in "until 30 June"."""
    return found.period.days <= 31 and bool(_UNTIL.search(text[: found.start]))


def without_dates(text: str) -> str:
    for match in reversed(list(_matches(text))):
        text = f"{text[: match.start()]} {text[match.end() :]}"
    return text


def has_a_year(text: str) -> bool:
    return any(
        re.search(_YEAR, each[0]) or each["digits"] or each["short_year"] for each in _matches(text)
    )


def asked_about(question: str, today: date) -> When:
    """A date that is written out goes before a weekday, and that before "next week"."""
    is_past = bool(_PAST.search(question))
    order = _ORDER.search(_RELATIVE.sub(" ", _WEEKDAY.sub(" ", question)))
    kind: Literal["next", "latest", ""] = "" if not order else "next" if order["next"] else "latest"
    relative, named_day = _RELATIVE.search(question), _WEEKDAY.search(question)
    words = " ".join(each[0] for each in (order, relative, named_day) if each)
    period = _relative(relative, today) if relative else None
    near = today - timedelta(150 * is_past)
    if period and period.days > 300:  # As in "in March last year".
        near = period.middle
    if dates := dates_in(question, near):
        first, last = min(e.period.first for e in dates), max(e.period.last for e in dates)
        written = " ".join(question[each.start : each.end] for each in dates)
        return When(Period(first, last), kind, f"{words} {written}", is_written_out=True)
    if named_day:
        day, shift = weekday(WEEKDAYS.index(named_day[2].lower())), (named_day[1] or "").lower()
        if period and period.days == 7:
            start, way = period.first, 1
        else:
            way = -1 if shift == "last" or is_past else 1
            start = today + timedelta(way * (shift in ("next", "last")))
        period = Period.of(start + relativedelta(weekday=day(way)), days=1)
    return When(period, kind, words)


def _matches(text: str) -> Iterator[re.Match[str]]:
    for match in _DATE.finditer(text):
        stands_apart = not match.start() and re.match(r"\W*$|\s?[-–—:]", text[match.end() :])
        is_doubtful = _ALSO_A_WORD.fullmatch(match[0].rstrip(".")) and not stands_apart
        if not is_doubtful or _BEFORE_A_MONTH.search(
            text[max(match.start() - 9, 0) : match.start()]
        ):
            yield match


def _period(match: re.Match[str], near: date, day_first: bool) -> Period:
    if written := match["digits"] or match["iso"]:
        is_day_first = bool(match["digits"]) and (day_first or "." in written)
        day = parser.parse(re.sub(r"\D", "-", written), dayfirst=is_day_first).date()
        return Period(day, day)
    if match["short_year"] and not re.match(_MONTH, match[0], re.I):
        return _in_the_year(match, 2000 + int(match["short_year"]))
    if year := re.search(_YEAR, match[0]):
        return _in_the_year(match, int(year[0]))
    around = []
    for away in (0, -1, 1):
        with suppress(ValueError):  # Not every year has a week 53.
            around.append(_in_the_year(match, near.year + away))
    return min(around, key=lambda each: abs(each.middle - near))


def _in_the_year(match: re.Match[str], year: int) -> Period:
    def day_of(words: str) -> date:
        return parser.parse(words, default=datetime(year, 1, 1)).date()  # noqa: DTZ001

    if written := match["days"] or match["day"]:
        month = re.findall(_MONTH, written, re.I)[0].rstrip(".")
        days = [day_of(f"{month} {day} {year}") for day in re.findall(r"\d+", written)]
        return Period(min(days), max(days))
    if match["week"]:
        return Period.of(date.fromisocalendar(year, int(match["week"]), 1), days=7)
    if match["quarter"]:
        return Period.of(date(year, 3 * int(match["quarter"]) - 2, 1), months=3)
    if match["month"]:
        return Period.of(day_of(match["month"].rstrip(".")), months=1)
    further = int(match["season"][-2:]) - year % 100 if match["season"] else 0
    if further == 1:
        return Period.of(date(year, _SEASON_STARTS, 1), years=1)
    return Period.of(date(year, 1, 1), years=1 + max(further, 0))


def _relative(match: re.Match[str], today: date) -> Period:
    if distance := match["ahead"] or match["ago"]:
        count, unit = distance.lower().split()
        days = int(count) * (7 if unit == "week" else 1)
        return Period.of(today + timedelta(days if match["ahead"] else -days), days=1)
    if not match["unit"]:
        away = _DAYS_AWAY.get((match["away"] or "").lower(), 0)
        return Period.of(today + timedelta(away), days=1)
    shift, unit = _SHIFTS[match["shift"].lower()], match["unit"].lower()
    if unit.startswith("week"):
        monday = today + timedelta(7 * shift - today.weekday())
        return Period(monday + timedelta(5 * (unit == "weekend")), monday + timedelta(6))
    months = {"month": 1, "quarter": 3, "year": 12}[unit]
    first = date(today.year, (today.month - 1) // months * months + 1, 1)
    return Period.of(first + relativedelta(months=shift * months), months=months)
