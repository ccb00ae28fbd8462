"""PDF, with a section for each page."""

import re
from typing import Any

import pypdfium2

from ingest.formats import Page
from knowledge.errors import FormatError

_WRONG_PASSWORD = 4
_STAMP = 25
_FULL_LINE = 0.7  # Of the page's long lines. A shorter one ends its paragraph.


def parse(data: bytes) -> Page:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == _WRONG_PASSWORD:
            raise FormatError("it is locked with a password") from error
        raise
    texts = [_paragraphs(page.get_textpage().get_text_range()) for page in pdf]
    # A scan often carries a stamp or a page number as text, and nothing else.
    is_pictures = all(len(text) < _STAMP for text in texts) and any(map(_has_image, pdf))
    if is_pictures or not any(texts):
        raise FormatError("it holds no text. If it is a scan, run it through OCR")
    pages = (f"## Page {n} {{#page={n}}}\n\n{text}" for n, text in enumerate(texts, 1) if text)
    facts = pdf.get_metadata_dict()
    # Exporters fill the title with such things as "Microsoft Word - draft3.doc".
    title = "" if re.search(r"(?i)^untitled|\.\w{3,4}$", facts["Title"]) else facts["Title"]
    return Page("\n\n".join(pages), title.strip(), facts["Author"])


def _has_image(page: Any) -> bool:
    return any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))


def _paragraphs(text: str) -> str:
    text = re.sub("[\x00-\x08\ufffe]", "", text)  # PDFium marks a hyphen at a line's end so.
    lines = [re.sub(r"^[•◦▪\uf0b7]\s*", "- ", line.strip()) for line in text.splitlines()]
    # Not the very longest: a title may run across both columns.
    longest = sorted(map(len, lines))[len(lines) * 3 // 4] if lines else 0
    escaped = (re.sub(r"^(#|```|~~~|<|=+$|-+$)", r"\\\1", line) for line in lines if line)
    return "".join(
        line + ("\n" if len(line) > longest * _FULL_LINE else "\n\n") for line in escaped
    ).strip()
