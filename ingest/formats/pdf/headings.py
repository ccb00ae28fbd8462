"""Tell a document's headings by its outline, or else by the size of their type."""

import re
from collections.abc import Mapping, Sequence

from ingest.formats.pdf.paragraphs import Paragraph

Outline = Mapping[int, Sequence[tuple[int, str]]]
"""By the number of a page, the level and the title of each bookmark that leads to it."""

_LARGER = 1.14
_LONGEST = 160


def mark(pages: Sequence[Sequence[Paragraph]], outline: Outline, body_size: float) -> None:
    """Give each heading its level."""
    levels: dict[float, int] = {}
    for number, paragraphs in enumerate(pages, 1):
        short = {_key(each.text): each for each in reversed(paragraphs) if _may_be_one(each)}
        for level, title in outline.get(number, ()):
            if found := short.get(_key(title)):
                found.level = level + 1  # The document's title stands above them all.
                levels.setdefault(found.size, found.level)
    large = [
        each
        for paragraphs in pages
        for each in paragraphs
        if not each.level and each.size >= body_size * _LARGER and _may_be_one(each)
        if not each.text.endswith((".", ",", ";")) and not each.text[0].islower()
    ]
    sizes = sorted({round(each.size) for each in large} | set(map(round, levels)), reverse=True)
    for each in large:
        each.level = levels.get(each.size) or min(sizes.index(round(each.size)) + 1, 6)


def _may_be_one(paragraph: Paragraph) -> bool:
    has_words = re.search(r"[^\W\d_]{2}", paragraph.text)
    return (
        bool(has_words)
        and len(paragraph.text) <= _LONGEST
        and len(paragraph.lines) <= 3
        and paragraph.text.count("\n") < 2
    )


def _key(title: str) -> str:
    """An outline often leaves out a heading's number."""
    return re.sub(r"^[\d\W]+|\W", "", title.casefold())
