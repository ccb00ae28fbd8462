"""Where documents come from. A source lists and fetches; `sync.py` does everything else."""

from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol
from urllib.parse import urldefrag, urljoin

from ingest.formats import Page
from knowledge.access import Paths
from knowledge.catalog.grants import Account, Grant
from knowledge.document import Document
from knowledge.errors import SourceError
from knowledge.text.markup import LINK, storable


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    version: str
    """Changes whenever the document may have."""
    path: str
    """What `restrict` and `exclude` patterns are matched against."""
    grant: Grant | None = None
    """From a source that reports permissions."""
    aliases: tuple[str, ...] = ()
    """The paths of links to it. A restriction on one of them covers the document."""

    @property
    def paths(self) -> Paths:
        return self.path, *self.aliases


@dataclass(frozen=True)
class Unlisted:
    """A part of the source that could not be listed. What was known of it is kept."""

    name: str
    reason: str
    prefix: str | None = None
    """What the ids in it start with, if not with its name."""


@dataclass(frozen=True)
class Gone:
    """A document that is known to be deleted or excluded, so that no gap keeps it."""

    id: str


class Source(Protocol):
    def list(self) -> AsyncIterator[Entry | Unlisted | Gone | Account]:
        """Every document, cheaply, and whom their grants name. Raise rather than end early."""

    async def fetch(self, entry: Entry) -> Document:
        """Raise DocumentError if this one document cannot be had. Several run at once."""

    async def aclose(self) -> None: ...


@dataclass(frozen=True)
class SourceContext:
    name: str
    """As in [sources.NAME]."""
    environment: Mapping[str, str]
    folder: Path
    """Where this source may keep files between syncs. Losing those costs only time."""
    purged: frozenset[str] = frozenset()
    """The documents of which no copy may be kept."""

    def secret(self, variable: str) -> str:
        if variable not in self.environment:
            raise SourceError(f"{variable} is not set. Put it in the environment or in .env.")
        return self.environment[variable]


def document_of(page: Page, source: str, key: str, url: str, updated_at: float | None) -> Document:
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
        labels=tuple(map(_storable, page.labels)),
    )


def _storable(text: str) -> str:
    return storable(text).replace("\r", "")
