"""PDF. The file holds only letters and lines at their places, so its structure is worked out."""

import re
from collections import defaultdict
from typing import Any

import pypdfium2

from ingest.formats import Page, files
from ingest.formats.pdf import document, ocr, pages
from ingest.formats.pdf.headings import Outline
from ingest.formats.pdf.layout import Sheet
from knowledge.errors import FormatError

_WRONG_PASSWORD = 4
_STAMP = 100  # A scan often carries so many letters as text: a stamp, or a page number.
_MOSTLY_PICTURES = 0.5
_FINEST = 4  # Pixels to the point.
# What exporters put in when the author gave nothing, such as "Microsoft Word - draft3.doc".
_NO_NAME = re.compile(
    r"(?i)\W*(?:anonymous|unknown|unspecified|untitled.*|none|null|title|(?:document|presentation"
    r"|slide|book|sheet|layout) ?\d*|powerpoint presentation|microsoft \w+ - .*|about:blank|)\W*"
    r"|.*\.\w{3,4}"
)


def parse(data: bytes) -> Page:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == _WRONG_PASSWORD:
            raise FormatError("it is locked with a password") from error
        raise
    sheets: list[Sheet] = []
    scans: list[int] = []
    for number in range(len(pdf)):
        page = pages.opened(pdf, number)
        sheets.append(pages.sheet_of(page))
        if _must_be_looked_at(page, sheets[-1]):
            scans.append(number)
        page.close()
    readable = scans[: ocr.MAX_PAGES] if files.has_ocr() else []
    for number in readable:
        scale = min(ocr.LONGEST_SIDE / max(*pdf[number].get_size(), 1), _FINEST)
        sheets[number] = ocr.sheet_of(pdf[number].render(scale).to_pil())
    unread = _unread([each + 1 for each in scans[len(readable) :]])
    if blank := [each + 1 for each in readable if not sheets[each].words]:
        unread += (f"the picture on {_pages(blank)}, in which no words were found",)
    if len(scans) == len(sheets) > 0 and not readable:
        raise FormatError(f"it holds no text, only pictures. {files.OCR_ADVICE}")
    markdown, shown_title = document.text_of(sheets, _outline(pdf))
    if not markdown:
        raise FormatError(
            "it holds no text" + ("" if files.has_ocr() or not scans else f". {files.OCR_ADVICE}")
        )
    title, author = (_given(pdf, each) for each in ("Title", "Author"))
    return Page(markdown, title or shown_title, author, unread=unread)


def _must_be_looked_at(page: Any, sheet: Sheet) -> bool:
    """True for a scan, and for a font that does not say which letters it shows."""
    text = "".join(each.text for each in sheet.words)
    if len(re.findall("[\ue000-\uf8ff\ufffd]", text)) > len(text) / 3:
        sheet.words = []
        return True
    if len(text) >= _STAMP:
        return False
    return pages.share_of_pictures(page) > (_MOSTLY_PICTURES if text else 0)


def _unread(numbers: list[int]) -> tuple[str, ...]:
    if not numbers:
        return ()
    why = f"only {ocr.MAX_PAGES} are read" if files.has_ocr() else "these need the extra `ocr`"
    return (f"the scanned {_pages(numbers)} ({why})",)


def _pages(numbers: list[int]) -> str:
    which = ", ".join(map(str, numbers[:10])) + (" and more" if numbers[10:] else "")
    return f"page{'s' if numbers[1:] else ''} {which}"


def _outline(pdf: Any) -> Outline:
    found = defaultdict(list)
    for each in pdf.get_toc():
        if (target := each.get_dest()) and target.get_index() is not None:
            found[target.get_index() + 1].append((each.level + 1, each.get_title()))
    return found


def _given(pdf: Any, key: str) -> str:
    value = " ".join(pdf.get_metadata_value(key)[:300].replace("\0", "").split())
    return "" if _NO_NAME.fullmatch(value) else value
