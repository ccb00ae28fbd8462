"""Join lines into paragraphs."""

import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median_low

from ingest.formats.pdf.aligned import LIST_MARK, has_cells
from ingest.formats.pdf.layout import Line
from knowledge.text.keywords import UNSPACED

_LOOSEST = 2.4  # Times the type size, between baselines: double spacing.
_BROKEN_WORD = re.compile(r"([^\W\d_]+)-$")
_UNSPACED = re.compile(f"[{UNSPACED}，。、](?<![\uac00-\ud7af])")  # Korean does use spaces.


@dataclass
class Paragraph:
    """Lines that read on from each other."""

    lines: list[Line]
    text: str
    is_full: bool
    """Its last line reaches the margin, so it may go on in the next column or on the next page."""
    level: int = 0
    """Set for a heading."""

    @property
    def size(self) -> float:
        return round(self.lines[0].main.size, 1)

    @property
    def mark(self) -> str:
        """The bullet or the number that it starts with."""
        first, *others = self.lines[0].words
        return first.text if others and LIST_MARK.fullmatch(first.text) else ""


@dataclass
class Joiner:
    """Joins the lines of one document."""

    vocabulary: Set[str] = field(default_factory=set)
    """All its words, in lower case. They tell whether a hyphen at a line's end is a word's own."""

    def paragraphs(self, lines: Sequence[Line]) -> list[Paragraph]:
        """`lines` follow each other in one column."""
        pitches = [pitch for each in pairwise(lines) if 0.9 < (pitch := _pitch(*each)) < _LOOSEST]
        # Many paragraphs of one line can make a gap between paragraphs the usual one.
        usual = min(median_low(pitches or [1.2]), min(pitches or [1.2]) * 1.15)
        ends = sorted(each.right for each in lines)
        margin = ends[len(ends) * 9 // 10] if ends else 0  # A title may run across two columns.
        found: list[Paragraph] = []
        for line in lines:
            last = found[-1] if found else None
            own = Paragraph([line], line.text, _is_full(line, margin, line))
            if last and _goes_on(last, own, usual, margin):
                # A line that stops short was ended on purpose, as in an address.
                is_wrapped = _is_full(last.lines[-1], margin, line) or line.text[0].islower()
                last.text = (
                    self.joined(last.text, line.text) if is_wrapped else f"{last.text}\n{line.text}"
                )
                last.lines.append(line)
                last.is_full = own.is_full
            else:
                found.append(own)
        return found

    def joined(self, before: str, after: str) -> str:
        if not before or (_UNSPACED.match(before[-1]) and _UNSPACED.match(after[0])):
            return before + after
        if not re.search(r"\w-$", before[-2:]):
            return f"{before} {after}"
        start, end = _BROKEN_WORD.search(before[-40:]), re.match(r"[^\W\d_]+", after)
        if not start or not end or not end[0].islower():
            return before + after
        known = self.vocabulary
        first, second = start[1].lower(), end[0]
        is_compound = f"{first}-{second}" in known or (
            first + second not in known and first in known and second in known
        )
        return before + after if is_compound else before[:-1] + after


def vocabulary_of(lines: Iterable[Line]) -> set[str]:
    """The words that stand whole: not the halves of one that a line's end has cut."""
    found: set[str] = set()
    is_cut = False
    for line in lines:
        found.update(each.text.lower().strip('.,;:!?()“”"') for each in line.words[is_cut:])
        is_cut = line.words[-1].text.endswith("-")
    return found


def _pitch(before: Line, after: Line) -> float:
    return (after.main.baseline - before.main.baseline) / after.main.size


def _is_full(line: Line, margin: float, following: Line) -> bool:
    """True if the first word of the following line would not have fitted on this one."""
    word = following.words[0]
    width = (word.right - word.left) * len(word.text.split()[0]) / len(word.text)
    return (
        line.right + width + word.size * 2 > margin and len(line.text) > 20 and not has_cells(line)
    )


def _goes_on(last: Paragraph, own: Paragraph, usual_pitch: float, margin: float) -> bool:
    before, line = last.lines[-1], own.lines[0]
    if abs(own.size - last.size) > own.size * 0.08 or not _pitch(before, line) > 0:
        return False
    if line.right < before.left or line.left > before.right:
        return False
    is_wrapped = _is_full(before, margin, line) and not before.text.endswith((".", ":", ";"))
    if own.mark and (not is_wrapped or not own.mark[0].isalnum() or last.mark):
        return False
    if before.is_bold != line.is_bold and not is_wrapped:
        return False
    is_indented = line.left - before.left > own.size * 0.7 and before.text.endswith((".", "?", "!"))
    is_outdented = last.mark and line.left <= last.lines[0].left and not is_wrapped
    return (
        _pitch(before, line) < usual_pitch * 1.2
        and not is_outdented
        and not (is_indented and not last.mark)
    )
