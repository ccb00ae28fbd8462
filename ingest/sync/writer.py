"""Write one source's documents to the catalog and the index, so that a crash loses nothing.

A document is marked dirty before the two stores can disagree on it, and cleared once they agree.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Container, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import structlog

from ingest.chunk import PASSAGE_TOKENS, chunk
from knowledge import access
from knowledge.base import KnowledgeBase
from knowledge.catalog import (
    batches,
    dirty,
    documents,
    leases,
    passages,
    rules,
    sources,
    state,
    unembedded,
    vectors,
)
from knowledge.catalog.documents import Revision
from knowledge.catalog.leases import Lease
from knowledge.catalog.state import Collection
from knowledge.document import Document, Passage
from knowledge.errors import IndexDamagedError
from knowledge.index import Point
from knowledge.models import Vector
from knowledge.text import keywords

log = structlog.get_logger()

BATCH = 192
"""Passages embedded at once: two full Cohere calls."""
DOCUMENTS_PER_STEP = 50
_SAMPLE = "sample"


@dataclass
class Writer:
    """Makes one source's changes to the catalog and the index, under that source's lease."""

    base: KnowledgeBase
    source: str
    lease: Lease
    collection: Collection | None
    """None until the catalog has its first document."""
    _replaced_texts: set[str] = field(default_factory=set)

    async def cut(self, document: Document) -> list[Passage]:
        embedder = await self.base.embedder_of(await self._collection())
        limit = min(PASSAGE_TOKENS, embedder.max_tokens)
        return await asyncio.to_thread(chunk, document, embedder.count_tokens, limit)

    async def replace(self, revisions: Sequence[Revision], cut: Sequence[Passage]) -> None:
        """Store these documents with their passages, and embed new text unless that is put off."""
        paths = {each.document.id: each.paths for each in revisions}
        wanted = await self.base.catalog.read(rules.for_paths, self.source, paths)
        ruled = {key: access.rule_id(rule) for key, rule in wanted.items()}
        await self.lease.write(dirty.mark, self.source, ruled)
        await self._upsert(cut, ruled, {e.document.id for e in revisions if not e.is_embedded})
        self._replaced_texts |= await self.lease.write(
            documents.replace, self.source, revisions, cut
        )
        await self._settle(ruled, cut)

    async def embed(self, cut: Sequence[Passage]) -> None:
        """Store these passages' vectors ahead of them, so that `repair` needs no model."""
        await self._vectors(await self._collection(), cut)

    async def lacks_vectors(self, cut: Sequence[Passage]) -> set[str]:
        """The documents of those passages that would have to be embedded."""
        collection = await self._collection()
        texts = await self._texts(collection, cut)
        stored = await self.base.catalog.read(vectors.load, collection.identity, texts)
        missing = texts.keys() - stored.keys()
        return {each.document for each in cut if each.text_hash in missing}

    async def complete(self, ids: Sequence[str]) -> None:
        """Give documents that were indexed by their words alone their vectors too."""
        await self.lease.write(dirty.mark, self.source, ids)
        ruled, cut = await self.copy_to_index(ids, embeds_all=True)
        await self.lease.write(unembedded.clear, self.source, ids)
        await self._settle({key: ruled.get(key) for key in ids}, cut)

    async def remove(self, ids: Sequence[str]) -> None:
        for batch in batches(ids):
            await self.lease.write(dirty.mark, self.source, batch)
            self._replaced_texts |= await self.lease.write(documents.remove, self.source, batch)
        await self.repair()

    async def hold(self, ids: Sequence[str], *, held: bool) -> None:
        for batch in batches(ids):
            await self.lease.write(documents.hold, self.source, batch, held=held)

    async def repair(self) -> None:
        """Make the index agree with the catalog on every dirty document."""
        marked = await self.base.catalog.read(dirty.of, self.source)
        for batch in batches(marked, DOCUMENTS_PER_STEP):
            ruled, cut = await self.copy_to_index(batch)
            await self._settle({key: ruled.get(key) for key in batch}, cut)

    async def restore_lost_points(self) -> None:
        """Refill the index, if it was deleted, swapped or restored from a backup."""
        if not self.collection:
            return
        name, index, catalog = self.collection.name, self.base.index, self.base.catalog
        try:
            indexed = await asyncio.to_thread(index.count, name, self.source)
        except IndexDamagedError as error:  # As after a write to a full disk.
            log.warning("the index is damaged, and is refilled from the catalog", cause=str(error))
            await asyncio.to_thread(index.drop, name)
            await catalog.write(
                sources.request_sync, set(await catalog.read(sources.names)) - {self.source}
            )
            indexed = 0
        if indexed != await catalog.read(passages.count, self.source):
            known = await catalog.read(documents.known, self.source)
            for batch in batches(list(known)):
                await self.lease.write(dirty.mark, self.source, batch)
            await asyncio.to_thread(index.prune, name, self.source, None, [])
            await self.repair()

    async def copy_to_index(
        self, ids: Sequence[str], *, embeds_all: bool = False
    ) -> tuple[dict[str, str], list[Passage]]:
        read = self.base.catalog.read
        ruled = await read(documents.rule_ids, self.source, ids)
        cut = await read(passages.of_documents, self.source, ids)
        put_off = () if embeds_all else await read(unembedded.among, self.source, ids)
        await self._upsert(cut, ruled, put_off)
        return ruled, cut

    async def finish(self) -> None:
        """Clear away what the sync has left unused.

        Vectors are dropped last, so that a page that only moved is not embedded again.
        """
        await self.repair()
        for batch in batches(list(self._replaced_texts)):
            await self.lease.write(vectors.drop_unused, batch)
        await self.drop_unused_rules()

    async def drop_unused_rules(self) -> None:
        if await self.base.catalog.read(rules.unused):
            await self.lease.write(rules.drop_unused)

    async def _collection(self) -> Collection:
        if not self.collection:
            first = await self.base.new_collection()
            self.collection = await self.lease.write(state.use_first, first)
        return self.collection

    async def _upsert(
        self, cut: Sequence[Passage], ruled: Mapping[str, str], put_off: Container[str]
    ) -> None:
        """The documents that are `put_off` are indexed by their words alone."""

        def point(passage: Passage, dense: Mapping[str, Vector]) -> Point:
            vector = None if passage.document in put_off else dense.get(passage.text_hash)
            return Point(
                id=passage.id,
                source=passage.source,
                document=passage.document,
                rule=ruled[passage.document],
                dense=None if vector is None else vector.tolist(),
                keywords=keywords.for_passage(passage.search_text, foreign=passage.is_foreign),
            )

        def upsert(
            name: str, batch: Sequence[Passage], dense: Mapping[str, Vector], size: int
        ) -> None:
            self.base.index.upsert(name, [point(each, dense) for each in batch], size)

        for batch in batches(cut, BATCH):
            collection = await self._collection()
            dense = await self._vectors(collection, [e for e in batch if e.document not in put_off])
            size = await self._dimensions(collection)
            await asyncio.to_thread(upsert, collection.name, batch, dense, size)

    async def _vectors(self, collection: Collection, cut: Sequence[Passage]) -> dict[str, Vector]:
        texts = await self._texts(collection, cut)
        found = await self.base.catalog.read(vectors.load, collection.identity, texts)
        missing = {key: text for key, text in texts.items() if key not in found}
        return found | await self._embedded(collection, missing) if missing else found

    async def _embedded(self, collection: Collection, texts: dict[str, str]) -> dict[str, Vector]:
        embedder = await self.base.embedder_of(collection)
        fresh = dict(zip(texts, await embedder.embed_passages([*texts.values()]), strict=True))
        await self.lease.write(vectors.save, collection.identity, fresh)
        return fresh

    async def _dimensions(self, collection: Collection) -> int:
        """The index must know them even before any passage is embedded."""
        known = await self.base.catalog.read(vectors.dimensions, collection.identity)
        return known or len((await self._embedded(collection, {_SAMPLE: _SAMPLE}))[_SAMPLE])

    async def _texts(self, collection: Collection, cut: Sequence[Passage]) -> dict[str, str]:
        """What to embed, by hash. Nothing, if it must stay inside and the embedder is outside."""
        if cut and not (await self.base.catalog.read(rules.policy_of, self.source)).external_models:
            embedder = await self.base.embedder_of(collection)
            await embedder.locate()
            if embedder.is_outside:
                return {}
        return {passage.text_hash: passage.search_text for passage in cut}

    async def _settle(self, ruled: Mapping[str, str | None], cut: Sequence[Passage]) -> None:
        if self.collection:
            keep = [passage.id for passage in cut]
            await asyncio.to_thread(
                self.base.index.prune, self.collection.name, self.source, list(ruled), keep
            )
        await self.lease.write(dirty.clear, self.source, ruled)


@asynccontextmanager
async def writing(
    base: KnowledgeBase, source: str, on_wait: Callable[[], None]
) -> AsyncIterator[Writer]:
    """Become the source's only writer."""
    async with leases.hold(base.catalog, f"sync {source}", on_wait) as lease:
        yield Writer(base, source, lease, (await base.catalog.read(state.get)).collection)
