"""Put into plain HTML what Notion, Confluence, MkDocs and Sphinx say with classes of their own.

Their meaning is in style sheets and scripts, which are never fetched.
"""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ingest.formats.html import icons

_HIDDEN = ("style", "display: none !important")
# By selector, the attribute that says the same to the converter.
_SAME_AS = {
    ".page-header-icon, .collection-content .icon, .properties .icon, .link-to-page .icon": _HIDDEN,
    ".user-icon, .toc-macro, .footnote-backref, .md-content__button": _HIDDEN,
    ".to-do-children-checked": ("class", ""),  # Struck out, but only to show that it is done.
    "table.highlighttable": ("role", "presentation"),
    ".admonition, aside.sidebar, aside.topic, .wiki-content .panel": ("data-callout", ""),
    ".confluence-information-macro-information": ("data-callout", "Info"),
    ".confluence-information-macro-note": ("data-callout", "Note"),
    ".confluence-information-macro-tip": ("data-callout", "Tip"),
    ".confluence-information-macro-warning": ("data-callout", "Warning"),
    ".expand-container": ("data-tab", ""),
    ".admonition-title, .sidebar-title, .topic-title, .panelHeader": ("data-title", ""),
    ".confluence-information-macro > .title, .expand-control": ("data-title", ""),
}
_SIDE_BY_SIDE = (
    ".selected-value, .status-macro, .property-row .user, .collection-content .user, "
    ".property-row td > a, .collection-content td > a"
)
_NO_TITLE = re.compile(r"(?i)\s*click here to expand\W*")


def make_plain(tree: LexborHTMLParser) -> None:
    icons.write_out(tree)
    for selector, (name, value) in _SAME_AS.items():
        for each in tree.css(selector):
            each.attrs[name] = value
    for each in tree.css(".expand-control"):
        if _NO_TITLE.fullmatch(each.text()):
            _hide(each)
    for each in tree.css("figure.callout"):
        _join_its_icon(each)
    tags = {each.mem_id: each for each in tree.css(_SIDE_BY_SIDE)}
    for each in tags.values():
        if each.next and each.next.mem_id in tags:
            each.insert_after(", ")


def _join_its_icon(callout: LexborNode) -> None:
    """Notion sets it in a box of its own, beside the text."""
    boxes = list(callout.iter())
    if len(boxes) > 1 and boxes[0].css_first(".icon") and len(icon := boxes[0].text().strip()) < 9:
        _hide(boxes[0])
        icons.put_before_its_text(boxes[1], f"{icon} ")


def _hide(element: LexborNode) -> None:
    name, value = _HIDDEN
    element.attrs[name] = value
