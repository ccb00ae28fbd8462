"""Work through the inbox: several threads at once, and each thread in order."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress

import structlog

from bot.app import App
from bot.conversation.errand import Errand
from bot.conversation.platform import Platform
from bot.conversation.responder import Commands, Responder
from knowledge.catalog import inbox, leases
from knowledge.catalog.inbox import Incoming, Job
from knowledge.errors import FootnoteError, LeaseLostError, StoppedError, StoreError

log = structlog.get_logger()

_AT_ONCE = 16
_LOOK_EVERY = 0.5
_ATTEMPTS = 3
_APOLOGIES = 6  # With the delays between them, about eight minutes.


class Worker:
    def __init__(self, app: App, commands: Commands) -> None:
        self._app = app
        self._commands = commands
        self._holder = leases.new_holder()
        self._running: dict[int, asyncio.Task[None]] = {}
        self._wake = asyncio.Event()

    async def receive(self, message: Incoming) -> None:
        """Once this returns, the message may be acknowledged: it survives a crash."""
        if await self._app.catalog.write(inbox.receive, message):
            self._wake.set()

    async def run(self, platforms: Mapping[str, Platform]) -> None:
        renewed = time.monotonic()
        while True:
            self._wake.clear()
            try:
                if self._running and time.monotonic() - renewed > leases.SECONDS / 4:
                    await self._app.catalog.write(inbox.renew, self._holder, list(self._running))
                    renewed = time.monotonic()
                await self._start_what_is_due(platforms)
            except StoreError as error:
                log.error("the inbox cannot be read", cause=str(error))
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_EVERY):
                    await self._wake.wait()

    async def drain(self, seconds: float) -> None:
        """Let replies in flight finish. The next start takes up whatever does not."""
        if self._running:
            _, late = await asyncio.wait(self._running.values(), timeout=seconds)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    async def _start_what_is_due(self, platforms: Mapping[str, Platform]) -> None:
        catalog, room = self._app.catalog, _AT_ONCE - len(self._running)
        due = await catalog.read(inbox.due, list(platforms), room)  # A read takes no lock.
        if due:
            for job in await catalog.write(inbox.claim, list(platforms), self._holder, room):
                if job.id not in self._running:
                    work = self._work(job, platforms[job.message.platform])
                    self._running[job.id] = asyncio.create_task(work)

    async def _work(self, job: Job, platform: Platform) -> None:
        responder = Responder(Errand(self._app, platform, job), self._commands)
        try:
            await (responder.respond() if job.attempt <= _ATTEMPTS else responder.apologise())
        except LeaseLostError:
            pass
        except StoppedError:
            with suppress(StoreError):
                await self._app.catalog.write(inbox.ignore, job)
        except Exception as error:
            if isinstance(error, FootnoteError):
                log.warning("a reply failed", attempt=job.attempt, cause=str(error))
            else:
                log.exception("a reply crashed", attempt=job.attempt)
            await self._try_later(job)
        finally:
            del self._running[job.id]
            self._wake.set()

    async def _try_later(self, job: Job) -> None:
        with suppress(StoreError):  # Then its lease runs out, to the same effect.
            if job.attempt < _ATTEMPTS + _APOLOGIES:
                await self._app.catalog.write(inbox.retry, job, 2 ** (job.attempt - 1))
            else:
                await self._app.catalog.write(inbox.give_up, job)
