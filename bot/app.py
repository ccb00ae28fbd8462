"""The one place where settings become objects."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import structlog

from bot.answer.judge import ChatJudge, Judge, LocalJudge
from bot.answer.pipeline import NOBODY, STEP_SHARE, Pipeline, Watcher
from bot.answer.request import Request
from bot.answer.types import Answer, Question
from bot.environment import Environment
from bot.people import Directory
from bot.providers import Providers
from bot.settings import Settings
from ingest.sources import Surroundings
from ingest.sync import Mode, Progress, Report, apply_access, quietly, sync
from knowledge import access
from knowledge.base import KnowledgeBase
from knowledge.cache import Cache, MemoryCache, RedisCache
from knowledge.catalog import Catalog, state, tallies
from knowledge.document import Hit
from knowledge.errors import ModelError, SettingsError
from knowledge.index import Index
from knowledge.index.shared import SharedIndex
from knowledge.models.chat import Chat
from knowledge.scope import Scopes
from knowledge.search import Search

log = structlog.get_logger()


@dataclass(frozen=True)
class App:
    settings: Settings
    environment: Environment
    base: KnowledgeBase
    pipeline: Pipeline
    directory: Directory
    observe: Callable[[Answer], None] = lambda _: None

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

    async def reader(self, email: str | None, *, member: bool = True) -> access.Reader:
        has_accounts = any(each.sweeps for each in self.settings.sources.values())
        return await self.directory.reader(
            self.catalog if has_accounts else None, email, member=member
        )

    async def answer(self, request: Request, watcher: Watcher = NOBODY) -> Answer:
        """The caller vouches for the request's `as`."""
        return await self.ask(request.for_reader(await self.reader(request.email)), watcher)

    async def ask(
        self,
        question: Question,
        watcher: Watcher = NOBODY,
        only_if: Callable[[Sequence[Hit]], bool] = bool,
    ) -> Answer:
        """As `Pipeline.answer`, within the day's token budget."""
        pipeline, budget = self.pipeline, self.settings.limits.daily_tokens
        is_metered = budget is not None and pipeline.chat is not None
        if is_metered and await self.catalog.read(tallies.today, "tokens") >= (budget or 0):
            answer = await replace(pipeline, chat=None).answer(question, watcher, only_if)
            answer.degraded += ["budget"] * (answer.status == "answered")
        else:
            answer = await pipeline.answer(question, watcher, only_if)
        self.observe(answer)
        if is_metered and answer.usage.total:
            await self.catalog.write(tallies.add, "tokens", answer.usage.total)
        return answer

    @property
    def surroundings(self) -> Surroundings:
        return Surroundings(self.environment, self.settings.data_dir / "sources")

    async def sync(self, name: str, progress: Progress = quietly, mode: Mode = "normal") -> Report:
        source = self.settings.sources[name]
        report = await sync(self.base, name, source, self.surroundings, progress, mode)
        if mode != "dry_run" and not report.error and await self.base.tidy():
            progress("compacting", 0, None)
            await self.base.wait_until_tidy()
        return report

    async def warm_up(self) -> None:
        """Load the models now, so that a download does not count against a question's deadline."""
        collection = (await self.catalog.read(state.get)).collection
        loads = [reranker.load() for reranker in self.pipeline.search.rerankers]
        if isinstance(self.pipeline.judge, LocalJudge):
            loads.append(self.pipeline.judge.reranker.load())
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
            for name in sorted(self.settings.named_groups() - self.directory.groups.keys())
            if "/" not in name
        ]
        collection = (await self.catalog.read(state.get)).collection
        return [*filter(None, [self.base.notice_about(collection)]), *notices]


@asynccontextmanager
async def open_app(
    settings: Settings, environment: Environment, *, for_server: bool = False
) -> AsyncIterator[App]:
    """Opening blocks, so do it before anything else shares the event loop."""
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SettingsError(
            f"The `data_dir` {settings.data_dir} cannot be made ({error.strerror})."
        ) from error
    directory = Directory.load(settings.access.directory, settings.groups)
    inside_only = frozenset(
        name for name, each in settings.sources.items() if not each.external_models
    )
    async with AsyncExitStack() as stack:
        providers = Providers(settings.models, environment)
        stack.push_async_callback(providers.close)
        embedder = providers.embedder(providers.chosen("embedder"))
        rerankers, chat, cache = (
            providers.rerankers(needs_local=bool(inside_only)),
            providers.chat(),
            _cache(environment),
        )
        stack.push_async_callback(cache.close)
        for model in (*rerankers, chat):
            if model:
                stack.push_async_callback(model.close)
        catalog = Catalog(catalog_address(settings, environment))
        stack.callback(catalog.close)
        index = _index(settings, environment, for_server)
        stack.callback(index.close)

        base = KnowledgeBase(catalog, index, embedder, providers.embedder)
        await apply_access(base, settings.sources)
        search = Search(
            base,
            cache,
            rerankers,
            settings.search,
            settings.answer.deadline * STEP_SHARE,
            Scopes(catalog),
            inside_only,
        )
        judge = _judge(settings, providers, chat)
        pipeline = Pipeline(
            search, chat, judge, settings.answer, settings.deep, tuple(settings.sources)
        )
        yield App(settings, environment, base, pipeline, directory)


def catalog_address(settings: Settings, environment: Environment) -> str | Path:
    return environment.get("DATABASE_URL") or settings.data_dir / "catalog.sqlite"


def _judge(settings: Settings, providers: Providers, chat: Chat | None) -> Judge | None:
    if not chat or settings.answer.judge == "none":
        return None
    return (
        ChatJudge(chat)
        if settings.answer.judge == "chat"
        else LocalJudge(providers.local_reranker())
    )


def _index(settings: Settings, environment: Environment, for_server: bool) -> Index:
    if url := environment.get("QDRANT_URL"):
        from knowledge.index.server import ServerIndex

        return ServerIndex(url, environment.get("QDRANT_API_KEY"), settings.qdrant)
    return SharedIndex(settings.data_dir / "index", in_a_child=for_server)


def _cache(environment: Environment) -> Cache:
    url = environment.get("REDIS_URL")
    return RedisCache(url) if url else MemoryCache()
