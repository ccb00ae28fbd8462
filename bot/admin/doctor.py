"""Try every configured service, and say what to fix."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from typing import Literal

from bot.admin import coverage
from bot.answer.wording import counted
from bot.app import App
from ingest import listing
from knowledge.cache import RedisCache
from knowledge.catalog import passages, state
from knowledge.errors import FootnoteError
from knowledge.models.chat import Message

_TIMEOUT = 3600  # A large wiki takes long to list. Each call has a short limit of its own.

Level = Literal["ok", "warning", "failed"]
Outcome = tuple[Level, str]
Check = Callable[[App], Awaitable[Outcome | list[Outcome]]]


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Level
    text: str


async def examine(app: App, more: dict[str, Check]) -> AsyncIterator[Finding]:
    """`more` holds the chat platforms' checks."""
    checks: dict[str, Check] = {
        **{f"source {name}": partial(_source, name) for name in app.settings.sources},
        "embedder": _embedder,
        "reranker": _reranker,
        "chat model": _chat,
        "index": _index,
        "cache": _cache,
        **more,
    }
    if not app.settings.sources:
        yield Finding("settings", "failed", "There are no sources. Add a [sources.NAME] table.")
    for notice in await app.notices():
        yield Finding("settings", "warning", notice)
    for subject, check in checks.items():
        try:
            async with asyncio.timeout(_TIMEOUT):
                outcome = await check(app)
        except (FootnoteError, TimeoutError) as error:
            outcome = "failed", str(error) or f"No answer within {_TIMEOUT} s."
        for each in outcome if isinstance(outcome, list) else [outcome]:
            yield Finding(subject, *each)


async def _source(name: str, app: App) -> list[Outcome]:
    settings = app.settings.sources[name]
    async with aclosing(settings.open(name, app.surroundings)) as source:
        listed = await listing.read(source, settings)
    outcomes: list[Outcome] = [
        ("ok" if listed.entries else "warning", counted(len(listed.entries), "document"))
    ]
    outcomes += [("warning", f"{gap.name} is left out: {gap.reason}.") for gap in listed.gaps[:5]]
    policy = settings.policy(name)
    paths = [each.path for each in listed.entries.values()]
    outcomes += [("warning", text) for text in settings.idle_restrictions(paths)]
    if policy.mirrors:
        levels: dict[bool | None, Level] = {True: "ok", False: "failed", None: "warning"}
        outcomes += [
            (levels[is_well], text)
            for is_well, text in coverage.findings(name, listed, policy, app.directory)
        ]
    if settings.webhook_secret_env and settings.webhook_secret_env not in app.environment:
        outcomes.append(
            ("warning", f"Webhooks are refused until {settings.webhook_secret_env} is set.")
        )
    return outcomes


async def _embedder(app: App) -> Outcome:
    vector = await app.base.embedder.embed_query("hello")
    return "ok", f"{app.base.embedder.name}, {len(vector)} dimensions"


async def _reranker(app: App) -> Outcome:
    if not (rerankers := app.pipeline.search.rerankers):
        return "ok", "none"
    await rerankers[0].rerank("hello", ["hello"])
    return "ok", rerankers[0].name


async def _chat(app: App) -> Outcome:
    if not (chat := app.pipeline.chat):
        return "ok", "none, so answers are quotes"
    async for _ in chat.stream([Message("user", "Reply with the word OK.")], max_tokens=1000):
        pass
    return "ok", chat.name


async def _index(app: App) -> Outcome:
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
    return "ok", counted(total, "passage")


async def _cache(app: App) -> Outcome:
    cache = app.pipeline.search.cache
    if not isinstance(cache, RedisCache):
        return "ok", "in this process"
    await cache.put("doctor", b"ok")
    if cache.problem:
        return "failed", f"Redis does not answer ({cache.problem}). Check REDIS_URL."
    return "ok", "Redis"
