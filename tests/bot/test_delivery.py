"""Exactly one reply reaches one place, whatever the platform does meanwhile."""

import asyncio
from contextlib import closing

import pytest

from bot.chat import delivery as delivery_module
from bot.chat.context import ReplyContext
from bot.chat.messages import ChatQuestion
from bot.chat.platform import Reply
from bot.store import Store, controls, inbox, queue
from knowledge.catalog import Catalog
from knowledge.errors import ChatError, LeaseLostError, StoppedError, UnconfirmedError
from tests.company import eventually
from tests.fakes.chat import MemoryPlatform

QUESTION = ChatQuestion(
    platform="memory", channel="general", message_id="1", thread="1", addressing="mention"
)


@pytest.fixture
async def store(tmp_path, monkeypatch):
    monkeypatch.setattr(delivery_module, "_BETWEEN_APPENDS", 0)
    with closing(Catalog(tmp_path / "catalog.sqlite")) as catalog:
        await Store(catalog).write(inbox.receive, QUESTION)
        yield Store(catalog)


@pytest.fixture
def platform():
    return MemoryPlatform(streams=True)


@pytest.fixture
def attempt(store, platform):
    """Each call is another worker, which takes the question over from the last."""
    holders = []

    async def next_attempt():
        if holders:
            await store.write(queue.release, holders[-1], is_at_fault=True)
        holders.append(f"worker {len(holders)}")
        [job] = await store.write(queue.claim, ["memory"], holders[-1], 1, 1)
        context = ReplyContext(store, platform, job)
        return context.delivery(context.here)

    return next_attempt


def texts(platform):
    return [each.text for each in platform.posted.values()]


async def test_reply_is_posted_and_its_id_returned(attempt, platform):
    reply_id = await (await attempt()).send(Reply("One."))
    assert (list(platform.posted), texts(platform)) == ([reply_id], ["One."])


async def test_text_is_streamed_as_it_comes_into_one_message(attempt, platform):
    async with await attempt() as delivery:
        delivery.show("One.")
        await eventually(lambda: texts(platform) == ["One."])
        delivery.show(" Two.")
        await eventually(lambda: texts(platform) == ["One. Two."])
        await delivery.send(Reply("One. Two. Three."))
    assert texts(platform) == ["One. Two. Three."]
    assert platform.calls == ["start_stream", "append", "finish"]


async def test_slow_platform_does_not_hold_up_the_writer(attempt, platform):
    platform.faults["start_stream"].append(go_on := asyncio.Event())
    async with await attempt() as delivery:
        delivery.show("One.")
        await eventually(lambda: platform.calls)
        delivery.show(" Two.")
        assert texts(platform) == []
        go_on.set()
        await delivery.send(Reply("One. Two."))
    assert texts(platform) == ["One. Two."]


@pytest.mark.parametrize("call", ["start_stream", "append", "finish"])
async def test_stream_that_the_platform_refuses_still_ends_whole(attempt, platform, call):
    platform.faults[call].append(ChatError("refused"))
    async with await attempt() as delivery:
        delivery.show("One.")
        await eventually(lambda: platform.calls)
        delivery.show(" Two.")
        await eventually(lambda: call == "finish" or call in platform.calls)
        await delivery.send(Reply("One. Two. Three."))
    assert texts(platform) == ["One. Two. Three."] and call in platform.calls


async def test_answer_that_ends_while_the_stream_reads_the_stop_switch_is_sent(
    attempt, platform, store, monkeypatch
):
    is_reading, may_go_on, read = asyncio.Event(), asyncio.Event(), store.read

    async def slow_read(*arguments):
        is_reading.set()
        await may_go_on.wait()
        return await read(*arguments)

    async with await attempt() as delivery:
        monkeypatch.setattr(store, "read", slow_read)
        delivery.show("One.")
        await is_reading.wait()
        sending = asyncio.create_task(delivery.send(Reply("One. Two.")))
        await asyncio.sleep(0)
        may_go_on.set()
        await asyncio.wait_for(sending, 10)
    assert texts(platform) == ["One. Two."]


async def test_reply_that_differs_from_what_was_streamed_replaces_it(attempt, platform):
    async with await attempt() as delivery:
        delivery.show("Half a thought")
        await eventually(lambda: platform.posted)
        await delivery.send(Reply("A quote."))
    assert texts(platform) == ["A quote."]


async def test_steps_are_shown_in_the_message_that_then_holds_the_answer(attempt, platform):
    async with await attempt() as delivery:
        delivery.step("Searching")
        await eventually(lambda: "Searching" in str(texts(platform)))
        delivery.step("Reading")
        await eventually(lambda: "Reading" in str(texts(platform)))
        await delivery.send(Reply("Found."))
    assert texts(platform) == ["Found."]


async def test_post_that_was_not_confirmed_is_overwritten_by_the_next_attempt(attempt, platform):
    platform.faults["post"].append("unconfirmed")
    with pytest.raises(UnconfirmedError):
        await (await attempt()).send(Reply("First."))
    await (await attempt()).send(Reply("Second."))
    assert texts(platform) == ["Second."]


async def test_post_that_was_refused_is_sent_by_the_next_attempt(attempt, platform):
    platform.faults["post"].append(ChatError("refused"))
    with pytest.raises(ChatError):
        await (await attempt()).send(Reply("First."))
    await (await attempt()).send(Reply("Second."))
    assert texts(platform) == ["Second."]


async def test_worker_that_lost_the_question_posts_nothing(attempt, platform):
    first = await attempt()
    await attempt()
    with pytest.raises(LeaseLostError):
        await first.send(Reply("Late."))
    assert texts(platform) == []


@pytest.mark.parametrize("has_begun", [False, True])
async def test_stop_keeps_back_the_rest_of_a_reply(attempt, platform, store, has_begun):
    async with await attempt() as delivery:
        if has_begun:
            delivery.show("Secret.")
            await eventually(lambda: platform.posted)
        await store.write(controls.set_stopped, True)
        with pytest.raises(StoppedError):
            await delivery.send(Reply("Secret. More."))
    assert texts(platform) == (["Secret."] if has_begun else [])
