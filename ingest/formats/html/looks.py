"""How each element of a page looks: whether it shows at all, is struck out, or is raised.

The page's own style sheets and `style` attributes count. No other file is ever fetched.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

import tinycss2
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from ingest.formats.html import tabs

Look = Literal["shown", "absent", "blank", "raised", "lowered", "bold", "block", "boxes"]
""""blank" keeps its place in a table or a list, but its text is invisible or struck out.
"block" stands on lines of its own, and "boxes" also sets each of its children apart."""

_BY_TAG: dict[str, Look] = {
    **dict.fromkeys(("script", "style", "template", "noscript", "svg", "iframe"), "absent"),
    **dict.fromkeys(("head", "title", "datalist", "rp", "noembed", "noframes"), "absent"),
    **dict.fromkeys(("select", "video", "audio", "canvas", "annotation"), "absent"),
    **dict.fromkeys(("s", "strike", "del"), "blank"),
    **dict.fromkeys(("b", "strong"), "bold"),
    "sup": "raised",
    "sub": "lowered",
}
# Well-known frameworks define these in files of their own. Some show again on a wide screen.
_HIDING_CLASSES = {"hidden", "d-none", "is-hidden", "sr-only", "visually-hidden", "visuallyhidden"}
_SHOWING_CLASS = re.compile(
    r"(?:^|\s)(?:d-(?:sm|md|lg|xl)-|(?:sm|md|lg|xl):)(?:block|inl|flex|t|g)"
)
_STRIKING_CLASSES = {"line-through", "text-decoration-line-through", "strikethrough"}
_CONTROLS = ".tabbed-set > input, .headerlink, .hash-link, .anchorjs-link, a.anchor[aria-hidden]"
# As Pygments, Rouge, Chroma, highlight.js, Prism, SyntaxHighlighter and GitHub write them.
_LINE_NUMBERS = (
    ".linenos, .lineno, .rouge-gutter, .chroma .ln, .chroma .lnt, .hljs-ln-numbers, td.blob-num, "
    "pre .linenumber, pre .line-number, .highlight td.gutter, .syntaxhighlighter td.gutter"
)
_PROPERTIES = {
    *("display", "visibility", "opacity", "font-size", "mso-hide"),
    *("text-decoration", "vertical-align", "font-weight", "position", "top", "bottom"),
}
_ZERO = re.compile(r"0*\.?0+(?:[a-z%]{1,3})?")
_MAX_RULES = 2000

_Weight = tuple[bool, bool, int, int, int]
"""What decides between declarations: importance, being inline, and the selector's specificity."""


class Looks:
    """Works out the look of each element of one page."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self.labels, buttons = tabs.labels(tree)
        """By element, the label of the tab that shows it."""
        self._opened_by_a_click = tabs.opened_by_a_click(tree) | self.labels.keys()
        no_text = tree.css(f"{_CONTROLS}, {_LINE_NUMBERS}")
        self._hidden = {each.mem_id for each in (*buttons, *no_text, *_hidden_columns(tree))}
        self._declared: defaultdict[int, list[tuple[_Weight, str, str]]] = defaultdict(list)
        rules = (rule for sheet in tree.css("style") for rule in _rules(sheet))
        for _, (selector, declarations) in zip(range(_MAX_RULES), rules, strict=False):
            specificity = _specificity(selector)
            weighed = [((vital, False, *specificity), *rest) for vital, *rest in declarations]
            with suppress(SelectolaxError):  # A browser, too, skips what it does not know.
                for node in tree.css(selector):
                    self._declared[node.mem_id] += weighed  # type: ignore[arg-type]

    def hide(self, nodes: Iterable[LexborNode]) -> None:
        self._hidden.update(each.mem_id for each in nodes)

    def of(self, node: LexborNode, attributes: dict[str, str | None]) -> Look:
        """The element's own look, whatever that of the elements around it."""
        by_tag = _BY_TAG.get(node.tag or "", "shown")
        if by_tag == "absent" or node.mem_id in self._hidden:
            return "absent"
        if node.tag == "body" or not (attributes or self._declared or node.tag == "dialog"):
            return by_tag  # Pages hide their body until a script has run.
        style = self._style(node, attributes.get("style"))
        if node.mem_id not in self._opened_by_a_click:
            if _is_absent(node, attributes, style):
                return "absent"
            if _is_invisible(node, style):
                return "blank"
        classes = (attributes.get("class") or "").split()
        if "line-through" in style.get("text-decoration", "") or _STRIKING_CLASSES & {*classes}:
            return "blank"
        return by_tag if by_tag == "blank" else _emphasis(style, by_tag)

    def is_displayed(self, node: LexborNode | None) -> bool:
        while node and node.is_element_node:
            if self.of(node, node.attributes) in ("absent", "blank"):
                return False
            node = node.parent
        return True

    def _style(self, node: LexborNode, inline: str | None) -> dict[str, str]:
        declared = self._declared.get(node.mem_id, [])
        if inline:
            own = (((vital, True, 0, 0, 0), name, value) for vital, name, value in _inline(inline))
            declared = [*declared, *own]
        return {name: value for _, name, value in sorted(declared, key=lambda each: each[0])}


def _is_absent(node: LexborNode, attributes: dict[str, str | None], style: dict[str, str]) -> bool:
    if style.get("mso-hide") == "all":
        return True
    if "display" in style:
        return style["display"] == "none"
    if node.tag == "dialog":
        return "open" not in attributes
    classes = attributes.get("class") or ""
    if _HIDING_CLASSES.intersection(classes.split()) and not _SHOWING_CLASS.search(classes):
        return True
    return "hidden" in attributes and attributes["hidden"] != "until-found"


def _is_invisible(node: LexborNode, style: dict[str, str]) -> bool:
    if style.get("visibility") in ("hidden", "collapse"):
        return True
    # Layouts set a size of 0 around elements that set their own, and fade whole sections in.
    is_nothing = any(_ZERO.fullmatch(style.get(name, "1")) for name in ("font-size", "opacity"))
    return is_nothing and (node.tag in ("span", "p", "font") or next(node.iter(), None) is None)


def _emphasis(style: dict[str, str], by_tag: Look) -> Look:
    if style.get("vertical-align") in ("super", "sub"):
        return "raised" if style["vertical-align"] == "super" else "lowered"
    is_lifted = style.get("position") == "relative" and (
        style.get("top", "").startswith("-") or _is_positive(style.get("bottom", ""))
    )
    is_lifted |= style.get("vertical-align") in ("top", "text-top") or _is_positive(
        style.get("vertical-align", "")
    )
    if is_lifted and "font-size" in style:
        return "raised"
    display = style.get("display", "")
    if by_tag == "shown" and display.endswith(("flex", "grid", "inline-block", "table-cell")):
        return "boxes"
    if by_tag == "shown" and display in ("block", "list-item", "table", "table-row"):
        return "block"
    if by_tag in ("shown", "bold") and (weight := style.get("font-weight")):
        return "bold" if weight in ("bold", "bolder", "600", "700", "800", "900") else "shown"
    return by_tag


def _is_positive(length: str) -> bool:
    return bool(re.match(r"[0.]*[1-9]", length))


def _hidden_columns(tree: LexborHTMLParser) -> Iterator[LexborNode]:
    """GitBook marks only the header of a column that it does not show."""
    for row in {
        e.parent.mem_id: e.parent for e in tree.css("th[data-hidden]") if e.parent
    }.values():
        places = {at for at, cell in enumerate(row.iter()) if "data-hidden" in cell.attributes}
        table = row.parent.parent if row.parent else None
        for other in (each for part in table.iter() for each in part.iter()) if table else ():
            yield from (cell for at, cell in enumerate(other.iter()) if at in places)


def _rules(sheet: LexborNode) -> Iterator[tuple[str, Sequence[tuple[bool, str, str]]]]:
    """Each selector that sets something that matters here, on any screen."""
    if (sheet.attrs.get("media") or "all").strip().lower() not in ("all", "screen"):
        return
    for outer in tinycss2.parse_stylesheet(sheet.text(), skip_comments=True):
        rules = [outer]
        if outer.type == "at-rule" and outer.content:
            condition = f"{outer.lower_at_keyword} {tinycss2.serialize(outer.prelude).strip()}"
            if condition.lower() in ("media screen", "media all") or condition.startswith("layer"):
                rules = tinycss2.parse_rule_list(outer.content, skip_comments=True)
        for rule in rules:
            if rule.type == "qualified-rule" and (declarations := _declarations(rule.content)):
                yield from ((each, declarations) for each in _selectors(rule.prelude))


def _selectors(prelude: Sequence[Any]) -> Iterator[str]:
    own: list[Any] = []
    for token in (*prelude, ","):
        if token == ",":
            selector, own = tinycss2.serialize(own).strip(), []
            # These style something beside the element's text, or take too long to match.
            if selector and not re.search(r"::|:(?:before|after|first-l|has\()", selector):
                yield selector
        else:
            own.append(token)


@lru_cache(1000)
def _inline(style: str) -> list[tuple[bool, str, str]]:
    return _declarations(style)


def _declarations(content: Any) -> list[tuple[bool, str, str]]:
    return [
        (each.important, name, tinycss2.serialize(each.value).strip().lower())
        for each in tinycss2.parse_blocks_contents(content, skip_comments=True)
        if each.type == "declaration"
        and (name := each.lower_name.removesuffix("-line")) in _PROPERTIES
    ]


def _specificity(selector: str) -> tuple[int, int, int]:
    classes = len(re.findall(r"[.\[]|:(?!not\()", selector))
    return selector.count("#"), classes, len(re.findall(r"(?:^|[\s>+~(])[a-zA-Z]", selector))
