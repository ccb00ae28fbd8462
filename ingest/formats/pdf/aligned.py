"""Tables that have no boxes, and show only by how their columns line up."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median_high

from ingest.formats.pdf import prose
from ingest.formats.pdf.layout import FARTHEST_ROW, WRAPPED, Line, Rule, Word
from ingest.formats.pdf.table import Column, Table, cells_of, is_a_figure, keeps_apart, merged_with

LIST_MARK = re.compile(
    r"[•◦▪■●○·‣–*-]|o|\(?(?:\d{1,3}|[a-z]|[ivx]{1,5})[.)]|\d{1,3}(?:\.\d{1,3})+\.?"
)

_MOST_WRAPPED = 8


def lines_and_tables(lines: Sequence[Line], rules: Sequence[Rule]) -> Iterator[Line | Table]:
    """`rules` are the page's lines across, from top to bottom."""
    at = 0
    while at < len(lines):
        if has_cells(lines[at]) and (found := prose.columns_at(lines, at)):
            in_order, at = found
            yield from in_order
            continue
        end, columns = _extent(lines, at)
        run = lines[at:end]
        if sum(len(each.phrases) > 1 for each in run) < 2:
            yield from (each for line in run for each in _by_type_size(line))
        else:
            yield Table(_rows(run, columns, rules), [word for each in run for word in each.words])
        at = end


def has_cells(line: Line) -> bool:
    """True if it has gaps as a table's row does. That after a bullet or a number does not count."""
    first, *others = line.phrases
    mark = first.words[0].text
    is_marked = len(first.words) == 1 and (
        LIST_MARK.fullmatch(mark) or re.fullmatch(r"\d\d?", mark)
    )
    return len(others) > bool(is_marked)


def _by_type_size(line: Line) -> list[Line]:
    """A title and a date may share a line, and are then two things."""
    sizes = [each.main.size for each in line.phrases]
    return line.phrases if has_cells(line) and max(sizes) > min(sizes) * 1.3 else [line]


def _extent(lines: Sequence[Line], start: int) -> tuple[int, list[Column]]:
    """Where the table that starts at this line ends, and the reach of each of its columns."""
    if not has_cells(lines[start]):
        return start + 1, []
    columns, end = merged_with([], lines[start]), start + 1
    size, is_interrupted = lines[start].main.size, False
    for at in range(start + 1, len(lines)):
        line, wider = lines[at], merged_with(columns, lines[at])
        gap = (line.main.baseline - lines[at - 1].main.baseline) / size
        if gap > FARTHEST_ROW or line.main.size > size * 1.15 or at - end > _MOST_WRAPPED:
            break
        if len(line.phrases) == 1:
            fits = keeps_apart(columns, wider) and len(wider) == len(columns)
            if not fits and line.main.size > size * 0.95 and (gap > WRAPPED or len(columns) < 3):
                break
            if gap <= WRAPPED and end == at and line.left > columns[0][1]:
                end = at + 1
            # It may be a group's name, or it may introduce another table. The next row tells.
            is_interrupted |= not fits or gap > WRAPPED
            continue
        if at == start + 1 and len(line.phrases) > len(columns) >= len(wider) > 1:
            wider = merged_with([], line)  # The first line names groups of columns.
        elif (
            not keeps_apart(columns, wider)
            or (lines[start].is_bold and _is_a_header(line) and not lines[at - 1].is_bold)
            or (is_interrupted and _starts_anew(line, columns))
            or (len(wider) > len(columns) + 1 and gap > WRAPPED)
        ):
            break
        columns, end, is_interrupted = wider, at + 1, False
    return end, columns


def _is_a_header(line: Line) -> bool:
    """A bold row with figures is a total."""
    amounts = (each for each in line.phrases if is_a_figure(each.words))
    return line.is_bold and all(re.fullmatch(r"(19|20)\d\d", each.text) for each in amounts)


def _starts_anew(line: Line, columns: Sequence[Column]) -> bool:
    return line.is_bold or not len(line.phrases) == len(merged_with(columns, line)) == len(columns)


def _rows(
    lines: Sequence[Line], columns: Sequence[Column], rules: Sequence[Rule]
) -> list[list[list[Word]]]:
    """Gather lines into rows, since a cell's text may run over several."""
    gaps = [after.main.baseline - before.main.baseline for before, after in pairwise(lines)]
    ruled = [_is_ruled(before, after, rules) for before, after in pairwise(lines)]
    rows, rest = [cells_of(lines[0], columns)], [cells_of(each, columns) for each in lines[1:]]
    # A line that starts in the first column and has several cells mostly starts a row.
    starts = [at for at, cells in enumerate(rest) if cells[0] and sum(map(bool, cells)) > 1]
    row_gap = median_high([gaps[at] for at in starts] or [0])
    has_ruled_rows = sum(ruled) > max(len(starts) * 0.6, 2) or (sum(ruled) > 2 and len(starts) < 3)
    for line, cells, gap, has_rule in zip(lines[1:], rest, gaps, ruled, strict=True):
        above = rows[-1]
        is_near = gap <= line.main.size * WRAPPED and not has_rule
        is_out_of_step = gap < line.main.size and not (cells[0] and above[0])
        goes_on = has_ruled_rows or row_gap > gap * 1.2 or is_out_of_step or _reads_on(cells, above)
        is_remark = bool(cells[0]) and line.phrases[0].right > columns[1][0]
        pairs = list(zip(above, cells, strict=True))
        has_second_figure = any(is_a_figure(old) and is_a_figure(new) for old, new in pairs)
        if (
            is_near
            and goes_on
            and not has_second_figure
            and not is_remark
            and not _names_a_value(cells)
        ):
            rows[-1] = [old + new if new else old for old, new in pairs]
        else:
            rows.append(cells)
    return _without_strays(rows)


def _names_a_value(cells: Sequence[Sequence[Word]]) -> bool:
    """A bold name with a plain value beside it, as in a form, starts a row."""
    return any(
        name and value and name[0].is_bold and name[0].text[0].isupper() and not value[0].is_bold
        for name, value in pairwise(cells)
    )


def _reads_on(cells: Sequence[Sequence[Word]], above: Sequence[Sequence[Word]]) -> bool:
    """True if its words show that a line goes on with the cells above it."""
    filled = [each for each in cells if each]
    if len(filled) == 1 and not cells[0]:
        return not is_a_figure(filled[0])
    starts_small = all(each[0].text[0].islower() for each in filled)
    return starts_small and len(filled) < sum(map(bool, above))


def _without_strays(rows: list[list[list[Word]]]) -> list[list[list[Word]]]:
    """Two columns that no row fills both of are one, as a header and its figures set apart are."""
    for at in range(len(rows[0]) - 1, 0, -1):
        if len(rows[0]) > 2 and not any(row[at - 1] and row[at] for row in rows):
            for row in rows:
                row[at - 1 : at + 1] = [row[at - 1] or row[at]]
    return rows


def _is_ruled(before: Line, after: Line, rules: Sequence[Rule]) -> bool:
    """True if a line runs between them that is longer than an underline."""
    start, end = (bisect_left(rules, e.main.middle, key=lambda r: r.at) for e in (before, after))
    length = sum(each.end - each.start for each in rules[start:end])
    return length > (max(before.right, after.right) - min(before.left, after.left)) * 0.8
