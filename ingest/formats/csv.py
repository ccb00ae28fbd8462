"""CSV, with whichever separator and encoding the spreadsheet chose."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable

from ingest.formats import Page, tables
from ingest.formats.text import decode
from knowledge.errors import FormatError

_SEPARATORS = ",;\t|"
_SAMPLE = 50_000


def parse(data: bytes) -> Page:
    return Page(tables.sheet(rows(data)))


def rows(data: bytes) -> list[list[str]]:
    text = decode(data)
    if hint := re.match(r'"?sep=(.)"?\n', text):  # Excel's way of saying it.
        return _split(text[hint.end() :], hint[1])

    def fit(separator: str) -> tuple[float, bool]:
        """The right separator cuts most lines into the same number of cells, headers included."""
        sample = _split(text[:_SAMPLE], separator)
        widths = Counter(len(row) for row in sample if len(row) > 1)
        # In a tie, commas are more likely to be decimal commas than the others are to be text.
        return max(widths.values(), default=0), separator != "," and bool(widths)

    return _split(text, max(_SEPARATORS, key=fit))


def records(
    data: bytes, is_header: Callable[[set[str]], bool]
) -> list[tuple[int, dict[str, str]]] | None:
    """The rows under the first header, each with its number. None if there is no such header.

    Names are in lower case, with underscores.
    """
    header: list[str] = []
    found = []
    for number, row in enumerate(rows(data), 1):
        if not header:
            names = [
                re.sub(r"[\s-]+", "_", name.lower()).replace("e_mail", "email") for name in row
            ]
            header = names if is_header(set(names)) else []
        elif any(row[len(header) :]):
            raise FormatError(f"row {number} has more cells than the header")
        elif any(row):
            found.append((number, dict(zip(header, [*row, *[""] * len(header)], strict=False))))
    return found if header else None


def _split(text: str, separator: str) -> list[list[str]]:
    try:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in reader]
    except csv.Error as error:
        raise FormatError(f"it is not valid CSV ({error})") from error
