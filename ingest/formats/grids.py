"""Tables whose cells may be merged, and may hold other tables, as in web pages and documents."""

from collections.abc import Sequence
from dataclasses import dataclass

from ingest.formats import sections, tables, writing
from ingest.formats.writing import Block
from knowledge.errors import FormatError

_MAX_COLUMNS = 200
_WORTH_REPEATING = 200  # A longer cell is prose, and is written only in its first column.
_ROOM = 100_000
_ROOM_PER_CHARACTER = 30


@dataclass(frozen=True, slots=True)
class Cell:
    """One cell, with the number of columns and rows that it covers."""

    content: Sequence[Block]
    columns: int = 1
    rows: int = 1
    is_header: bool = False


class Grids:
    """Lays out one file's tables.

    A merged cell is repeated wherever it reaches, so a tiny file could make a vast text. The room
    for all its tables therefore depends on the size of the file.
    """

    def __init__(self, size: int) -> None:
        self._room = _ROOM + _ROOM_PER_CHARACTER * size

    def table(self, rows: Sequence[Sequence[Cell]], caption: str = "") -> list[Block]:
        """A table as blocks. One that only lays out a page gives just its cells' content."""
        lead = writing.paragraphs(f"{caption.rstrip(':')}:") if caption else []
        if _only_lays_out(rows):
            return [*lead, *(each for row in rows for cell in row for each in cell.content)]
        rows = _with_section_rows(rows)
        if _opens_with_a_title(rows):
            title = writing.on_one_line(rows[0][0].content)
            return self.table(rows[1:], ": ".join(filter(None, (caption, title))))
        whole = _with_one_header(rows, self._placed(rows))
        for grid in _forms_apart(whole, has_header=_is_header(rows[0])):
            grid = [[name.replace("**", "") for name in grid[0]], *filter(any, grid[1:])]
            if text := tables.table(grid):
                self._use(len(text))
                lead.append(Block("table", text, _on_one_line(grid)))
        return lead

    def _placed(self, rows: Sequence[Sequence[Cell]]) -> list[list[str]]:
        placed: list[dict[int, str]] = [{} for _ in rows]
        for at, row in enumerate(rows):
            column = 0
            for cell in row:
                while column in placed[at]:
                    column += 1
                text = writing.on_one_line(cell.content)
                across = range(column, column + min(cell.columns, _MAX_COLUMNS))
                spread = dict.fromkeys(across, text if len(text) <= _WORTH_REPEATING else "")
                spread[column] = text
                covered = placed[at : at + cell.rows]
                self._use(len(covered) * sum(len(each) + 1 for each in spread.values()))
                for each in covered:
                    each.update(spread)
        width = max(max(row, default=0) + 1 for row in placed)
        self._use(width * len(placed))
        return [[row.get(column, "") for column in range(width)] for row in placed]

    def _use(self, characters: int) -> None:
        self._room -= characters
        if self._room < 0:
            raise FormatError("its merged or nested tables would make far more text than it holds")


def _only_lays_out(rows: Sequence[Sequence[Cell]]) -> bool:
    cells = [cell for row in rows for cell in row]
    if len(rows) < 2 or not cells:
        return True
    if any(cell.is_header for cell in cells):
        return False
    # Authors also set a table's own first row or column as headings, with nothing under them.
    holds_sections = any(
        each.kind == "heading" for cell in cells if len(cell.content) > 1 for each in cell.content
    )
    return holds_sections or max(map(len, rows)) == 1


def _with_section_rows(rows: Sequence[Sequence[Cell]]) -> Sequence[Sequence[Cell]]:
    """Set each name across the table in bold, which is how `sections` knows one."""
    width = max(sum(cell.columns for cell in row) for row in rows)
    names, reach = {}, 0
    for at, row in enumerate(rows[:-1]):
        is_alone = bool(row) and at >= reach and not any(cell.content for cell in row[1:])
        if is_alone and (row[0].is_header or row[0].columns >= width > 1):
            names[at] = sections.lone_name([writing.on_one_line(row[0].content)])
        reach = max([reach, *(at + cell.rows for cell in row)])
    # Where names run down the side, one with nothing beside it only lacks its values.
    has_side = any(row[0].is_header and not _is_header(row) for row in rows if row)
    found = [
        [Cell(writing.paragraphs(writing.bold(names[at])))]
        if names.get(at) and (len(row) == 1 or not has_side)
        else row
        for at, row in enumerate(rows)
    ]
    if not names.get(0) or 1 in names or len(names) < 2:  # The top row is a title or a header.
        return [rows[0], *found[1:]]
    texts = [[writing.on_one_line(cell.content) for cell in row] for row in rows[1:3]]
    if not _is_header(rows[1]) and tables.has_no_header(texts):
        return [[Cell([])], *found]
    return [rows[1], found[0], *found[2:]]


def _opens_with_a_title(rows: Sequence[Sequence[Cell]]) -> bool:
    """One cell across the top is a title, unless it is the only header that there is."""
    if len(rows) < 3 or len(rows[0]) != 1 or rows[0][0].columns < 2 or len(rows[1]) < 2:
        return False
    return _is_header(rows[1]) or not rows[0][0].is_header


def _with_one_header(rows: Sequence[Sequence[Cell]], grid: list[list[str]]) -> list[list[str]]:
    """Make one header of several rows, or an empty one if the names run down the side."""
    depth = next((at for at, row in enumerate(rows) if not _is_header(row)), len(rows))
    if any(cell.columns > 1 for cell in rows[0]):  # Groups of columns, beside a cell as high.
        depth = max(depth, *(cell.rows for cell in rows[0] if depth or cell.rows > 1), 0)
        depth = max(depth, 2 if grid[1:] and not grid[1][0] and not grid[0][0] else 0)
    if 1 < depth < len(grid):
        columns = zip(*grid[:depth], strict=True)
        names = (" ".join(dict.fromkeys(each)) for each in columns)
        return [list(names), *grid[depth:]]
    has_names_at_the_side = all(any(cell.is_header for cell in row) for row in rows)
    if not depth and (has_names_at_the_side or tables.has_no_header(grid)):
        return [[""] * len(grid[0]), *grid]
    return grid


def _forms_apart(grid: list[list[str]], *, has_header: bool) -> list[list[list[str]]]:
    """A form sets two lists of names and values side by side. A row does not read across them."""

    def are_names(column: int) -> bool:
        filled = [row[column] for row in grid[1:] if row[column]]
        return bool(filled) and all(each.endswith((":", "**")) for each in filled)

    if len(grid[0]) != 4 or [*map(are_names, range(4))] != [True, False, True, False]:
        return [grid]
    halves = [[row[at : at + 2] for row in grid] for at in (0, 2)]
    for half in halves:
        name, value = half[0]
        if name == value:  # One title over both.
            half[0] = [name, ""]
        elif not has_header and not value.endswith("**"):
            half.insert(0, ["", ""])
    return halves


def _is_header(row: Sequence[Cell]) -> bool:
    filled = [cell for cell in row if cell.content]
    return bool(filled) and all(cell.is_header for cell in filled)


def _on_one_line(grid: Sequence[Sequence[str]]) -> str:
    """As it reads inside another table's cell: each value after the name of its column."""
    names, *body = grid
    if any(character.isdigit() for name in names for character in name) or not body:
        return "; ".join(", ".join(filter(None, row)) for row in grid)  # It may have no header.
    return "; ".join(
        ", ".join(
            f"{name.strip()}: {cell}".removeprefix(": ")
            for name, cell in zip(names, row, strict=True)
            if cell or name
        )
        for row in body
    )
