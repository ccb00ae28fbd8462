"""CSV, with whichever separator and encoding the spreadsheet chose."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from ingest.formats import Page, sheets, writing
from ingest.formats.sheets import layout
from ingest.formats.text import decode
from knowledge.errors import FormatError

_SEPARATORS = ",;\t|"
_SAMPLE = 50_000


class Record(NamedTuple):
    """One row, as its cells by column name, with the number of its line."""

    line: int
    """Where it starts in the file."""
    cells: dict[str, str]


class _Row(NamedTuple):
    line: int
    cells: list[str]
    is_unclosed: bool
    written: list[str]
    """Its lines. There are several if a quoted cell holds a line end."""
    separator: str


def parse(data: bytes) -> Page:
    found = _rows(decode(data), _most_even)
    sheets.check_size(sum(len(row.cells) - row.cells.count("") for row in found))
    widths = Counter(len(row.cells) for row in found)
    for row in found:
        _check_quotes(row, max(widths, key=widths.__getitem__))
    return Page(layout.to_markdown([*map(writing.escaped, row.cells)] for row in found))


def records(data: bytes, is_header: Callable[[set[str]], bool]) -> list[Record] | None:
    """The rows under the first header. None if there is no such header.

    Names are in lower case, with underscores. What could put a cell into the wrong row or column
    is refused: a quote that is never closed, a repeated name, and more cells than names.
    """

    def header_first(lines: list[_Row]) -> tuple[bool, int]:
        return any(is_header(set(_names(row))) for row in lines), _most_even(lines)

    header: list[str] = []
    found = []
    for row in _rows(decode(data), header_first):
        _check_quotes(row, len(header))
        if not header:
            header = _names(row) if is_header(set(_names(row))) else []
            if twice := [name for name, count in Counter(header).items() if name and count > 1]:
                raise FormatError(f'line {row.line} has two columns named "{twice[0]}"')
        elif any(row.cells[len(header) :]):
            raise FormatError(f"line {row.line} has more cells than the header")
        elif any(row.cells):
            cells = dict(zip(header, [*row.cells, *[""] * len(header)], strict=False))
            found.append(Record(row.line, cells))
    return found if header else None


def _check_quotes(row: _Row, width: int) -> None:
    """A stray quote, such as the one for inches, takes the rows after it into one cell."""
    if row.is_unclosed:
        raise FormatError(f"line {row.line} opens a quote that is never closed")
    if len(row.written) < 2:
        return
    try:
        next(csv.reader(row.written, delimiter=row.separator, skipinitialspace=True, strict=True))
        are_rows = all(each.count(row.separator) + 1 == width > 1 for each in row.written)
        is_stray = are_rows and (len(row.written) > 2 or len(row.cells) != width)
    except csv.Error:
        is_stray = True
    if is_stray:
        last = row.line + len(row.written) - 1
        raise FormatError(f"line {row.line} opens a quote that runs on into line {last}")


def _names(row: _Row) -> list[str]:
    return [re.sub(r"[\s-]+", "_", name.lower()).replace("e_mail", "email") for name in row.cells]


def _most_even(sample: list[_Row]) -> int:
    """The right separator cuts most lines into the same number of cells, headers included."""
    return max(Counter(len(row.cells) for row in sample if len(row.cells) > 1).values(), default=0)


def _rows(text: str, fit: Callable[[list[_Row]], Any]) -> list[_Row]:
    """Split by the separator under which the start of the text has the highest `fit`."""
    if hint := re.match(r'"?sep=(.)"?\n', text):  # Excel's way of saying it.
        return _split(text, hint[1])[1:]

    def rank(separator: str) -> tuple[Any, bool]:
        sample = _split(text[:_SAMPLE], separator)
        # In a tie, commas are more likely to be decimal commas than the others are to be text.
        return fit(sample), separator != "," and bool(_most_even(sample))

    return _split(text, max(_SEPARATORS, key=rank))


def _split(text: str, separator: str) -> list[_Row]:
    lines = io.StringIO(text).readlines()
    # An empty line is added. Only a quote that is still open takes it into its own row.
    reader = csv.reader([*lines, "\n"], delimiter=separator, skipinitialspace=True)
    found, line = [], 1
    try:
        for cells in reader:
            if line <= len(lines):
                is_unclosed, written = (
                    reader.line_num > len(lines),
                    lines[line - 1 : reader.line_num],
                )
                found.append(_Row(line, [*map(str.strip, cells)], is_unclosed, written, separator))
            line = reader.line_num + 1
    except csv.Error as error:
        raise FormatError(f"it is not valid CSV (line {line}: {error})") from error
    return found
