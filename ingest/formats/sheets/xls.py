"""Excel's workbooks from before 2007."""

import io
from typing import Any

import xlrd

from ingest.formats import Page, sheets, spans, writing
from ingest.formats.sheets import Sheet, number_formats
from ingest.formats.spans import Position, Span
from knowledge.errors import FormatError

_POSITIONS: dict[int, Position] = {1: "raised", 2: "lowered"}
_BY_COUNTRY = (14, 22)  # Formats of dates that the file leaves to whoever opens it.


def parse(data: bytes) -> Page:
    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise FormatError("it is locked with a password") from error
        raise
    return sheets.page(_sheet(book, each) for each in book.sheets() if not each.visibility)


def _sheet(book: Any, source: Any) -> Sheet:
    sheets.check_size(source.nrows * source.ncols)
    sheet = Sheet(
        source.name,
        hidden_rows={at for at, each in source.rowinfo_map.items() if each.hidden},
        hidden_columns={at for at, e in source.colinfo_map.items() if e.hidden or not e.width},
        merged=[(range(*each[:2]), range(*each[2:])) for each in source.merged_cells],
    )
    for row, cells in enumerate(source.get_rows()):
        for column, cell in enumerate(cells):
            if cell.value != "":
                runs = source.rich_text_runlist_map.get((row, column), [])
                font = book.font_list[book.xf_list[cell.xf_index].font_index]
                sheet.put(row, column, _shown(book, cell, runs), is_bold=font.weight > 500)
    return sheet


def _shown(book: Any, cell: Any, runs: list[tuple[int, int]]) -> str:
    """`runs` says where in a cell's text each font begins."""
    style = book.xf_list[cell.xf_index]
    own = book.format_map.get(style.format_key)
    code = "" if style.format_key in _BY_COUNTRY or not own else own.format_str
    code = code or number_formats.BUILT_IN.get(style.format_key, "")
    if cell.ctype == xlrd.XL_CELL_TEXT:
        starts = [(0, style.font_index), *runs]
        ends = [*(start for start, _ in runs), None]
        shown = (
            Span(cell.value[start:end], position=_POSITIONS.get(font.escapement, "normal"))
            for (start, number), end in zip(starts, ends, strict=True)
            if not (font := book.font_list[number]).struck_out
        )
        return number_formats.shown_text(spans.line(shown), code)
    if book.font_list[style.font_index].struck_out:
        return ""
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return "TRUE" if cell.value else "FALSE"
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(cell.value, "#N/A"))
    return writing.escaped(number_formats.shown(cell.value, code, is_1904=bool(book.datemode)))
