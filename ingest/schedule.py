"""Sync each source at start-up, then on its schedule and whenever the catalog holds a request."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

import structlog
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.interval import IntervalTrigger
from sqlalchemy import Connection

from ingest.registry import ConfiguredSource, SourceRegistry
from ingest.sources import timetable
from ingest.sources.settings import SourceSettings
from ingest.sync.embedding import embed_the_rest
from ingest.sync.progress import Forecast
from ingest.sync.run import reread, sweep, sync
from ingest.sync.steps import Mode
from knowledge.base import KnowledgeBase
from knowledge.catalog import events, leases, rereads, sources, unembedded
from knowledge.catalog.lookout import until_worth_a_look
from knowledge.errors import FootnoteError, StoreError

log = structlog.get_logger()

_LOOK_FOR_REQUESTS = 0.5
_QUIET = 1.2
_LONGEST_BURST = 10
_CLOCK_JUMP = 1
_AFTER_A_FAILURE = 20


async def run(base: KnowledgeBase, registry: SourceRegistry) -> None:
    """Run each source's schedule on one replica, for ever. The other replicas stand by.

    A source whose settings change starts afresh.
    """
    running: dict[str, tuple[ConfiguredSource, asyncio.Task[None]]] = {}
    async with asyncio.TaskGroup() as group:
        while True:
            for name, (source, task) in list(running.items()):
                if name in registry and (
                    source is registry[name] or source.is_same_as(registry[name])
                ):
                    running[name] = registry[name], task
                    continue
                task.cancel()
                await asyncio.wait([task])
                del running[name]
            for name in registry.keys() - running.keys():
                schedule = _Schedule(base, registry, name, registry[name].settings)
                leading = leases.lead(base.catalog, f"schedule {name}", schedule.run)
                running[name] = registry[name], group.create_task(leading)
            await asyncio.sleep(_LOOK_FOR_REQUESTS / 2)


@dataclass
class _CronTrigger(BaseTrigger):  # type: ignore[misc]
    """APScheduler's own counts weekdays from Monday, and so misreads a real cron line."""

    line: str
    timezone: str

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime | None:
        return timetable.next_time(self.line, self.timezone, previous or now)


@dataclass
class _Schedule:
    base: KnowledgeBase
    registry: SourceRegistry
    name: str
    settings: SourceSettings
    due: asyncio.Event = field(default_factory=asyncio.Event)
    _doing: str = ""

    async def run(self) -> None:
        scheduler = AsyncIOScheduler(timezone="UTC")
        # By default, APScheduler skips a run that is a second late.
        job = scheduler.add_job(self._mark_due, self._trigger(), misfire_grace_time=None)
        scheduler.start()
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._keep_sweeping())
                group.create_task(self._keep_rereading())
                group.create_task(self._keep_embedding())
                group.create_task(
                    _when_the_clock_goes_back(lambda: job.reschedule(self._trigger()))
                )
                await self._sync(is_first=True)
                while True:
                    await self._wait_until_due()
                    await self._sync(is_first=False)
        finally:
            scheduler.shutdown(wait=False)

    def _trigger(self) -> Any:
        if self.settings.cron:
            return _CronTrigger(self.settings.cron, self.settings.timezone)
        return IntervalTrigger(seconds=self.settings.every, timezone="UTC")

    async def _mark_due(self) -> None:
        """However often this happens during a sync, one more sync follows."""
        self.due.set()

    async def _keep_sweeping(self) -> None:
        """A restriction or a move changes no version, so permissions have a rhythm of their own."""
        while self.settings.sweeps:
            await asyncio.sleep(self.settings.sweeps[0])
            try:
                if source := self.registry.get(self.name):
                    await sweep(self.base, source)
            except FootnoteError as error:
                log.error("a sweep of permissions failed", source=self.name, cause=str(error))
            except Exception:
                log.exception("a sweep of permissions crashed", source=self.name)

    async def _keep_rereading(self) -> None:
        while self.settings.is_chat:
            await until_worth_a_look(self.base.catalog, _LOOK_FOR_REQUESTS * 2)
            try:
                due = await self.base.catalog.read(rereads.due, self.name)
                if due and (source := self.registry.get(self.name)):
                    await reread(self.base, source)
                continue
            except FootnoteError as error:
                log.error("edits could not be read", source=self.name, cause=str(error))
            except Exception:
                log.exception("reading edits crashed", source=self.name)
            await asyncio.sleep(_AFTER_A_FAILURE)

    async def _keep_embedding(self) -> None:
        """It waits while the source is synced, so that the words of every page come first."""
        catalog, failures = self.base.catalog, 0
        while True:
            await until_worth_a_look(catalog, _LOOK_FOR_REQUESTS * 2)
            try:
                if await catalog.read(self._has_pages_to_embed):
                    await embed_the_rest(self.base, self.name, self._tell)
                    log.info("embedded", source=self.name)
                    failures = 0
                continue
            except FootnoteError as error:
                log.error("pages could not be embedded", source=self.name, cause=str(error))
                if (failures := failures + 1) == sources.FAILURES_BEFORE_ALERT:
                    alert = partial(events.add, kind="embedding_failing", error=str(error))
                    with suppress(StoreError):
                        await catalog.write(alert, source=self.name)
            except Exception:
                log.exception("embedding crashed", source=self.name)
            await asyncio.sleep(_AFTER_A_FAILURE)

    def _has_pages_to_embed(self, db: Connection) -> bool:
        return bool(unembedded.count(db, self.name)) and not leases.is_held(db, f"sync {self.name}")

    async def _wait_until_due(self) -> None:
        """A burst of requests is waited out, so that it causes one sync."""
        seen, first, latest = None, 0.0, 0.0
        while True:
            await until_worth_a_look(self.base.catalog, _LOOK_FOR_REQUESTS, self.due)
            if self.due.is_set():
                return
            with suppress(StoreError):
                request = await self.base.catalog.read(sources.request, self.name)
                now = time.monotonic()
                if request != seen:
                    seen, first, latest = request, first if seen else now, now
                if request and now > min(latest + _QUIET, first + _LONGEST_BURST):
                    return

    async def _sync(self, *, is_first: bool) -> None:
        """A paused source is synced only when someone asks. Its permissions are still swept."""
        catalog, name = self.base.catalog, self.name
        self.due.clear()
        try:
            request = await catalog.read(sources.request, name)
            if await catalog.read(sources.is_paused, name) and not request:
                return
            mode: Mode = "confirm_removals" if request and request.confirmed_at else "normal"
            if not (source := self.registry.get(name)):  # A reload has removed it just now.
                return
            report = await sync(self.base, source, self._tell, mode)
        except StoreError as error:
            log.error("a sync could not run", source=name, cause=str(error))
            self.due.set()
            return await asyncio.sleep(leases.SECONDS / 4)
        if report.error:
            log.error("a sync failed", source=name, cause=report.error)
        elif report.added or report.changed or report.removed or is_first:
            log.info("synced", source=name, **report.counts)

    def _tell(self, doing: str, done: int, total: int | None) -> None:
        """Log a long sync's forecast whenever it changes."""
        if doing != self._doing and isinstance(doing, Forecast):
            log.info(doing, source=self.name, done=done, of=total)
        self._doing = doing


async def _when_the_clock_goes_back(then: Callable[[], object]) -> None:
    """APScheduler waits for a time of day, however far away that has become."""
    offset = time.time() - time.monotonic()
    while True:
        await asyncio.sleep(_LOOK_FOR_REQUESTS)
        before, offset = offset, time.time() - time.monotonic()
        if offset < before - _CLOCK_JUMP:
            then()
