"""Choose a file's format by its name, and read it within the limits."""

import io
import zipfile
from dataclasses import replace
from importlib import import_module
from pathlib import PurePosixPath

from ingest.formats import Page
from knowledge.errors import FormatError
from knowledge.text.markup import blocks, heading_words

MAX_BYTES = 50 * 2**20
MAX_UNPACKED_BYTES = 250 * 2**20
MAX_CHARACTERS = 5_000_000

_TEXT = {
    ".md": "markdown",
    ".markdown": "markdown",
    ".mdx": "markdown",
    ".txt": "text",
    ".text": "text",
    ".html": "html",
    ".htm": "html",
    ".csv": "csv",
    ".tsv": "csv",
}
_PACKED = {".docx": "docx", ".pptx": "pptx", ".xlsx": "xlsx", ".xlsm": "xlsx"}
_FORMATS = {**_TEXT, **_PACKED, ".pdf": "pdf"}
_NUMBERED = ("pdf", "pptx", "xlsx")  # Their first heading is "Page 1" or "Sheet1": no title.
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def is_supported(name: str) -> bool:
    return _suffix(name) in _FORMATS


def is_text(name: str) -> bool:
    return _suffix(name) in _TEXT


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
    kind = _FORMATS[_suffix(name)]
    module = import_module(f"ingest.formats.{kind}")
    try:
        if _suffix(name) in _PACKED:
            _check_package(data)
        page: Page = module.parse(data, url) if kind == "html" else module.parse(data)
    except FormatError:
        raise
    except MemoryError:
        raise FormatError("it needs more memory than the limit") from None
    except Exception as error:  # Each library has its own ways to fail on a broken file.
        raise FormatError(f"it is damaged, or is not a {_suffix(name)} file") from error
    check_length(page.markdown)
    if page.title:
        return page
    outline = () if kind in _NUMBERED else blocks(page.markdown)
    headings = (heading_words(each.text) for each in outline if each.level)
    return replace(page, title=next(headings, "") or name_as_title(name))


def name_as_title(name: str) -> str:
    path = PurePosixPath(name)
    stem = path.parent.name if path.stem.lower() in ("index", "readme") else path.stem
    words = " ".join((stem or path.stem).replace("_", " ").replace("-", " ").split())
    return words[:1].upper() + words[1:]


def _check_package(data: bytes) -> None:
    if data.startswith(_OLD_OFFICE):  # Office wraps an encrypted file in its old container.
        raise FormatError("it is locked with a password, or is in an old Office format")
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        if sum(each.file_size for each in package.infolist()) > MAX_UNPACKED_BYTES:
            raise FormatError(
                f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20} MB"
            )
