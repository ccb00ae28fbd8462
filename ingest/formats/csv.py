"""CSV, with whichever separator and encoding the spreadsheet chose."""

import csv
import io
import re
from collections import Counter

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


def _split(text: str, separator: str) -> list[list[str]]:
    try:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in reader]
    except csv.Error as error:
        raise FormatError(f"it is not valid CSV ({error})") from error
