"""Choose a file's format by its name, and read it within the limits."""

import re
import shutil
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import PurePosixPath

from ingest.formats import Page
from knowledge.errors import DocumentError, FormatError
from knowledge.text.markup import blocks, heading_words

MAX_BYTES = 50 * 2**20
MAX_CHARACTERS = 5_000_000
OCR_ADVICE = "To read scans and pictures, install Footnote with its extra `ocr`"

_READING = 6
"""Raise it whenever a reader or the chunker improves. Stored pages are then read again."""

# By extension, the module whose `parse` reads it.
_TEXT = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), "markdown"),
    **dict.fromkeys((".txt", ".text"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".adoc", ".asciidoc"), "asciidoc"),
    ".rst": "rst",
    ".vtt": "vtt",
    ".ipynb": "ipynb",
}
_OTHERS = {
    **dict.fromkeys((".docx", ".docm"), "office.docx"),
    **dict.fromkeys((".xlsx", ".xlsm"), "sheets.xlsx"),
    ".pptx": "office.pptx",
    ".odt": "office.odt",
    ".xls": "sheets.xls",
    ".ods": "sheets.ods",
    ".pdf": "pdf",
    ".rtf": "rtf",
    ".eml": "eml",
}
_PICTURES = dict.fromkeys((".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp"), "pictures")
_FOR_LIBREOFFICE = dict.fromkeys((".doc", ".ppt"), "office.legacy")
_FORMATS = {**_TEXT, **_OTHERS, **_PICTURES, **_FOR_LIBREOFFICE}
# Their first heading is such as "Page 1" or "Sheet1", which is no title.
_NUMBERED = ("pdf", "pictures", "vtt", "office.pptx", "sheets.xlsx", "sheets.xls", "sheets.ods")
# What an export puts behind a title: Notion's id, whole or shortened, or Confluence's.
_EXPORT_ID = re.compile(
    r"(?<=[^/])(?:[ -][0-9a-f]{32}(?:_all)?| (?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{8}"
    r"|_(?!20\d{6}\.)\d{5,}(?=\.(?i:html)$))(?=/|(?:\.\w+)?$)"
)


@cache
def has_ocr() -> bool:
    return find_spec("rapidocr") is not None


@cache
def has_libreoffice() -> bool:
    return shutil.which("soffice") is not None


def reading() -> str:
    """Stands for how this installation reads files."""
    return f"{_READING}{'+ocr' if has_ocr() else ''}"


def suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def is_supported(name: str) -> bool:
    return suffix(name) in _FORMATS and not what_it_needs(suffix(name))


def what_it_needs(extension: str) -> str:
    """What must be installed before such files can be read, if that would help."""
    if extension in _PICTURES and not has_ocr():
        return "the extra `ocr`"
    return "LibreOffice" if extension in _FOR_LIBREOFFICE and not has_libreoffice() else ""


def is_text(name: str) -> bool:
    return suffix(name) in _TEXT


def is_markdown(name: str) -> bool:
    return _TEXT.get(suffix(name)) == "markdown"


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise FormatError(f"it is larger than the limit of {MAX_BYTES // 2**20} MB")


def check_length(markdown: str) -> None:
    if len(markdown) > MAX_CHARACTERS:
        raise FormatError(f"its text is longer than the limit of {MAX_CHARACTERS:,} characters")


def parse(name: str, data: bytes, url: str = "") -> Page:
    """Read a file with the parser for its extension.

    A page that gives no title takes its first heading, or else its file's name.
    """
    if not is_supported(name):
        needed = what_it_needs(suffix(name))
        raise FormatError(
            f"reading it needs {needed}" if needed else "its kind of file is not read"
        )
    kind = _really(_FORMATS[suffix(name)], data)
    module = import_module(f"ingest.formats.{kind}")
    try:
        if kind == "office.legacy":
            page: Page = module.parse(data, suffix(name))
        else:
            page = module.parse(data, url) if kind == "html" else module.parse(data)
    except DocumentError:
        raise
    except MemoryError:
        raise FormatError("it needs more memory than the limit") from None
    except RecursionError:
        raise FormatError("its parts are nested too deeply") from None
    except Exception as error:  # Each library has its own ways to fail on a broken file.
        raise FormatError(f"it is damaged, or is not a {suffix(name)} file") from error
    check_length(page.markdown)
    if page.title:
        return page
    outline = () if kind in _NUMBERED or suffix(name) == ".ppt" else blocks(page.markdown[:50_000])
    headings = (heading_words(each.text) for each in outline if each.level)
    return replace(page, title=next(headings, "") or name_as_title(name))


def name_as_title(name: str) -> str:
    path = PurePosixPath(without_ids(name))
    stem = path.parent.name if path.stem.lower() in ("index", "_index", "readme") else path.stem
    words = " ".join(re.split(r"[-_\s]+", stem or path.stem)).strip()
    return words[:1].upper() + words[1:]


def without_ids(path: str) -> str:
    return _EXPORT_ID.sub("", path)


def _really(kind: str, data: bytes) -> str:
    """Many programs, Confluence among them, export other formats under the names .doc and .xls."""
    if kind not in ("office.legacy", "sheets.xls"):
        return kind
    start = data[:200].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if start.startswith(b"pk"):
        return "sheets.xlsx" if kind == "sheets.xls" else "office.docx"
    if start.startswith((b"<html", b"<!doctype html", b"<table")):
        return "html"
    if start.startswith((b"mime-version", b"date:", b"message-id")):
        return "eml"
    return "rtf" if start.startswith(b"{\\rtf") else kind
