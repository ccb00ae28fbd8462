"""Spreadsheets, with a section for each visible sheet, and each cell as it is displayed."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ingest.formats import Page, writing
from ingest.formats.sheets import layout
from knowledge.errors import FormatError

MAX_CELLS = 5_000_000
_WIDEST_MERGE = 200
_WORTH_REPEATING = 100  # Characters.
_TOO_VAST = f"a sheet spans more than the limit of {MAX_CELLS:,} cells"


@dataclass
class Sheet:
    """One sheet, as a reader of any format fills it in. Rows and columns count from 0."""

    name: str
    cells: dict[int, dict[int, str]] = field(default_factory=dict)
    """By row and column, the Markdown of each cell that shows something."""
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merged: list[tuple[range, range]] = field(default_factory=list)
    """The rows and the columns of each merged cell."""
    text_boxes: list[str] = field(default_factory=list)

    def put(self, row: int, column: int, text: str, *, is_bold: bool = False) -> None:
        if text := writing.on_one_line(writing.paragraphs(text)):
            self.cells.setdefault(row, {})[column] = writing.bold(text) if is_bold else text


def page(sheets: Iterable[Sheet], author: str = "", unread: Iterable[str] = ()) -> Page:
    parts = []
    for sheet in sheets:
        if text := "\n\n".join(
            filter(None, [layout.to_markdown(_visible(sheet)), *sheet.text_boxes])
        ):
            parts.append(f"## {writing.escaped(' '.join(sheet.name.split()))}\n\n{text}")
    return Page("\n\n".join(parts), author=author, unread=tuple(unread))


def check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise FormatError(_TOO_VAST)


def _visible(sheet: Sheet) -> list[list[str]]:
    """The rows and columns that show. Any stretch of empty ones becomes one."""
    _spread_merged_cells(sheet)
    cells = {
        row: shown
        for row, own in sheet.cells.items()
        if row not in sheet.hidden_rows
        and (shown := {at: text for at, text in own.items() if at not in sheet.hidden_columns})
    }
    rows = _with_gaps(cells, sheet.hidden_rows)
    columns = _with_gaps({at for own in cells.values() for at in own}, sheet.hidden_columns)
    check_size(len(rows) * len(columns))
    return [[cells.get(row, {}).get(column, "") for column in columns] for row in rows]


def _spread_merged_cells(sheet: Sheet) -> None:
    """A merged cell holds for each of its rows and columns. A title is written only once."""
    last_row, work = max(sheet.cells, default=0), 0
    left_edge = min((at for own in sheet.cells.values() for at in own), default=0)
    for rows, columns in sheet.merged:
        own = sheet.cells.get(rows.start, {})
        if not (text := own.pop(columns.start, "")):
            continue
        is_a_title = (not own and columns.start == left_edge) or len(text) > _WORTH_REPEATING
        shown = [at for at in columns[:_WIDEST_MERGE] if at not in sheet.hidden_columns]
        if is_a_title and len(shown) > 1:  # As the name of a section is mostly set.
            text = writing.bold(text)
        spread = dict.fromkeys(shown[:1] if is_a_title else shown, text)
        covered = range(rows.start, min(rows.stop, last_row + 1))
        check_size(work := work + len(covered) * max(len(spread), 1))
        for row in covered:
            if row == rows.start or sheet.cells.get(row):
                sheet.cells[row].update(spread)


def _with_gaps(used: Iterable[int], hidden: set[int]) -> list[int]:
    """In order, with -1 wherever a reader sees an empty row or column between two."""
    found: list[int] = []
    for at in sorted(used):
        if found and any(each not in hidden for each in range(found[-1] + 1, at)):
            found.append(-1)
        found.append(at)
    return found
