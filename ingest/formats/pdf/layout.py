"""Words on a page, and the lines that they form. Lengths are in points, from the top left."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from statistics import median

from ingest.formats import spans
from ingest.formats.spans import Position, Span

FARTHEST_ROW = 4  # Times the type size, between baselines.
WRAPPED = 1.55  # The same, for two lines of one cell or paragraph.

_CELL_GAP = 0.9  # Times the type size. Even justified text leaves less between two words.
_MOST_STRETCHES = 30  # With more, the file is in no order of reading.
_NEW_COLUMN = 9  # Times the type size. The next cell of a table seldom starts so much higher up.


@dataclass(slots=True)
class Word:
    """Some letters with no space between them, or a phrase that was read from a scan."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool = False
    order: int = 0
    """Its place in the file, which is mostly the order of reading."""

    @property
    def middle(self) -> float:
        return self.baseline - self.size * 0.3


@dataclass(frozen=True, slots=True)
class Rule:
    """A drawn line, across or down the page."""

    at: float
    start: float
    end: float


@dataclass
class Sheet:
    """All that is seen on one page."""

    height: float
    words: list[Word]
    across: list[Rule] = field(default_factory=list)
    down: list[Rule] = field(default_factory=list)
    is_scan: bool = False


@dataclass
class Line:
    """Words side by side, from left to right."""

    words: list[Word]

    @property
    def left(self) -> float:
        return self.words[0].left

    @property
    def right(self) -> float:
        return self.words[-1].right

    @cached_property
    def main(self) -> Word:
        """A word in the line's usual type, and so no footnote mark."""
        size = usual_size(self.words)
        return next(each for each in self.words if round(each.size, 1) == size)

    @property
    def is_bold(self) -> bool:
        return all(each.is_bold for each in self.words if each.size >= self.main.size * 0.9)

    @cached_property
    def text(self) -> str:
        """As Markdown."""
        words = self.words
        if any("\u0590" <= each.text[0] <= "\u08ff" for each in words):  # Read from the right.
            words = sorted(words, key=lambda each: each.order)
        found = [Span(words[0].text, position=self._position(words[0]))]
        for before, word in pairwise(words):
            if abs(word.left - before.right) > word.size * 0.12:
                found.append(Span(" "))
            found.append(Span(word.text, position=self._position(word)))
        return spans.line(found)

    @cached_property
    def phrases(self) -> list["Line"]:
        """Its parts, cut at each gap that is too wide for a space."""
        parts = [[self.words[0]]]
        for before, word in pairwise(self.words):
            if word.left - before.right > self.main.size * _CELL_GAP:
                parts.append([])
            parts[-1].append(word)
        return [Line(each) for each in parts]

    def _position(self, word: Word) -> Position:
        shift = (self.main.baseline - word.baseline) / self.main.size
        if word.size > self.main.size * 0.9:
            return "normal"
        return "raised" if shift > 0.15 else "lowered" if shift < -0.08 else "normal"


def usual_size(words: Iterable[Word]) -> float:
    """The type size of most letters."""
    sizes: Counter[float] = Counter()
    for each in words:
        sizes[round(each.size, 1)] += len(each.text)
    return max(sizes, key=lambda size: (sizes[size], size), default=10.0)


def lines_of(words: Iterable[Word]) -> list[Line]:
    """From top to bottom."""
    rows: list[list[Word]] = []
    largest = None
    for word in sorted(words, key=lambda each: each.middle):
        if not largest or word.middle - largest.middle > max(word.size, largest.size) * 0.5:
            rows.append([])
            largest = word
        rows[-1].append(word)
        largest = word if word.size > largest.size else largest
    return [Line(sorted(row, key=lambda each: each.left)) for row in rows]


def columns_of(words: Sequence[Word]) -> list[list[Word]]:
    """Cut a page's words wherever a text starts again much higher up, beside the one before."""
    stretches = [list(words[:1])]
    for before, word in pairwise(words):
        if before.baseline - word.baseline > word.size * _NEW_COLUMN:
            stretches.append([])
        stretches[-1].append(word)
    columns = stretches[:1]
    for stretch in stretches[1:]:
        if len(stretches) <= _MOST_STRETCHES and _stands_beside(stretch, columns[-1]):
            columns.append(stretch)
        else:
            columns[-1] += stretch
    return columns


def _stands_beside(new: Sequence[Word], old: Sequence[Word]) -> bool:
    """False for what was only drawn later, and for the next column of a table."""
    top, bottom = min(each.baseline for each in new), max(each.baseline for each in new)
    level = [each for each in old if top <= each.baseline <= bottom]
    if not level or not any(map(_is_running_text, (new, level))):
        return False
    left, right = sorted((new, level), key=lambda words: median(each.left for each in words))
    edge = sorted(each.right for each in left)[len(left) * 95 // 100]
    return sum(each.left > edge for each in right) > len(right) * 0.85


def _is_running_text(words: Sequence[Word]) -> bool:
    phrases = [each for line in lines_of(words) for each in line.phrases]
    return sum(len(each.text.split()) for each in words) >= len(phrases) * 4
