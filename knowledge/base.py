"""The stores and the embedder that ingest writes with and search reads with."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from knowledge.catalog import Catalog, state
from knowledge.catalog.state import Collection
from knowledge.errors import ModelError, SettingsError
from knowledge.index import Index
from knowledge.models import Embedder

_OTHER_PREFIXES = (
    "The index was built with other prefixes than {} now gets, and still uses those. "
    "Run `footnote reindex` to switch."
)


@dataclass(frozen=True)
class KnowledgeBase:
    """The catalog, the index and the embedder, which must agree with each other."""

    catalog: Catalog
    index: Index
    embedder: Embedder
    """The one that the settings choose. A collection may have been built with another."""
    embedder_named: Callable[[str], Embedder]

    async def new_collection(self) -> Collection:
        return Collection.new(self.embedder.name, await self.embedder.identity())

    async def embedder_of(self, collection: Collection) -> Embedder:
        """The embedder that built a collection. No other's vectors can be compared with its."""
        advice = "Run `footnote reindex` to switch to the embedder in the settings."
        embedder = self.embedder
        if embedder.name != collection.embedder:
            try:
                embedder = await asyncio.to_thread(self.embedder_named, collection.embedder)
                await embedder.as_for(collection.identity)
            except (ModelError, SettingsError) as error:
                raise ModelError(f"The index needs its own embedder. {error} {advice}") from error
        if not (own := await embedder.as_for(collection.identity)):
            raise ModelError(f"{embedder.name} has changed since the index was built. {advice}")
        return own

    async def tidy(self) -> bool:
        """Have the index compacted, if it needs that. True while that goes on."""
        collection = (await self.catalog.read(state.get)).collection
        return collection is not None and await asyncio.to_thread(self.index.tidy, collection.name)

    async def wait_until_tidy(self) -> None:
        while await self.tidy():  # noqa: ASYNC110 (another process may be doing it)
            await asyncio.sleep(0.1)

    def notice_about(self, collection: Collection | None) -> str | None:
        if collection is None:
            return None
        if collection.embedder == self.embedder.name:
            is_current = self.embedder.is_set_up_as(collection.identity)
            return None if is_current else _OTHER_PREFIXES.format(collection.embedder)
        return (
            f"The index was built with {collection.embedder} and still uses it. "
            f"Run `footnote reindex` to switch to {self.embedder.name}."
        )
