"""A source for Footnote that reads a JSON file of questions, each with its answer."""

import asyncio
import json
from collections.abc import AsyncIterator

from ingest.sources.api import (
    Document,
    Entry,
    LocalPath,
    SourceContext,
    SourceError,
    SourceSettings,
    digest,
)


class FaqSettings(SourceSettings):
    """The keys of its table in footnote.toml, beside those that every source has."""

    shapes_documents = frozenset({"url"})

    file: LocalPath
    url: str = ""
    """The page where people can read these answers."""

    @property
    def location(self) -> str:
        return str(self.file)

    def open(self, context: SourceContext) -> "Faq":
        return Faq(self, context)


class Faq:
    """Each question is a document."""

    def __init__(self, settings: FaqSettings, context: SourceContext) -> None:
        self._settings = settings
        self._name = context.name

    async def list(self) -> AsyncIterator[Entry]:
        file = self._settings.file
        try:
            answers = json.loads(await asyncio.to_thread(file.read_bytes))
        except (OSError, ValueError) as error:  # To list nothing would mean that all is deleted.
            raise SourceError(f"{file} cannot be read: {error}") from error
        for question, answer in answers.items():
            yield Entry(id=question, version=digest(answer), path=question, details=answer)

    async def fetch(self, entry: Entry) -> Document:
        url = self._settings.url
        return Document(self._name, entry.id, title=entry.id, markdown=entry.details, url=url)

    async def aclose(self) -> None:
        """It holds no connection."""
