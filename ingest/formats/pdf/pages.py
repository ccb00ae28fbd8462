"""Take from a PDF's page the words and lines that a reader sees."""

import ctypes
import math
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pypdfium2
from pypdfium2 import raw

from ingest.formats import spans
from ingest.formats.pdf.layout import Rule, Sheet, Word

Point = tuple[float, float]
Box = tuple[float, float, float, float]
"""Left, bottom, right and top, as in the file."""

_SHOWN_NOTES = (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_STRIKEOUT)
_LEAST_CONTRAST = 16  # Of 255.
_SMALLEST_TYPE = 1.5
_MOST_PIXELS = 1200  # Along a page's longer side.
_MOST_STROKES = 5000  # More than that on a page make a drawing, and no table.
_THIN = 3
_HYPHEN_AT_LINE_END = (2, 0xFFFE)  # As PDFium marks it.
_INVISIBLE = 3


@dataclass(frozen=True, slots=True)
class _Type:
    """How a stretch of text is set."""

    size: float
    angle: int
    is_bold: bool
    font: str
    is_embedded: bool
    is_invisible: bool


@dataclass(slots=True)
class _Run:
    """A word as the file has it."""

    letters: list[str]
    boxes: list[Box]
    origin: Point
    type: _Type

    @property
    def box(self) -> Box:
        left, bottom, right, top = zip(*self.boxes, strict=True)
        return min(left), min(bottom), max(right), max(top)


def opened(pdf: Any, number: int) -> Any:
    """A page, with whatever was typed into its form or struck out on it made part of it."""
    page = pdf[number]
    kinds = set()
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, at)
        kinds.add(raw.FPDFAnnot_GetSubtype(note))
        raw.FPDFPage_CloseAnnot(note)
    if not kinds.isdisjoint(_SHOWN_NOTES):
        page.render(0.1)  # This gives a look to notes that were saved with none.
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
        page.close()
        page = pdf[number]
    return page


def sheet_of(page: Any) -> Sheet:
    rotation = page.get_rotation()
    page.set_rotation(0)
    runs = list(_runs(page.get_textpage()))
    runs = list(filter(_shows_on(page), runs)) if runs else []
    page.set_rotation(rotation)
    angles = Counter(each.type.angle for each in runs if not each.type.angle % 90)
    angle = max(angles, key=angles.__getitem__, default=0)
    upright, height = _turning(page.get_bbox(), angle)
    sheet = Sheet(height, [])
    for _, ends in zip(range(_MOST_STROKES), _strokes(page), strict=False):
        _add_rule(sheet, *map(upright, ends))
    sheet.across.sort(key=lambda each: each.at)
    # Slanting text is a watermark, unless the whole page is a little askew.
    level = [each for each in runs if (each.type.angle + 10) % 90 <= 20]
    for run in level:
        sheet.words += _words(run, upright, sheet, is_upright=abs(run.type.angle - angle) <= 10)
    for order, word in enumerate(sheet.words):
        word.order = order
    sheet.is_scan = sum(each.type.is_invisible for each in level) > len(level) / 2
    return sheet


def share_of_pictures(page: Any) -> float:
    """How much of the page its pictures cover."""
    boxes = (each.get_bounds() for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return float(area / (math.prod(page.get_size()) or 1))


def _runs(text: Any) -> Iterator[_Run]:
    handle, types = text.raw, dict[int, _Type]()
    rectangle, x, y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    run = None
    for at in range(text.count_chars()):
        code = raw.FPDFText_GetUnicode(handle, at)
        letter = "-" if code in _HYPHEN_AT_LINE_END else chr(min(code, 0x10FFFF))
        drawn = raw.FPDFText_GetTextObject(handle, at)
        if letter.isspace() or letter < " " or not drawn:
            yield from [run] if run else ()
            run = None
            continue
        if (key := ctypes.addressof(drawn.contents)) not in types:
            types[key] = _type_of(handle, at, drawn)
        raw.FPDFText_GetLooseCharBox(handle, at, rectangle)
        box = rectangle.left, rectangle.bottom, rectangle.right, rectangle.top
        if not run or not _goes_on(run, types[key], box):
            yield from [run] if run else ()
            raw.FPDFText_GetCharOrigin(handle, at, x, y)
            run = _Run([], [], (x.value, y.value), types[key])
        run.letters.append(spans.symbol(run.type.font, code) if code >> 8 == 0xF0 else letter)
        run.boxes.append(box)
        if code in (0xF0B7, 0xF0A7):  # Word's bullets.
            run.letters[-1] = "•"
    yield from [run] if run else ()


def _goes_on(run: _Run, own: _Type, box: Box) -> bool:
    last, near = run.boxes[-1], own.size * 0.25
    if own is not run.type and own != run.type:
        return False
    if own.angle:
        return math.dist(box[:2], last[:2]) < own.size * 1.5
    return abs(box[1] - last[1]) < near * 2 and -own.size * 2 < box[0] - last[2] < near


def _type_of(text: Any, at: int, drawn: Any) -> _Type:
    matrix, name = raw.FS_MATRIX(), ctypes.create_string_buffer(128)
    raw.FPDFText_GetMatrix(text, at, matrix)
    raw.FPDFText_GetFontInfo(text, at, name, len(name), None)
    font = name.value.decode(errors="replace").lower()
    return _Type(
        size=abs(raw.FPDFText_GetFontSize(text, at)) * math.hypot(matrix.c, matrix.d),
        angle=round(math.degrees(math.atan2(matrix.b, matrix.a))) % 360,
        is_bold=any(each in font for each in ("bold", "black", "heavy", "cmbx", "sfbx")),
        font=font,
        is_embedded=raw.FPDFFont_GetIsEmbedded(raw.FPDFTextObj_GetFont(drawn)) == 1,
        is_invisible=raw.FPDFTextObj_GetTextRenderMode(drawn) == _INVISIBLE,
    )


def _shows_on(page: Any) -> Callable[[_Run], bool]:
    """Draw the page, and look. That finds text that is white on white, covered or off the page."""
    left, _, _, top = page.get_bbox()
    scale = min(1.2, _MOST_PIXELS / max(*page.get_size(), 1))
    bitmap = page.render(scale, grayscale=True, draw_annots=False)
    pixels = bitmap.to_numpy().reshape(bitmap.height, -1).copy()

    def shows(run: _Run) -> bool:
        if not run.type.size >= _SMALLEST_TYPE:
            return False
        if not run.type.is_embedded and max(run.letters) > "\u024f":
            return True  # This machine may have no font to draw it with.
        x0, y0, x1, y1 = run.box
        if not run.type.angle and any(map(str.isalnum, run.letters)):
            # Just its letters' middles, which no line around it reaches.
            y0, y1 = (run.origin[1] + run.type.size * each for each in (0.1, 0.5))
        rows = slice(max(int((top - y1) * scale), 0), max(math.ceil((top - y0) * scale), 0))
        inset = min((x1 - x0) * scale / 4, 2)
        start, end = (x0 - left) * scale + inset, (x1 - left) * scale - inset
        area = pixels[rows, max(int(start), 0) : max(math.ceil(end), 0)]
        return bool(area.size) and int(area.max()) - int(area.min()) >= _LEAST_CONTRAST

    return shows


def _turning(box: Box, angle: int) -> tuple[Callable[[Point], Point], float]:
    """How to turn the file's points so that its text runs across, and the page's height then."""
    left, bottom, right, top = box
    turns: dict[int, Callable[[Point], Point]] = {
        0: lambda p: (p[0] - left, top - p[1]),
        90: lambda p: (p[1] - bottom, p[0] - left),
        180: lambda p: (right - p[0], p[1] - bottom),
        270: lambda p: (top - p[1], right - p[0]),
    }
    return turns[angle], right - left if angle % 180 else top - bottom


def _strokes(page: Any, form: Any = None, outer: Any = None) -> Iterator[tuple[Point, Point]]:
    """The straight pieces of every path, such as each side of a rectangle."""
    x, y = ctypes.c_float(), ctypes.c_float()
    for each in page.get_objects([raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_FORM], 1, form):
        matrix = each.get_matrix().multiply(outer or pypdfium2.PdfMatrix())
        if each.type == raw.FPDF_PAGEOBJ_FORM:
            yield from _strokes(page, each, matrix)
            continue
        fills, is_stroked = ctypes.c_int(), ctypes.c_int()
        raw.FPDFPath_GetDrawMode(each, fills, is_stroked)
        pieces: list[list[Point]] = []
        for at in range(min(raw.FPDFPath_CountSegments(each), _MOST_STROKES)):
            segment = raw.FPDFPath_GetPathSegment(each, at)
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            if not pieces or raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO:
                pieces.append([])
            pieces[-1].append(matrix.on_point(x.value, y.value))
        for points in pieces:
            xs, ys = zip(*points, strict=True)
            # A thin filled box is a line. A wide one only shades what is on it.
            if is_stroked.value or min(max(xs) - min(xs), max(ys) - min(ys)) <= _THIN:
                yield from pairwise(points)


def _add_rule(sheet: Sheet, start: Point, end: Point) -> None:
    (left, right), (top, bottom) = (sorted(each) for each in zip(start, end, strict=True))
    if bottom - top < 1 and right - left > _THIN:
        sheet.across.append(Rule(top, left, right))
    elif right - left < 1 and bottom - top > _THIN:
        sheet.down.append(Rule(left, top, bottom))


def _words(
    run: _Run, upright: Callable[[Point], Point], sheet: Sheet, *, is_upright: bool
) -> list[Word]:
    """The run as a word, without any letters that a line strikes out."""

    def reach(box: Box) -> list[float]:
        return sorted((upright(box[:2])[0], upright(box[2:])[0]))

    size, baseline = run.type.size, upright(run.origin)[1]
    band = (bisect_left(sheet.across, baseline - size * e, key=lambda r: r.at) for e in (0.5, 0.15))
    if is_upright and (strokes := sheet.across[slice(*band)]):
        kept = [
            (letter, box)
            for letter, box in zip(run.letters, run.boxes, strict=True)
            if not any(each.start < sum(reach(box)) / 2 < each.end for each in strokes)
        ]
        run = _Run([each[0] for each in kept], [each[1] for each in kept], run.origin, run.type)
    text = "".join(run.letters).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = "".join(unicodedata.normalize("NFKC", c) if "ﬀ" <= c <= "ﬆ" else c for c in text).strip()
    if not text:
        return []
    left, right = reach(run.box)
    return [Word(text, left, right, baseline, size, run.type.is_bold)]
