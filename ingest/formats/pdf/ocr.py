"""Read the words in a picture, on this machine. It needs the extra `ocr`."""

from functools import cache
from typing import Any

from PIL.Image import Image

from ingest.formats import allowance
from ingest.formats.pdf.layout import Sheet, Word

MAX_PAGES = 100
LONGEST_SIDE = 2000
"""In pixels. For a sheet of paper that is about 170 to the inch."""

_TYPE_SIZE = 0.8  # Of the height of the box around a line.
_MARGIN = 40
_SETTINGS = {
    "Det.limit_type": "max",
    "Det.limit_side_len": LONGEST_SIDE,
    "Global.log_level": "error",
    "Global.text_score": 0.6,
    # Several files are read at once, beside a bot that must go on answering.
    "EngineConfig.onnxruntime.intra_op_num_threads": 1,
    "EngineConfig.onnxruntime.inter_op_num_threads": 1,
}


def sheet_of(picture: Image) -> Sheet:
    allowance.renew()
    picture = picture.convert("RGB")
    x, y, x_end, y_end = _inked_part(picture)
    # Its detector overlooks small type, and a lone line on an empty page.
    zoom = 2 if max(x_end - x, y_end - y) <= LONGEST_SIDE / 2 else 1
    part = picture.crop((x, y, x_end, y_end))
    found = _engine()(part.resize((part.width * zoom, part.height * zoom)))
    sheet = Sheet(picture.height, [], is_scan=True)
    for order, text in enumerate(getattr(found, "txts", None) or ()):
        corners = found.boxes[order] / zoom + (x, y)
        (left, top), (right, _), (_, bottom_right), (_, bottom) = corners.tolist()
        size = max(bottom - top, 1) * _TYPE_SIZE
        baseline = (top + bottom_right) / 2 + size * 0.3
        if any(map(str.isalnum, text)):
            sheet.words.append(Word(text.strip(), left, right, baseline, size, order=order))
    if sum(len(each.text) for each in sheet.words) < 3:  # It sees a letter or two in most shapes.
        sheet.words = []
    # Boxes vary with the letters in them. That must not pass for another type, or a superscript.
    usual = sorted(each.size for each in sheet.words)[len(sheet.words) // 2 :][:1]
    for word in sheet.words:
        word.size = usual[0] if 0.6 < word.size / usual[0] < 1.4 else word.size
    return sheet


def _inked_part(picture: Image) -> tuple[int, int, int, int]:
    """The box around all that is not white, with a margin."""
    ink = picture.convert("L").point(lambda shade: 255 * (shade < 200)).getbbox()
    left, top, right, bottom = ink or (0, 0, 0, 0)
    return (
        max(left - _MARGIN, 0),
        max(top - _MARGIN, 0),
        min(right + _MARGIN, picture.width),
        min(bottom + _MARGIN, picture.height),
    )


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params=_SETTINGS)
