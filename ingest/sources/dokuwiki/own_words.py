"""Keep of a rendered page only what all its readers are shown.

The wiki renders a page with the rights of Footnote's account. So whatever a plugin has brought in
from other pages may be more than the page's readers may see.
"""

import re
import unicodedata
from collections.abc import Sequence

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ingest.formats import html

# A block is left out unless it has one of DokuWiki's own classes, or one of the plugins wrap and
# note, which only style text.
_ITS_OWN = (
    "level1 level2 level3 level4 level5 li table inline no footnotes fn content "
    "plugin_wrap wikinote noteclassic noteimportant notewarning notetip"
)
_BLOCKS = ("div", "table", "ul[class]", '[class*="plugin_"]')
_LEFT_OUT = "data-left-out"
_LINES = ("li", "tr", "dl", "p", "h1", "h2", "h3", "h4", "h5")
_LINK = re.compile(r"\[\[([^\[\]|#?]*)[^\[\]|]*\|?([^\[\]]*)")  # Its target, and its label.
_CAMEL_CASE = re.compile(r"\b[A-Z]+[a-z]+[A-Z][A-Za-z]*\b")  # A link, where `camelcase` is on.
# As in a page's id, where other letters only lose their accents.
_SPELT_OUT = str.maketrans(
    {"ä": "ae", "ö": "oe", "ü": "ue", "æ": "ae", "ð": "dh", "þ": "th"}
    | {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "ħ": "h"}
)


def to_markdown(
    rendered: str, source: str, page: str, url: str, kept: Sequence[str] = ()
) -> tuple[str, list[str]]:
    """The page, and the classes of the blocks with words that were left out. This blocks.

    `source` is the page as its author wrote it, `page` is its id, and `kept` are further classes.
    """
    tree = LexborHTMLParser(rendered)
    is_foreign = "".join(f":not(.{each})" for each in (*_ITS_OWN.split(), *kept))
    foreign = tree.css(", ".join(block + is_foreign for block in _BLOCKS))
    classes = ((each.attrs.get("class") or "").split() for each in foreign if each.text().strip())
    left_out = sorted({each[0] for each in classes if each})
    for each in (*foreign, *map(_line_of, _links_not_in(source, page, tree))):
        each.attrs[_LEFT_OUT] = ""
    for each in _footnotes_without_a_mark(tree):
        each.attrs[_LEFT_OUT] = ""
    options = {"without": f"[{_LEFT_OUT}]", "dead_links": "a.wikilink2"}
    return html.to_markdown(tree.html or "", url, **options), left_out


def _links_not_in(source: str, page: str, tree: LexborHTMLParser) -> list[LexborNode]:
    """The links to pages that the author did not write, as in a plugin's plain list of pages.

    A link is the author's if the source has one to a page of that name, or with those words.
    """
    links = _LINK.findall(source)
    names = {*map(_name_of, (*(each for each, _ in links), *_CAMEL_CASE.findall(source)))}
    if "" in names:  # Such as [[..:]], which leads to this page or to a namespace above it.
        names |= {*map(_name_of, page.split(":"))}
    labels = {_name_of(label or target) for target, label in links} - {""}
    return [
        each
        for each in tree.css('a.wikilink1:not([href^="#"])')
        if _name_of(each.attrs.get("data-wiki-id") or each.attrs.get("title") or "") not in names
        if _name_of(each.text()) not in labels
    ]


def _name_of(page: str) -> str:
    """The last step of an id, or of a link as it was typed, in a spelling that both share.

    A namespace's start page goes by that namespace.
    """
    spelt = unicodedata.normalize("NFKD", page.casefold().translate(_SPELT_OUT))
    steps = ["".join(filter(str.isalnum, each)) for each in re.split(r"[:;/]", spelt)]
    return next((each for each in reversed(steps) if each not in ("", "start")), "")


def _line_of(link: LexborNode) -> LexborNode:
    """The item, row or paragraph that holds it, where a plugin may put more of that page."""
    node = link.parent
    while node and node.tag not in _LINES:
        node = node.parent
    return node or link


def _footnotes_without_a_mark(tree: LexborHTMLParser) -> list[LexborNode]:
    """An included page's footnotes join the host's at the end, outside the plugin's own block."""
    marks = {f"#{each.id}" for each in tree.css("a.fn_top")}
    marks -= {f"#{each.id}" for each in tree.css(f"[{_LEFT_OUT}] a.fn_top")}
    return [
        footnote
        for footnote in tree.css("div.fn")
        if marks.isdisjoint(each.attrs.get("href") for each in footnote.css("a.fn_bot"))
    ]
