"""Use the catalog, the index and the cache as a question would."""

import asyncio
from dataclasses import replace

from bot.admin import health
from bot.admin.doctor.findings import Verdict
from bot.answer.wording import counted
from bot.app import App
from knowledge.access import COLLEAGUE
from knowledge.catalog import passages, state
from knowledge.search.cache import REDIS_WAIT, MemoryCache, RedisCache
from knowledge.search.query import Query


async def catalog(app: App) -> Verdict:
    await health.try_writing(app.catalog)
    return "ok", str(app.catalog.file or "PostgreSQL")


async def index(app: App) -> Verdict:
    collection = (await app.catalog.read(state.get)).collection
    total = 0
    for name in app.settings.sources:
        built = collection.name if collection else "footnote"
        total += (indexed := await asyncio.to_thread(app.base.index.count, built, name))
        if indexed != await app.catalog.read(passages.count, name):
            return "warning", f"It is behind the catalog on {name}. Run `footnote sync`."
    if not collection or not total:
        return "warning", "It is empty. Run `footnote sync`."
    await app.base.embedder_of(collection)
    search = replace(app.pipeline.search, cache=MemoryCache(), rerankers=[])
    found = await search.run(Query("Who can help me?"), (COLLEAGUE,), list(app.settings.sources))
    if found.degraded:
        why = " ".join(search.breakers.problems.values())
        return "failed", f"A search had to fall back on keywords alone. {why}"
    return "ok", counted(total, "passage")


async def cache(app: App) -> Verdict:
    cache = app.pipeline.search.cache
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
