"""Tables with a line between each two rows, and none between their columns."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import groupby

from ingest.formats.pdf.layout import Line, Rule, Word, lines_of
from ingest.formats.pdf.table import Column, Table, cells_of, is_a_figure, keeps_apart, merged_with

_NEXT_ROW = 3  # Times the type size, between baselines.
_WRAPPED = 1.55
_MOST_TABLES = 20

_Band = list[Line]
"""The lines between two rules."""


def tables(rules: Sequence[Rule], words: Sequence[Word]) -> Iterator[Table]:
    """`rules` run across the page. Those of one table are of one length."""
    alike: defaultdict[tuple[int, int], list[Rule]] = defaultdict(list)
    for rule in rules:
        alike[round(rule.start / 4), round(rule.end / 4)].append(rule)
    for own in [each for each in alike.values() if len(each) > 1][:_MOST_TABLES]:
        edges = sorted(each.at for each in own)
        between: list[list[Word]] = [[] for _ in range(len(edges) + 1)]
        for word in words:
            if own[0].start - 3 <= word.left and word.right <= own[0].end + 3:
                between[bisect(edges, word.middle)].append(word)
        bands = list(map(lines_of, between))
        inner = range(1, len(bands) - 1)
        for is_row, run in groupby(inner, lambda at: _may_be_a_row(bands[at])):  # noqa: B023
            places = list(run)
            rows = bands[places[0] : places[-1] + 1]
            if is_row and (table := _table(bands[places[0] - 1], rows, bands[places[-1] + 1])):
                taken = set(map(id, table.words))
                words = [each for each in words if id(each) not in taken]
                yield table


def _columns(lines: Iterable[Line], known: Sequence[Column] = ()) -> list[Column]:
    return reduce(merged_with, lines, list(known))


def _may_be_a_row(band: _Band) -> bool:
    return len(_columns(band)) > 1


def _table(above: _Band, rows: list[_Band], below: _Band) -> Table | None:
    """None unless some cell wraps. Tables of one line to a row are found by their alignment."""
    columns = _columns(line for band in rows for line in band)
    if len(columns) < max(len(_columns(band)) for band in rows) or max(map(len, rows)) < 2:
        return None
    # The header may have no line above it, and the last row none below.
    rows = [
        _adjoining(above[::-1], rows[0][0], columns)[::-1],
        *rows,
        _adjoining(below, rows[-1][-1], columns),
    ]
    by_column = [
        list(zip(*(cells_of(line, columns) for line in band), strict=True)) for band in rows if band
    ]
    if len(by_column) < 3 or any(map(_holds_several_rows, by_column)):
        return None
    cells = [[[word for line in column for word in line] for column in row] for row in by_column]
    return Table(cells, [word for band in rows for line in band for word in line.words])


def _adjoining(lines: Sequence[Line], last: Line, columns: Sequence[Column]) -> _Band:
    """The lines, outward from the table, that make one more row of it."""
    found: _Band = []
    for line in lines:
        gap = abs(line.main.baseline - last.main.baseline) / line.main.size
        wider = _columns([line], columns)
        fits = keeps_apart(columns, wider) and len(wider) == len(columns)
        if not fits or gap > (_WRAPPED if found else _NEXT_ROW):
            break
        found.append(last := line)
    return found if _may_be_a_row(found) else []


def _holds_several_rows(row: Sequence[Sequence[list[Word]]]) -> bool:
    """Some tables have a line only between groups of rows."""
    has_two_figures = any(sum(map(is_a_figure, column)) > 1 for column in row)
    return has_two_figures or (len(row[0]) > 2 and all(all(column) for column in row))
