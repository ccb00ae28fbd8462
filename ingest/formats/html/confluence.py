"""What a page of Confluence's HTML export says about itself, around its text."""

import re
from dataclasses import replace

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ingest.formats import Page, timestamp

AROUND_THE_TEXT = "#main-header, .page-metadata, .pageSection:has(#comments, #labels, #likes)"

_DATE = re.compile(r"\w+\.? \d\d?, \d{4}|\d\d? \w+\.?,? \d{4}|\d+[-/.]\d+[-/.]\d+")


def is_exported(tree: LexborHTMLParser) -> bool:
    """Its title is such as "Space : Page"."""
    is_its_text = tree.css_first("#main-content.wiki-content, #main-header #title-text")
    return bool(is_its_text) and " : " in _words(tree.css_first("title"))


def with_its_facts(page: Page, tree: LexborHTMLParser) -> Page:
    """Its own title, author and date, and its place in the tree of pages."""
    space, *ancestors = [_words(each) for each in tree.css("#breadcrumbs li")] or [""]
    whole = _words(tree.css_first("title"))
    title = whole.removeprefix(f"{space} : ") if space else whole.partition(" : ")[2]
    days = _DATE.findall(_words(tree.css_first(".page-metadata"))[:500])
    below_home = ancestors[1:] if ancestors[:1] in ([space], [f"{space} Home"]) else ancestors
    return replace(
        page,
        title=title,
        author=_words(tree.css_first(".page-metadata .author")),
        updated_at=timestamp(days[-1]) if days else None,
        ancestors=tuple(below_home),
    )


def _words(element: LexborNode | None) -> str:
    return " ".join(element.text().split()) if element else ""
