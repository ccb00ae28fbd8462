"""A table that was found on a page, and the columns that its lines of text form."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ingest.formats.pdf.layout import Line, Word

Column = tuple[float, float]
"""How far left and right its text reaches."""


@dataclass
class Table:
    """Its cells, each a list of words. A merged cell is the same list at each of its places."""

    rows: list[list[list[Word]]]
    words: list[Word]

    @property
    def top(self) -> float:
        return min(each.baseline for each in self.words)


def merged_with(columns: Sequence[Column], line: Line) -> list[Column]:
    """The columns, widened or added to so that they hold this line too."""
    merged: list[Column] = []
    for left, right in sorted([*columns, *((each.left, each.right) for each in line.phrases)]):
        if merged and left <= merged[-1][1]:
            left, before = merged.pop()
            right = max(right, before)
        merged.append((left, right))
    return merged


def keeps_apart(columns: Sequence[Column], wider: Sequence[Column]) -> bool:
    """True if no two of the columns have become one."""
    return all(sum(left <= each[0] <= right for each in columns) < 2 for left, right in wider)


def cells_of(line: Line, columns: Sequence[Column]) -> list[list[Word]]:
    cells: list[list[Word]] = [[] for _ in columns]
    for phrase in line.phrases:
        overlaps = [min(phrase.right, right) - max(phrase.left, left) for left, right in columns]
        covered = [at for at, each in enumerate(overlaps) if each > 0]
        if len(line.phrases) == 1:  # A remark across the table belongs where it starts.
            covered = covered[:1]
        for at in covered or [overlaps.index(max(overlaps))]:
            cells[at] = cells[at] + phrase.words if cells[at] else phrase.words
    return cells


def is_a_figure(cell: Sequence[Word]) -> bool:
    return bool(re.fullmatch(r"\W{0,2}\d[\d.,:/ -]*\W{0,2}", " ".join(e.text for e in cell)))
