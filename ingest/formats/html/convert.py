"""Turn a page's elements into blocks of Markdown, in one pass from the leaves up."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TypeVar
from urllib.parse import quote, urljoin

from selectolax.lexbor import LexborNode

from ingest.formats import counters, writing
from ingest.formats.grids import Cell, Grids
from ingest.formats.html.looks import Look, Looks
from ingest.formats.writing import Block
from knowledge.errors import FormatError

T = TypeVar("T")

MAX_DEPTH = 512  # As in Chromium.

_BLOCKS = frozenset(
    {
        *("address", "article", "aside", "body", "center", "dialog", "div", "fieldset"),
        *("figcaption", "figure", "footer", "form", "header", "hgroup", "legend", "main", "nav"),
        *("p", "section", "textarea", "dd"),
    }
)
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_CODE = ("code", "kbd", "samp", "tt")
_SPACE = re.compile(r"\s+")
_COUNTER_STYLES = {
    **dict.fromkeys(("lower-alpha", "lower-latin"), "a"),
    **dict.fromkeys(("upper-alpha", "upper-latin"), "A"),
    "lower-roman": "i",
    "upper-roman": "I",
}


@dataclass(frozen=True, slots=True)
class _ListItem:
    content: list[Block]
    number: int | None


@dataclass(frozen=True, slots=True)
class _Row:
    cells: list[Cell]


@dataclass(frozen=True, slots=True)
class _Label:
    """A table's caption, or the summary of a part that folds away."""

    text: str


@dataclass(frozen=True, slots=True)
class _Bold:
    """It stays apart until its paragraph is written, so that neighbours can share their marks."""

    text: str


_Part = str | _Bold | Block | Cell | _ListItem | _Row | _Label


@dataclass(slots=True)
class _Element:
    """An element whose children are being converted."""

    node: LexborNode
    tag: str
    attributes: dict[str, str | None]
    look: Look
    is_blank: bool
    is_code: bool
    children: Iterator[LexborNode]
    parts: list[_Part] = field(default_factory=list)

    def get(self, name: str) -> str:
        return (self.attributes.get(name) or "").strip()

    def number(self, name: str) -> int | None:
        return int(self.get(name)) if re.fullmatch("[0-9]{1,6}", self.get(name)) else None


class Converter:
    """Converts the elements of one page.

    Our own readers mark a tab with `data-tab="LABEL"`, and a hint with `data-callout="LABEL"`.
    An element inside one that has `data-title` adds to its label.
    """

    def __init__(self, looks: Looks, size: int, url: str = "") -> None:
        self._looks = looks
        self._grids = Grids(size)
        self._url = url

    def blocks(self, root: LexborNode) -> list[Block]:
        top = _Element(root, "", {}, "shown", False, False, iter([root]))
        path = [top]
        while path:
            element = path[-1]
            if (child := next(element.children, None)) is None:
                if path.pop() is not top:
                    is_a_box = "boxes" in (element.look, path[-1].look)
                    gap = [" "] if is_a_box else []
                    path[-1].parts += [*gap, *self._converted(element), *gap]
            elif child.is_text_node:
                element.parts.append(_text(child.text_content or "", element))
            elif child.is_element_node and (opened := self._opened(child, element)):
                path.append(opened)
                if len(path) > MAX_DEPTH:
                    raise FormatError(f"its elements are nested more than {MAX_DEPTH} deep")
        return _blocks(top.parts)

    def _opened(self, node: LexborNode, parent: _Element) -> _Element | None:
        attributes, tag = node.attributes, node.tag or ""
        if (look := self._looks.of(node, attributes)) == "absent":
            return None
        is_blank = parent.is_blank or look == "blank"
        is_code = parent.is_code or tag == "pre" or tag in _CODE
        children = node.iter(include_text=True)
        return _Element(node, tag, attributes, look, is_blank, is_code, children)

    def _converted(self, element: _Element) -> Sequence[_Part]:
        tag, parts = element.tag, element.parts
        if element.is_code:
            return _code(element)
        if label := self._looks.labels.get(element.node.mem_id):
            return [] if element.is_blank else writing.labelled(label, _blocks(parts))
        if "data-title" in element.attributes:
            return [_Label(writing.on_one_line(_blocks(parts)))]
        if "data-tab" in element.attributes or "data-callout" in element.attributes:
            return [] if element.is_blank else _boxed(element, parts)
        if tag in _HEADINGS:
            words = writing.on_one_line(_blocks(parts))
            return ["\n\n", *writing.heading(_HEADINGS[tag], words, _anchor(element.node))]
        if tag == "dl":  # The rule ends its last term.
            return ["\n\n", *parts, writing.RULE]
        if tag in _BLOCKS:
            return ["\n\n", *(parts if element.look != "bold" else _styled(parts, "bold")), "\n\n"]
        if element.look == "bold" or tag not in ("td", "th", "li"):
            parts = _styled(parts, element.look)
        found = self._structure(element, parts)
        if found is None and element.look == "block":
            return ["\n\n", *self._inline(element, parts), "\n\n"]
        return self._inline(element, parts) if found is None else found

    def _structure(self, element: _Element, parts: list[_Part]) -> Sequence[_Part] | None:
        match element.tag:
            case "li":
                return [_ListItem(_blocks(parts), element.number("value"))]
            case "ul" | "ol" | "menu":
                return ["\n\n", *_list(element, parts)]
            case "td" | "th":
                columns, rows = element.number("colspan"), element.number("rowspan")
                content = _blocks(parts) or _pictured(element)
                return [Cell(content, columns or 1, rows or 1, element.tag == "th")]
            case "tr":
                return [_Row(_only(Cell, parts))]
            case "table":
                rows_of_cells = [row.cells for row in _only(_Row, parts)]
                if element.get("role") in ("presentation", "none"):
                    rows_of_cells = [[cell for row in rows_of_cells for cell in row]]
                return ["\n\n", *self._grids.table(rows_of_cells, _label(parts))]
            case "caption" | "summary":
                return [_Label(writing.on_one_line(_blocks(parts)))]
            case "details":
                rest = [each for each in parts if not isinstance(each, _Label)]
                return ["\n\n", *writing.labelled(_label(parts), _blocks(rest))]
            case "blockquote":
                return ["\n\n", *writing.quoted(_blocks(parts))]
            case "dt":
                term = writing.on_one_line(_blocks(parts)).rstrip(":")
                return writing.paragraphs(writing.bold(f"{term}:")) if term else []
            case "hr":
                return [writing.RULE]
        return None

    def _inline(self, element: _Element, parts: list[_Part]) -> Sequence[_Part]:
        match element.tag:
            case "br":
                return ["\n"]
            case "a" if element.get("href") and _is_inline(parts):
                return [writing.link(_line(parts), absolute(self._url, element.node))]
            case "input" if element.get("type") in ("checkbox", "radio") and not element.is_blank:
                return ["[x] " if "checked" in element.attributes else "[ ] "]
            case "img" if not element.is_blank and not re.search(r"\w", element.get("alt")):
                return [writing.escaped(element.get("alt"))]  # An emoji, or a tick.
            case "button" | "label":
                return [" ", *parts, " "]
        return parts


def absolute(url: str, link: LexborNode) -> str:
    """Where a link leads from the page at `url`. Empty if its address makes no sense."""
    try:
        address = urljoin(url, (link.attrs.get("href") or "").strip())
        return quote(address, safe="%/:?#@!$&'*+,;=")
    except ValueError:
        return ""


def _text(text: str, parent: _Element) -> str:
    if parent.is_blank:
        return " "
    return text if parent.is_code else writing.escaped(_SPACE.sub(" ", text))


def _boxed(element: _Element, parts: Sequence[_Part]) -> list[Block]:
    given = element.get("data-tab") or writing.escaped(element.get("data-callout"))
    label = ": ".join(filter(None, (given, _label(parts))))
    write = writing.labelled if "data-tab" in element.attributes else writing.callout
    return write(label, _blocks([each for each in parts if not isinstance(each, _Label)]))


def _code(element: _Element) -> Sequence[_Part]:
    """Inside code only the text counts. The outermost element gives it its marks."""
    text = "".join(_only(str, element.parts))
    if element.tag == "pre" and not _is_inside(element.node, ("pre", *_CODE)):
        inner = element.node.css_first("code")
        classes = f"{element.get('class')} {inner.attrs.get('class') if inner else ''}"
        language = re.search(r"language-(\w+)", classes)
        return writing.code_block(text, language[1] if language else "")
    if element.tag in _CODE and not _is_inside(element.node, ("pre", *_CODE)):
        return writing.code_block(text) if element.node.css_first("pre") else [writing.code(text)]
    ends_a_line = element.tag in ("br", "div", "p", "tr", "li") and not text.endswith("\n")
    return [f"{text}\n" if ends_a_line else text]


def _is_inside(node: LexborNode, tags: tuple[str, ...]) -> bool:
    while node.parent:
        if ((node := node.parent).tag or "") in tags:
            return True
    return False


def _styled(parts: list[_Part], look: Look) -> list[_Part]:
    if look not in ("bold", "raised", "lowered") or not _is_inline(parts):
        return parts
    if look == "bold":
        return [_Bold(_line(parts))]
    text = _line(parts)
    if look == "lowered":
        return [writing.lowered(text)]
    mark = re.fullmatch(r"\s*\[(.*)\]\(\S*\)\s*", text)  # A footnote's mark links to its note.
    return [writing.raised((mark[1] if mark else text).replace("**", "").strip("[]"))]


def _list(element: _Element, parts: Sequence[_Part]) -> list[Block]:
    items: list[tuple[str, list[Block]]] = []
    named = (style for name, style in _COUNTER_STYLES.items() if name in element.get("style"))
    style = next(named, element.get("type"))
    step = -1 if "reversed" in element.attributes else 1
    number = element.number("start")
    if number is None:
        number = 1 if step > 0 else len(_only(_ListItem, parts))
    for is_item, run in groupby(parts, lambda part: isinstance(part, _ListItem)):
        some = list(run)
        for item in _only(_ListItem, some):
            number = number if item.number is None else item.number
            mark = f"{counters.written(number, style)}." if element.tag == "ol" else "-"
            items.append((mark, item.content))
            number += step
        if not is_item and (stray := _blocks(some)):  # Editors put a list beside its item.
            items = items or [("-", [])]
            items[-1][1].extend(stray)
    return writing.list_of(items)


def _blocks(parts: Sequence[_Part]) -> list[Block]:
    found: list[Block] = []
    for is_inline, run in groupby(parts, lambda part: isinstance(part, str | _Bold)):
        if is_inline:
            found += writing.paragraphs(_line(list(run)))
            continue
        for part in run:
            if isinstance(part, Block):
                found.append(part)
            elif isinstance(part, _ListItem):  # It stands outside any list.
                found += writing.list_of([("-", part.content)])
            elif isinstance(part, _Label):
                found += writing.paragraphs(part.text)
    return found


def _line(parts: Sequence[_Part]) -> str:
    runs = groupby(parts, lambda part: isinstance(part, _Bold))
    return "".join(
        writing.bold("".join(each.text for each in _only(_Bold, list(run))))
        if is_bold
        else "".join(_only(str, list(run)))
        for is_bold, run in runs
    )


def _is_inline(parts: Sequence[_Part]) -> bool:
    return all(isinstance(each, str | _Bold) and each != "\n\n" for each in parts)


def _only(kind: type[T], parts: Sequence[_Part]) -> list[T]:
    return [each for each in parts if isinstance(each, kind)]


def _label(parts: Sequence[_Part]) -> str:
    return " ".join(each.text for each in _only(_Label, parts))


def _pictured(cell: _Element) -> list[Block]:
    """A cell may say "yes" with nothing but a picture."""
    picture = next((each for each in cell.node.iter() if each.tag == "img"), None)
    if not picture or cell.is_blank or picture.attributes.keys() & {"hidden", "style"}:
        return []
    return writing.paragraphs(writing.escaped(picture.attrs.get("alt") or ""))


def _anchor(heading: LexborNode) -> str:
    named = (
        heading
        if heading.id
        else heading.css_first(".mw-headline[id]") or heading.css_first("[id], a[name]")
    )
    if not named and heading.parent and heading.parent.tag == "section":
        named = heading.parent
    return (named.id or named.attrs.get("name") or "") if named else ""
