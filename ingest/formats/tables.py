"""A grid of cells as Markdown tables, in which every row stands under its headers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

Row = Sequence[str]


def table(rows: Sequence[Row]) -> str:
    """Rows as a Markdown table.

    The first row is the header. Columns that are empty throughout are left out.
    """
    width = max(map(len, rows))
    used = [at for at in range(width) if any(row[at].strip() for row in rows if at < len(row))]

    def line(row: Row) -> str:
        cells = (" ".join(row[at].split()) if at < len(row) else "" for at in used)
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    return (
        "\n".join([line(rows[0]), "|" + " --- |" * len(used), *map(line, rows[1:])]) if used else ""
    )


def sheet(rows: Iterable[Row]) -> str:
    """Convert a sheet to Markdown. It may have titles, empty rows and more than one table."""
    parts: list[str | list[Row]] = []
    for run in _runs(rows):
        last = parts[-1] if parts else None
        if isinstance(last, list) and _continues(last, run):
            last += [row for row in run if row != last[0]]
            continue
        header = _header_position(run)
        parts += [re.sub("^[#`~ ]+", "", "; ".join(filter(None, row))) for row in run[:header]]
        if run[header:]:
            names, *body = _with_one_header(run[header:])
            parts.append([names, *(row for row in body if row != run[header])])
    return "\n\n".join(part if isinstance(part, str) else table(part) for part in parts)


def _runs(rows: Iterable[Row]) -> Iterator[list[Row]]:
    run: list[Row] = []
    for row in rows:
        if any(cells := [cell.strip() for cell in row]):
            run.append(cells)
        elif run:
            yield run
            run = []
    if run:
        yield run


def _filled(row: Row) -> set[int]:
    return {at for at, cell in enumerate(row) if cell}


def _header_position(run: Sequence[Row]) -> int:
    """Titles and notes above a header fill far fewer cells than the table's rows do."""
    widths = Counter(len(_filled(row)) for row in run[:200])
    usual = max((width for width in widths if width > 1), key=lambda w: (widths[w], w), default=0)
    edge = Counter(max(_filled(row)) for row in run[:200]).most_common(1)[0][0]
    for at, row in enumerate(run if usual else ()):
        filled = _filled(row)
        if len(filled) >= usual or (len(filled) > max(usual / 2, 1) and max(filled) >= edge):
            return at
    return len(run)


def _with_one_header(rows: Sequence[Row]) -> Sequence[Row]:
    """Join a row of group names, each over several columns, to the row of names under it."""
    if len(rows) < 3 or not _filled(rows[0]) < _filled(rows[1]):
        return rows
    if _has_figures(rows[1]) or not _has_figures(rows[2]):
        return rows
    padded = [*rows[0], *[""] * len(rows[1])]
    groups: Iterable[str] = accumulate(padded, lambda left, cell: cell or left)
    return [
        [f"{group} {name}".strip() for group, name in zip(groups, rows[1], strict=False)],
        *rows[2:],
    ]


def _has_figures(row: Row) -> bool:
    return any(character.isdigit() for cell in row for character in cell)


def _continues(rows: Sequence[Row], run: Sequence[Row]) -> bool:
    """After an empty row, the table goes on unless a title or another header follows."""
    first = run[0]
    if len(_filled(first)) < 2 or not _filled(first) <= _filled(rows[0]) | _filled(rows[-1]):
        return False
    if len(rows) == 1:
        return len(_filled(rows[0])) >= len(_filled(first))
    return first == rows[0] or _has_figures(first) or not _has_figures(rows[-1])
