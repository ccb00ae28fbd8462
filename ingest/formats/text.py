"""Plain text, in whichever encoding it was saved."""

import re

from ingest.formats import Page, writing
from knowledge.errors import FormatError
from knowledge.text.markup import prose_lines

# Windows-1250 and Mac Roman are left out. A detector takes a short text in Windows-1252 for one of
# those, and "£5" becomes "Ł5".
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"),
    *("cp1251", "koi8-r", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
    *("cp932", "euc-jp", "gb18030", "big5", "cp949"),
)
COLOUR_CODE = re.compile(r"\x1b\[[\d;]{0,40}m")
"""A terminal's, as a saved log holds them."""
_LIKE_A_LINKS_TARGET = re.compile(r"^ {0,3}(?=\[[^\]\n]{1,99}\]:)", re.M)  # Markdown hides it.
_BINARY = "it holds binary data, not text"
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f\ufeff]")


def parse(data: bytes) -> Page:
    """People type lists and underlined headings here too. Within a line, no mark has a meaning."""
    lines = decode(data).split("\n")
    for start, end in prose_lines("\n".join(lines)):
        lines[start:end] = writing.escaped("\n".join(lines[start:end])).split("\n")
    return Page(_LIKE_A_LINKS_TARGET.sub(r"\g<0>\\", "\n".join(lines)))


def decode(data: bytes) -> str:
    """Return the text with Unix line ends, and refuse what is not text."""
    import chardet  # It takes a while to load, and a process that only answers never needs it.

    data = re.sub(COLOUR_CODE.pattern.encode(), b"", data)
    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    if not found["encoding"]:
        raise FormatError(_BINARY)
    text = data.decode(found["encoding"], errors="replace")
    cleaned = _CONTROL.sub("", text)
    if len(text) - len(cleaned) > max(4, len(text) // 20):
        raise FormatError(_BINARY)
    return re.sub("\r\n?|[\x0b\x0c\x85\u2028\u2029]", "\n", cleaned).replace("\xa0", " ")
