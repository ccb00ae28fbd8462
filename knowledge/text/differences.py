"""What an edit changed on a page, section by section. Pure functions."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from knowledge.text.markup import blocks, plain, sentences, table_rows

_MOST_SECTIONS = 20
_LONGEST = 1000  # In characters, for the old or the new words of one section.


Part = tuple[str, str]
"""A section's heading, and some of its Markdown."""


class Difference(NamedTuple):
    """The words that left one section, and those that came. Either may be empty."""

    section: str
    old: str
    new: str


def between(old: Iterable[Part], new: Iterable[Part]) -> list[Difference]:
    """Compare the parts that left a page with those that came. What only moved is left out."""
    before, after = (
        [each for part in parts for each in _statements(*part)] for parts in (old, new)
    )
    sections: dict[str, tuple[list[str], list[str]]] = {}
    for side, own, other in ((1, after, before), (0, before, after)):
        # A statement can stand in two sections, and change in only one of them.
        in_place, moved = set(other), Counter(words for _, words in set(other) - set(own))
        for section, words in (each for each in own if each not in in_place):
            moved[words] -= 1
            if moved[words] < 0:
                sections.setdefault(section, ([], []))[side].append(words)
    return [
        Difference(section, _joined(left), _joined(came))
        for section, (left, came) in list(sections.items())[:_MOST_SECTIONS]
    ]


def _statements(section: str, markdown: str) -> Iterator[tuple[str, str]]:
    """Each sentence, list item and table row as plain words, with its heading."""
    for block in blocks(markdown):
        if block.kind == "table":
            parts = ["; ".join(cells) for cells, _ in table_rows(block.text)]
        elif block.kind == "code":
            parts = block.text.split("\n")
        else:
            parts = [each for item in block.items or [block.text] for each in sentences(item)]
        yield from ((section, words) for each in parts if (words := plain(each)))


def _joined(parts: list[str]) -> str:
    text = " ".join(parts)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"
