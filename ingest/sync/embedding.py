"""Embed the documents that a large sync has indexed by their words alone.

That may take hours. So the model works without the source's lease, and syncs go on meanwhile.
"""

from collections.abc import Sequence

from ingest.sync.progress import Forecast, Pace, Progress, quietly
from ingest.sync.writer import BATCH, Writer, writing
from knowledge.base import KnowledgeBase
from knowledge.catalog import batches, leases, sources, state, unembedded, vectors
from knowledge.catalog.leases import Lease
from knowledge.document import Passage


async def embed_the_rest(base: KnowledgeBase, source: str, progress: Progress = quietly) -> None:
    """Pages that searches have found go first. After a failure, the next call goes on."""
    catalog = base.catalog
    if not await catalog.read(unembedded.count, source):
        return

    def on_wait() -> None:
        progress("waiting for another process, which embeds it", 0, None)

    async with leases.hold(catalog, f"embed {source}", on_wait) as lease:
        pace = Pace(await catalog.read(unembedded.count, source))
        while left := await catalog.read(unembedded.count, source):
            done = max(pace.total - left, 0)
            time_left = pace.time_left(done)
            doing = Forecast(f"embedding, {time_left}") if time_left else "embedding"
            progress(doing, done, pace.total)
            await lease.write(sources.note_embedding, source, time_left)
            upcoming = await catalog.read(unembedded.upcoming, source, BATCH)
            cut = [passage for each in upcoming.values() for passage in each]
            await _store_vectors(base, source, lease, cut)
            async with writing(base, source, lambda: None) as writer:
                await writer.complete(list(upcoming))
                # A page may have been edited, removed or purged while the model worked on it.
                await writer.lease.write(vectors.drop_unused, {each.text_hash for each in cut})
        progress("embedding", pace.total, pace.total)
    await base.tidy()


async def _store_vectors(
    base: KnowledgeBase, source: str, lease: Lease, cut: Sequence[Passage]
) -> None:
    writer = Writer(base, source, lease, (await base.catalog.read(state.get)).collection)
    for batch in batches(cut, BATCH):
        await writer.embed(batch)
