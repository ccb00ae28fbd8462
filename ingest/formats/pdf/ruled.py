"""Tables whose cells are drawn as boxes."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from ingest.formats.pdf import banded
from ingest.formats.pdf.aligned import has_cells
from ingest.formats.pdf.layout import Rule, Sheet, Word, lines_of
from ingest.formats.pdf.table import Table

_TOUCH = 3.0
_MOST_RULES = 400  # In one direction, once their pieces are joined.
_MOST_CELLS = 10_000

_Place = tuple[int, int]


def take_tables(sheet: Sheet) -> list[Table]:
    """Find the page's ruled tables, and take their words off the page."""
    found = []

    def take(table: Table) -> None:
        taken = set(map(id, table.words))
        sheet.words = [each for each in sheet.words if id(each) not in taken]
        found.append(table)

    rules = _joined(sheet.across)
    for across, down in _grids(rules, _joined(sheet.down)):
        if table := _Grid(across, down).table(sheet.words):
            take(table)
    for table in banded.tables(rules, sheet.words):
        take(table)
    return found


def _joined(rules: Sequence[Rule]) -> list[Rule]:
    """Many programs draw each side of each cell by itself, and some draw it twice."""
    levels: list[list[Rule]] = []
    for rule in sorted(rules, key=lambda each: each.at):
        if not levels or rule.at - levels[-1][0].at > _TOUCH:
            levels.append([])
        levels[-1].append(rule)
    joined: list[Rule] = []
    for level in levels:
        for rule in sorted(level, key=lambda each: each.start):
            last = joined[-1] if joined and joined[-1].at == level[0].at else None
            if last and rule.start <= last.end + _TOUCH:
                joined[-1] = Rule(last.at, last.start, max(last.end, rule.end))
            else:
                joined.append(Rule(level[0].at, rule.start, rule.end))
    return joined


def _grids(across: list[Rule], down: list[Rule]) -> Iterator[tuple[list[Rule], list[Rule]]]:
    """Each set of rules that touch each other."""
    if not (0 < len(across) <= _MOST_RULES and 0 < len(down) <= _MOST_RULES):
        return

    def reach(these: list[Rule], others: list[Rule]) -> np.ndarray:
        starts, ends = np.array([[each.start, each.end] for each in these]).T[:, :, None]
        places = np.array([each.at for each in others])
        return np.asarray((starts - _TOUCH <= places) & (places <= ends + _TOUCH))

    touches = reach(across, down) & reach(down, across).T
    left = touches.any(axis=1)
    while left.any():
        rows = np.arange(len(across)) == left.argmax()
        while ((more := touches[:, touches[rows].any(axis=0)].any(axis=1)) != rows).any():
            rows = more
        left &= ~rows
        columns = touches[rows].any(axis=0)
        yield [across[n] for n in np.flatnonzero(rows)], [down[n] for n in np.flatnonzero(columns)]


class _Grid:
    def __init__(self, across: list[Rule], down: list[Rule]) -> None:
        self._across, self._down = _by_place(across), _by_place(down)
        self._xs, self._ys = _edges(down, across), _edges(across, down)

    def table(self, words: Sequence[Word]) -> Table | None:
        xs, ys = self._xs, self._ys
        if len(xs) < 3 or len(ys) < 3 or len(xs) * len(ys) > _MOST_CELLS:
            return None
        origins = self._origins()
        cells: defaultdict[_Place, list[Word]] = defaultdict(list)
        for word in words:
            place = bisect(ys, word.middle) - 1, bisect(xs, (word.left + word.right) / 2) - 1
            if place in origins:
                cells[origins[place]].append(word)
        if any(map(_holds_a_table, cells.values())):  # These lines only frame the page's parts.
            return None
        rows = [
            [cells.get(origins[row, column], []) for column in range(len(xs) - 1)]
            for row in range(len(ys) - 1)
        ]
        rows = [each for row in rows if any(row) for each in _unruled_rows(row, len(rows))]
        is_table = sum(len({id(cell) for cell in row if cell}) > 1 for row in rows) > 0
        return Table(rows, [each for cell in cells.values() for each in cell]) if is_table else None

    def _origins(self) -> dict[_Place, _Place]:
        """For each place in the grid, the top left place of the cell that covers it."""
        xs, ys = self._xs, self._ys
        origins: dict[_Place, _Place] = {}
        for row, column in product(range(len(ys) - 1), range(len(xs) - 1)):
            x, y = (xs[column] + xs[column + 1]) / 2, (ys[row] + ys[row + 1]) / 2
            origins[row, column] = row, column
            if column and not _passes(self._down[xs[column]], y):
                origins[row, column] = origins[row, column - 1]
            elif row and not _passes(self._across[ys[row]], x):
                origins[row, column] = origins[row - 1, column]
        return origins


def _by_place(rules: list[Rule]) -> defaultdict[float, list[Rule]]:
    found = defaultdict(list)
    for each in rules:
        found[each.at].append(each)
    return found


def _edges(rules: list[Rule], crossing: list[Rule]) -> list[float]:
    """Where rows or columns begin and end. A table may have no line at its outer edge."""
    edges = sorted({each.at for each in rules})
    start, end = min(each.start for each in crossing), max(each.end for each in crossing)
    before = [start] if start < edges[0] - _TOUCH * 3 else []
    return [*before, *edges, *([end] if end > edges[-1] + _TOUCH * 3 else [])]


def _passes(rules: list[Rule], place: float) -> bool:
    return any(each.start <= place <= each.end for each in rules)


def _holds_a_table(cell: list[Word]) -> bool:
    return sum(map(has_cells, lines_of(cell))) > 2


def _unruled_rows(row: list[list[Word]], row_count: int) -> list[list[list[Word]]]:
    """Some tables have lines between columns, but just one box around all rows of their body."""
    columns = [lines_of(cell) for cell in row]
    count = len(columns[0])
    has_figures = any(
        lines and all(len(each.words) < 4 and any(map(str.isdigit, each.text)) for each in lines)
        for lines in columns
    )
    if row_count > 3 or count < 2 or not has_figures or any(len(e) != count for e in columns):
        return [row]
    return [[lines[at].words for lines in columns] for at in range(count)]
