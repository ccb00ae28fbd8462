"""Markdown as flat lines, for the places in a chat that show no headings, lists or tables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

Inline = Callable[[Token], str]
"""Writes the text of a paragraph, a heading or a cell in a platform's own markup."""
_ALIGNED_WIDTH = 60  # In characters. A wider line would be broken.


@dataclass(frozen=True)
class Line:
    """A paragraph, a heading, a list item or a block of code, with no structure inside it."""

    kind: Literal["text", "heading", "code"]
    text: str
    mark: str = ""
    """A bullet or a number, if it starts an item."""
    depth: int = 0
    """How many lists it stands in."""
    is_quoted: bool = False
    is_tight: bool = False
    """It follows the line before with no gap, as a list's items and a table's rows do."""

    @property
    def indents(self) -> int:
        """How many steps it is indented. A mark takes the place of the last one."""
        return self.depth - 1 if self.mark else self.depth


@cache
def _parser() -> MarkdownIt:
    options = {"html": False, "maxNesting": 60}
    return MarkdownIt("commonmark", options).enable(["table", "strikethrough"]).disable("reference")


def lines(markdown: str, inline: Inline) -> Iterator[Line]:
    """Flatten Markdown. A table becomes aligned text, or a line for each row under its header."""
    return _lines(SyntaxTreeNode(_parser().parse(markdown)).children, inline)


def _lines(nodes: Sequence[SyntaxTreeNode], inline: Inline) -> Iterator[Line]:
    for node in nodes:
        match node.type:
            case "paragraph":
                yield Line("text", _text(node, inline))
            case "heading":
                yield Line("heading", _text(node, inline))
            case "fence" | "code_block":
                yield Line("code", node.content.rstrip("\n"))
            case "blockquote":
                yield from (replace(each, is_quoted=True) for each in _lines(node.children, inline))
            case "bullet_list" | "ordered_list":
                yield from _items(node, inline)
            case "table":
                yield from _rows(node, inline)


def _items(node: SyntaxTreeNode, inline: Inline) -> Iterator[Line]:
    for item in node.children:
        # An excerpt may skip steps, so each keeps the number that it was written with.
        mark = f"{item.info}." if node.type == "ordered_list" else "•"
        inner = list(_lines(item.children, inline))
        if not inner or inner[0].mark or inner[0].kind == "code":
            inner.insert(0, Line("text", ""))
        for n, line in enumerate(inner):
            yield replace(line, mark=line.mark if n else mark, depth=line.depth + 1, is_tight=True)


def _rows(table: SyntaxTreeNode, inline: Inline) -> Iterator[Line]:
    header, *rows = (
        [_text(cell, inline) for cell in row.children]
        for part in table.children
        for row in part.children
    )
    words = [
        [_bare(cell) for cell in row.children] for part in table.children for row in part.children
    ]
    widths = [max(map(len, column)) for column in zip(*words, strict=True)]
    has_links = any(each.type == "link" for each in table.walk())
    if rows and not has_links and sum(widths) + 2 * len(widths) <= _ALIGNED_WIDTH:
        aligned = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in words)
        yield Line("code", "\n".join(aligned))
        return
    if any(header):
        yield Line("heading", " · ".join(each or "–" for each in header))
    for row in rows:
        yield Line("text", " · ".join(each or "–" for each in row), "•", depth=1, is_tight=True)


def _bare(cell: SyntaxTreeNode) -> str:
    return "".join(each.content for each in cell.walk() if each.type in ("text", "code_inline"))


def _text(node: SyntaxTreeNode, inline: Inline) -> str:
    return "".join(inline(each.token) for each in node.children if each.token)
