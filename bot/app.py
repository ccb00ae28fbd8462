"""The one place where settings become objects."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import structlog
from sqlalchemy import Connection

from bot import access_settings
from bot.access_settings import AccessVersion
from bot.answer.claims.judge import ENTAILMENT_MODEL, ChatJudge, EntailmentJudge, Judge, LocalJudge
from bot.answer.pipeline import NOBODY, Pipeline, Watcher
from bot.answer.request import Request
from bot.answer.types import Answer, Question
from bot.directory import Directory
from bot.environment import Environment
from bot.providers import Providers
from bot.settings import Settings
from bot.store import replicas, tallies
from ingest.sources import SourceContext
from ingest.sync.run import Mode, Progress, SyncReport, quietly, repair_all, sync
from knowledge.access import Reader
from knowledge.base import KnowledgeBase
from knowledge.catalog import Catalog, policies, state
from knowledge.document import Hit
from knowledge.errors import ModelError, SettingsError, StoreError
from knowledge.index import Index
from knowledge.index.shared import SharedIndex
from knowledge.models import Embedder
from knowledge.models.chat import Chat, TokenUsage
from knowledge.models.local import LocalEntailment
from knowledge.search.cache import Cache, MemoryCache, RedisCache
from knowledge.search.engine import Search
from knowledge.search.scope import Scopes
from knowledge.text import language

log = structlog.get_logger()

FAILING_MODELS = "failing models"
"""The key under which the catalog says why models failed at the last question."""
_WAIT_FOR_SERVERS = 20


@dataclass
class App:
    """A reload replaces `settings`, `access`, `environment` and `pipeline` together."""

    settings: Settings
    access: AccessVersion
    environment: Environment
    base: KnowledgeBase
    pipeline: Pipeline
    providers: Providers
    count_answer: Callable[[Answer], None] = lambda _: None
    """For the metrics: a reply to a question."""
    count_tokens: Callable[[TokenUsage], None] = lambda _: None
    """For the metrics: what any call to the chat model used."""
    set_aside: AccessVersion | None = None
    """This process's own version, while it follows another."""
    _noted_problems: set[str] | None = None

    def take_up(self, version: AccessVersion, environment: Environment) -> None:
        """Go by this version from now on. The catalog must hold its policies already."""
        self.settings, self.access = version.over(self.settings), version
        self.environment, self.set_aside = environment, None
        inside_only = self.settings.inside_only
        rerankers = self.providers.rerankers(needs_local=bool(inside_only))
        search = replace(self.pipeline.search, rerankers=rerankers, inside_only=inside_only)
        self.pipeline = replace(self.pipeline, search=search, sources=tuple(self.settings.sources))

    def follow(self, running: AccessVersion, *, is_quiet: bool = False) -> None:
        """Go by the running bot's version, and say so if that is not this process's own."""
        if running.stamp != self.access.stamp:
            if not is_quiet:
                log.warning(access_settings.difference(self.access, running))
            own = self.access
            self.take_up(running, self.environment)
            self.set_aside = own

    @property
    def directory(self) -> Directory:
        return self.access.directory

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

    async def reader(self, email: str | None, *, member: bool = True) -> Reader:
        return await self.directory.reader(self.catalog, self.settings.wikis, email, member=member)

    async def answer(self, request: Request, watcher: Watcher = NOBODY) -> Answer:
        """The caller vouches for the request's `as`."""
        return await self.ask(request.for_reader(await self.reader(request.email)), watcher)

    async def ask(
        self,
        question: Question,
        watcher: Watcher = NOBODY,
        only_if: Callable[[Sequence[Hit]], bool] = bool,
        *,
        counts: bool = True,
    ) -> Answer:
        """As `Pipeline.answer`, within the day's token budget.

        Without `counts`, the answer stays out of the metrics, since nobody may come to see it.
        """
        pipeline, budget = self.pipeline, self.settings.limits.daily_tokens
        is_metered = budget is not None and pipeline.chat is not None
        if is_metered and await self.catalog.read(tallies.today, "tokens") >= (budget or 0):
            answer = await replace(pipeline, chat=None).answer(question, watcher, only_if)
            answer.degraded += ["budget"] * (answer.status == "answered")
        else:
            answer = await pipeline.answer(question, watcher, only_if)
        self.count_tokens(answer.usage)
        if counts:
            self.count_answer(answer)
        await self._note_failing_models()
        if is_metered and answer.usage.total:
            await self.catalog.write(tallies.add, "tokens", answer.usage.total)
        return answer

    async def _note_failing_models(self) -> None:
        """For `status`, which runs in another process."""
        problems = dict(self.pipeline.search.breakers.problems)
        if self._noted_problems is None or problems.keys() != self._noted_problems:
            with suppress(StoreError):
                await self.catalog.write(state.put, FAILING_MODELS, list(problems.values()))
                self._noted_problems = set(problems)

    @property
    def surroundings(self) -> SourceContext:
        return SourceContext(self.environment, self.settings.data_dir / "sources")

    async def sync(
        self, name: str, progress: Progress = quietly, mode: Mode = "normal"
    ) -> SyncReport:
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
        if self.pipeline.judge:
            loads.append(self.pipeline.judge.load())
        if self.pipeline.chat:  # The claim check asks for each sentence's language.
            loads.append(asyncio.to_thread(language.load))
        embedder = [self.base.embedder_of(collection)] if collection else []
        for outcome in await asyncio.gather(*loads, *embedder, return_exceptions=True):
            if isinstance(outcome, ModelError):
                log.warning(str(outcome))
            elif isinstance(outcome, BaseException):
                raise outcome

    async def warm_up_servers(self) -> None:
        """Have model servers load their models. A slow one goes on with that in the background."""
        models: list[Embedder | Chat | None] = [self.base.embedder, self.pipeline.chat]
        with suppress(TimeoutError):
            async with asyncio.timeout(_WAIT_FOR_SERVERS):
                await asyncio.gather(*(each.warm_up() for each in models if each))

    async def notices(self) -> list[str]:
        """What an admin should know, although the bot still works."""
        notices = [
            f'The group "{name}" is not in [groups], so it has no members.'
            for name in sorted(self.settings.named_groups() - self.directory.groups.keys())
            if "/" not in name
        ]
        notices += [
            f"{file} is left out, because this user may not read it. That does no harm if its "
            "variables are set in another way, as by `docker run --env-file`."
            for file in self.environment.unread
        ]
        named = {each for ids in self.directory.accounts.values() for each in ids}
        if len({*self.settings.wikis.values()}) > 1 and any("/" not in each for each in named):
            notices.append(
                "With several wikis, write each `account` in the directory as SOURCE/ID. An id "
                "alone counts only while just one wiki has such an account and hides its address."
            )
        collection = (await self.catalog.read(state.get)).collection
        return [*filter(None, [self.base.notice_about(collection)]), *notices]


@asynccontextmanager
async def open_app(
    settings: Settings,
    environment: Environment,
    *,
    for_server: bool = False,
    for_reload: bool = False,
    is_long_lived: bool = False,
) -> AsyncIterator[App]:
    """Opening blocks, so do it before anything else shares the event loop.

    While a bot runs, its access settings hold in place of the given ones. Otherwise those are put
    into force, except `for_server`: `serve` does that itself, once it is sure that it may run.
    """
    _check_data_dir(settings.data_dir)
    own = AccessVersion.load(settings)
    async with AsyncExitStack() as stack:
        providers = Providers(settings.models, environment)
        stack.push_async_callback(providers.close)
        embedder = providers.embedder(providers.chosen("embedder"))
        rerankers = providers.rerankers(needs_local=bool(settings.inside_only))
        chat, cache = providers.chat(), _cache(environment)
        stack.push_async_callback(cache.close)
        if chat:
            stack.push_async_callback(chat.close)
        catalog = Catalog(catalog_address(settings, environment))
        stack.callback(catalog.close)
        index = _index(settings, environment, in_a_child=for_server or is_long_lived)
        stack.callback(index.close)

        base = KnowledgeBase(catalog, index, embedder, providers.embedder)
        timeouts = settings.timeouts
        search = Search(
            base, cache, rerankers, settings.search, timeouts, Scopes(catalog), settings.inside_only
        )
        judge = _judge(settings, providers, chat)
        pipeline = Pipeline(
            search, chat, judge, settings.answer, settings.deep, tuple(settings.sources)
        )
        app = App(settings, own, environment, base, pipeline, providers)
        if not for_server:
            if running := await catalog.write(_apply_unless_a_bot_runs, own):
                app.follow(running, is_quiet=for_reload and running.settings.file == settings.file)
            else:
                await repair_all(base, settings.sources)
        yield app


def _apply_unless_a_bot_runs(db: Connection, own: AccessVersion) -> AccessVersion | None:
    """Return the running bot's version, if there is one."""
    if replicas.is_any_running(db, own.settings.data_dir):
        return access_settings.recorded(db) or own
    policies.apply(db, own.configured)
    return None


def _check_data_dir(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SettingsError(
            f"The `data_dir` {folder} cannot be made ({error.strerror})."
        ) from error
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        raise StoreError(
            f"The data folder {folder} is read-only for this user. Make it and all that is in it "
            "writable, or set `data_dir` to a folder that is."
        )


def catalog_address(settings: Settings, environment: Environment) -> str | Path:
    return environment.get("DATABASE_URL") or settings.data_dir / "catalog.sqlite"


def _judge(settings: Settings, providers: Providers, chat: Chat | None) -> Judge | None:
    if not chat or settings.answer.judge == "none":
        return None
    if settings.answer.judge == "chat":
        return ChatJudge(chat)
    local = LocalJudge(providers.local_reranker())
    if settings.answer.judge == "entailment":
        quantize = settings.models.precision == "int8"
        return EntailmentJudge(local, LocalEntailment(ENTAILMENT_MODEL, quantize=quantize))
    return local


def _index(settings: Settings, environment: Environment, *, in_a_child: bool) -> Index:
    if url := environment.get("QDRANT_URL"):
        from knowledge.index.server import ServerIndex

        return ServerIndex(url, environment.get("QDRANT_API_KEY"), settings.qdrant)
    return SharedIndex(settings.data_dir / "index", in_a_child=in_a_child)


def _cache(environment: Environment) -> Cache:
    url = environment.get("REDIS_URL")
    return RedisCache(url) if url else MemoryCache()
