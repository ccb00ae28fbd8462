"""A set's documents as a source, so that they take the same path as a wiki's."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

from bot.evaluate.cases import json_lines
from ingest.formats import markdown
from ingest.sources.folder import FolderSettings
from ingest.sources.protocols import Entry, SourceContext
from ingest.sources.settings import SourceSettings
from knowledge.access import EVERYONE
from knowledge.document import Document, digest
from knowledge.errors import SourceError, UsageError


def source_of(folder: Path) -> SourceSettings:
    if (folder / "pages").is_dir():
        return FolderSettings(path=folder / "pages")
    if (file := folder / "corpus.jsonl").is_file():
        return CorpusSettings(type="corpus", readers=(EVERYONE,), file=file.resolve())
    raise UsageError(f"{folder} holds neither pages/ nor corpus.jsonl.")


class CorpusSettings(SourceSettings):
    """The settings of a source that reads a set's corpus.jsonl."""

    file: Path
    concurrency: int = 16

    @property
    def location(self) -> str:
        return str(self.file)

    def open(self, context: SourceContext) -> "Corpus":
        return Corpus(context.name, self.file)


class Corpus:
    """Offers each line of a corpus.jsonl as a document."""

    def __init__(self, name: str, file: Path) -> None:
        self._name = name
        self._file = file

    async def list(self) -> AsyncIterator[Entry]:
        for where, record in await asyncio.to_thread(tuple, json_lines(self._file)):
            if not record.keys() >= {"_id", "text"}:
                raise SourceError(f'{where} needs "_id" and "text".')
            key = str(record["_id"])
            details = str(record.get("title") or ""), str(record["text"])
            yield Entry(key, digest(*details), key, details=details)

    async def fetch(self, entry: Entry) -> Document:
        title, text = entry.details
        page = await asyncio.to_thread(markdown.parse, text.encode(errors="replace"))
        return Document(self._name, entry.id, title, page.markdown)

    async def aclose(self) -> None:
        """Nothing to close."""
