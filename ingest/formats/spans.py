"""Runs of formatted text, as word processors store a paragraph."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from ingest.formats import writing

Position = Literal["normal", "raised", "lowered"]

_BOXES = re.compile("([☑☒])|☐")
# Symbol fonts keep their signs among the private characters.
_WINGDINGS = {
    **dict.fromkeys((0xFE, 0xFD, 0x78), "☒"),
    **dict.fromkeys((0xA8, 0x6F, 0x71, 0x72), "☐"),
    0xFC: "✓",
    0xFB: "✗",
    0xE0: "→",
    0xE8: "→",
}
_WINGDINGS_2 = {0x52: "☒", 0x53: "☒", 0x54: "☒", 0xA3: "☐", 0x2A: "☐", 0x50: "✓", 0x4F: "✗"}
_SYMBOL = {0xA3: "≤", 0xB3: "≥", 0xB1: "±", 0xB4: "×", 0xB0: "°", 0xAE: "→", 0x6D: "µ", 0x2D: "−"}


@dataclass(frozen=True, slots=True)
class Span:
    """Some visible text, all of one look."""

    text: str
    is_bold: bool = False
    position: Position = "normal"
    url: str = ""


def line(spans: Iterable[Span]) -> str:
    """The spans as inline Markdown. Editors split a word at will, so like spans are joined."""
    return "".join(
        writing.link("".join(_written(linked)), url)
        for url, linked in groupby((each for each in spans if each.text), lambda each: each.url)
    )


def text_of(spans: Iterable[Span]) -> str:
    return "".join(each.text for each in spans)


def symbol(font: str, code: int) -> str:
    """What a character of a symbol font shows, if that is a sign that carries meaning."""
    name = font.lower()
    signs = _WINGDINGS_2 if name.endswith("2") else _WINGDINGS if "wing" in name else _SYMBOL
    return signs.get(code & 0xFF, " ")


def _written(spans: Iterable[Span]) -> Iterable[str]:
    for (is_bold, position), alike in groupby(spans, lambda each: (each.is_bold, each.position)):
        text = writing.escaped(text_of(alike))
        text = _BOXES.sub(lambda box: "[x] " if box[1] else "[ ] ", text).replace("]  ", "] ")
        if position != "normal":
            yield writing.raised(text) if position == "raised" else writing.lowered(text)
        else:
            yield writing.bold(text) if is_bold else text
