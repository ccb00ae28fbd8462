"""The one place where settings become objects. It only wires: the services do the work."""

import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from bot import access_settings
from bot.access_settings import AccessVersion, LiveSettings
from bot.answer.crisis import screen
from bot.answer.log import AnswerLog
from bot.answer.parts import NOBODY, Parts, Watcher
from bot.answer.request import Request
from bot.answer.service import Answerer
from bot.answer.types import Answer, Question
from bot.answer.warm_up import load_models
from bot.answer.write.judges import ENTAILMENT_MODEL
from bot.environment import Environment
from bot.hidden_accounts import HiddenAccounts
from bot.people import People
from bot.providers import Providers
from bot.settings import Settings
from bot.store import Store, replicas
from ingest.registry import SourceRegistry
from ingest.sync import healing
from ingest.sync.embedding import embed_the_rest
from ingest.sync.progress import Progress, quietly
from ingest.sync.repair import repair_all
from ingest.sync.report import SyncReport
from ingest.sync.run import sync
from ingest.sync.steps import Mode
from knowledge.base import KnowledgeBase
from knowledge.catalog import Catalog
from knowledge.document import VERIFIED, Hit
from knowledge.errors import FootnoteError, SettingsError, StoreError
from knowledge.index import Index
from knowledge.index.shared import SharedIndex
from knowledge.models.clearance import Clearance
from knowledge.models.local import LocalEntailment
from knowledge.search.cache import Cache, MemoryCache, RedisCache
from knowledge.search.engine import Search
from knowledge.search.snapshot import Snapshots

if TYPE_CHECKING:
    from bot.platforms.slack.rotation import Rotation


@dataclass(frozen=True)
class App:
    """Footnote's services, ready for use. `ask`, `answer` and `sync` are for programs.

    Only the entry points hold an App. All other code is given the service that it needs.
    """

    live: LiveSettings
    base: KnowledgeBase
    store: Store
    sources: SourceRegistry
    people: People
    answerer: Answerer
    answers: AnswerLog
    slack_rotation: "Rotation | None"

    @property
    def settings(self) -> Settings:
        return self.live.settings

    @property
    def environment(self) -> Environment:
        return self.live.environment

    @property
    def catalog(self) -> Catalog:
        return self.base.catalog

    async def answer(self, request: Request, watcher: Watcher = NOBODY) -> Answer:
        """Answer with the rights of the person in the request's `as`. The caller vouches for it."""
        return await self.ask(await request.as_a_question(self.people), watcher)

    async def ask(
        self,
        question: Question,
        watcher: Watcher = NOBODY,
        only_if: Callable[[Sequence[Hit]], bool] = bool,
    ) -> Answer:
        """Answer for the question's audience. It declines unless `only_if` holds for the hits."""
        return await self.answerer.answer_operator(question, watcher, only_if)

    async def sync(
        self, name: str, progress: Progress = quietly, mode: Mode = "normal"
    ) -> SyncReport:
        """Sync one source, and wait until it has been embedded and the index compacted."""
        report = await sync(self.base, self.sources[name], progress, mode)
        if mode != "dry_run" and not report.error:
            await self.finish_sync(name, report, progress)
        return report

    async def finish_sync(self, name: str, report: SyncReport, progress: Progress) -> None:
        """The slow part, before which every page can already be found by its words."""
        try:
            await embed_the_rest(self.base, name, progress)
        except FootnoteError as error:
            report.error = f"{error} Its pages can be found by their words. Sync again to go on."
            return
        await healing.heal(self.base, [VERIFIED])  # No sync of its own would refill this one.
        if await self.base.tidy():
            progress("compacting", 0, None)
            await self.base.wait_until_tidy()
            progress("ready", 1, 1)

    async def warm_up(self) -> None:
        """Load the models now, so that a download does not count against a question's deadline."""
        await load_models(self.answerer.parts, self.answerer.screen.load())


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
    live = LiveSettings(settings, own, environment)
    sources = SourceRegistry(settings.sources, environment, settings.data_dir / "sources")
    async with AsyncExitStack() as stack:
        providers = Providers(settings.models, environment)
        stack.push_async_callback(providers.close)
        embedder = providers.embedder(providers.chosen("embedder"))
        rerankers = providers.rerankers()
        chat, cache = providers.chat(), _cache(environment)
        stack.push_async_callback(cache.close)
        if chat:
            stack.push_async_callback(chat.close)
        catalog = Catalog(catalog_address(settings, environment))
        stack.callback(catalog.close)
        index = _index(settings, environment, in_a_child=for_server or is_long_lived)
        stack.callback(index.close)

        base = KnowledgeBase(catalog, index, embedder, providers.embedder)
        store, snapshots = Store(catalog), Snapshots(catalog)
        clearance = Clearance(sources.inside_only)
        search = Search(
            base, cache, rerankers, settings.search, settings.timeouts, snapshots, clearance
        )
        entailment = LocalEntailment(ENTAILMENT_MODEL, quantize=settings.models.precision == "int8")
        parts = Parts(
            search, chat, entailment, settings.answer, settings.deep, sources.names, sources.experts
        )
        crises = screen.Screen(providers.beside_the_others(screen.MODEL))
        answerer = Answerer(parts, store, settings.limits, crises)
        live.on_change.append(partial(_rewire, live, sources, answerer))
        rotation = None
        if "SLACK_REFRESH_TOKEN" in environment:
            from bot.platforms.slack.rotation import Rotation

            keeping_up = Rotation(live, catalog).kept_up(for_server=for_server)
            rotation = await stack.enter_async_context(keeping_up)
        if not for_server:
            if running := await catalog.write(_apply_unless_a_bot_runs, own):
                live.follow(running, is_quiet=for_reload and running.settings.file == settings.file)
            else:
                await repair_all(base, sources.with_verified)
        people = People(catalog, sources, live, HiddenAccounts(sources))
        answers = AnswerLog(store, snapshots, sources)
        yield App(live, base, store, sources, people, answerer, answers, rotation)


def _rewire(live: LiveSettings, sources: SourceRegistry, answerer: Answerer) -> None:
    """After a reload, give the registry and the pipeline the new sources."""
    sources.replace(live.settings.sources, live.environment)
    search = replace(answerer.parts.search, clearance=Clearance(sources.inside_only))
    answerer.parts = replace(
        answerer.parts, search=search, sources=sources.names, experts=sources.experts
    )


def _apply_unless_a_bot_runs(db: Connection, own: AccessVersion) -> AccessVersion | None:
    """Return the running bot's version, if there is one."""
    if replicas.is_any_running(db, own.settings.data_dir):
        return access_settings.recorded(db) or own
    own.apply_policies(db)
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


def _index(settings: Settings, environment: Environment, *, in_a_child: bool) -> Index:
    if url := environment.get("QDRANT_URL"):
        from knowledge.index.server import ServerIndex

        return ServerIndex(
            environment.network, url, environment.get("QDRANT_API_KEY"), settings.qdrant
        )
    return SharedIndex(settings.data_dir / "index", in_a_child=in_a_child)


def _cache(environment: Environment) -> Cache:
    url = environment.get("REDIS_URL")
    return RedisCache(url, environment.get("SSL_CERT_FILE")) if url else MemoryCache()
