"""Choose a file's format by its name, and read it within the limits."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import PurePosixPath

from ingest.chunk import heading_words
from ingest.formats import Page
from knowledge.errors import DocumentError
from knowledge.markup import blocks

MAX_BYTES = 50 * 2**20

_FORMATS = {
    ".md": "markdown",
    ".markdown": "markdown",
    ".mdx": "markdown",
    ".txt": "text",
    ".text": "text",
}


def is_supported(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _FORMATS


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise DocumentError(f"it is larger than the limit of {MAX_BYTES // 2**20} MB")


def parse(name: str, data: bytes) -> Page:
    """A page that gives no title takes its first heading, or else its file's name."""
    check_size(len(data))
    path = PurePosixPath(name)
    module = import_module(f"ingest.formats.{_FORMATS[path.suffix.lower()]}")
    parser: Callable[[bytes], Page] = module.parse
    page = parser(data)
    if page.title:
        return page
    headings = (heading_words(each.text) for each in blocks(page.markdown) if each.level)
    return replace(page, title=next(headings, "") or _name_as_title(path))


def _name_as_title(path: PurePosixPath) -> str:
    stem = path.parent.name if path.stem.lower() in ("index", "readme") else path.stem
    words = " ".join((stem or path.stem).replace("_", " ").replace("-", " ").split())
    return words[:1].upper() + words[1:]
