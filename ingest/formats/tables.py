"""A grid of cells as Markdown tables, in which every row stands under its headers."""

import re
from collections.abc import Sequence

from ingest.formats import sections

Row = Sequence[str]

_AMOUNT = re.compile(r"[-+(]?[^\w\s<>≤≥]?\s?\d[\d.,]*\s?(?:[^\w\s+]|[a-z]{1,7})?\)?")
_YEAR = re.compile(r"(?:19|20)\d\d")


def table(rows: Sequence[Row]) -> str:
    """Rows as a Markdown table.

    The first row is the header. Columns that are empty throughout are left out.
    """
    return "\n\n".join(map(_written, sections.moved_into_rows(rows)))


def _written(rows: Sequence[Row]) -> str:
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
