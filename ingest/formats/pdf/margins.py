"""Remove running headers, footers and page numbers."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from ingest.formats.pdf.layout import Line, Sheet, lines_of, usual_size

_MARGIN = 0.17  # Of the page's height.
_MOST_LINES = 4
_APART = 2  # Times the type size, between baselines. The lines of a text or a table stand closer.
_PAGE_NUMBER = re.compile(r"(?i)[-– ]*(?:page |p\. ?)?(\d{1,4})(?: ?(?:of|/) ?\d{1,4})?[-– ]*")


def remove_from(sheets: Sequence[Sheet]) -> None:
    """A running line stands in the margin of several pages, and apart from their text."""
    pages = [(number, sheet, lines_of(sheet.words)) for number, sheet in enumerate(sheets, 1)]
    seen = Counter(
        key
        for number, sheet, lines in pages
        for key in {
            key
            for line in (*lines[:_MOST_LINES], *lines[-_MOST_LINES:])
            for key in _keys(line, sheet, number)
        }
    )
    often = 2 if len(sheets) < 6 else 3  # Left and right pages may differ, and so may chapters.
    body_size = usual_size(word for sheet in sheets for word in sheet.words)
    for number, sheet, lines in pages:

        def is_running(line: Line, sheet: Sheet = sheet, number: int = number) -> bool:
            times = max((seen[key] for key in _keys(line, sheet, number)), default=0)
            if line.main.size > body_size * 1.2:  # It may be the title, or a heading that recurs.
                return number > 1 and times >= max(often, len(sheets) - 1)
            found = _PAGE_NUMBER.fullmatch(line.text)
            return times >= often or bool(times and found and int(found[1]) == number)

        running = [*_leading(lines, is_running), *_leading(lines[::-1], is_running)]
        gone = {id(word) for line in running for word in line.words}
        sheet.words = [each for each in sheet.words if id(each) not in gone]


def _leading(lines: Sequence[Line], is_running: Callable[[Line], bool]) -> Sequence[Line]:
    """The running lines at the start of these."""
    count = 0
    for at, (line, following) in enumerate(pairwise(lines[: _MOST_LINES + 1])):
        if not is_running(line):
            break
        is_apart = abs(following.main.baseline - line.main.baseline) > line.main.size * _APART
        if is_apart and not _heads_a_table(line, following):
            count = at + 1
    return lines[:count]


def _heads_a_table(line: Line, following: Line) -> bool:
    """A table's header repeats on each page too, and its rows may stand far apart."""
    is_near = 0 < following.main.baseline - line.main.baseline < line.main.size * _APART * 2
    return is_near and len(line.phrases) == len(following.phrases) > 1


def _keys(line: Line, sheet: Sheet, number: int) -> Iterator[str]:
    """What a line in the margin is known by on other pages, where a number in it may have risen."""
    place = line.main.baseline / sheet.height
    if _MARGIN < place < 1 - _MARGIN or len(line.text) > 300:
        return
    text = f"{'top' if place < 0.5 else 'bottom'} {line.text}"
    yield text
    for found in re.finditer(r"\d{1,4}", text):
        yield f"{text[: found.start()]}<page{int(found[0]) - number:+}>{text[found.end() :]}"
