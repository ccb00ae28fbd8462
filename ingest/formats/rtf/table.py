"""A table in RTF, which gives each cell's right edge and no columns."""

from bisect import bisect_left
from dataclasses import dataclass, field, replace

from ingest.formats.grids import Cell
from ingest.formats.writing import Block

_SAME_EDGE = 30  # In twentieths of a point.


@dataclass(frozen=True)
class _Shape:
    edge: int
    merged: str
    """"clvmrg" if it is part of the cell above, and "clmrg" if of that to its left."""


@dataclass
class Table:
    """Collects rows. A row's shapes may come before or after its text, and hold until changed."""

    _rows: list[list[tuple[_Shape, list[Block]]]] = field(default_factory=list)
    _shapes: list[_Shape] = field(default_factory=list)
    _cells: list[list[Block]] = field(default_factory=list)
    _merged: str = ""

    def control(self, word: str, number: int) -> None:
        if word == "trowd":
            self._shapes = []
        elif word in ("clvmrg", "clmrg"):
            self._merged = word
        elif word == "cellx":
            self._shapes.append(_Shape(number, self._merged))
            self._merged = ""
        elif word == "row":
            self._end_row()

    def add_cell(self, content: list[Block]) -> None:
        self._cells.append(content)

    def take_rows(self) -> list[list[Cell]]:
        """The rows so far, which it then forgets."""
        self._end_row()
        edges: list[int] = []
        for edge in sorted({shape.edge for row in self._rows for shape, _ in row}):
            if not edges or edge - edges[-1] > _SAME_EDGE:
                edges.append(edge)
        rows: list[list[Cell]] = []
        above: dict[int, list[Block]] = {}
        for row in self._rows:
            cells: list[Cell] = []
            start = 0
            for shape, content in row:
                end = max(bisect_left(edges, shape.edge - _SAME_EDGE), start) + 1
                above[start] = above.get(start, []) if shape.merged == "clvmrg" else content
                if shape.merged == "clmrg" and cells:
                    cells[-1] = replace(cells[-1], columns=cells[-1].columns + end - start)
                else:
                    cells.append(Cell(above[start], end - start))
                start = end
            rows.append(cells)
        self._rows = []
        return rows

    def _end_row(self) -> None:
        shapes = [*self._shapes[: len(self._cells)], *[_Shape(0, "")] * len(self._cells)]
        if self._cells:
            self._rows.append(list(zip(shapes, self._cells, strict=False)))
        self._cells = []
