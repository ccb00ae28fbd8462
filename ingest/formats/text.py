"""Plain text, in whichever encoding it was saved."""

import codecs
import re

from ingest.formats import Page
from knowledge.errors import FormatError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f\ufeff]")
_WESTERN = bytes(set(range(256)) - {0x81, 0x8D, 0x8F, 0x90, 0x9D})
_HIGH_RUN = re.compile(rb"[\x80-\xff]{3}")


def parse(data: bytes) -> Page:
    return Page(decode(data))


def decode(data: bytes) -> str:
    """Return the text with Unix line ends, and refuse what is not text."""
    text = _decoded(data)
    cleaned = _CONTROL.sub("", text)
    if len(text) - len(cleaned) > max(4, len(text) // 20):
        raise FormatError("it holds binary data, not text")
    return re.sub("\r\n?|[\x0b\x0c\x85\u2028\u2029]", "\n", cleaned).replace("\xa0", " ")


def _decoded(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    even, odd = data[:2000:2].count(0), data[1:2000:2].count(0)
    if max(even, odd) > len(data[:2000]) / 4 > 4 * min(even, odd):  # UTF-16 with no mark.
        return data.decode("utf-16-le" if odd > even else "utf-16-be", errors="replace")
    text = data.decode("utf-8", errors="replace")
    broken = text.count("\ufffd") - data.count("\ufffd".encode())
    if broken * 5 <= len(text) - len(text.encode("ascii", errors="ignore")):
        return text
    # Western text has a stray accent here and there, and a detector often mistakes those.
    if len(_HIGH_RUN.findall(data)) * 200 > len(data) or data.translate(None, _WESTERN):
        from charset_normalizer import from_bytes

        if guess := from_bytes(data).best():
            return str(guess)
    return data.decode("cp1252", errors="replace")
