"""A table that was found on a page, by its lines or by its aligned columns."""

from dataclasses import dataclass

from ingest.formats.pdf.layout import Word


@dataclass
class Table:
    """Its cells, each a list of words. A merged cell is the same list at each of its places."""

    rows: list[list[list[Word]]]
    words: list[Word]

    @property
    def top(self) -> float:
        return min(each.baseline for each in self.words)
