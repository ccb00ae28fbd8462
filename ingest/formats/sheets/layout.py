"""Find the tables on a sheet. It may have titles, empty rows, and tables beside each other."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise

from ingest.formats.sections import lone_name, named_in
from ingest.formats.tables import Row, has_no_header, is_bold, table


def to_markdown(rows: Iterable[Row]) -> str:
    """Bold cells show where a table starts. Their marks are not written."""
    parts: list[str | list[Row]] = []
    for run in _runs(rows):
        if len(sides := _side_by_side(run)) > 1:
            parts += map(to_markdown, sides)
            continue
        last = parts[-1] if parts else None
        if isinstance(last, list) and _continues(last, run):
            last += [row for row in run if row != last[0]]
            continue
        if isinstance(last, list) and _is_its_next_section(last, run):
            last += [[f"**{lone_name(run[0])}**"], *run[1:]]
            continue
        header = _header_position(run)
        parts += [re.sub("^[#`~ ]+", "", "; ".join(filter(None, row))) for row in run[:header]]
        if run[header:]:
            names, *body = _with_one_header(run[header:])
            if has_no_header([names, *body]):
                parts.append([[""] * len(names), names, *body])
            else:
                parts.append([names, *(row for row in body if row != run[header])])
    for at, (title, part) in enumerate(pairwise(parts)):
        if isinstance(title, str) and isinstance(part, list) and _is_first_section(title, part):
            parts[at] = ""
            part.insert(1, [title])
    text = "\n\n".join(part if isinstance(part, str) else table(part) for part in parts if part)
    return re.sub(r"(?<!\\)\*\*", "", text)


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


def _side_by_side(run: Sequence[Row]) -> list[list[Row]]:
    """Cut rows at each empty column that stands between two tables, and not inside one."""
    used = sorted({at for row in run for at in _filled(row)})
    stretches = (list(each) for _, each in groupby(enumerate(used), lambda p: p[1] - p[0]))
    reaches = [(each[0][1], each[-1][1] + 1) for each in stretches]
    merged = reaches[:1]
    for before, own in pairwise(reaches):
        if _are_two_tables(*([row[slice(*each)] for row in run] for each in (before, own))):
            merged.append(own)
        else:
            merged[-1] = merged[-1][0], own[1]
    return [[row[slice(*each)] for row in run] for each in merged] if merged[1:] else [list(run)]


def _are_two_tables(left: Sequence[Row], right: Sequence[Row]) -> bool:
    """More columns of the same table hold values, row for row. Another table has its own names."""
    ours, theirs = ([row for row in side if sum(map(bool, row)) > 1] for side in (left, right))
    if len(ours) < 2 or len(theirs) < 2:
        return False
    has_own_names = all(re.fullmatch(r"\W*[^\W\d][^@]*", row[0]) for row in theirs[1:])
    has_own_rows = any(any(b) and not any(a) for a, b in zip(left[1:], right[1:], strict=True))
    starts_elsewhere = left.index(ours[0]) != right.index(theirs[0])
    return has_own_names or has_own_rows or starts_elsewhere or ours[0][0] == theirs[0][0]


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
    if len(rows) > 2 and _has_merged_groups(rows[0], rows[1]):
        names = (
            " ".join(filter(None, dict.fromkeys(each))) for each in zip(*rows[:2], strict=False)
        )
        return [list(names), *rows[2:]]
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


def _has_merged_groups(top: Row, below: Row) -> bool:
    """A merged cell stands in each of its columns, and the row below tells those apart."""
    columns = pairwise(zip(top, below, strict=False))
    is_grouped = any(
        a == b != "" and one and other and one != other for (a, one), (b, other) in columns
    )
    return is_grouped and (top[0] in ("", below[0]) or not below[0] or not _has_figures(below))


def _is_all_bold(row: Row) -> bool:
    return any(row) and all(is_bold(cell) for cell in row if cell)


def _has_figures(row: Row) -> bool:
    return any(character.isdigit() for cell in row for character in cell)


def _continues(rows: Sequence[Row], run: Sequence[Row]) -> bool:
    """After an empty row, the table goes on unless a title or another header follows."""
    first = run[0]
    if len(_filled(first)) < 2 or not _filled(first) <= _filled(rows[0]) | _filled(rows[-1]):
        return False
    if len(rows) == 1:
        return len(_filled(rows[0])) >= len(_filled(first))
    if _is_all_bold(rows[0]) and not _is_all_bold(rows[-1]):  # A last bold row is a total.
        return first == rows[0] or not _is_all_bold(first) or len(run) == 1
    return first == rows[0] or _has_figures(first) or not _has_figures(rows[-1])


def _is_its_next_section(rows: Sequence[Row], run: Sequence[Row]) -> bool:
    """A name, over the same header again or over more rows of a table that opened with a name."""
    if len(run) < 2 or len(rows) < 2 or not lone_name(run[0]):
        return False
    return run[1] == rows[0] or (bool(lone_name(rows[1])) and _continues(rows, run[1:]))


def _is_first_section(title: str, rows: Sequence[Row]) -> bool:
    """The first section's name may stand above the header, as a title does."""
    if len(rows) < 2 or lone_name(rows[1]) or not lone_name([title]):
        return False
    return bool(named_in([[title], *rows[1:]]) - {0})
