"""Work through the inbox: several threads at once, and each thread in order."""

import asyncio
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import Context
from functools import partial

import structlog
from sqlalchemy import Connection

from bot.chat.context import ReplyContext
from bot.chat.messages import Deletion, Incoming
from bot.chat.platform import Platform
from bot.chat.responder import Responder
from bot.settings import LimitSettings
from bot.store import Store, deletions, inbox, queue
from bot.store.inbox import Job
from knowledge.catalog import leases
from knowledge.catalog.lookout import until_worth_a_look
from knowledge.errors import FootnoteError, LeaseLostError, StoppedError, StoreError

log = structlog.get_logger()

_FOR_QUICK_ONES = 8  # Further places, so that `stop` or "I'm busy" never waits behind answers.
_LOOK_EVERY = 0.25
_ATTEMPTS = 3
_LONGEST_DELAY = 10
_APOLOGIES = 50  # With the delays between them, about eight minutes.


class Worker:
    """Stores incoming messages, and has the responder reply to each.

    It holds each message under a lease. A reply that fails is tried again, and in the end the asker
    gets an apology.
    """

    def __init__(self, store: Store, responder: Responder, limits: LimitSettings) -> None:
        self._store = store
        self._responder = responder
        self._limits = limits
        self._platforms: Mapping[str, Platform] = {}
        """Empty unless it is running."""
        self._reserved = 0
        """Places that are kept for the jobs of claims that are on their way."""
        self._holder = leases.new_holder()
        self._running: dict[int, asyncio.Task[None]] = {}
        self._handing_back: set[int] = set()
        """Jobs that may be claimed again before the task of their last try has ended."""
        self._has_news = False
        self._has_backlog = False
        self._wake = asyncio.Event()

    async def receive(self, message: Incoming) -> None:
        """Store a message. Once this returns, it survives a crash and may be acknowledged."""
        platforms = list(self._platforms)
        is_free = bool(platforms) and self._free_places > 0 and not self._has_backlog

        def store_and_claim(db: Connection) -> tuple[bool, list[Job]]:
            if isinstance(message, Deletion):
                is_new = deletions.receive(db, message)
            else:
                is_new = inbox.receive(db, message, self._limits.queue)
            # With a place free, claiming now saves the message a transaction of its own.
            return is_new, queue.claim(
                db, platforms, self._holder, 1, 1
            ) if is_new and is_free else []

        with self._reserving(int(is_free)):
            is_new, jobs = await self._store.write(store_and_claim)
        self._start(jobs)
        if is_new and not jobs:
            self._has_news = True
            self._wake.set()

    async def run(self, platforms: Mapping[str, Platform]) -> None:
        """Reply to these platforms' messages, until it is cancelled. Then call `drain`."""
        self._platforms = platforms
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._keep_leases())
                group.create_task(self._take_over_from_the_dead())
                while True:
                    self._wake.clear()
                    with suppress(StoreError):  # `_take_over_from_the_dead` tells of it.
                        await self._start_what_is_due()
                    await until_worth_a_look(self._store.catalog, _LOOK_EVERY, self._wake)
        finally:
            self._platforms = {}

    async def drain(self, seconds: float) -> None:
        """Let replies in flight finish, and hand over whatever does not."""
        if self._running:
            _, late = await asyncio.wait(self._running.values(), timeout=seconds)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
        with suppress(StoreError):
            await self._store.write(queue.release, self._holder, is_at_fault=False)

    async def _keep_leases(self) -> None:
        store, renewed = self._store, time.monotonic()
        while True:
            started = time.monotonic()
            try:
                async with asyncio.timeout(leases.SECONDS / 4):
                    if self._running:
                        await store.write(queue.renew, self._holder, list(self._running))
                    renewed = started
            except (StoreError, TimeoutError) as error:
                log.error("the inbox cannot be reached", cause=str(error) or "no answer in time")
                if time.monotonic() - renewed > leases.SECONDS / 2:  # Others may soon take over.
                    for task in self._running.values():
                        task.cancel()
            await asyncio.sleep(leases.SECONDS / 10)

    async def _take_over_from_the_dead(self) -> None:
        """The messages of a process that died on this machine need not wait for their leases."""
        while True:
            try:
                for holder in await self._store.read(queue.dead_holders):
                    await self._store.write(queue.release, holder, is_at_fault=True)
            except StoreError as error:
                log.error("the inbox cannot be reached", cause=str(error))
            await until_worth_a_look(self._store.catalog, leases.SECONDS / 10)

    @property
    def _free_places(self) -> int:
        """How many more questions it may work on. Quick messages can take this below zero."""
        return self._limits.at_once - len(self._running) - self._reserved

    @contextmanager
    def _reserving(self, places: int) -> Iterator[None]:
        self._reserved += places
        try:
            yield
        finally:
            self._reserved -= places

    async def _start_what_is_due(self) -> None:
        platforms = list(self._platforms)
        has_news, self._has_news = self._has_news, False
        has_work = has_news or await self._store.read(queue.has_work, platforms)
        free, jobs = self._free_places, []
        if has_work and (most := free + _FOR_QUICK_ONES) > 0:
            with self._reserving(slow := max(free, 0)):
                jobs = await self._store.write_unlocked(
                    queue.claim, platforms, self._holder, slow, most
                )
        # News that gave no job waits behind another message of its thread.
        self._has_backlog = len(jobs) >= free or has_news != bool(jobs)
        self._start(jobs)

    def _start(self, jobs: Sequence[Job]) -> None:
        """If the worker has stopped meanwhile, `drain` or their leases hand the jobs over."""
        for job in jobs:
            platform = self._platforms.get(job.message.platform)
            if platform and (job.id not in self._running or job.id in self._handing_back):
                self._handing_back.discard(job.id)
                task = asyncio.create_task(self._work(job, platform), context=Context())
                task.add_done_callback(partial(self._end, job.id))
                self._running[job.id] = task

    def _end(self, key: int, task: object) -> None:
        if self._running.get(key) is task:
            del self._running[key]
            self._handing_back.discard(key)
        if self._has_backlog:
            self._wake.set()

    async def _work(self, job: Job, platform: Platform) -> None:
        structlog.contextvars.bind_contextvars(question=job.id)
        context = ReplyContext(self._store, platform, job)
        try:
            if job.attempt <= _ATTEMPTS:
                await self._responder.respond(context)
            else:
                is_last_try = job.attempt >= _ATTEMPTS + _APOLOGIES
                await self._responder.apologise(context, is_last_try=is_last_try)
        except LeaseLostError:
            pass
        except StoppedError:
            with suppress(StoreError):
                await self._store.write(inbox.ignore, job)
        except Exception as error:
            if isinstance(error, FootnoteError):
                log.warning("a reply failed", attempt=job.attempt, cause=str(error))
            else:
                log.exception("a reply crashed", attempt=job.attempt)
            await self._try_later(job)

    async def _try_later(self, job: Job) -> None:
        self._handing_back.add(job.id)
        with suppress(StoreError):  # Then its lease runs out, to the same effect.
            if job.attempt < _ATTEMPTS + _APOLOGIES:
                delay = min(2 ** (job.attempt - 1), _LONGEST_DELAY)
                await self._store.write(inbox.retry, job, delay)
            else:
                await self._store.write(inbox.give_up, job)
