"""PowerPoint, with a section for each slide."""

import io
from collections.abc import Iterator
from typing import Any

from pptx import Presentation

from ingest.formats import Page, tables


def parse(data: bytes) -> Page:
    deck = Presentation(io.BytesIO(data))
    parts, titles = [], []
    for number, slide in enumerate(deck.slides, 1):
        if slide.element.get("show") == "0":
            continue
        heading = slide.shapes.title
        titles.append(" ".join(heading.text.split()) if heading else "")
        parts.append(
            f"## {': '.join(filter(None, [f'Slide {number}', titles[-1]]))} {{#slide={number}}}"
        )
        parts += _texts(shape for shape in slide.shapes if shape != heading)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
            parts.append(notes.text.strip())
    return Page(
        "\n\n".join(filter(None, parts)), titles[0] if titles else "", deck.core_properties.author
    )


def _texts(shapes: Any) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if hasattr(shape, "shapes"):
            yield from _texts(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield tables.table(_cells(shape.table))
        elif shape.has_text_frame:
            lines = [
                (each.level, " ".join(each.text.split())) for each in shape.text_frame.paragraphs
            ]
            lines = [line for line in lines if line[1]]
            if len(lines) > 1:
                yield "\n".join(f"{'  ' * level}- {text}" for level, text in lines)
            else:
                yield "".join(text for _, text in lines)


def _cells(table: Any) -> list[list[str]]:
    """A merged cell is repeated wherever it reaches."""
    grid = [[cell.text for cell in row.cells] for row in table.rows]
    for top, row in enumerate(table.rows):
        for left, cell in enumerate(row.cells):
            for covered in grid[top : top + cell.span_height] if cell.is_merge_origin else ():
                covered[left : left + cell.span_width] = [cell.text] * cell.span_width
    return grid
