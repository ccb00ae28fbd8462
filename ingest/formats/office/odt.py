"""LibreOffice's text documents."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from ingest.formats import Page, counters, spans, writing
from ingest.formats.grids import Cell, Grids
from ingest.formats.open_text import Styles, is_hidden_field
from ingest.formats.package import (
    Element,
    Package,
    attribute,
    children,
    descendants,
    first,
    name,
    number,
)
from ingest.formats.spans import Span
from ingest.formats.writing import Block, Item
from knowledge.text.markup import plain

_NOT_CONTENT = {"tracked-changes", "table-of-content", "annotation", "forms", "sequence-decls"}
_MAX_REPEATS = 100

_Counts = dict[int, int]
"""By level, the last number that a list has given out."""


def parse(data: bytes) -> Page:
    reader = _Reader(package := Package(data))
    blocks = reader.blocks(children(reader.content, "body/text/*"))
    return Page(writing.joined(blocks), reader.title, package.author)


class _Reader:
    def __init__(self, package: Package) -> None:
        self._package = package
        roots = package.xml("styles.xml"), package.xml("content.xml")
        self.content = roots[1]
        self._styles = Styles(*roots)
        self._list_styles = {
            attribute(each, "name"): each
            for root in roots
            for each in descendants(root, "list-style")
        }
        self._outline = first(roots[0], "styles/outline-style")
        self._boxes = {
            attribute(each, "id"): each for each in descendants(self.content, "checkbox")
        }
        self._grids = Grids(package.size)
        self._heading_counts: _Counts = {}
        self._list_counts: dict[str, _Counts] = {}
        """By a list's id and by its style, for a later list that goes on from it."""
        self._charts_read: set[str] = set()
        self.title = ""

    def blocks(self, container: Iterable[Element]) -> list[Block]:
        return writing.with_lists(self._parts(container))

    def _parts(self, container: Iterable[Element]) -> Iterator[Block | Item]:
        for is_code, run in groupby(container, self._is_code):
            if is_code:
                lines = (spans.text_of(self._styles.spans(each, Span(""))) for each in run)
                yield from writing.code_block("\n".join(lines))
                continue
            for element in run:
                match name(element):
                    case "p" | "h":
                        yield from self._paragraph(element)
                    case "list":
                        yield from self._list(element)
                    case "table":
                        yield from self._table(element)
                    case "object":
                        yield from self._chart(attribute(element, "href").removeprefix("./"))
                    case kind if kind not in _NOT_CONTENT and not _is_hidden(element):
                        yield from self._parts(element)

    def _is_code(self, element: Element) -> bool:
        names = self._styles.names(attribute(element, "style-name"))
        return name(element) == "p" and "Preformatted_20_Text" in names

    def _paragraph(
        self, element: Element, item: tuple[int, str] | None = None
    ) -> list[Block | Item]:
        after: list[Block] = []

        def special(child: Element) -> list[Span] | None:
            match name(child):
                case "note":
                    mark = child.findtext("{*}note-citation", "")
                    words = writing.on_one_line(self.blocks(children(child, "note-body/*")))
                    after.extend(writing.paragraphs(f"{writing.raised(mark)} {words}"))
                    return [Span(mark, position="raised")]
                case "control" if (box := self._boxes.get(attribute(child, "control"))) is not None:
                    is_ticked = attribute(box, "current-state") == "checked"
                    return [Span(("☒" if is_ticked else "☐") + attribute(box, "label"))]
                case "frame" | "custom-shape" | "g":
                    after.extend(self.blocks(child))
                    return []
            return None

        if any(map(is_hidden_field, descendants(element, "hidden-paragraph"))):
            return []
        text = spans.line(self._styles.spans(element, Span(""), special))
        is_title = "Title" in self._styles.names(attribute(element, "style-name"))
        if text.strip() and (is_title or name(element) == "h"):
            level = max(number(element, "outline-level", 1), 1)
            mark = item[1] if item else ""
            if not (item or is_title or attribute(element, "is-list-header") == "true"):
                mark = _next_mark(self._outline, level, self._heading_counts)
            heading = writing.heading(level, f"{mark.strip('-')} {text.replace('**', '')}")
            self.title = self.title or (plain(writing.on_one_line(heading)) if is_title else "")
            return [*heading, *after]
        return [*([Item(*item, text)] if item and item[1] else writing.typed(text)), *after]

    def _list(self, element: Element) -> Iterator[Block | Item]:
        style = attribute(element, "style-name")
        goes_on = attribute(element, "continue-numbering") == "true"
        earlier = attribute(element, "continue-list") or (style if goes_on else "")
        counts = self._list_counts.get(earlier, {}) if earlier else {}
        self._list_counts[attribute(element, "id")] = self._list_counts[style] = counts
        return self._items(element, self._list_styles.get(style), 1, counts)

    def _items(
        self, element: Element, style: Element | None, level: int, counts: _Counts
    ) -> Iterator[Block | Item]:
        for item in element:
            for at, child in enumerate(item):
                if name(child) == "list":
                    yield from self._items(child, style, level + 1, counts)
                elif not at and name(child) in ("p", "h") and name(item) == "list-item":
                    if attribute(item, "start-value"):
                        counts[level] = number(item, "start-value") - 1
                    mark = "-" if style is None else _next_mark(style, level, counts)
                    yield from self._paragraph(child, (level, mark))
                else:
                    yield from self._parts([child])

    def _table(self, table: Element) -> list[Block]:
        rows = []
        for group in table:
            is_header = name(group) == "table-header-rows"
            for row in [group] if name(group) == "table-row" else children(group, "table-row"):
                rows.append([each for cell in row for each in self._cells(cell, is_header)])
        return self._grids.table(rows)

    def _cells(self, cell: Element, is_header: bool) -> list[Cell]:
        if name(cell) != "table-cell":  # A merged cell covers it.
            return []
        columns, rows = (max(number(cell, f"number-{e}-spanned"), 1) for e in ("columns", "rows"))
        repeats = min(number(cell, "number-columns-repeated", 1), _MAX_REPEATS)
        return [Cell(self.blocks(cell), columns, rows, is_header)] * repeats

    def _chart(self, folder: str) -> list[Block]:
        if folder in self._charts_read:
            return []
        self._charts_read.add(folder)
        chart = first(self._package.xml(f"{folder.rstrip('/')}/content.xml"), "body/chart/chart")
        return self.blocks([*children(chart, "title"), *children(chart, "table")])


def _is_hidden(section: Element) -> bool:
    return attribute(section, "display") == "none" or attribute(section, "is-hidden") == "true"


def _next_mark(style: Element | None, level: int, counts: _Counts) -> str:
    levels = {number(each, "level"): each for each in children(style, "*")}
    own = levels.get(level)
    counts[level] = counts[level] + 1 if level in counts else number(own, "start-value", 1)
    for below in [each for each in counts if each > level]:
        del counts[below]
    if own is not None and name(own).endswith(("bullet", "image")):
        return "-"
    if not attribute(own, "num-format"):
        return ""
    shown = range(max(level - min(number(own, "display-levels", 1), 10), 0) + 1, level + 1)
    numbers = (
        counters.written(counts.get(each, 1), attribute(levels.get(each), "num-format"))
        for each in shown
    )
    return (attribute(own, "num-prefix") + ".".join(numbers) + attribute(own, "num-suffix")).strip()
