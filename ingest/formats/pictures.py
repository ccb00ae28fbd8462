"""A photo, a scan or a screenshot, whose words are read by OCR."""

import io
from itertools import islice

from PIL import Image, ImageOps, ImageSequence

from ingest.formats import Page
from ingest.formats.pdf import document, ocr
from knowledge.errors import FormatError

_MAX_PIXELS = 60_000_000
_FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF")  # Pillow runs other programs for some.


def parse(data: bytes) -> Page:
    too_large = FormatError(f"it has more than the limit of {_MAX_PIXELS:,} pixels")
    try:
        file = Image.open(io.BytesIO(data), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise too_large from None
    count = getattr(file, "n_frames", 1) if file.format == "TIFF" else 1  # A fax has pages.
    sheets = []
    for frame in islice(ImageSequence.Iterator(file), min(count, ocr.MAX_PAGES)):
        if frame.width * frame.height > _MAX_PIXELS:
            raise too_large
        sheets.append(ocr.sheet_of(_on_paper(ImageOps.exif_transpose(frame))))
    unread = (f"its pages after the first {ocr.MAX_PAGES}",) if count > ocr.MAX_PAGES else ()
    return Page(document.text_of(sheets, {}, has_pages=count > 1)[0], unread=unread)


def _on_paper(picture: Image.Image) -> Image.Image:
    """What is transparent would otherwise turn black, like the letters on it."""
    paper = Image.new("RGBA", picture.size, "white")
    return Image.alpha_composite(paper, picture.convert("RGBA"))
