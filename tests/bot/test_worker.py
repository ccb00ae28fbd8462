"""The worker's order, limits, retries and hand-over, on both kinds of database."""

import asyncio
import itertools
import threading
from collections import defaultdict, deque
from contextlib import asynccontextmanager, closing

import pytest

from bot.chat import worker as worker_module
from bot.chat.messages import ChatQuestion, Command
from bot.chat.platform import Reply
from bot.chat.worker import Worker
from bot.settings import LimitSettings
from bot.store import Store, queue
from knowledge.catalog import Catalog
from knowledge.errors import ChatError, StoppedError
from tests.company import eventually
from tests.fakes.chat import MemoryPlatform


class Echo:
    """A responder that repeats each message."""

    def __init__(self):
        self.begun = []
        self.faults = defaultdict(deque)
        """By text, what befalls its next attempts: an error, or an event to await."""

    async def respond(self, context):
        self.begun.append(text := context.message.text)
        fault = self.faults[text].popleft() if self.faults[text] else None
        if isinstance(fault, Exception):
            raise fault
        if fault:
            await fault.wait()
        await context.say(Reply("busy" if context.job.is_turned_away else text))

    async def apologise(self, context, *, is_last_try):
        await context.say(Reply("sorry"))

    def hold(self, text):
        self.faults[text].append(go_on := asyncio.Event())
        return go_on


class Desk:
    """An inbox, a platform and a responder, which any number of workers may share."""

    def __init__(self, store):
        self.store, self.platform, self.echo = store, MemoryPlatform(), Echo()
        self._ids = itertools.count()

    @property
    def replies(self):
        return [each.text for each in self.platform.posted.values()]

    def message(self, text, *, thread=None, asker="bo", kind=ChatQuestion):
        key = str(next(self._ids))
        more = {"addressing": "mention"} if kind is ChatQuestion else {}
        place = {"platform": "memory", "channel": "C", "message_id": key, "thread": thread or key}
        return kind(**place, asker=asker, text=text, **more)

    def worker(self, **limits):
        return Worker(self.store, self.echo, LimitSettings(**limits))

    @asynccontextmanager
    async def working(self, **limits):
        worker = self.worker(**limits)
        running = asyncio.create_task(worker.run({"memory": self.platform}))
        try:
            yield worker
        finally:
            running.cancel()
            await asyncio.wait([running])
            await worker.drain(0)


@pytest.fixture
def desk(where, monkeypatch):
    monkeypatch.setattr(worker_module, "_LONGEST_DELAY", 0)
    monkeypatch.setattr(worker_module, "_LOOK_EVERY", 0.02)
    with closing(Catalog(where)) as catalog:
        yield Desk(Store(catalog))


async def test_message_that_was_stored_before_a_restart_is_answered_after_it(desk):
    await desk.worker().receive(desk.message("early"))
    async with desk.working():
        await eventually(lambda: desk.replies == ["early"])


async def test_thread_is_answered_in_order_while_other_threads_go_on(desk):
    go_on = desk.echo.hold("first")
    async with desk.working() as worker:
        for text, thread in (("first", "T"), ("second", "T"), ("other", "U")):
            await worker.receive(desk.message(text, thread=thread))
        await eventually(lambda: desk.replies == ["other"])
        assert "second" not in desk.echo.begun
        go_on.set()
        await eventually(lambda: desk.replies == ["other", "first", "second"])


async def test_full_worker_lets_commands_pass_and_is_fair_to_other_askers(desk):
    go_on = desk.echo.hold("bo 1")
    async with desk.working(at_once=1) as worker:
        await worker.receive(desk.message("bo 1"))
        await eventually(lambda: desk.echo.begun)
        await worker.receive(desk.message("bo 2"))
        await worker.receive(desk.message("cy 1", asker="cy"))
        await worker.receive(desk.message("status", kind=Command))
        await eventually(lambda: desk.replies == ["status"])
        go_on.set()
        await eventually(lambda: len(desk.replies) == 4)
    assert desk.replies == ["status", "bo 1", "cy 1", "bo 2"]


async def test_question_past_the_bound_of_the_queue_is_turned_away_at_once(desk):
    desk.echo.hold("slow")
    async with desk.working(at_once=1, queue=1) as worker:
        for text in ("slow", "one too many"):
            await worker.receive(desk.message(text))
        await eventually(lambda: desk.replies == ["busy"])


@pytest.mark.parametrize(("failures", "expected"), [(2, "question"), (3, "sorry")])
async def test_failed_reply_is_tried_three_times_and_then_apologised_for(desk, failures, expected):
    desk.echo.faults["question"] += [ChatError("down"), KeyError("a bug"), ChatError("down")][
        :failures
    ]
    async with desk.working() as worker:
        await worker.receive(desk.message("question"))
        await eventually(lambda: desk.replies)
    assert (desk.replies, len(desk.echo.begun)) == ([expected], 3)


async def test_try_that_is_claimed_before_the_last_one_has_ended_is_not_lost(desk, monkeypatch):
    try_later = Worker._try_later

    async def linger(worker, job):
        await try_later(worker, job)
        await eventually(lambda: desk.replies)

    monkeypatch.setattr(Worker, "_try_later", linger)
    desk.echo.faults["question"].append(ChatError("down"))
    async with desk.working() as worker:
        await worker.receive(desk.message("question"))
        await eventually(lambda: desk.replies == ["question"])


async def test_question_to_a_stopped_bot_is_dropped(desk):
    desk.echo.faults["dropped"].append(StoppedError())
    async with desk.working() as worker:
        for text in ("dropped", "later"):
            await worker.receive(desk.message(text, thread="T"))
        await eventually(lambda: desk.replies)
    assert (desk.replies, desk.echo.begun) == (["later"], ["dropped", "later"])


async def test_worker_that_shuts_down_hands_its_question_over(desk):
    desk.echo.hold("question")
    async with desk.working() as worker:
        await worker.receive(desk.message("question"))
        await eventually(lambda: desk.echo.begun)
    async with desk.working():
        await eventually(lambda: desk.replies == ["question"], 10)  # Sooner than a lease ends.


async def test_two_workers_answer_each_message_once(desk):
    texts = [f"question {n}" for n in range(30)]
    async with desk.working(at_once=2) as one, desk.working(at_once=2) as other:
        messages = [desk.message(text) for text in texts]
        await asyncio.gather(*(each.receive(sent) for sent in messages for each in (one, other)))
        await eventually(lambda: len(desk.replies) >= len(texts))
    assert sorted(desk.replies) == sorted(desk.echo.begun) == sorted(texts)


@pytest.mark.parametrize("where", ["postgres"], indirect=True)
async def test_inbox_does_not_wait_for_a_sync_on_postgresql(desk):
    has_lock, is_done = threading.Event(), threading.Event()

    def long_write(db):
        has_lock.set()
        is_done.wait(60)

    syncing = asyncio.create_task(desk.store.catalog.write(long_write))
    try:
        await eventually(has_lock.is_set)
        async with desk.working() as worker, asyncio.timeout(15):
            await worker.receive(desk.message("question"))
            await eventually(lambda: desk.replies)
        assert not syncing.done()
    finally:
        is_done.set()
        await syncing


@pytest.mark.parametrize("where", ["postgres"], indirect=True)
async def test_claim_skips_the_message_that_another_replica_is_claiming(desk):
    for text in ("first", "second"):
        await desk.worker().receive(desk.message(text, asker=text))
    with desk.store.catalog.transaction(writes=True, locks=()) as db:
        [one] = queue.claim(db, ["memory"], "one", 1, 1)
        [other] = await desk.store.write_unlocked(queue.claim, ["memory"], "other", 1, 1)
    assert (one.message.text, other.message.text) == ("first", "second")
