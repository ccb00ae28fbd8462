"""Excel workbooks, with a section for each visible sheet."""

import io
from datetime import datetime, time

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from ingest.formats import Page, tables
from knowledge.errors import FormatError

_MAX_CELLS = 20_000_000
_TOO_VAST = f"a sheet spans more than the limit of {_MAX_CELLS:,} cells"


def parse(data: bytes) -> Page:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    parts = []
    for each in book.sheets_metadata:
        if each.visible != SheetVisibleEnum.Visible:
            continue
        sheet = _sheet(book, each.name)
        rows = [list(map(_shown, row)) for row in sheet.to_python(skip_empty_area=False)]
        # A cell that is merged downwards holds for each of its rows.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        if text := tables.sheet(rows):
            parts.append(f"## {each.name}\n\n{text}")
    return Page("\n\n".join(parts))


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    """One stray cell in a far corner makes a sheet vast."""
    try:
        sheet = book.get_sheet_by_name(name)
    except CalamineError as error:
        if "limit" in str(error):
            raise FormatError(_TOO_VAST) from error
        raise
    bottom, right = sheet.end or (0, 0)
    if (bottom + 1) * (right + 1) > _MAX_CELLS:
        raise FormatError(_TOO_VAST)
    return sheet


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)
