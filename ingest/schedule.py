"""Sync each source at start-up, then on its schedule and whenever the catalog holds a request."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress

import structlog
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.interval import IntervalTrigger

from ingest import cron
from ingest.sources import Surroundings
from ingest.sources.settings import SourceSettings
from ingest.sync import Mode, sweep, sync
from knowledge.base import KnowledgeBase
from knowledge.catalog import sources
from knowledge.errors import FootnoteError, StoreError

log = structlog.get_logger()

_LOOK_FOR_REQUESTS = 0.5
_QUIET = 1.5
_LONGEST_BURST = 10


class Schedule:
    def __init__(
        self,
        base: KnowledgeBase,
        configured: Mapping[str, SourceSettings],
        surroundings: Surroundings,
    ) -> None:
        self._base = base
        self._configured = configured
        self._surroundings = surroundings
        self._due = {name: asyncio.Event() for name in configured}
        self._untried = set(configured)

    @property
    def has_tried_every_source(self) -> bool:
        return not self._untried

    async def run(self) -> None:
        scheduler = AsyncIOScheduler(timezone="UTC")
        for name, settings in self._configured.items():
            if settings.cron:
                trigger = cron.trigger(settings.cron, settings.timezone)
            else:
                trigger = IntervalTrigger(seconds=settings.every, timezone="UTC")
            # By default, APScheduler skips a run that is a second late.
            scheduler.add_job(self._mark_due, trigger, [name], misfire_grace_time=None)
        scheduler.start()
        try:
            async with asyncio.TaskGroup() as group:
                for name in self._configured:
                    group.create_task(self._keep_in_step(name))
                    group.create_task(self._keep_sweeping(name))
        finally:
            scheduler.shutdown(wait=False)

    async def _mark_due(self, name: str) -> None:
        """However often this happens during a sync, one more sync follows."""
        self._due[name].set()

    async def _keep_in_step(self, name: str) -> None:
        while True:
            self._due[name].clear()
            await self._sync(name)
            self._untried.discard(name)
            await self._wait_until_due(name)

    async def _keep_sweeping(self, name: str) -> None:
        """A restriction or a move changes no version, so permissions have a rhythm of their own."""
        settings = self._configured[name]
        while settings.sweeps:
            await asyncio.sleep(settings.sweeps[0])
            try:
                await sweep(self._base, name, settings, self._surroundings)
            except FootnoteError as error:
                log.error("a sweep of permissions failed", source=name, cause=str(error))
            except Exception:
                log.exception("a sweep of permissions crashed", source=name)

    async def _wait_until_due(self, name: str) -> None:
        """A burst of requests is waited out, so that it causes one sync."""
        first = None
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_FOR_REQUESTS):
                    await self._due[name].wait()
                return
            with suppress(StoreError):
                if latest := await self._base.catalog.read(sources.requested_at, name):
                    first = first or latest
                    if time.time() > min(latest + _QUIET, first + _LONGEST_BURST):
                        return

    async def _sync(self, name: str) -> None:
        """A paused source is synced only when someone asks. Its permissions are still swept."""
        catalog, settings = self._base.catalog, self._configured[name]
        try:
            is_requested = await catalog.read(sources.requested_at, name)
            if await catalog.read(sources.is_paused, name) and not is_requested:
                return
            is_confirmed = await catalog.read(sources.removals_are_confirmed, name)
            mode: Mode = "confirm_removals" if is_confirmed else "normal"
            report = await sync(self._base, name, settings, self._surroundings, mode=mode)
        except StoreError as error:
            log.error("a sync could not run", source=name, cause=str(error))
            return
        if report.error:
            log.error("a sync failed", source=name, cause=report.error)
        elif report.added or report.changed or report.removed or name in self._untried:
            log.info("synced", source=name, **report.counts)
