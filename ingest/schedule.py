"""Sync each source at start-up, then on its schedule and whenever the catalog holds a request."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import structlog
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.interval import IntervalTrigger

from ingest import cron
from ingest.sources import Surroundings
from ingest.sources.settings import SourceSettings
from ingest.sync import Mode, sweep, sync
from knowledge.base import KnowledgeBase
from knowledge.catalog import leases, sources
from knowledge.errors import FootnoteError, StoreError

log = structlog.get_logger()

_LOOK_FOR_REQUESTS = 0.5
_QUIET = 1.5
_LONGEST_BURST = 10


async def run(
    base: KnowledgeBase, configured: Mapping[str, SourceSettings], surroundings: Surroundings
) -> None:
    """Each source's schedule runs on one replica. The others stand by."""
    async with asyncio.TaskGroup() as group:
        for name, settings in configured.items():
            schedule = _Schedule(base, name, settings, surroundings)
            group.create_task(leases.lead(base.catalog, f"schedule {name}", schedule.run))


@dataclass
class _Schedule:
    base: KnowledgeBase
    name: str
    settings: SourceSettings
    surroundings: Surroundings
    due: asyncio.Event = field(default_factory=asyncio.Event)

    async def run(self) -> None:
        if self.settings.cron:
            trigger = cron.trigger(self.settings.cron, self.settings.timezone)
        else:
            trigger = IntervalTrigger(seconds=self.settings.every, timezone="UTC")
        scheduler = AsyncIOScheduler(timezone="UTC")
        # By default, APScheduler skips a run that is a second late.
        scheduler.add_job(self._mark_due, trigger, misfire_grace_time=None)
        scheduler.start()
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._keep_sweeping())
                await self._sync(is_first=True)
                while True:
                    await self._wait_until_due()
                    await self._sync(is_first=False)
        finally:
            scheduler.shutdown(wait=False)

    async def _mark_due(self) -> None:
        """However often this happens during a sync, one more sync follows."""
        self.due.set()

    async def _keep_sweeping(self) -> None:
        """A restriction or a move changes no version, so permissions have a rhythm of their own."""
        while self.settings.sweeps:
            await asyncio.sleep(self.settings.sweeps[0])
            try:
                await sweep(self.base, self.name, self.settings, self.surroundings)
            except FootnoteError as error:
                log.error("a sweep of permissions failed", source=self.name, cause=str(error))
            except Exception:
                log.exception("a sweep of permissions crashed", source=self.name)

    async def _wait_until_due(self) -> None:
        """A burst of requests is waited out, so that it causes one sync."""
        first = None
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_FOR_REQUESTS):
                    await self.due.wait()
                return
            with suppress(StoreError):
                if latest := await self.base.catalog.read(sources.requested_at, self.name):
                    first = first or latest
                    if time.time() > min(latest + _QUIET, first + _LONGEST_BURST):
                        return

    async def _sync(self, *, is_first: bool) -> None:
        """A paused source is synced only when someone asks. Its permissions are still swept."""
        catalog, name = self.base.catalog, self.name
        self.due.clear()
        try:
            is_requested = await catalog.read(sources.requested_at, name)
            if await catalog.read(sources.is_paused, name) and not is_requested:
                return
            is_confirmed = await catalog.read(sources.removals_are_confirmed, name)
            mode: Mode = "confirm_removals" if is_confirmed else "normal"
            report = await sync(self.base, name, self.settings, self.surroundings, mode=mode)
        except StoreError as error:
            log.error("a sync could not run", source=name, cause=str(error))
            self.due.set()
            return await asyncio.sleep(leases.SECONDS / 4)
        if report.error:
            log.error("a sync failed", source=name, cause=report.error)
        elif report.added or report.changed or report.removed or is_first:
            log.info("synced", source=name, **report.counts)
