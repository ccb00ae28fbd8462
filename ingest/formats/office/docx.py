"""Word documents, as they read with every tracked change accepted."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from ingest.formats import Page, counters, spans, writing
from ingest.formats.grids import Cell, Grids
from ingest.formats.office import charts
from ingest.formats.office.word_styles import Numbering, Styles
from ingest.formats.package import Element, Package, attribute, children, first, is_on, name, number
from ingest.formats.spans import Position, Span
from ingest.formats.writing import Block, Item
from knowledge.text.markup import plain

_CODE_STYLES = {"source code", "code", "html preformatted", "preformatted text", "code block"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# "Fallback" repeats its neighbour for older programs. The names that end in Pr hold settings.
_NOT_SHOWN = re.compile(r"del|moveFrom|Fallback|rt|\w+Pr")
_POSITIONS: dict[str, Position] = {"superscript": "raised", "subscript": "lowered"}
_FORMULA_PARTS = {"den": "/", "sup": "^", "sub": "_"}


@dataclass
class _Paragraph:
    """A paragraph while it is being read."""

    style: str
    spans: list[Span] = field(default_factory=list)
    after: list[Block] = field(default_factory=list)
    """Its notes, text boxes and charts. They follow it, so that they are found with it."""
    field_url: str = ""


def parse(data: bytes) -> Page:
    reader = _Reader(package := Package(data))
    [body] = children(package.xml(reader.part), "body")
    blocks = reader.blocks(body)
    return Page(writing.joined(blocks), reader.title, package.author, unread=tuple(reader.unread))


class _Reader:
    def __init__(self, package: Package) -> None:
        self._package = package
        self.part = package.targets("")["officeDocument"]
        self._targets = package.targets(self.part)
        self._styles = Styles(self._related("styles"))
        self._numbering = Numbering(self._related("numbering"), self._styles)
        self._grids = Grids(package.size)
        self._notes = {
            (kind, attribute(each, "id")): each
            for kind in ("footnote", "endnote")
            for each in children(self._related(f"{kind}s"), kind)
        }
        self._note_counts: Counter[str] = Counter()
        self._charts_read: set[str] = set()
        self.title = ""
        self.unread: dict[str, None] = {}

    def blocks(self, container: Iterable[Element]) -> list[Block]:
        found: list[Block | Item] = []
        for is_code, run in groupby(_unwrapped(container, "p", "tbl", "altChunk"), self._is_code):
            if is_code:
                lines = (spans.text_of(self._read(each).spans) for each in run)
                found += writing.code_block("\n".join(lines))
                continue
            for each in run:
                if name(each) == "altChunk":
                    self.unread["a document that is embedded in it"] = None
                else:
                    found += self._paragraph(each) if name(each) == "p" else self._table(each)
        return writing.with_lists(found)

    def _related(self, key: str) -> Element | None:
        return self._package.xml(self._targets.get(key, ""))

    def _is_code(self, element: Element) -> bool:
        return not _CODE_STYLES.isdisjoint(self._styles.names(_style_of(element)))

    def _read(self, element: Element) -> _Paragraph:
        paragraph = _Paragraph(_style_of(element))
        self._inline(element, paragraph, Span(""))
        return paragraph

    def _paragraph(self, element: Element) -> list[Block | Item]:
        paragraph = self._read(element)
        style, text = paragraph.style, spans.line(paragraph.spans)
        names = self._styles.names(style)
        is_gone = first(element, "pPr/rPr/del") is not None or is_on(
            first(element, "pPr/rPr/vanish")
        )
        if (is_gone and not text.strip()) or any(each.startswith("toc ") for each in names[:1]):
            return [*paragraph.after]
        numbered = self._numbering.next_mark(element, style)
        level = number(self._styles.setting("pPr/outlineLvl", element, [style]), default=9) + 1
        named = (int(each[-1]) for each in names[:1] if re.fullmatch(r"heading \d", each))
        level = 1 if names[:1] == ["title"] else next(named, level)
        if level < 10 and text.strip():
            mark = numbered[1] if numbered and numbered[1] != "-" else ""
            heading = writing.heading(level, f"{mark} {text.replace('**', '')}")
            if names[:1] == ["title"] and not self.title:
                self.title = plain(writing.on_one_line(heading))
            return [*heading, *paragraph.after]
        if numbered and numbered[1]:
            return [Item(*numbered, text), *paragraph.after]
        return [*writing.typed(text), *paragraph.after]

    def _inline(self, parent: Element, paragraph: _Paragraph, look: Span) -> None:
        for element in parent:
            kind = name(element)
            if kind == "r":
                if own := self._look(element, paragraph, look):
                    self._inline(element, paragraph, own)
            elif kind == "hyperlink":
                url = self._targets.get(attribute(element, "id"), "")
                self._inline(element, paragraph, replace(look, url=url))
            elif kind in ("footnoteReference", "endnoteReference"):
                self._note(element, kind.removesuffix("Reference"), paragraph)
            elif kind in ("txbxContent", "chart", "relIds"):
                paragraph.after += self._drawn(element)
            elif (text := _text(element, paragraph)) is not None:
                paragraph.spans.append(
                    replace(look, text=text, url=look.url or paragraph.field_url)
                )
            elif not _NOT_SHOWN.fullmatch(kind) and not _is_hidden_drawing(element):
                if len(element) and kind in _FORMULA_PARTS:
                    paragraph.spans.append(Span(_FORMULA_PARTS[kind]))
                self._inline(element, paragraph, look)

    def _look(self, run: Element, paragraph: _Paragraph, outer: Span) -> Span | None:
        """None for a run that is hidden or struck out."""
        styles = attribute(first(run, "rPr/rStyle")), paragraph.style

        def setting(key: str) -> Element | None:
            return self._styles.setting(f"rPr/{key}", run, styles)

        if any(is_on(setting(each)) for each in ("vanish", "strike", "dstrike")):
            return None
        position = _POSITIONS.get(attribute(setting("vertAlign")), "normal")
        return Span("", is_on(setting("b")), position, outer.url)

    def _note(self, reference: Element, kind: str, paragraph: _Paragraph) -> None:
        if (note := self._notes.pop((kind, attribute(reference, "id")), None)) is None:
            return
        self._note_counts[kind] += 1
        mark = counters.written(self._note_counts[kind], "1" if kind == "footnote" else "i")
        if attribute(reference, "customMarkFollows") in ("1", "true"):
            self._note_counts[kind] -= 1
            mark = ""
        paragraph.spans.append(Span(mark, position="raised"))
        words = writing.on_one_line(self.blocks(note))
        paragraph.after += writing.paragraphs(f"{writing.raised(mark)} {words}")

    def _drawn(self, element: Element) -> list[Block]:
        if name(element) == "txbxContent":
            return self.blocks(element)
        key = attribute(element, "id") or attribute(element, "dm")
        if key in self._charts_read:
            return []
        self._charts_read.add(key)
        root = self._related(key)
        return charts.chart(root) if name(element) == "chart" else charts.diagram(root)

    def _table(self, table: Element) -> list[Block]:
        rows: list[list[Cell]] = []
        tops: dict[int, tuple[list[Cell], int]] = {}  # By column, where its last cell stands.
        for row in _unwrapped(table, "tr"):
            if first(row, "trPr/del") is not None:
                continue
            column = number(first(row, "trPr/gridBefore"))
            cells = [Cell([], column)] if column > 0 else []
            is_header = is_on(first(row, "trPr/tblHeader"))
            for cell in _unwrapped(row, "tc"):
                span, merge = (
                    max(number(first(cell, "tcPr/gridSpan")), 1),
                    first(cell, "tcPr/vMerge"),
                )
                if merge is not None and attribute(merge) != "restart" and column in tops:
                    above, at = tops[column]
                    above[at] = replace(above[at], rows=above[at].rows + 1)
                else:
                    tops[column] = cells, len(cells)
                    cells.append(Cell(self.blocks(cell), span, 1, is_header))
                column += span
            if not (is_on(first(row, "trPr/hidden")) and not any(each.content for each in cells)):
                rows.append(cells)
        return self._grids.table(rows)


def _style_of(paragraph: Element) -> str:
    return attribute(first(paragraph, "pPr/pStyle"))


def _unwrapped(container: Iterable[Element], *wanted: str) -> Iterator[Element]:
    """Its children of these names. Forms and tracked changes may have wrapped them."""
    for element in container:
        if name(element) in wanted:
            yield element
        elif not _NOT_SHOWN.fullmatch(name(element)):
            yield from _unwrapped(element, *wanted)


def _is_hidden_drawing(element: Element) -> bool:
    return attribute(first(element, "docPr"), "hidden") in ("1", "true")


def _text(element: Element, paragraph: _Paragraph) -> str | None:
    """What an element shows that holds no others. A field may begin or end a link."""
    match name(element):
        case "t":
            return element.text or ""
        case "sym":
            return spans.symbol(attribute(element, "font"), int(attribute(element, "char"), 16))
        case "instrText":
            if link := re.search(r'HYPERLINK\s+"([^"]+)"', element.text or ""):
                paragraph.field_url = link[1]
            return ""
        case "fldChar":
            if attribute(element, "fldCharType") == "end":
                paragraph.field_url = ""
            return _form_field(first(element, "ffData"))
    return _CHARACTERS.get(name(element))


def _form_field(settings: Element | None) -> str:
    if (box := first(settings, "checkBox")) is not None:
        state = first(box, "checked")
        return "☒" if is_on(first(box, "default") if state is None else state) else "☐"
    choices = [attribute(each) for each in children(settings, "ddList/listEntry")]
    return "".join(choices[number(first(settings, "ddList/result")) :][:1])
