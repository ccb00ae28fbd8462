"""A grid of cells as Markdown tables, in which every row stands under its headers."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from operator import gt

Row = Sequence[str]

_AMOUNT = re.compile(r"[-+(]?[^\w\s<>≤≥]?\s?\d[\d.,]*\s?(?:[^\w\s+]|[a-z]{1,7})?\)?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_LONGEST_NAME = 80
_TOTAL = re.compile(r"(?i)\W*(?:grand |overall )?(?:total|sum)\b")


def table(rows: Sequence[Row]) -> str:
    """Rows as a Markdown table.

    The first row is the header. Columns that are empty throughout are left out.
    """
    rows = _with_sections_in_front(rows)
    width = max(map(len, rows))
    used = [at for at in range(width) if any(row[at].strip() for row in rows if at < len(row))]

    def line(row: Row) -> str:
        cells = (" ".join(row[at].split()) if at < len(row) else "" for at in used)
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    return (
        "\n".join([line(rows[0]), "|" + " --- |" * len(used), *map(line, rows[1:])]) if used else ""
    )


def has_no_header(rows: Sequence[Row]) -> bool:
    """True if the first row is one more row of data, as in a list of names and their values.

    To take it for a header would put its values before every other row's.
    """
    top, *body = rows
    if not body or not top[0]:
        return False
    is_a_form = all(row[0].rstrip("*").endswith(":") for row in rows[:2] if row[0])
    if is_a_form and not "".join(top[1:2]).rstrip("*").endswith(":"):
        return True
    if all(_AMOUNT.fullmatch(row[0]) for row in rows[:3]) and not _YEAR.fullmatch(top[-1]):
        return True
    if is_bold(top[0]) and is_bold(body[0][0]) and not any(map(is_bold, top[1:])):
        return True
    # Years, grades and the like do head columns, but mostly several, and in ascending order.
    amounts = [cell for cell in top[1:] if _AMOUNT.fullmatch(cell) and not _YEAR.fullmatch(cell)]
    is_a_scale = len(amounts) > 1 and amounts == sorted(amounts, key=lambda each: (len(each), each))
    return bool(amounts) and not is_a_scale and not any(map(is_bold, top))


def is_bold(cell: str) -> bool:
    return cell.startswith("**")


def lone_name(row: Row) -> str:
    """What a row says, if that is one name and nothing else. A sentence is a remark."""
    filled = [cell for cell in row if cell.strip()]
    if len(filled) != 1:
        return ""
    name = filled[0].replace("**", "").strip().rstrip(":")
    is_a_sentence = name.endswith((".", "!")) and name.count(" ") > 2
    return "" if is_a_sentence or len(name) > _LONGEST_NAME else name


def section_rows(body: Sequence[Row]) -> set[int]:
    """Which rows name a section. A record whose other cells are empty looks much the same."""
    lone = {at for at, row in enumerate(body) if lone_name(row)}
    records = [at for at in range(len(body)) if at not in lone]
    if not lone or not records or max(map(len, body)) < 2:
        return set()
    usual = Counter(_style(body[at]) for at in records).most_common(1)[0][0]
    named = {at for at in lone if at < records[-1]}
    marked = {at for at in named if any(map(gt, _style(body[at]), usual))}
    # "USA" is in capitals anywhere, so only bold is enough by itself.
    if any(_style(body[at])[0] > usual[0] for at in marked) or (0 in marked and len(marked) > 1):
        return marked | (named & {0})
    columns = {list(map(bool, body[at])).index(True) for at in named}
    if 0 not in named or len(named) < 2 or len(columns) > 1:
        return set()
    column = columns.pop()
    groups = [
        {"".join(body[at][column : column + 1]) for at in range(start, end) if at not in lone}
        for start, end in pairwise([*sorted(named), len(body)])
    ]
    # Either the sections list the same things, or the whole table is plainly set out in them.
    firsts = Counter(first for each in groups for first in each)
    repeats = sum(count for count in firsts.values() if count > 1) * 2 > firsts.total()
    is_set_out = named == lone and all(len(each) > 1 for each in groups)
    has_full_rows = all(sum(map(bool, body[at])) > 2 for at in records)
    return named if repeats or (is_set_out and has_full_rows) else set()


def _with_sections_in_front(rows: Sequence[Row]) -> Sequence[Row]:
    """Move each section's name into a first column, so that no row is ever shown without it."""
    header, *body = rows
    if not (sections := section_rows(body)):
        return rows
    found: list[Row] = [["Section" if any(header) else "", *header]]
    path: list[str] = []  # A continent may stand over its countries.
    for is_section, run in groupby(range(len(body)), sections.__contains__):
        some = [body[at] for at in run]
        if is_section:
            names = list(map(lone_name, some))
            empty = names[: -len(path)] if path else []
            found += [[each] for each in empty]
            path = [*path[: -len(names)], *names[len(empty) :]]
        else:
            found += [[", ".join(path), *row] for row in some if _words(row) != _words(header)]
    # The last rows may belong to no section: a total of them all, or one that is set like a name.
    firsts = Counter(row[0] for row in body if row)
    names_look = _style(body[min(sections)])
    for at in reversed(range(len(found))):
        row = found[at][1:]
        stands_apart = _TOTAL.match(_words(row)) or (any(names_look) and _style(row) == names_look)
        if not stands_apart or firsts[row[0]] > 1:
            break
        found[at] = ["", *row]
    return found


def _style(row: Row) -> tuple[bool, bool, bool]:
    text = next(filter(None, row), "")
    return is_bold(text), text.isupper(), text.endswith(":")


def _words(row: Row) -> str:
    return "|".join(row).replace("**", "")
