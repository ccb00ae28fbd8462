"""Find the pages that a person means by an id, an address or a title."""

from collections.abc import Iterable
from urllib.parse import unquote

from bot.app import App
from knowledge.catalog import documents

PageKey = tuple[str, str]
"""A source, and an id in it."""


class Names:
    def __init__(self, pages: Iterable[tuple[str, str, str, str]]) -> None:
        self.keys: dict[str, list[PageKey]] = {}
        for source, key, title, url in pages:
            for name in {key, f"{source}:{key}", title.casefold(), unquote(url)} - {""}:
                self.keys.setdefault(name, []).append((source, key))

    @classmethod
    async def of(cls, app: App) -> "Names":
        return cls(await app.catalog.read(documents.names, list(app.settings.sources)))

    def find(self, name: str) -> list[PageKey]:
        spellings = (name, name.casefold(), unquote(name.partition("#")[0]))
        return next(filter(None, map(self.keys.get, spellings)), [])
