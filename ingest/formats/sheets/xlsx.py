"""Excel's workbooks. Sheets are streamed, since their XML is many times the size of their text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ingest.formats import Page, sheets, spans, writing
from ingest.formats.package import (
    Element,
    Package,
    attribute,
    children,
    descendants,
    first,
    is_on,
    name,
    number,
)
from ingest.formats.sheets import Sheet, number_formats
from ingest.formats.spans import Position, Span

_LAST_COLUMN = 16_384
_VALUES = b"</v>", b"</is>", b"</x:v>", b"</x:is>"
_POSITIONS: dict[str, Position] = {"superscript": "raised", "subscript": "lowered"}
_ESCAPE = re.compile("_x([0-9A-F]{4})_")

_Runs = list[tuple[Span, bool | None]]
"""A cell's text. Beside each span: whether it is struck out, or None if its cell decides that."""


class _Style(NamedTuple):
    number_format: str = ""
    is_struck: bool = False
    is_bold: bool = False


def parse(data: bytes) -> Page:
    book = _Workbook(package := Package(data))
    return sheets.page(book.sheets(), package.author, book.unread)


class _Workbook:
    def __init__(self, package: Package) -> None:
        self._package = package
        part = package.targets("")["officeDocument"]
        self._root, self._targets = package.xml(part), package.targets(part)
        self._is_1904 = attribute(first(self._root, "workbookPr"), "date1904") in ("1", "true")
        self._is_uncalculated = attribute(first(self._root, "calcPr"), "fullCalcOnLoad") == "1"
        """A program that cannot calculate has put 0 for each result, and left it to Excel."""
        strings = self._targets.get("sharedStrings")
        self._strings = [_runs(each) for each in package.stream(strings, "si")] if strings else []
        styles = package.xml(self._targets.get("styles", ""))
        codes = number_formats.BUILT_IN | {
            number(each, "numFmtId"): each.get("formatCode", "")
            for each in children(styles, "numFmts/numFmt")
        }
        fonts = dict(enumerate(children(styles, "fonts/font")))
        self._styles = {
            str(at): _Style(
                codes.get(number(each, "numFmtId"), ""),
                *(is_on(first(fonts.get(number(each, "fontId")), key)) for key in ("strike", "b")),
            )
            for at, each in enumerate(children(styles, "cellXfs/xf"))
        }
        self.unread: dict[str, None] = {}

    def sheets(self) -> Iterator[Sheet]:
        for each in children(self._root, "sheets/sheet"):
            if each.get("state", "visible") == "visible":
                yield self._sheet(each.get("name", ""), self._targets[attribute(each, "id")])

    def _sheet(self, title: str, part: str) -> Sheet:
        sheets.check_size(self._package.count(part, *_VALUES))
        sheet, row = Sheet(title), -1
        for element in self._package.stream(part, "col", "row", "mergeCell"):
            is_hidden = element.get("hidden") in ("1", "true")
            if name(element) == "mergeCell":
                start, _, end = element.get("ref").partition(":")
                (top, left), (bottom, right) = _place(start), _place(end or start)
                sheet.merged.append((range(top, bottom + 1), range(left, right + 1)))
            elif name(element) == "col":
                if is_hidden or (element.get("customWidth") and not float(element.get("width", 1))):
                    last = min(number(element, "max"), _LAST_COLUMN)
                    sheet.hidden_columns.update(range(max(number(element, "min") - 1, 0), last))
            else:
                row = int(element.get("r", row + 2)) - 1
                if is_hidden or (element.get("customHeight") and not float(element.get("ht", 1))):
                    sheet.hidden_rows.add(row)
                self._fill(sheet, row, element)
        drawing = self._package.xml(self._package.targets(part).get("drawing", ""))
        sheet.text_boxes = list(filter(None, map(_text_box, descendants(drawing, "sp"))))
        return sheet

    def _fill(self, sheet: Sheet, row: int, element: Element) -> None:
        column = -1
        for cell in element:
            place = cell.get("r")
            column = _column(place.rstrip("0123456789")) if place else column + 1
            if not len(cell):
                continue
            value, kind = cell.findtext("{*}v"), cell.get("t", "n")
            is_unknown = (not value and kind != "str") or (value == "0" and self._is_uncalculated)
            if is_unknown and first(cell, "f") is not None:
                self.unread["formulas that were saved without their results"] = None
                continue
            code, is_struck, is_bold = self._styles.get(cell.get("s", "0"), _Style())
            if kind == "inlineStr" or (kind == "s" and value):
                runs = self._strings[int(value)] if kind == "s" else _runs(first(cell, "is"))
                shown = (each for each, own in runs if not (is_struck if own is None else own))
                text = number_formats.shown_text(spans.line(shown), code)
                sheet.put(row, column, text, is_bold=is_bold)
            elif value and not is_struck:
                sheet.put(
                    row, column, writing.escaped(self._shown(value, kind, code)), is_bold=is_bold
                )

    def _shown(self, value: str, kind: str, code: str) -> str:
        if kind == "n":
            return number_formats.shown_from(value, code, is_1904=self._is_1904)
        if kind == "b":
            value = "TRUE" if value in ("1", "true") else "FALSE"
        return number_formats.shown_text(value.removesuffix("T00:00:00"), code)


def _runs(text: Element | None) -> _Runs:
    found: _Runs = [(Span(_unescaped(each.text)), None) for each in children(text, "t")]
    for run in children(text, "r"):
        look = first(run, "rPr")
        position = _POSITIONS.get(attribute(first(look, "vertAlign")), "normal")
        is_struck = None if look is None else is_on(first(look, "strike"))
        found.append((Span(_unescaped(run.findtext("{*}t")), position=position), is_struck))
    return found


def _unescaped(text: str | None) -> str:
    """Excel writes a control character as _x000D_."""
    return _ESCAPE.sub(lambda code: "_" if code[1] == "005F" else " ", text or "")


def _text_box(shape: Element) -> str:
    if attribute(first(shape, "nvSpPr/cNvPr"), "hidden") in ("1", "true"):
        return ""
    lines = (
        "".join(
            run.findtext("{*}t", "")
            for run in children(paragraph, "r")
            if attribute(first(run, "rPr"), "strike") in ("", "noStrike")
        )
        for paragraph in children(shape, "txBody/p")
    )
    return writing.joined(writing.paragraphs(writing.escaped("\n".join(lines))))


def _place(reference: str) -> tuple[int, int]:
    """The row and the column of a cell such as B3."""
    letters = reference.rstrip("0123456789")
    return int(reference[len(letters) :]) - 1, _column(letters)


@lru_cache(_LAST_COLUMN)
def _column(letters: str) -> int:
    return sum((ord(each) - 64) * 26**at for at, each in enumerate(letters.upper()[:-4:-1])) - 1
