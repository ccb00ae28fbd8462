"""Group misses into gaps by meaning, and close those that the wiki has come to answer."""

import asyncio
from collections.abc import Sequence

import numpy as np

from bot.answer import deciding
from bot.app import App
from bot.store import gaps
from bot.store.answers import StoredAnswer
from knowledge.catalog import leases, state
from knowledge.models import Vector
from knowledge.search.query import Query

_SAME_MEANING = 0.72  # A cosine. Not tuned on a set: rewordings pass, and related subjects do not.
_BATCH = 200
_TRIED = 5


async def group(app: App, batches: int) -> None:
    """Each miss joins the nearest gap, or founds one. The newest go first."""
    catalog = app.catalog
    collection = (await catalog.read(state.get)).collection
    if not collection:
        return
    space = collection.identity
    if await catalog.read(gaps.has_foreign, space):
        await catalog.write(gaps.dissolve_foreign, space)
    for _ in range(batches):
        if not await catalog.read(gaps.ungrouped, 1):
            return
        embedder = await app.base.embedder_of(collection)
        async with leases.hold(catalog, "group gaps") as lease:
            if misses := dict(await catalog.read(gaps.ungrouped, _BATCH)):
                vectors = await embedder.embed_passages([text[:1000] for text in misses.values()])
                known = await catalog.read(gaps.centres, space)
                places = await asyncio.to_thread(_place, list(misses), np.array(vectors), *known)
                await lease.write(gaps.group, space, *places)


def _place(
    keys: Sequence[str], vectors: Vector, ids: Sequence[int], centres: Vector
) -> tuple[dict[str, int], list[tuple[Vector, list[str]]]]:
    joining: dict[str, int] = {}
    founding: list[tuple[Vector, list[str]]] = []
    to_old = vectors @ centres.T if ids else np.zeros((len(keys), 1))
    for key, vector, old in zip(keys, vectors, to_old, strict=True):
        new = np.array([float(vector @ centre) for centre, _ in founding] or [0.0])
        if max(old.max(), new.max()) < _SAME_MEANING:
            founding.append((vector, [key]))
        elif old.max() >= new.max():
            joining[key] = ids[int(old.argmax())]
        else:
            founding[new.argmax()][1].append(key)
    return joining, founding


async def close_answered(app: App, count: int) -> None:
    """Search again for the questions of the top gaps, unless nothing has changed since."""
    catalog = app.catalog
    generation = (await catalog.read(state.get)).generation
    while due := [
        gap
        for gap in await catalog.read(gaps.ranked, count, only_public=False)
        if gap.checked != generation
    ]:
        for gap in due:
            while await _closes_some(app, gap.id, generation):
                pass
            await catalog.write(gaps.mark_checked, gap.id, generation)


async def _closes_some(app: App, gap: int, generation: str) -> bool:
    misses = await app.catalog.read(gaps.misses, gap)
    distinct = {(each.wording, each.readers): each for each in misses}
    tried = [
        each
        for each in distinct.values()
        if each.revised_at or each.trace.get("generation") != generation
    ]
    closed = 0
    for miss in tried[:_TRIED]:
        if await _is_answerable(app, miss):
            await app.catalog.write(gaps.close, gap, miss)
            closed += 1
    return closed == _TRIED


async def _is_answerable(app: App, miss: StoredAnswer) -> bool:
    """There is now a good passage for its readers, and not the one that failed them."""
    pipeline = app.pipeline
    found = await pipeline.search.run(Query(miss.trace["query"]), miss.readers, pipeline.sources)
    if found.degraded or not deciding.is_sure(pipeline.settings, found):
        return False
    is_corrected = miss.revised_at is not None and miss.status == "answered" and bool(miss.text)
    return is_corrected or found.hits[0].passage.id not in {each.passage for each in miss.uses}
