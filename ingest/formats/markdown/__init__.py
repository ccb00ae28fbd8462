"""Markdown as wikis and site generators keep it.

A page is rendered as its site would render it, and the result is read like any other web page.
So hidden, struck and raised text mean the same in both.
"""

from dataclasses import replace

from ingest.formats import Page, html
from ingest.formats.markdown import comments, front_matter, parser, templates
from ingest.formats.text import decode


def parse(data: bytes) -> Page:
    page = front_matter.read(decode(data))
    title = templates.as_html(page.title).strip()
    seen = as_seen(page.markdown)
    if seen == page.markdown.strip():  # It stays exactly as it is, and so counts as unchanged.
        seen = page.markdown
    unread = templates.unread(comments.removed(page.markdown))
    return replace(page, markdown=seen, title=title, unread=unread)


def as_seen(written: str) -> str:
    """Plain Markdown that holds what a reader of the rendered page sees, and nothing else."""
    return html.to_markdown(parser.render(templates.as_html(comments.removed(written))))
