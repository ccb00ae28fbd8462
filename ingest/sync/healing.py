"""Refill an index that has lost passages under a running bot. It needs no source and no model."""

import asyncio
from collections.abc import Collection

import structlog

from ingest.sync.writer import DOCUMENTS_PER_STEP, Writer
from knowledge.base import KnowledgeBase
from knowledge.catalog import batches, dirty, documents, leases, passages, state
from knowledge.errors import IndexDamagedError

log = structlog.get_logger()


async def heal(base: KnowledgeBase, sources: Collection[str]) -> None:
    """Refill the index from the catalog, if it has been lost.

    It does not wait for a sync, which may hold its source for an hour.
    """
    for name in sources:
        # Twice, since a sync may remove pages between the two counts.
        if await _lacks_passages(base, name) and await _lacks_passages(base, name):
            log.warning(
                "the index has lost passages, and is refilled from the catalog", source=name
            )
            await _refill(base, name)


async def _lacks_passages(base: KnowledgeBase, source: str) -> bool:
    """A sync writes to the index first, so the index should never have fewer than the catalog."""
    if not (collection := (await base.catalog.read(state.get)).collection):
        return False
    stored = await base.catalog.read(passages.count, source)
    try:
        return await asyncio.to_thread(base.index.count, collection.name, source) < stored
    except IndexDamagedError:
        await asyncio.to_thread(base.index.drop, collection.name)
        return True


async def _refill(base: KnowledgeBase, source: str) -> None:
    catalog = base.catalog
    async with leases.hold(catalog, "heal the index") as lease:
        for batch in batches(list(await catalog.read(documents.known, source)), DOCUMENTS_PER_STEP):
            before = await catalog.read(state.get)
            await Writer(base, source, lease, before.collection).copy_to_index(batch)
            if (await catalog.read(state.get)).generation != before.generation:
                await lease.write(dirty.mark, source, batch)  # The sync's own repair sees to them.
        await lease.write(state.next_generation)  # What was cached meanwhile is incomplete.
