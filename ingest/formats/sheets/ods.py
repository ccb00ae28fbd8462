"""LibreOffice's spreadsheets, which store each cell's text as it is displayed."""

from collections.abc import Iterator
from itertools import product

from ingest.formats import Page, sheets, spans, writing
from ingest.formats.open_text import Styles
from ingest.formats.package import (
    Element,
    Package,
    attribute,
    children,
    descendants,
    first,
    name,
    number,
)
from ingest.formats.sheets import Sheet
from ingest.formats.spans import Span
from knowledge.errors import FormatError

_LAST_COLUMN, _LAST_ROW = 16_384, 1_048_576
_MOST_REPEATED = 100_000  # Characters, beside 100 for each row.


def parse(data: bytes) -> Page:
    package = Package(data)
    content = package.xml("content.xml")
    styles = Styles(package.xml("styles.xml"), content)
    if (body := first(content, "body/spreadsheet")) is None:
        raise ValueError("not a spreadsheet")
    shown = (
        each
        for each in children(body, "table")
        if styles.setting(attribute(each, "style-name"), "display", "table-properties") != "false"
    )
    return sheets.page((_sheet(each, styles) for each in shown), package.author)


def _sheet(table: Element, styles: Styles) -> Sheet:
    sheet, filled, repeated = Sheet(attribute(table, "name")), 0, 0
    column_styles: dict[int, str] = {}
    for columns, element in _placed(descendants(table, "table-column"), "columns", _LAST_COLUMN):
        column_styles |= dict.fromkeys(columns, attribute(element, "default-cell-style-name"))
        if attribute(element, "visibility") in ("collapse", "filter"):
            sheet.hidden_columns.update(columns)
    for rows, element in _placed(descendants(table, "table-row"), "rows", _LAST_ROW):
        if attribute(element, "visibility") in ("collapse", "filter"):
            sheet.hidden_rows.update(rows)
        for columns, cell in _placed(list(element), "columns", _LAST_COLUMN):
            if name(cell) != "table-cell" or not len(cell):
                continue
            style = attribute(cell, "style-name") or column_styles.get(columns.start, "")
            look = styles.look(style, Span(""))
            lines = (spans.line(styles.spans(each, look)) for each in children(cell, "p"))
            text = " ".join(lines).replace("**", "")
            sheets.check_size(filled := filled + len(rows) * len(columns))
            repeated += (len(rows) * len(columns) - 1) * len(text)
            if repeated > _MOST_REPEATED + 100 * len(sheet.cells):
                raise FormatError("its repeated cells would make far more text than it holds")
            for row, column in product(rows, columns) if text else ():
                sheet.put(row, column, text, is_bold=bool(look and look.is_bold))
            down, across = (number(cell, f"number-{e}-spanned", 1) for e in ("rows", "columns"))
            if down > 1 or across > 1:
                top, left = rows.start, columns.start
                sheet.merged.append((range(top, top + down), range(left, left + across)))
    for shape in (*descendants(table, "custom-shape"), *descendants(table, "text-box")):
        lines = (spans.line(styles.spans(each, Span(""))) for each in children(shape, "p"))
        sheet.text_boxes += [each.text for each in writing.paragraphs("\n".join(lines))]
    return sheet


def _placed(elements: list[Element], unit: str, last: int) -> Iterator[tuple[range, Element]]:
    """Each element with the rows or columns that it stands for. One may stand for many alike."""
    at = 0
    for element in elements:
        end = min(at + max(number(element, f"number-{unit}-repeated"), 1), last)
        yield range(at, end), element
        at = end
