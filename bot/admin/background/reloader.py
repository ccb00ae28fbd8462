"""Keep a running bot on one version of its access settings, and change that version on request."""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field

import structlog
from sqlalchemy import Connection

from bot import access_settings, settings
from bot.access_settings import AccessVersion, LiveSettings
from bot.environment import Environment
from bot.store import Store, reloads
from bot.store.reloads import ReloadOutcome
from ingest.registry import NO_SOURCES, SourceRegistry
from ingest.sync.repair import repair_all
from knowledge.base import KnowledgeBase
from knowledge.catalog.lookout import until_worth_a_look
from knowledge.errors import FootnoteError, SettingsError, StoreError

log = structlog.get_logger()

_RIGHT_OF_WAY = 10  # Seconds for which a reload is left to replicas that have the file in force.


@dataclass
class Reloader:
    """Takes up the settings file when asked to, and follows the reloads of other replicas."""

    live: LiveSettings
    store: Store
    base: KnowledgeBase
    sources: SourceRegistry
    signalled: asyncio.Event = field(default_factory=asyncio.Event)
    """Set by SIGHUP."""
    _asked_at: float = math.inf

    async def start(self, *, has_company: bool) -> None:
        """A restart takes up the file. A replica with another file than the others follows them."""
        live = self.live
        running = await self.base.catalog.read(access_settings.recorded) if has_company else None
        if running and running.settings.file != live.settings.file:
            live.follow(running)
        else:
            await self.store.write_with_corpus(
                access_settings.put_in_force, live.access, "serve", "start"
            )
            await self.base.catalog.write(reloads.take_requests)

    async def run(self) -> None:
        with suppress(StoreError):
            await repair_all(self.base, self.sources.with_verified)
        while True:
            await until_worth_a_look(self.base.catalog, reloads.LOOK_EVERY, self.signalled)
            try:
                await self._look()
            except StoreError:
                await asyncio.sleep(reloads.LOOK_EVERY)  # The health checks tell of it.
            except FootnoteError as error:
                log.error("the other replicas' settings cannot be used here", cause=str(error))
                await asyncio.sleep(reloads.LOOK_EVERY * 40)

    async def _look(self) -> None:
        catalog, own = self.base.catalog, self.live.access

        def read(db: Connection) -> tuple[bool, str, bool]:
            return (
                reloads.is_asked_for(db),
                access_settings.recorded_stamp(db),
                self.sources.are_in_force(db),
            )

        is_asked, stamp, is_in_force = await catalog.read(read)
        now = time.monotonic()
        self._asked_at = min(self._asked_at, now) if is_asked else math.inf
        has_their_file = self.live.settings.file == own.settings.file
        if self.signalled.is_set():
            self.signalled.clear()
            await self._reload("SIGHUP")
        elif is_asked and (has_their_file or now - self._asked_at > _RIGHT_OF_WAY):
            for key, actor in (await catalog.write(reloads.take_requests)).items():
                await catalog.write(reloads.report, key, await self._reload(actor))
        elif stamp != own.stamp and (version := await catalog.read(access_settings.recorded)):
            environment = await asyncio.to_thread(Environment.beside, self.live.settings.file)
            self.live.take_up(version, environment)
        elif not is_in_force:  # This replica was out of touch, and a command took it for stopped.
            await catalog.write(_apply_again, own)

    async def _reload(self, actor: str) -> ReloadOutcome:
        live = self.live
        try:
            if not live.settings.file:
                raise SettingsError("This bot was started with --docs, and has no settings file.")
            written, environment = await asyncio.to_thread(settings.load, live.settings.file)
            if not written.sources:  # An editor may have emptied the file for a moment.
                raise SettingsError(NO_SOURCES)
            version = await asyncio.to_thread(AccessVersion.load, written)
            changes = await self.store.write_with_corpus(
                access_settings.put_in_force, version, actor, "reload"
            )
        except FootnoteError as error:
            log.error("a reload was refused, and nothing has changed", cause=str(error))
            return ReloadOutcome(refusal=str(error))
        live.take_up(version, environment)
        await repair_all(self.base, self.sources.with_verified)
        waiting = live.needing_a_restart(written)
        log.info("reloaded the settings", changes=len(changes), left_for_a_restart=waiting)
        return ReloadOutcome(changes, waiting)


def _apply_again(db: Connection, version: AccessVersion) -> None:
    if access_settings.recorded_stamp(db) == version.stamp:
        version.apply_policies(db)
