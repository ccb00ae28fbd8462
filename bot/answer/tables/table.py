"""Put a table together from the passages that it was cut into, and tell what its columns hold.

A list whose items have dates is read as a table of one column.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from bot.answer.excerpts import Excerpt, excerpts
from knowledge.document import Hit
from knowledge.text import keywords, periods
from knowledge.text.markup import LIST_MARK, cells_of, plain
from knowledge.text.periods import WEEKDAYS, Period

_MOST = 0.7  # Of a column's cells must be of a kind for the column to be.
_YES = re.compile(r"(?:yes|y|true|included|covered|available|required)\b|[✓✔✅☑●]|:\w*check", re.I)
_NO = re.compile(r"(?:no|n|false|none|not|n/a|excluded)\b|[✗✘❌✖×☐]|:x:|[-–—]?$", re.I)
_SUM = re.compile(r"(?:grand |sub)?totals?\b|(?:sum|average)$", re.I)
_QUANTITY = re.compile(
    r"(?:(?:up to|from|about|max\.?|[~≈<>]) ?)?(?P<before>[$€£¥₹]|[A-Z]{3})? ?"
    r"(?P<number>-?\d+(?:[., ]\d{3})*(?:[.,]\d+)?) ?(?P<after>[$€£%]|[^\W\d]+)?[^\d]{0,25}",
)
_SIZES: dict[str, dict[str, float]] = {
    "time": {"min": 1, "minute": 1, "h": 60, "hour": 60, "day": 1440, "week": 10080}
    | {"month": 43830, "year": 525960},
    "weight": {"g": 1, "kg": 1000, "lb": 453.6},
    "data": {"mb": 1, "gb": 1000, "tb": 1000_000},
    "distance": {"m": 1, "km": 1000, "mile": 1609},
    "€": {"€": 1, "eur": 1, "euro": 1},
    "$": {"$": 1, "usd": 1, "dollar": 1},
    "£": {"£": 1, "gbp": 1, "pound": 1},
}
_UNITS = {name: (kind, size) for kind, sizes in _SIZES.items() for name, size in sizes.items()}
_MOST_FACTS = 40
_BESIDE_A_DATE = 30  # Characters, as for a weekday and a remark.
_A_WEEK = re.compile(r"\bweek(?!s|ly|day)|\b(?:w/?c|wk|cw)\b", re.I)
_A_START = re.compile(r"\b(?:from|effective|since|starting)\b", re.I)


class Quantity(NamedTuple):
    """A figure in its kind's smallest unit, so that 2 hours is more than 45 minutes."""

    amount: float
    kind: str

    @classmethod
    def of(cls, text: str) -> "Quantity | None":
        if text.lower() in ("free", "unlimited"):
            return cls(0 if text.lower() == "free" else float("inf"), "")
        if not (match := _QUANTITY.fullmatch(text)):
            return None
        whole = re.sub(r"(?<=\d)(?<!^0)[., ](?=\d{3}(?!\d))", "", match["number"])
        unit = (match["before"] or match["after"] or "").lower()
        kind, size = _UNITS.get(unit.removesuffix("s"), (unit if match["before"] else "", 1))
        thousands = 1000 if (match["after"] or "").lower() == "k" else 1
        return cls(float(whole.replace(",", ".").replace(" ", "")) * size * thousands, kind)


@dataclass(frozen=True)
class Row:
    """One row, and the excerpt that it is."""

    hit: Hit
    n: int
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """All the rows of one table, in plain words."""

    names: tuple[str, ...]
    rows: Sequence[Row]
    today: date
    about: str = ""
    """Its place, and the prose of its section."""

    @property
    def is_a_list(self) -> bool:
        return not self.names

    @cached_property
    def columns(self) -> list[list[str]]:
        return list(map(list, zip(*(row.cells for row in self.rows), strict=True)))

    def name(self, column: int) -> str:
        return self.names[column] if self.names else ""

    def ticks(self, column: int) -> list[bool] | None:
        """For a column of yes and no, each row's. Whatever is no "no" counts as a yes."""
        cells = self.columns[column]
        marks = sum(bool(_YES.match(each) or (each and _NO.match(each))) for each in cells)
        if {*cells} == {"x", ""} or {*cells} == {"X", ""}:
            return list(map(bool, cells))
        is_one = column and marks and marks >= len([*filter(None, cells)]) / 3
        return [not _NO.match(each) for each in cells] if is_one else None

    @cached_property
    def quantities(self) -> dict[int, list[Quantity | None]]:
        """For each column of figures."""
        found = {n: list(map(Quantity.of, cells)) for n, cells in enumerate(self.columns)}
        return {n: e for n, e in found.items() if self._mostly(n, e) and n not in self.dated}

    @cached_property
    def dated(self) -> list[int]:
        """The columns that hold dates."""
        every = range(len(self.columns))
        return [n for n in every if self._mostly(n, self._dates(n, day_first=True))]

    @cached_property
    def readings(self) -> list[list[Period | None]]:
        """The days that each row is for, in each way that the dates can be read."""
        written = (cell for n in self.dated for cell in self.columns[n])
        return [self._periods(day_first=each) for each in periods.possible_orders(written)]

    def _periods(self, *, day_first: bool) -> list[Period | None]:
        first, *others = self.dated
        starts, name = self._dates(first, day_first=day_first), self.name(first)
        if others and re.search(r"\b(?:to|until|ends?|through|last)\b", self.name(others[0]), re.I):
            ends = self._dates(others[0], day_first=day_first)
            pairs = zip(starts, ends, strict=True)
            return [s and Period(s.first, e.last if e else date.max) for s, e in pairs]
        if _A_WEEK.search(name) and not any(each and each.days > 1 for each in starts):
            back = timedelta(6 * bool(re.search("ending", name, re.I)))
            return [each and Period.of(each.first - back, days=7) for each in starts]
        days = [*sorted({each.first for each in starts if each}), date.max]
        ends_of = {day: after - timedelta(1) for day, after in pairwise(days)}
        return [  # A row that says from when it holds does so until the next one does.
            Period(each.first, ends_of[each.first])
            if each and each.days == 1 and _A_START.search(f"{name} {cell[:20]}")
            else each
            for each, cell in zip(starts, self.columns[first], strict=True)
        ]

    @cached_property
    def turned(self) -> "Table | None":
        """With its columns as rows, if it has a column for each thing and a row for each fact.

        A row's `n` is then the column that it was.
        """
        if len(self.names) < 3 or not 0 < len(self.rows) <= _MOST_FACTS or self.dated:
            return None
        if len({*self.columns[0]}) < len(self.rows):  # No fact is listed twice.
            return None
        first = self.rows[0]
        rows = [Row(first.hit, n, (e, *self.columns[n])) for n, e in enumerate(self.names) if n]
        turned = Table((self.names[0], *self.columns[0]), rows, self.today, self.about)
        return turned if turned._sameness > self._sameness or not self.names[0] else None

    @property
    def _sameness(self) -> float:
        """The share of its columns that hold one kind of thing."""
        every = range(1, len(self.names))
        kinds = {n: {e and e.kind for e in each} for n, each in self.quantities.items()}
        is_marks = {n: all(_YES.match(e) or _NO.match(e) for e in self.columns[n]) for n in every}
        return sum(is_marks[n] or len(kinds.get(n, ())) == 1 for n in every) / len(every)

    @cached_property
    def weekdays(self) -> list[int | None]:
        """For a rota that repeats every week, each row's day. Otherwise empty."""
        days = [weekday_in(cell) for cell in self.columns[0]]
        return days if not self.dated and self._mostly(0, [e is not None for e in days]) else []

    def _dates(self, column: int, *, day_first: bool) -> list[Period | None]:
        """A year that a cell lacks is that of its heading, or else the nearest."""
        found = []
        for hit, rows in groupby(self.rows, lambda row: row.hit):
            above = periods.dates_in(hit.passage.place, self.today)
            near = (
                above[-1].period.middle if periods.has_a_year(hit.passage.place) and above else None
            )
            for row in rows:
                cell = row.cells[column]
                if cell.isdecimal() and _A_WEEK.search(self.name(column)):
                    cell = f"week {cell}"
                dates = periods.dates_in(cell, near or self.today, day_first=day_first)
                is_its_point = self.is_a_list or len(periods.without_dates(cell)) < _BESIDE_A_DATE
                found.append(dates[0].period if dates and is_its_point else None)
        return found

    def _mostly(self, column: int, found: Sequence[object]) -> bool:
        filled = sum(not _NO.fullmatch(cell) for cell in self.columns[column])
        return sum(map(bool, found)) >= max(_MOST * filled, 1)


def weekday_in(text: str) -> int | None:
    word = re.split(r"[:–—]| - ", text)[0].strip().lower().removesuffix("s")
    return next((n for n, e in enumerate(WEEKDAYS) if len(word) > 2 and e.startswith(word)), None)


def may_be_a_row(excerpt: Excerpt, today: date) -> bool:
    if excerpt.kind != "list" or excerpt.step is not None:
        return excerpt.kind == "table"
    words = _item(excerpt)
    return bool(periods.dates_in(words, today)) or weekday_in(words) is not None


def tables_on(page: Sequence[Hit], today: date) -> list[Table]:
    """`page` holds passages of one page, in their order."""
    prose: dict[tuple[str, ...], list[str]] = {}
    for hit in page:
        said = (e.text for e in excerpts(hit.passage.text) if e.kind == "paragraph")
        prose.setdefault(hit.passage.headings, []).extend(said)
    found = []
    for names, rows in _runs(page):
        passage = rows[0].hit.passage
        about = " ".join([passage.place, *prose[passage.headings], *prose.get((), ())])
        # A sum is no row, and nor is a line that only names the rows below it.
        rows = [
            e for e in rows if not _SUM.match(e.cells[0]) and (any(e.cells[1:]) or len(names) < 2)
        ]
        table = Table(names, rows, today, plain(about))
        if rows and (names or (len(rows) > 2 and (table.dated or table.weekdays))):
            found.append(table)
    return found


def _runs(page: Sequence[Hit]) -> Iterator[tuple[tuple[str, ...], list[Row]]]:
    """A table goes on in the next passage under the same header, also from "2026" to "2027"."""
    key: tuple[object, ...] = ()
    names: tuple[str, ...] = ()
    rows: list[Row] = []
    introduction = ""
    for hit in page:
        every = excerpts(hit.passage.text)
        place = keywords.terms(periods.without_dates(" > ".join(hit.passage.headings)))
        for n, each in enumerate(every):
            if each.kind == "paragraph" and each.block == 0 and each.text in introduction:
                continue
            own = tuple(plain(name).rstrip(":") for name in each.header)
            if rows and names and each.kind == "list" and each.text.startswith(f"- {names[0]}: "):
                row = Row(hit, n, _cells_of_a_wide_row(each, names))
                rows += [row] if row.cells[0] != rows[-1].cells[0] else []
                continue
            # Another table may follow at once, under the same header.
            is_another = n > 0 and every[n - 1].header and every[n - 1].block != each.block
            if (own, place, each.kind) != key or is_another:
                if rows:
                    yield names, rows
                key, names, rows = (own, place, each.kind), own, []
                introduction = " ".join(e.text for e in every[:n] if e.kind == "paragraph")
            if each.kind == "table":
                cells = [*map(plain, cells_of(each.written)), *[""] * len(names)]
                rows.append(Row(hit, n, tuple(cells[: len(names)])))
            elif each.kind == "list" and each.text.startswith("- "):
                rows.append(Row(hit, n, (_item(each),)))
    if rows:
        yield names, rows


def _cells_of_a_wide_row(excerpt: Excerpt, names: Sequence[str]) -> tuple[str, ...]:
    """The chunker writes a row that fits no passage as items of "name: cell" pairs."""
    parts = re.split(f"(?:^|; )({'|'.join(map(re.escape, filter(None, names)))}): ", _item(excerpt))
    cells = dict(zip(parts[1::2], parts[2::2], strict=True))
    return tuple(cells.get(name, "") for name in names)


def _item(excerpt: Excerpt) -> str:
    return plain(LIST_MARK.sub("", excerpt.text, count=1))
