"""The one place where settings become objects."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

import structlog

from bot.answer.pipeline import STEP_SHARE, Pipeline
from bot.answer.request import Request
from bot.answer.types import Answer
from bot.environment import Environment
from bot.providers import Providers
from bot.settings import Settings
from ingest.sync import Progress, Report, apply_access, quietly, sync
from knowledge import access
from knowledge.base import KnowledgeBase
from knowledge.cache import Cache, MemoryCache, RedisCache
from knowledge.catalog import Catalog, state
from knowledge.errors import ModelError, SettingsError
from knowledge.index import Index
from knowledge.index.shared import SharedIndex
from knowledge.search import Search

log = structlog.get_logger()


@dataclass(frozen=True)
class App:
    settings: Settings
    environment: Environment
    base: KnowledgeBase
    pipeline: Pipeline

    @property
    def catalog(self) -> Catalog:
        return self.base.catalog

    @property
    def models(self) -> dict[str, str]:
        return {
            "embedder": self.base.embedder.name,
            "reranker": next((each.name for each in self.pipeline.search.rerankers), "none"),
            "chat": self.pipeline.chat.name if self.pipeline.chat else "none",
        }

    def reader(self, email: str | None, *, member: bool = True) -> access.Reader:
        return access.reader(email, member=member, groups=self.settings.groups)

    async def answer(self, request: Request) -> Answer:
        """The caller vouches for the request's `as`."""
        return await self.pipeline.answer(request.for_reader(self.reader(request.email)))

    async def sync(self, name: str, progress: Progress = quietly) -> Report:
        source = self.settings.sources[name]
        return await sync(self.base, name, source, self.environment, progress)

    async def warm_up(self) -> None:
        """Load the models now, so that a download does not count against a question's deadline."""
        collection = (await self.catalog.read(state.get)).collection
        loads = [reranker.load() for reranker in self.pipeline.search.rerankers]
        embedder = [self.base.embedder_of(collection)] if collection else []
        for outcome in await asyncio.gather(*loads, *embedder, return_exceptions=True):
            if isinstance(outcome, ModelError):
                log.warning(str(outcome))
            elif isinstance(outcome, BaseException):
                raise outcome

    async def notices(self) -> list[str]:
        """What an admin should know, although the bot still works."""
        notices = [
            f'The group "{name}" is not in [groups], so it has no members.'
            for name in self.settings.unknown_groups()
        ]
        collection = (await self.catalog.read(state.get)).collection
        return [*filter(None, [self.base.notice_about(collection)]), *notices]


@asynccontextmanager
async def open_app(settings: Settings, environment: Environment) -> AsyncIterator[App]:
    """Opening blocks, so do it before anything else shares the event loop."""
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SettingsError(
            f"The `data_dir` {settings.data_dir} cannot be made ({error.strerror})."
        ) from error
    async with AsyncExitStack() as stack:
        providers = Providers(settings.models, environment)
        stack.push_async_callback(providers.close)
        embedder = providers.embedder(providers.chosen("embedder"))
        rerankers, chat, cache = providers.rerankers(), providers.chat(), _cache(environment)
        stack.push_async_callback(cache.close)
        for model in (*rerankers, chat):
            if model:
                stack.push_async_callback(model.close)
        catalog = Catalog(environment.get("DATABASE_URL") or settings.data_dir / "catalog.sqlite")
        stack.callback(catalog.close)
        index = _index(settings, environment)
        stack.callback(index.close)

        base = KnowledgeBase(catalog, index, embedder, providers.embedder)
        await apply_access(base, settings.sources)
        search = Search(
            base, cache, rerankers, settings.search, settings.answer.deadline * STEP_SHARE
        )
        pipeline = Pipeline(search, chat, settings.answer, tuple(settings.sources))
        yield App(settings, environment, base, pipeline)


def _index(settings: Settings, environment: Environment) -> Index:
    if url := environment.get("QDRANT_URL"):
        from knowledge.index.server import ServerIndex

        return ServerIndex(url, environment.get("QDRANT_API_KEY"))
    return SharedIndex(settings.data_dir / "index")


def _cache(environment: Environment) -> Cache:
    url = environment.get("REDIS_URL")
    return RedisCache(url) if url else MemoryCache()
