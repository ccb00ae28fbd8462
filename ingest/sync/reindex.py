"""Build a new index from the catalog, and switch to it. The old one answers until then."""

import asyncio
from contextlib import AsyncExitStack

from ingest.registry import SourceRegistry
from ingest.sync.embedding import embed_the_rest
from ingest.sync.progress import Progress, quietly
from ingest.sync.repair import repair_all
from ingest.sync.writer import DOCUMENTS_PER_STEP, Writer, writing
from knowledge.base import KnowledgeBase
from knowledge.catalog import (
    batches,
    documents,
    leases,
    passages,
    sources,
    state,
    vectors,
)
from knowledge.catalog.leases import Lease
from knowledge.catalog.state import Collection
from knowledge.document import Passage


async def reindex(
    base: KnowledgeBase, configured: set[str], progress: Progress = quietly, *, fresh: bool = False
) -> int:
    """Build a new index from the catalog, and switch to it.

    Return the number of passages. `fresh` embeds every one again, even with the same embedder.

    Sources that have left the settings are erased, and not sent to the new embedder.
    """

    def on_wait() -> None:
        progress("waiting for a sync", 0, None)

    catalog = base.catalog
    async with AsyncExitStack() as held:
        lease = await held.enter_async_context(leases.hold(catalog, "reindex", on_wait))
        writers = []
        for name in await catalog.read(sources.names):
            writer = await held.enter_async_context(writing(base, name, on_wait))
            ids = list(await catalog.read(documents.known, name))
            writers.append((writer, ids))

        await _drop_spare(base, lease)
        collection = await base.new_collection()
        await lease.write(state.set_spare, collection.name)
        if fresh:
            await lease.write(vectors.forget, collection.identity)
        total = sum(len(ids) for writer, ids in writers if writer.source in configured)
        done = 0
        for writer, ids in writers:
            writer.collection = collection
            for batch in batches(ids, DOCUMENTS_PER_STEP) if writer.source in configured else ():
                await writer.copy_to_index(batch)
                done += len(batch)
                progress("indexing", done, total)

        await lease.write(state.use, collection)
        await _drop_spare(base, lease)
        for writer, ids in writers:
            await (_refit(writer, ids) if writer.source in configured else writer.remove(ids))
        await lease.write(vectors.keep_only, collection.identity)
    for name in sorted(configured):
        await embed_the_rest(base, name, progress)
    await base.wait_until_tidy()
    return sum([await catalog.read(passages.count, name) for name in configured])


async def refill(
    base: KnowledgeBase,
    configured: SourceRegistry,
    replaced: set[str],
    progress: Progress = quietly,
) -> int:
    """After a restore: index the catalog's own vectors under a new name, and embed nothing."""
    catalog = base.catalog
    if restored := (await catalog.read(state.get)).collection:
        await catalog.write(state.use, Collection.new(restored.embedder, restored.identity))
        await catalog.write(state.set_spare, None)  # That one may be another installation's.
    for name in replaced:
        await asyncio.to_thread(base.index.drop, name)
    await catalog.write(configured.put_in_force)
    await repair_all(base, configured.with_verified)
    for done, name in enumerate(configured.with_verified):
        progress("indexing sources", done, len(configured) + 1)
        async with writing(base, name, lambda: None) as writer:
            await writer.restore_lost_points()
    await base.wait_until_tidy()
    return sum([await catalog.read(passages.count, name) for name in configured.with_verified])


async def _drop_spare(base: KnowledgeBase, lease: Lease) -> None:
    if spare := (await base.catalog.read(state.get)).spare:
        await asyncio.to_thread(base.index.drop, spare)
        await lease.write(state.set_spare, None)


async def _refit(writer: Writer, ids: list[str]) -> None:
    """Cut again the documents that have a passage too long for the new embedder."""
    catalog, embedder = writer.base.catalog, writer.base.embedder

    def too_long(cut: list[Passage]) -> list[str]:
        limit = embedder.max_tokens
        return list(
            {each.document for each in cut if embedder.count_tokens(each.search_text) > limit}
        )

    for batch in batches(ids, DOCUMENTS_PER_STEP):
        cut = await catalog.read(passages.of_documents, writer.source, batch)
        if misfits := await asyncio.to_thread(too_long, cut):
            revisions = await catalog.read(documents.load, writer.source, misfits)
            cut = [passage for each in revisions for passage in await writer.cut(each.document)]
            await writer.replace(revisions, cut)
    await writer.repair()
