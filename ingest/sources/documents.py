"""Make a document of a parsed page."""

from contextlib import suppress
from urllib.parse import urldefrag, urljoin

from ingest.formats import Page
from ingest.sources import wikilinks
from knowledge.document import Document
from knowledge.text.markup import LINK, storable


def document_of(page: Page, source: str, key: str, url: str, updated_at: float | None) -> Document:
    page = wikilinks.resolved(page, lambda _: "")  # Any that its source has not found a page for.
    links: dict[str, None] = {}
    for link in LINK.finditer(page.markdown):
        with suppress(ValueError):
            links[urldefrag(urljoin(url, link["url"])).url] = None
    return Document(
        source=source,
        id=key,
        title=_storable(page.title),
        markdown=_storable(page.markdown),
        url=url,
        updated_at=updated_at,
        author=_storable(page.author),
        links=tuple(each for each in links if each != url and not each.startswith("mailto:")),
        is_deprecated=page.is_deprecated,
        review_at=page.review_at,
        addresses=tuple(map(_storable, page.addresses)),
        labels=tuple(map(_storable, page.labels)),
        unread=tuple(map(_storable, page.unread)),
    )


def _storable(text: str) -> str:
    return storable(text).replace("\r", "")
