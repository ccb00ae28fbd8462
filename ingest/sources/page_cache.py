"""Pages kept between syncs, for sources that must read a page in order to list the others."""

import asyncio
import json
import uuid
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ingest.formats import Page, files
from ingest.sources.documents import document_of
from ingest.sources.protocols import Entry
from knowledge.document import Document, digest
from knowledge.errors import SourceError


@dataclass(frozen=True)
class CachedPage:
    """A page as it was last read, with the source's own notes on it."""

    page: Page
    url: str
    notes: dict[str, str] = field(default_factory=dict)
    """What the source needs in order to tell whether the page has changed."""
    reading: str = ""
    """How it was read. The cache sets it."""

    @property
    def is_read_as_now(self) -> bool:
        """False if Footnote would now read it better. Its notes and links still hold."""
        return self.reading == files.reading()

    def entry(self, key: str, path: str) -> Entry:
        page = self.page
        return Entry(key, digest(page.title, page.markdown, page.updated_at, self.url, path), path)

    def document(self, source: str, key: str) -> Document:
        return document_of(self.page, source, key, self.url, self.page.updated_at)


_JSON = TypeAdapter(CachedPage)


def erase(source_folder: Path, keys: Iterable[str]) -> None:
    for key in keys:
        for file in source_folder.glob(f"*/{digest(key)}"):
            file.unlink(missing_ok=True)


@dataclass(frozen=True)
class PageCache:
    """One source's cached pages, as files in a folder."""

    folder: Path
    barred: frozenset[str]

    async def get(self, key: str) -> CachedPage | None:
        try:
            return _JSON.validate_json(
                await asyncio.to_thread((self.folder / digest(key)).read_bytes)
            )
        except (OSError, ValidationError):
            return None

    async def put(self, key: str, cached: CachedPage) -> None:
        def write() -> None:
            self.folder.mkdir(parents=True, exist_ok=True)
            written = asdict(cached) | {"reading": files.reading()}
            draft = self.folder / uuid.uuid4().hex
            draft.write_text(json.dumps(written, ensure_ascii=False), "utf-8", errors="replace")
            draft.replace(self.folder / digest(key))

        try:
            if key not in self.barred:
                await asyncio.to_thread(write)
        except OSError as error:
            raise SourceError(f"{self.folder} cannot be written ({error.strerror}).") from error

    async def keep_only(self, keys: Iterable[str]) -> None:
        def prune() -> None:
            kept = set(map(digest, keys))
            for file in self.folder.glob("*"):
                if file.name not in kept:
                    file.unlink(missing_ok=True)

        await asyncio.to_thread(prune)
