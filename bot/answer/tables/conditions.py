"""Read a question against one table: which rows it asks for, and by which of its words."""

import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from bot.answer.tables.table import Quantity, Table
from knowledge.search.query import Query
from knowledge.search.situation import Situation
from knowledge.text import cases, english, keywords
from knowledge.text.cases import Case
from knowledge.text.periods import Period, When

GENERIC = frozenset(
    keywords.terms(
        "cover include need require get got offer available come support allow provide list show "
        "tell give all every many much number total altogether overall currently people staff "
        "company office one option use work please name right now per cost compare vs versus "
        "spend claim pay amount limit allowance"
    )
)
"""Words of a question that ask for no particular rows, unless a cell or a column has just them."""

_SHORT_CELL = 5  # In terms. A longer one is prose, in which a shared word proves nothing.
# Every day in such a list is one, though only some are called so.
_ANY_HOLIDAY = re.compile(r"(?<=next )(?:bank|public|national|federal) (?=holiday)", re.I)
_PARTS = r"[,;/(:]"
_DENIES = (
    r"(?:\b(?:no|not|non|without|lacks?|dont|doesnt)\b|n['’]t\b)(?:\W+(?!and|but)\w+){0,3}?\W+"
)
_LIMITS = {
    "at most|no more than|up to|within": operator.le,
    "at least|no less than": operator.ge,
    "under|below|(?:less|fewer|cheaper|lower|lighter|smaller|shorter) than": operator.lt,
    "over|above|(?:more|greater|higher|heavier|bigger|larger|longer)"
    "(?: expensive)? than": operator.gt,
}
_FIGURE = r"(?P<figure>[$€£]?\d+(?:[.,]\d+)*(?: ?(?:%|[a-z]+))?)"
# By the start of an adjective, the names and the units of the columns that it may mean.
_MEASURES = {
    "cheap|expensiv|pric|cost|afford|dear": "price cost fee rate premium charge € $ £",
    "light|heav|weigh": "weight",
    "big|large|small|seat|fit|hold|people": "size capacity seats people area headcount desks",
    "long|short|fast|quick|slow": "time length duration days hours weeks minutes",
    "near|close|far|furth": "distance",
}


class Condition(NamedTuple):
    """Something that the question asks of a row."""

    rows: frozenset[int]
    column: int
    said: str
    """For the reply, as in "Office: Ghent"."""
    terms: frozenset[str] = frozenset()
    """Those of the question that it accounts for."""
    is_partial: bool = False
    """The question has only some words of the cell."""


@dataclass(frozen=True)
class Reader:
    """One table, and one question to it."""

    table: Table
    query: Query
    situation: Situation

    def by_cells(self, text: str) -> list[Condition]:
        """Rows whose cells the text names. Two names in one column ask for both rows."""
        table, when = self.table, self.situation.when(self.query)
        of_the_table = {*keywords.terms(" ".join([*table.names, table.rows[0].hit.passage.place]))}
        asked = {*keywords.terms(_ANY_HOLIDAY.sub("", text))} - {*keywords.terms(when.words)}
        found, its_cases = [], self.situation.vocabulary.named_in(text)
        for column, cells in enumerate(table.columns):
            is_named = table.name(column) and {*keywords.terms(table.name(column))} <= asked
            is_figures = column in table.quantities and not (is_named and not self.limit(text))
            if is_figures or table.ticks(column) or (column in table.dated and table.names):
                continue
            held = {cell: _named(cell, asked, of_the_table, table) for cell in dict.fromkeys(cells)}
            marks = dict(zip(cells, self.cases_in(column), strict=False))
            for cell in (
                each for each in marks if marks[each] and not {*marks[each]} & {*its_cases}
            ):
                held[cell] = frozenset()  # "Extra hours" names no hourly contract.
            named = [
                e for e, own in held.items() if own and not any(own < o for o in held.values())
            ]
            if named and len(named) < len(held):
                terms = frozenset().union(*(held[each] for each in named))
                said = " or ".join(named)
                rows = frozenset(n for n, cell in enumerate(cells) if cell in named)
                parts = [re.split(_PARTS, each) for each in named]
                is_partial = not all(
                    any({*keywords.terms(p)} <= asked for p in e if p.strip()) for e in parts
                )
                said = self._said(
                    column,
                    said
                    if len(named) < 3 and not any(e[1:] for e in parts)
                    else " ".join(_words_for(terms, text)),
                )
                found.append(Condition(rows, column, said, terms, is_partial))
            elif by_case := self.by_case(its_cases, [column]):
                found += by_case
        # "Office" may stand in two columns. It is meant for the one that has more of the words.
        kept = [e for e in found if not any(e.terms < other.terms for other in found)]
        return list({each.terms or each.column: each for each in reversed(kept)}.values())[::-1]

    def by_case(self, wanted: Sequence[Case], columns: Iterable[int]) -> list[Condition]:
        """Rows for one of these cases, in whichever words a cell names it."""
        found = []
        for column in columns if wanted else ():
            cells, marks = self.table.columns[column], self.cases_in(column)
            if rows := cases.closest(marks, wanted):
                said = " or ".join(dict.fromkeys(cells[n] for n in rows))
                terms = self.situation.vocabulary.terms_in(self.query.standalone)
                found.append(Condition(frozenset(rows), column, self._said(column, said), terms))
        return found

    def cases_in(self, column: int) -> list[list[Case]]:
        """Each row's, if the column is one of cases. Otherwise empty."""
        cells, named_in = self.table.columns[column], self.situation.vocabulary.named_in
        known = {e: named_in(e) for e in {*cells} if len(keywords.terms(e)) <= _SHORT_CELL}
        is_one = cases.differing(list(known.values())) and sum(map(bool, known.values())) > 1
        return [known.get(each, []) for each in cells] if is_one else []

    def by_ticks(self, text: str) -> list[Condition]:
        """Rows with a yes, or a no, in a column that the text names."""
        found, subject = [], keywords.terms(self.table.rows[0].hit.passage.place)
        for column, name in enumerate(self.table.names):
            own = {*keywords.terms(name)} - GENERIC or {*keywords.terms(name)}
            words = [word for word in keywords.words(text) if _is_among(word, own)]
            is_named = len(words) >= len(own) / 2 and {*map(keywords.stem, words)} - {*subject}
            if is_named and (ticks := self.table.ticks(column)):
                wanted = not re.search(_DENIES + re.escape(words[0]), text, re.I)
                rows = frozenset(n for n, tick in enumerate(ticks) if tick == wanted)
                said = self._said(column, "yes" if wanted else "no")
                found.append(Condition(rows, column, said, frozenset(map(keywords.stem, words))))
        if len(found) > 1 and re.search(r"\bor\b", text) and not english.NEGATION.search(text):
            rows = frozenset().union(*(each.rows for each in found))
            terms = frozenset().union(*(each.terms for each in found))
            return [Condition(rows, found[0].column, " or ".join(e.said for e in found), terms)]
        return [e for e in found if not any(e.terms < other.terms for other in found)]

    def limit(self, text: str) -> Condition | None:
        """Rows whose figure is above or below one that the text gives."""
        for words, holds in _LIMITS.items():
            match = re.search(rf"\b(?:{words}) {_FIGURE}", text, re.I)
            if match and (limit := Quantity.of(match["figure"])):
                column = self.measure(match[0], limit.kind)
                if (column := self.measure(text, "") if column is None else column) is None:
                    continue
                if not any(each and each.kind for each in self.table.quantities[column]):
                    limit = (
                        Quantity.of(re.sub(r" ?[a-z]{2,}$", "", match["figure"])) or limit
                    )  # Its header has the unit.
                rows = frozenset(
                    n
                    for n, each in enumerate(self.table.quantities[column])
                    if each and holds(each.amount, limit.amount)
                )
                said = self._said(column, match[0])
                return Condition(rows, column, said, frozenset(keywords.terms(match[0])))
        return None

    def measure(self, words: str, kind: str = "") -> int | None:
        """The one column of figures that these words mean. None if several may be, or none."""
        table, asked = self.table, {*keywords.terms(words)}
        meant = {kind} - {""}
        for adjectives, names in _MEASURES.items():
            if re.search(rf"\b(?:{adjectives})", words, re.I):
                meant |= {*keywords.terms(names), *names.split()}
        kinds = {n: {e.kind for e in each if e} - {""} for n, each in table.quantities.items()}
        comparable = [n for n, each in kinds.items() if len(each) < 2]
        names_of = {n: {*keywords.terms(table.name(n))} for n in kinds}
        for fits in (
            [len(asked & names_of[n]) for n in comparable],
            [len(meant & names_of[n]) + len(meant & kinds[n]) for n in comparable],
        ):
            if any(fits):
                return comparable[fits.index(max(fits))] if fits.count(max(fits)) == 1 else None
        is_any = not meant or re.search(r"\b(?:big|large|small)", words, re.I)
        return comparable[0] if len(kinds) == len(comparable) == 1 and is_any else None

    def by_time(self, when: When, among: frozenset[int]) -> Condition | None:
        """None if the table has no dates. A date that can be read two ways fits no row."""
        table, today = self.table, self.situation.today
        if table.weekdays and when.period and when.period.days == 1:
            day = when.period.first.weekday()
            rows = frozenset(n for n, each in enumerate(table.weekdays) if each == day)
            return Condition(rows, 0, str(when.period))
        if not table.dated:
            return None
        one, *others = (frozenset(_in_time(each, when, today, among)) for each in table.readings)
        other = others[0] if others else one
        said = str(when.period) if when.period else f"the {when.order} as of {today}"
        if one != other:
            said += ", since its dates may have the day or the month first"
        return Condition(one if one == other else frozenset(), table.dated[0], said)

    def _said(self, column: int, value: str) -> str:
        return f"{name}: {value}" if (name := self.table.name(column)) else value


def _named(cell: str, asked: set[str], of_the_table: set[str], table: Table) -> frozenset[str]:
    """The asked terms that a cell has, if they make up enough of it or of one of its parts."""
    found: set[str] = set()
    for part in re.split(_PARTS, cell):
        own = {*keywords.terms(part)}
        held = own & asked
        is_enough = own <= asked or len(own) <= (_SHORT_CELL if table.names else 8)
        if is_enough and (held - of_the_table - GENERIC or (own == held and held - of_the_table)):
            found |= held
    return frozenset(found)


def _in_time(
    days: Sequence[Period | None], when: When, today: date, among: frozenset[int]
) -> Iterator[int]:
    dated = {n: each for n, each in enumerate(days) if each and n in among}
    if when.period:
        dated = {n: each for n, each in dated.items() if each.overlaps(when.period)}
    if when.order == "next":  # What is under way is not the next, unless it is today's.
        coming = [each for each in dated.values() if each.first >= today + timedelta(each.days > 1)]
        dated = {n: each for n, each in dated.items() if each == min(coming, default=None)}
    elif when.order:
        begun = [each for each in dated.values() if each.first <= today or when.period]
        dated = {n: each for n, each in dated.items() if each == max(begun, default=None)}
    return iter(dated)


def _is_among(word: str, terms: set[str]) -> bool:
    """Also in short, as "physio" is."""
    stem = keywords.stem(word)
    return stem in terms or (len(stem) > 4 and any(each.startswith(stem) for each in terms))


def _words_for(terms: frozenset[str], text: str) -> list[str]:
    return list(dict.fromkeys(e for e in keywords.words(text) if keywords.stem(e) in terms))
