"""Tell HTML and MDX components from text that only looks like a tag, such as <your-name>."""

import re
from collections import defaultdict
from collections.abc import Mapping
from html import escape

from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from ingest.formats.markdown import containers

_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,999}+\}){0,999}+\}){0,2000}+\}"
_VALUE = rf"""(?:"[^"]{{0,2000}}+"|'[^']{{0,2000}}+'|{_BRACES}|[^\s"'=<>`{{]{{1,2000}}+)"""
_TAG = re.compile(
    r"<(?P<ends>/)?(?P<name>[A-Za-z][\w.-]{0,60}+)"
    rf"(?P<attributes>(?:\s++(?:[\w:.@-]++(?:\s*+=\s*+{_VALUE})?|{_BRACES})){{0,60}}+)"
    r"\s*+(?P<empty>/)?>"
)
_RAW = re.compile(r"<(script|style|pre|svg)(?=[\s>])", re.I)
_NEED_NO_END = {"br", "hr", "img", "wbr", "p", "li", "tr", "td", "th", "dt", "dd"}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "caption", "center", "col", "colgroup", "dd"),
    *("details", "dialog", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "iframe", "li", "main", "nav", "ol", "p"),
    *("section", "summary", "table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul", "template"),
}
_INLINE = {
    *("a", "abbr", "audio", "b", "big", "br", "button", "cite", "code", "del", "dfn", "em", "font"),
    *("i", "img", "input", "ins", "kbd", "label", "link", "mark", "meta", "noscript", "object"),
    *("option", "path", "picture", "pre", "q", "s", "samp", "script", "select", "small", "source"),
    *("span", "strike", "strong", "style", "sub", "sup", "svg", "time", "tt", "u", "var", "video"),
    "wbr",
}
_HTML = _BLOCKS | _INLINE
_AROUND_PARAGRAPHS = _BLOCKS | {"del", "s", "strike", "span"}
_OPTION = re.compile(r"\{[^{}]{1,300}\}")
_JSX_STYLE = re.compile(r"style=\{\{(.*?)\}\}", re.S)


def inline_tag(state: StateInline, silent: bool) -> bool:
    """Note whatever looks like a tag. `settle` decides what it is."""
    if state.src[state.pos] != "<" or not (tag := _TAG.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("tag", "", 0).meta["tag"] = tag
    state.pos = tag.end()
    return True


def line_of_tags(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A line of nothing but tags is a block of its own, and what follows is Markdown again."""
    at = begin = state.bMarks[start] + state.tShift[start]
    if state.is_code_block(start) or not (tag := _TAG.match(state.src, at)):
        return False
    if tag["name"].lower() not in _AROUND_PARAGRAPHS and not tag["name"][0].isupper():
        return False
    while tag:
        at = tag.end()
        tag = _TAG.match(state.src, at + state.src.startswith(" ", at))
    last = start + state.src.count("\n", begin, at)
    if last >= end or state.src[at : state.eMarks[last]].strip():
        return False
    if not silent:
        token = state.push("inline", "", 0)
        token.content, token.children = f"{state.src[begin:at]}\n", []
        state.line = last + 1
    return True


def raw_element(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """An element that holds no Markdown. One that is never closed is only being talked about."""
    begin = state.bMarks[start] + state.tShift[start]
    if state.is_code_block(start) or not (opened := _RAW.match(state.src, begin)):
        return False
    following = re.compile(rf"<(/?){opened[1]}[\s>]", re.I).search(state.src, opened.end())
    if not following or not following[1]:
        return False
    last = start + state.src.count("\n", begin, following.start())
    if last >= end:
        return False
    if not silent:
        lines = state.getLines(start, last + 1, state.blkIndent, True)
        state.push("html_block", "", 0).content = lines
        state.line = last + 1
    return True


def settle(state: StateCore) -> None:
    """Write each tag as HTML or as text. One that is never closed is mostly a placeholder."""
    tokens = [each for block in state.tokens for each in block.children or () if each.type == "tag"]
    unclosed: defaultdict[str, list[Token]] = defaultdict(list)
    for token in tokens:
        tag = token.meta["tag"]
        alike = unclosed[tag["name"].lower()]
        if not tag["ends"] and not tag["empty"]:
            alike.append(token)
        elif tag["ends"] and alike:
            token.meta["is_paired"] = alike.pop().meta["is_paired"] = True
    labels: dict[str, str] = {}  # Docusaurus may list them apart from the tabs, by value.
    for token in tokens:
        tag, token.type = token.meta["tag"], "html_inline"
        if tag["name"] == "Tabs":
            options = (
                containers.arguments(each.replace(":", "=")) for each in _OPTION.findall(tag[0])
            )
            labels |= {e["value"]: e["label"] for e in options if e.keys() >= {"value", "label"}}
        token.content = _written(tag, labels, is_paired="is_paired" in token.meta)


def _written(tag: re.Match[str], labels: Mapping[str, str], *, is_paired: bool) -> str:
    name, attributes = tag["name"], tag["attributes"]
    is_markup = is_paired or bool(tag["empty"]) or "=" in attributes
    is_component = name[0].isupper() and not (name.isupper() and name.lower() in _HTML)
    if is_component and name.lower() not in _NEED_NO_END | {"table", "div", "span"} and is_markup:
        return _component(tag, labels, is_paired=is_paired)
    stands_alone = name.lower() in _NEED_NO_END or tag["ends"] or "hidden" in attributes.split()
    if name.lower() not in _HTML or not (is_markup or stands_alone):
        return escape(tag[0])
    # JSX closes any element with a slash. HTML would leave it open, around the rest of the page.
    ending = f"</{name}>" if tag["empty"] and name.lower() not in ("br", "p") else ""
    return _JSX_STYLE.sub(_css, tag[0]).replace("className=", "class=") + ending


def _component(tag: re.Match[str], labels: Mapping[str, str], *, is_paired: bool) -> str:
    """What is inside a component is shown, and so is its title."""
    name, given = tag["name"], containers.arguments(tag["attributes"])
    if given.get("value") in labels:
        given.setdefault("label", labels[given["value"]])
    if is_paired and containers.is_one(name):
        return containers.CLOSING if tag["ends"] else containers.opening(name, given)
    said = (given.get(key) for key in ("title", "label", "text", "description", "caption"))
    words = ": ".join(escape(each) for each in said if each)
    return f"{words}: " if words and is_paired else words


def _css(jsx: re.Match[str]) -> str:
    """{{textDecoration: 'line-through'}} is "text-decoration: line-through"."""
    words = re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", jsx[1])
    css = re.sub("[\"']", "", words).replace(",", ";")
    return f'style="{css}"'
