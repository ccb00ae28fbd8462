"""Excel workbooks, with a section for each visible sheet."""

import io
from datetime import datetime, time

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from ingest.formats import Page, tables


def parse(data: bytes) -> Page:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    parts = []
    for each in book.sheets_metadata:
        if each.visible != SheetVisibleEnum.Visible:
            continue
        sheet = book.get_sheet_by_name(each.name)
        rows = [list(map(_shown, row)) for row in sheet.to_python(skip_empty_area=False)]
        # A cell that is merged downwards holds for each of its rows.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        if text := tables.sheet(rows):
            parts.append(f"## {each.name}\n\n{text}")
    return Page("\n\n".join(parts))


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)
