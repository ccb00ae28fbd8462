"""Choose the rows that answer a question: filter, count, or find the largest and the smallest."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from bot.answer.tables.conditions import GENERIC, Condition, Reader
from bot.answer.tables.table import Row, Table, weekday_in
from ingest.formats.writing import escaped
from knowledge.search.query import Query
from knowledge.search.situation import Situation, misfits
from knowledge.text import cases, english, keywords, periods
from knowledge.text.cases import Case
from knowledge.text.periods import Period, When

_COUNT = re.compile(r"\b(?:how many|(?<!phone )(?:total |the )number of) (?P<what>.*)", re.I)
_EXTREME = re.compile(
    r"\b(?:(?P<low>(?<!at )least|fewest|(?:low|cheap|small|light|short|quick|fast|clos|near)est"
    r"|most affordable)"
    r"|(?P<high>(?<!at )most(?! recent| of\b| i\b| we\b)"
    r"|(?:high|larg|bigg|heavi|long|slow|great|prici|dear|furth|farth)est)"
    r"|best|worst|better|nicest)\b(?: \w+){0,3}",
    re.I,
)
_LISTS = re.compile(r"\b(?:which|list|all|every|what \w+( \w+)?s\b|compare)", re.I)
_NARROWS = re.compile(
    r"\b(?:in|at|for|with|without|from|on|that are|who are|are|have) (?:the |an? |our )?(\w+)", re.I
)
_NARROWS_A_CHOICE = re.compile(r"\b(?:with|without|for) (?:the |an? |our )?(\w+)", re.I)
_NAMED, _A_FEW = 6, 8  # Rows.
_NEAR_THE_BEST = 0.15


@dataclass(frozen=True)
class Rows:
    """What a reply shows of a table."""

    table: Table
    chosen: Sequence[Row]
    finding: Literal["exact", "named", "likely", "unclear"] = "likely"
    """It is exact if the table accounts for the whole question, and named if for a part of it."""
    note: str = ""
    """What was worked out, in Markdown."""
    hidden: frozenset[int] = frozenset()
    """The columns for other cases and other times."""
    is_a_count: bool = False
    is_worked_out: bool = False
    """The answer depends on rows that are not shown."""
    cases: Sequence[Case] = ()
    """Those that it differs by, if nothing says which is meant."""


def may_need_a_table(query: Query, situation: Situation) -> bool:
    asked = query.standalone
    is_worded_so = _COUNT.search(asked) or _EXTREME.search(asked) or _LISTS.search(asked)
    return bool(is_worded_so or situation.when(query))


def choose(table: Table, query: Query, situation: Situation, odds: Mapping[int, float]) -> Rows:
    """`odds` is what the reranker made of some rows. It decides where the words do not."""
    if table.turned and not _rival_columns(table, query, situation)[0]:
        found, facts = _choose(table.turned, query, situation, {})
        if found.is_worked_out and (facts or found.is_a_count):
            hidden = frozenset(range(1, len(table.names))) - {row.n for row in found.chosen}
            rows = [table.rows[n - 1] for n in sorted(facts)] or table.rows
            return replace(
                found,
                table=table,
                chosen=rows,
                hidden=hidden,
                note=found.note.replace(" rows", " columns"),
            )
    return _choose(table, query, situation, odds)[0]


def _choose(
    table: Table, query: Query, situation: Situation, odds: Mapping[int, float]
) -> tuple[Rows, set[int]]:
    """Also the columns that the choice went by, apart from the first."""
    reader, text = Reader(table, query, situation), query.standalone
    is_a_count, extreme = _counts_rows(table, text), _EXTREME.search(text)
    conditions, in_time = _conditions(reader, is_about_all=is_a_count or bool(extreme))
    asked = _Asked(reader, conditions, in_time, extreme[0] if extreme else "")
    if conditions and not asked.kept and not (is_a_count and not in_time):
        found = asked.none()
    elif extreme and len(asked.kept) > 1:
        found = asked.extreme(extreme)
    elif is_a_count:
        found = asked.count()
    else:
        found = asked.filtered(odds) if conditions else asked.unfiltered(odds)
    hidden, open_cases = _rival_columns(table, query, situation)
    if not any(reader.cases_in(each.column) for each in conditions) and not found.is_worked_out:
        open_cases = open_cases or _open_rows(reader, asked.kept)
    if hidden and found.finding == "likely" and not conditions:
        found = replace(found, finding="exact" if asked.is_all_known else "named")
    found = replace(found, chosen=found.chosen or table.rows, hidden=hidden, cases=open_cases)
    return found, {*(each.column for each in conditions), asked.measured} - {0}


class _Asked:
    """The rows that meet a question's conditions, and each thing that it may want of them."""

    def __init__(
        self, reader: Reader, conditions: Sequence[Condition], in_time: Condition | None, words: str
    ) -> None:
        """`words` are accounted for already."""
        table, situation, text = reader.table, reader.situation, reader.query.standalone
        self._reader, self._table, self._text = reader, table, text
        self._conditions, self._in_time = conditions, in_time
        self.kept = sorted({*range(len(table.rows))}.intersection(*(e.rows for e in conditions)))
        self.measured = 0
        """The column whose largest or smallest figure was looked for."""
        self._all = Rows(table, [table.rows[n] for n in self.kept])
        self._said = "; ".join(escaped(each.said) for each in conditions)
        self._matched = {term for each in conditions for term in each.terms}
        # As "Ghent" is, once "and in Porto?" follows.
        replaced = {term for e in reader.by_cells(reader.query.antecedent) for term in e.terms}
        self._known = replaced | {*keywords.terms(" ".join([table.about, *table.names]))}
        of_time = keywords.terms(f"{situation.when(reader.query).words} {words}")
        self._unknown = {*keywords.terms(text)} - self._matched - self._known - GENERIC - {*of_time}

    def none(self) -> Rows:
        """For a day that a rota lacks, the nearest rows are shown."""
        table, situation = self._table, self._reader.situation
        shown = self._in_time.rows if self._in_time else frozenset()
        if self._in_time and not shown:
            shown = _nearest_in_time(table, situation.when(self._reader.query), situation)
        note = f"I found no {_noun(table)} for {self._said}."
        return Rows(table, [table.rows[n] for n in sorted(shown)], "unclear", note)

    def count(self) -> Rows:
        if self._is_narrowed_by(_NARROWS):
            return replace(self._all, finding="unclear")
        note = f"**{len(self.kept)}** {self._of_all}"
        return replace(self._all, finding="exact", note=note, is_a_count=True, is_worked_out=True)

    def extreme(self, asked: re.Match[str]) -> Rows:
        reader, table, column = self._reader, self._table, None
        for words in (asked[0], self._text) if asked["low"] or asked["high"] else ():
            column = reader.measure(words) if column is None else column
        if column is None:
            # "The most that I can claim" is no comparison, but "which is the best" is one.
            is_a_choice = re.search(r"\b(?:which|who)\b|est\b", self._text, re.I)
            note = "I can't tell what to compare by."
            return replace(self._all, finding="unclear", note=note) if is_a_choice else self._all
        self.measured = column
        figures = {n: each.amount for n in self.kept if (each := table.quantities[column][n])}
        top = (min if asked["low"] else max)(figures.values(), default=None)
        chosen = [table.rows[n] for n, amount in figures.items() if amount == top]
        word, among = "lowest" if asked["low"] else "highest", self._said and f" ({self._said})"
        name = escaped(table.name(column))
        note = f"{_names(chosen)}the {word} figure under {name}, of {len(figures)} rows{among}."
        is_whole = all(
            n in figures or not table.columns[column][n].strip("-–— ") for n in self.kept
        )
        is_exact = chosen and is_whole and not self._is_narrowed_by(_NARROWS_A_CHOICE)
        return Rows(table, chosen, "exact" if is_exact else "unclear", note, is_worked_out=True)

    def filtered(self, odds: Mapping[int, float]) -> Rows:
        is_on_subject = self._known & {*keywords.terms(self._text)} or len(self._matched) > 1
        is_partial, is_for_all = (
            any(e.is_partial for e in self._conditions),
            _LISTS.search(self._text),
        )
        is_clear = not (is_partial or self._is_narrowed_by(_NARROWS))
        leeway = bool(self._in_time or (is_for_all and is_clear))
        is_exact = is_on_subject and len(self._unknown) <= leeway
        found = replace(
            self._all, finding="exact" if is_exact else "likely" if is_partial else "named"
        )
        if self._in_time:
            return replace(found, note=f"For {escaped(self._in_time.said)}:")
        if any(each.column and each.terms for each in self._conditions) and (
            is_exact or is_for_all
        ):
            note = f"{_names(found.chosen)}{len(self.kept)} {self._of_all}"
            return replace(found, note=note, is_worked_out=True)
        if is_exact or is_for_all or not is_partial:
            return found
        # A word may stand in a cell by chance.
        liked = _liked(self._table, {n: odds[n] for n in self.kept if n in odds})
        return replace(found, chosen=liked or found.chosen)

    def unfiltered(self, odds: Mapping[int, float]) -> Rows:
        liked = _liked(self._table, odds)
        is_small = len(self.kept) <= _A_FEW and len(liked) > 1
        if is_small or _LISTS.search(self._text) or _open_rows(self._reader, self.kept):
            return self._all
        return replace(self._all, chosen=liked)

    @property
    def is_all_known(self) -> bool:
        return not self._unknown

    @property
    def _of_all(self) -> str:
        nouns, whole = f"{_noun(self._table)}s", len(self._table.rows)
        return f"of {whole} {nouns} ({self._said})." if self._said else f"{nouns} in all."

    def _is_narrowed_by(self, words: re.Pattern[str]) -> bool:
        """True if a word that the table does not have limits the rows, as "in Paris" would."""
        text, vocabulary = self._text, self._reader.situation.vocabulary
        counted = match["what"].split()[:1] if (match := _COUNT.search(text)) else []
        narrowing = keywords.terms(" ".join([*counted, *words.findall(text)]))
        return not self._unknown.isdisjoint([*vocabulary.terms_in(text), *narrowing])


def _conditions(reader: Reader, *, is_about_all: bool) -> tuple[list[Condition], Condition | None]:
    """All of them, and the one on time. A follow-up's own words go before the earlier ones."""
    table, query, situation = reader.table, reader.query, reader.situation
    by_column: dict[int, Condition] = {}
    for text in filter(None, (query.antecedent, query.text)):
        cells = reader.by_cells(text)
        # "Does Acorn cover dental?" asks for one row, whatever it says.
        names_a_row = any(each.column == 0 for each in cells) and not is_about_all
        others = (
            [] if names_a_row else [*reader.by_ticks(text), *filter(None, [reader.limit(text)])]
        )
        taken = {term for each in others for term in each.terms}
        by_column |= {e.column: e for e in (*cells, *others) if e in others or e.terms - taken}
    found = list(by_column.values())
    is_a_list = is_about_all or _LISTS.search(query.text)
    if not is_a_list or english.is_about_the_asker(query.text):
        named = {each.kind for each in situation.named(query)}
        own = [e for e in situation.wanted(query) if e.kind not in named and not is_about_all]
        for each in reader.by_case(own, (n for n in range(len(table.names)) if n not in by_column)):
            if each.rows.intersection(*(other.rows for other in found)):
                found.append(each._replace(terms=frozenset()))
    among = frozenset(range(len(table.rows))).intersection(*(each.rows for each in found))
    when = situation.when(query)
    in_time = reader.by_time(when or _now(situation), among)
    if in_time and not when:  # With no word on time, a rota or a list of rates is read for today.
        is_lasting = any(e and e.days > 1 for e in table.readings[0]) if table.dated else 0
        asks_who = re.match(r"who(?:'s|’s|s| is| has| does)\b", query.text, re.I)
        is_of_now = (is_lasting or asks_who) and not re.search(r"\bwhen\b", query.text, re.I)
        in_time = in_time if in_time.rows and is_of_now and not is_a_list else None
    if in_time and not in_time.rows and 0 in by_column and not when.is_written_out and table.names:
        in_time = None  # The row is named, and its date is something else, such as a review's.
    return [*found, *filter(None, [in_time])], in_time


def _liked(table: Table, odds: Mapping[int, float]) -> list[Row]:
    """The reranker's best rows."""
    best = sorted(odds, key=lambda n: -odds[n])[:_NAMED]
    return [table.rows[n] for n in sorted(best) if odds[n] >= _NEAR_THE_BEST * odds[best[0]]]


def _now(situation: Situation) -> When:
    return When(Period(situation.today, situation.today))


def _counts_rows(table: Table, text: str) -> bool:
    """ "How many seats?" asks for a cell, and "how many rooms?" for a count."""
    if not (match := _COUNT.search(text)):
        return False
    what = {*keywords.terms(" ".join(match["what"].split()[:4]))}
    first = keywords.terms(match["what"])[:1]
    in_figures = " ".join(e for n in table.quantities for e in (table.name(n), *table.columns[n]))
    units = keywords.terms(f"{in_figures} days hours weeks months years times")
    others = [name for n, name in enumerate(table.names) if n not in table.quantities]
    things = keywords.terms(" ".join([table.rows[0].hit.passage.place, *others, "people rows"]))
    return {*first}.isdisjoint(units) and not what.isdisjoint(things)


def _rival_columns(
    table: Table, query: Query, situation: Situation
) -> tuple[frozenset[int], list[Case]]:
    """The columns for other cases and times. Or else the cases, if none is known to be meant."""
    marks = [situation.vocabulary.named_in(name) for name in table.names]
    when, kind = situation.when(query), cases.differing(marks)
    if kind and not re.search(r"\b(?:which|compare)\b", query.text, re.I):
        rivals = {n for n, each in enumerate(marks) if any(e.kind == kind for e in each)}
        if own := rivals.intersection(cases.closest(marks, situation.wanted(query))):
            return frozenset(rivals - own), []
        return frozenset(), [each for own_marks in marks for each in own_marks]
    days = {n: day for n, name in enumerate(table.names) if (day := weekday_in(name)) is not None}
    if len(days) > 2 and when.period and when.period.days == 1:
        return frozenset(n for n, day in days.items() if day != when.period.first.weekday()), []
    dated = {n: periods.dates_in(e, situation.today) for n, e in enumerate(table.names) if n}
    editions = {n: dates[0].period for n, dates in dated.items() if dates}
    off = misfits({*editions.values()}, when, situation.today) if len(editions) > 1 else {}
    hidden = {n for n, each in editions.items() if off.get(each)}
    return frozenset(hidden if len(hidden) < len(editions) else ()), []


def _open_rows(reader: Reader, kept: Sequence[int]) -> list[Case]:
    """The cases of a few rows that each are for another."""
    for column in range(len(reader.table.names)) if 1 < len(kept) <= _A_FEW else ():
        marks = [each for n, each in enumerate(reader.cases_in(column)) if n in kept]
        if marks and len({tuple(each) for each in marks}) == len(kept):
            return [case for each in marks for case in each]
    return []


def _nearest_in_time(table: Table, when: When, situation: Situation) -> frozenset[int]:
    day = when.period.first if when.period else situation.today
    days = table.readings[0] if table.dated else []
    away = {n: abs(each.first - day) for n, each in enumerate(days) if each}
    return frozenset(sorted(away, key=lambda n: away[n])[:2])


def _names(rows: Sequence[Row]) -> str:
    """The first cells of a few rows, to open a note with."""
    names = [row.cells[0].replace("*", "") for row in rows]
    is_brief = 0 < len(names) <= _NAMED and all(0 < len(each) < 40 for each in names)
    return f"**{escaped(', '.join(dict.fromkeys(names)))}**: " if is_brief else ""


def _noun(table: Table) -> str:
    return "item" if table.is_a_list else "row"
