"""Use the catalog, the index and the cache as a question would."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from bot.admin import health
from bot.admin.doctor.findings import Verdict
from bot.answer.wording import counted
from knowledge.access import COLLEAGUE
from knowledge.catalog import Catalog, passages, state
from knowledge.search.cache import REDIS_WAIT, Cache, MemoryCache, RedisCache
from knowledge.search.engine import Search
from knowledge.search.query import Query


async def catalog(catalog: Catalog) -> Verdict:
    await health.try_writing(catalog)
    return "ok", str(catalog.file or "PostgreSQL")


async def index(search: Search, sources: Sequence[str]) -> Verdict:
    """Check that the index is in step with the catalog, and can be searched."""
    base = search.base
    collection = (await base.catalog.read(state.get)).collection
    total = 0
    for name in sources:
        built = collection.name if collection else "footnote"
        total += (indexed := await asyncio.to_thread(base.index.count, built, name))
        if indexed != await base.catalog.read(passages.count, name):
            return "warning", f"It is behind the catalog on {name}. Run `footnote sync`."
    if not collection or not total:
        return "warning", "It is empty. Run `footnote sync`."
    await base.embedder_of(collection)
    search = replace(search, cache=MemoryCache(), rerankers=[])
    found = await search.run(Query("Who can help me?"), (COLLEAGUE,), sources)
    if found.degraded:
        why = " ".join(search.breakers.problems.values())
        return "failed", f"A search had to fall back on keywords alone. {why}"
    return "ok", counted(total, "passage")


async def cache(cache: Cache) -> Verdict:
    """Check that the cache can be reached in time."""
    if not isinstance(cache, RedisCache):
        return "ok", "in this process"
    if (seconds := await cache.check()) is None:
        return "failed", f"Redis does not answer ({cache.problem}). Check REDIS_URL."
    if seconds > REDIS_WAIT:
        return "warning", (
            f"Redis takes {seconds:.2f} s a call, and a question waits for only {REDIS_WAIT} s. "
            "Move it nearer, or unset REDIS_URL."
        )
    return "ok", "Redis"
