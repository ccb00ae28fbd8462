"""Short columns of running text. They line up as a table's do, so their words must tell."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from ingest.formats.pdf.layout import FARTHEST_ROW, WRAPPED, Line
from ingest.formats.pdf.table import Column, cells_of, keeps_apart, merged_with

_FEWEST_WORDS = 3  # To a line, in the narrowest column of text.
_MORE_THAN_A_CELL = 7
_STOPS = (".", "!", "?", ":", "。")

_Cells = Sequence[Line | None]
"""One column's part of each line."""


def columns_at(lines: Sequence[Line], start: int) -> tuple[list[Line], int] | None:
    """If such columns start at this line: their lines in reading order, and where they end."""
    end, reaches = _extent(lines, start)
    rows = ([Line(e) if e else None for e in cells_of(line, reaches)] for line in lines[start:end])
    columns = list(zip(*rows, strict=True))
    texts = [list(filter(None, each)) for each in columns]
    if min(map(len, texts)) < 2:
        return None
    # A table is drawn row by row, or cell by cell.
    is_drawn_in_turn = all(_order(a)[-1] < _order(b)[0] for a, b in pairwise(texts))
    flows = list(map(_flows, texts))
    are_text = [a or _words(b) >= _MORE_THAN_A_CELL for a, b in zip(flows, texts, strict=True)]
    if _has_rows(columns, reaches):
        is_prose = is_drawn_in_turn and all(are_text)
    else:
        is_prose = any(are_text) if is_drawn_in_turn else all(flows)
    return ([line for each in texts for line in each], end) if is_prose else None


def _extent(lines: Sequence[Line], start: int) -> tuple[int, list[Column]]:
    """They go on while the space between them stays free. One may be longer than the others."""
    columns, end = _widened([], lines[start]), start + 1
    drawn_last = _order([lines[start]])[-1]
    for at in range(start + 1, len(lines)):
        line, wider = lines[at], _widened(columns, lines[at])
        gap = (line.main.baseline - lines[at - 1].main.baseline) / line.main.size
        if gap > FARTHEST_ROW or len(wider) != len(columns) or not keeps_apart(columns, wider):
            break
        is_beyond_the_first = line.right > wider[0][1]
        if not (is_beyond_the_first or line.main.order < drawn_last or gap <= WRAPPED):
            break
        columns, end = wider, at + 1
    return end, columns


def _widened(columns: Sequence[Column], line: Line) -> list[Column]:
    """Narrow justified text has wide gaps. The file draws on across those, but no gutter."""
    pairs = pairwise(line.phrases)
    gaps = [(a.right, b.left) for a, b in pairs if b.words[0].order == a.words[-1].order + 1]
    is_drawn_across = len(gaps) == len(line.phrases) - 1
    return merged_with([*columns, *([] if is_drawn_across else gaps)], line)


def _flows(lines: Sequence[Line]) -> bool:
    """True if it has sentences, and they run from one line into the next."""
    running_on = sum(
        not above.text.endswith(_STOPS) and line.text[0].isalpha() and not line.text[0].isupper()
        for above, line in pairwise(lines)
    )
    has_a_sentence = any(word.text.endswith(_STOPS) for each in lines for word in each.words)
    return has_a_sentence and running_on * 4 >= len(lines) and _words(lines) >= _FEWEST_WORDS


def _has_rows(columns: Sequence[_Cells], reaches: Sequence[Column]) -> bool:
    """A table's columns start anew all at once. Paragraphs do so only by chance."""
    starts = [_starts(cells, right) for cells, (_, right) in zip(columns, reaches, strict=True)]
    shared = len(set.intersection(*starts))
    return shared > 1 and shared * 2 > min(map(len, starts))


def _starts(cells: _Cells, right: float) -> set[int]:
    """The lines that do not go on with the one above: it had ended, or had room for more."""

    def is_anew(above: Line | None, line: Line) -> bool:
        if not above or line.main.baseline - above.main.baseline > line.main.size * WRAPPED:
            return True
        needed = line.words[0].right - line.left + line.main.size
        has_ended = above.text.endswith(_STOPS) or above.right + needed < right
        return has_ended and not line.text[0].islower()

    return {at for at, (above, line) in enumerate(pairwise(cells)) if line and is_anew(above, line)}


def _words(lines: Sequence[Line]) -> float:
    return median(len(each.text.split()) for each in lines)


def _order(lines: Sequence[Line]) -> list[int]:
    return sorted(word.order for each in lines for word in each.words)
