"""Work through the inbox: several threads at once, and each thread in order."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import structlog

from bot.app import App
from bot.chat import deletion
from bot.chat.context import ReplyContext
from bot.chat.platform import Platform
from bot.chat.responder import Commands, Responder
from bot.store import deletions, inbox, queue
from bot.store.inbox import Incoming, Job
from knowledge.catalog import leases
from knowledge.errors import FootnoteError, LeaseLostError, StoppedError, StoreError

log = structlog.get_logger()

_FOR_QUICK_ONES = 8  # Further places, so that `stop` or "I'm busy" never waits behind answers.
_LOOK_EVERY = 0.25
_ATTEMPTS = 3
_LONGEST_DELAY = 10
_APOLOGIES = 50  # With the delays between them, about eight minutes.


class Worker:
    def __init__(self, app: App, commands: Commands) -> None:
        self._app = app
        self._commands = commands
        self._holder = leases.new_holder()
        self._running: dict[int, asyncio.Task[None]] = {}
        self._has_news = False
        self._has_backlog = False
        self._wake = asyncio.Event()

    async def receive(self, message: Incoming) -> None:
        """Once this returns, the message may be acknowledged: it survives a crash."""
        catalog = self._app.catalog
        if message.kind == "deletion":
            is_new = await catalog.write(deletions.receive, message)
        else:
            is_new = await catalog.write(inbox.receive, message, self._app.settings.limits.queue)
        if is_new:
            self._has_news = True
            self._wake.set()

    async def run(self, platforms: Mapping[str, Platform]) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._keep_leases())
            while True:
                self._wake.clear()
                with suppress(StoreError):  # `_keep_leases` tells of it.
                    await self._start_what_is_due(platforms)
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LOOK_EVERY):
                        await self._wake.wait()

    async def drain(self, seconds: float) -> None:
        """Let replies in flight finish, and hand over whatever does not."""
        if self._running:
            _, late = await asyncio.wait(self._running.values(), timeout=seconds)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
        with suppress(StoreError):
            await self._app.catalog.write(queue.release, self._holder, is_at_fault=False)

    async def _keep_leases(self) -> None:
        catalog, renewed = self._app.catalog, time.monotonic()
        while True:
            started = time.monotonic()
            try:
                async with asyncio.timeout(leases.SECONDS / 4):
                    if self._running:
                        await catalog.write(queue.renew, self._holder, list(self._running))
                    renewed = started
                    for holder in await catalog.read(queue.dead_holders):
                        await catalog.write(queue.release, holder, is_at_fault=True)
            except (StoreError, TimeoutError) as error:
                log.error("the inbox cannot be reached", cause=str(error) or "no answer in time")
                if time.monotonic() - renewed > leases.SECONDS / 2:  # Others may soon take over.
                    for task in self._running.values():
                        task.cancel()
            await asyncio.sleep(leases.SECONDS / 10)

    async def _start_what_is_due(self, platforms: Mapping[str, Platform]) -> None:
        catalog, slow = self._app.catalog, self._app.settings.limits.at_once - len(self._running)
        has_news, self._has_news = self._has_news, False
        most = slow + _FOR_QUICK_ONES
        jobs = []
        if most and (has_news or await catalog.read(queue.has_work, list(platforms))):
            jobs = await catalog.write(
                queue.claim, list(platforms), self._holder, max(slow, 0), most
            )
        # News that gave no job waits behind another message of its thread.
        self._has_backlog = len(jobs) >= slow or has_news != bool(jobs)
        for job in jobs:
            if job.id not in self._running:
                task = asyncio.create_task(self._work(job, platforms[job.message.platform]))
                task.add_done_callback(partial(self._end, job.id))
                self._running[job.id] = task

    def _end(self, key: int, _task: object) -> None:
        del self._running[key]
        if self._has_backlog:
            self._wake.set()

    async def _work(self, job: Job, platform: Platform) -> None:
        structlog.contextvars.bind_contextvars(question=job.id)
        errand = ReplyContext(self._app, platform, job)
        try:
            if job.message.kind == "deletion":
                await deletion.take_back(errand, is_last_try=job.attempt >= _ATTEMPTS + _APOLOGIES)
            elif job.attempt <= _ATTEMPTS:
                await Responder(errand, self._commands).respond()
            else:
                await Responder(errand, self._commands).apologise()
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

    async def _try_later(self, job: Job) -> None:
        with suppress(StoreError):  # Then its lease runs out, to the same effect.
            if job.attempt < _ATTEMPTS + _APOLOGIES:
                delay = min(2 ** (job.attempt - 1), _LONGEST_DELAY)
                await self._app.catalog.write(inbox.retry, job, delay)
            else:
                await self._app.catalog.write(inbox.give_up, job)
