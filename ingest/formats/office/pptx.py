"""PowerPoint, with a section for each slide that is shown."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from pptx import Presentation

from ingest.formats import Page, counters, spans, writing
from ingest.formats.grids import Cell, Grids
from ingest.formats.office import charts
from ingest.formats.package import (
    Element,
    Package,
    attribute,
    children,
    descendants,
    first,
    name,
    number,
    parsed,
)
from ingest.formats.spans import Position, Span
from ingest.formats.writing import Block, Item
from knowledge.text.markup import plain

_ON_EVERY_SLIDE = ("ftr", "sldNum", "dt", "hdr")
_LEVEL = 100_000  # About 3 mm. Shapes are placed by hand.
_COUNTER_STYLES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_COUNTER_SHAPES = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}


def parse(data: bytes) -> Page:
    grids = Grids((package := Package(data)).size)
    deck = Presentation(io.BytesIO(data))
    blocks: list[Block] = []
    titles: list[str] = []
    for place, slide in enumerate(deck.slides, 1):
        if slide.element.get("show") in ("0", "false"):
            continue
        reader = _Slide(slide, grids)
        shown = [
            each for each in slide.shapes if not _is_off(each, deck.slide_width, deck.slide_height)
        ]
        heading = [each for each in shown if each == slide.shapes.title]
        titles.append(writing.on_one_line(reader.shapes(heading)).replace("**", ""))
        content = [*reader.shapes(each for each in shown if each not in heading), *reader.notes()]
        if content or titles[-1]:
            words = ": ".join(filter(None, [f"Slide {place}", titles[-1]]))
            blocks += [*writing.heading(2, words, f"slide={place}"), *content]
    return Page(writing.joined(blocks), plain(titles[0]) if titles else "", package.author)


class _Slide:
    def __init__(self, slide: Any, grids: Grids) -> None:
        self._slide = slide
        self._grids = grids

    def shapes(self, shapes: Iterable[Any]) -> Iterator[Block]:
        for shape in _in_reading_order(shapes):
            element = shape.element
            is_hidden = attribute(first(element, "*/cNvPr"), "hidden") in ("1", "true")
            if is_hidden or attribute(first(element, "*/nvPr/ph"), "type") in _ON_EVERY_SLIDE:
                continue
            if hasattr(shape, "shapes"):
                yield from self.shapes(shape.shapes)
                continue
            yield from self._text(first(element, "txBody"), may_be_a_list=shape != self._title)
            for each in descendants(element, "tbl"):
                yield from self._table(each)
            for each in descendants(element, "chart"):
                yield from charts.chart(self._part(attribute(each, "id")))
            for each in descendants(element, "relIds"):
                yield from charts.diagram(self._part(attribute(each, "dm")))

    def notes(self) -> list[Block]:
        notes = self._slide.notes_slide.notes_placeholder if self._slide.has_notes_slide else None
        return self._text(first(notes.element, "txBody"), may_be_a_list=False) if notes else []

    @property
    def _title(self) -> Any:
        return self._slide.shapes.title

    def _part(self, key: str) -> Element:
        return parsed(self._slide.part.related_part(key).blob)

    def _text(self, body: Element | None, *, may_be_a_list: bool) -> list[Block]:
        lines = [
            (first(each, "pPr"), spans.line(self._spans(each))) for each in children(body, "p")
        ]
        lines = [(settings, text) for settings, text in lines if text.strip()]
        found: list[Block | Item] = []
        counts: dict[int, tuple[str, int]] = {}  # By level, how it is numbered and its last number.
        for settings, text in lines:
            level, numbering = number(settings, "lvl"), first(settings, "buAutoNum")
            counts = {at: count for at, count in counts.items() if at <= level}
            if numbering is None:
                counts.pop(level, None)
                is_item = may_be_a_list and len(lines) > 1 and first(settings, "buNone") is None
                found += [Item(level, "-", text)] if is_item else writing.paragraphs(text)
                continue
            scheme, start = attribute(numbering, "type"), number(numbering, "startAt", 1)
            series, last = counts.get(level, ("", 0))
            counts[level] = (
                f"{scheme} {start}",
                last + 1 if series == f"{scheme} {start}" else start,
            )
            found.append(Item(level, _mark(scheme, counts[level][1]), text))
        return writing.with_lists(found)

    def _spans(self, paragraph: Element) -> Iterator[Span]:
        for run in paragraph:
            look = first(run, "rPr")
            if name(run) == "br":
                yield Span("\n")
            elif name(run) in ("r", "fld") and attribute(look, "strike") in ("", "noStrike"):
                shift = float(attribute(look, "baseline").rstrip("%") or 0)
                position: Position = "raised" if shift > 0 else "lowered" if shift else "normal"
                link = self._slide.part.rels.get(attribute(first(look, "hlinkClick"), "id"))
                url = link.target_ref if link and link.is_external else ""
                yield Span(run.findtext("{*}t", ""), attribute(look, "b") == "1", position, url)

    def _table(self, table: Element) -> list[Block]:
        has_header = attribute(first(table, "tblPr"), "firstRow") in ("1", "true")
        rows = [
            [
                Cell(
                    self._text(first(cell, "txBody"), may_be_a_list=False),
                    max(number(cell, "gridSpan"), 1),
                    max(number(cell, "rowSpan"), 1),
                    has_header and not at,
                )
                for cell in children(row, "tc")
                if not {cell.get("hMerge"), cell.get("vMerge")} & {"1", "true"}
            ]
            for at, row in enumerate(children(table, "tr"))
        ]
        return self._grids.table(rows)


def _in_reading_order(shapes: Iterable[Any]) -> list[Any]:
    """Row by row. But where a row of names stands over a row of figures, each column is a card."""
    rows: list[list[Any]] = []
    for shape in sorted(shapes, key=lambda shape: shape.top or 0):
        if not rows or (shape.top or 0) - (rows[-1][0].top or 0) > _LEVEL:
            rows.append([])
        rows[-1].append(shape)
    found: list[Any] = []
    by_place = (sorted(row, key=lambda shape: shape.left or 0) for row in rows)
    for width, run in groupby(by_place, len):
        alike = list(run)
        figures = [[bool(re.search(r"\d", getattr(e, "text", ""))) for e in row] for row in alike]
        are_cards = width > 1 and not any(figures[0]) and any(map(all, figures[1:]))
        are_cards |= width > 2 and len(alike) > 1 and not any(map(any, figures))
        found += [
            each for line in (zip(*alike, strict=True) if are_cards else alike) for each in line
        ]
    return found


def _is_off(shape: Any, width: int | None, height: int | None) -> bool:
    """Authors park text beside the slide, where no audience sees it."""
    if None in (shape.left, shape.top, width, height) or not (shape.width and shape.height):
        return False
    is_before = shape.left + shape.width <= 0 or shape.top + shape.height <= 0
    return bool(is_before or shape.left >= width or shape.top >= height)


def _mark(scheme: str, count: int) -> str:
    """A scheme is such as "arabicPeriod" or "alphaLcParenR"."""
    shape = re.search("ParenBoth|ParenR|Plain", scheme)
    written = counters.written(count, _COUNTER_STYLES.get(scheme[:7], "1"))
    return (_COUNTER_SHAPES[shape[0]] if shape else "{}.").format(written)
