"""People and members are kept between questions, but never past an event, a gap or a minute."""

import asyncio
import time
from functools import partial

import pytest

from bot.environment import Environment
from bot.platforms.changes import Kept
from bot.platforms.slack import doctor, listeners
from bot.platforms.slack.people import JOINED, PERSON_CHANGED, SlackPeople
from bot.store.chat_changes import EVERYTHING
from tests.company import eventually
from tests.fakes.loopback import until
from tests.fakes.slack import BOT, shown

LEAVE = "How much annual leave do employees get?"
LOOK_UPS = ("users.info", "conversations.members", "conversations.info")


def look_ups(slack):
    return sum(len(slack.called(each)) for each in LOOK_UPS)


@pytest.fixture
def shared_catalog(company, postgres):
    company.environment["DATABASE_URL"] = postgres.database()


@pytest.fixture
async def replicas(shared_catalog, cohere, app, slack):
    async with listeners.connect(Environment(slack.environment())) as (api, me):
        yield [SlackPeople(api, me, app.store, lambda: app.settings) for _ in range(2)]


async def is_for_staff(people, channel):
    return all(each.is_member for each in (await people.room(channel, is_shared=False)).people)


async def test_event_at_one_replica_counts_at_the_others_next_question(replicas, slack):
    one, other = replicas
    channel = slack.channel(bo := slack.user("bo"))
    for kind in (JOINED, PERSON_CHANGED):
        await one.changes.tell(kind, "COTHER")
    for each in replicas * 3:
        assert (await each.person(bo)).is_member and await is_for_staff(each, channel)
    assert look_ups(slack) == len(LOOK_UPS)
    slack.channels[channel]["members"].append(slack.user("gus", is_restricted=True))
    await one.changes.tell(JOINED, channel)
    assert not await is_for_staff(other, channel)
    slack.users[bo]["deleted"] = True
    await one.changes.tell(PERSON_CHANGED, bo)
    assert not (await other.person(bo)).is_known


@pytest.mark.parametrize("why", ["the app has no such events", "a minute has passed"])
async def test_change_counts_without_its_event(replicas, slack, why, monkeypatch):
    people, channel = replicas[0], slack.channel(bo := slack.user("bo"))
    for kind in (JOINED, PERSON_CHANGED) if "minute" in why else ():
        await people.changes.tell(kind, "COTHER")
    assert (await people.person(bo)).is_member and await is_for_staff(people, channel)
    slack.users[bo]["is_restricted"] = True
    slack.channels[channel]["members"][1:] = [slack.user("gus", is_restricted=True)]
    if "minute" in why:
        for clock in ("monotonic", "time"):
            monkeypatch.setattr(time, clock, partial(lambda now: now() + 61, getattr(time, clock)))
    assert not (await people.person(bo)).is_member and not await is_for_staff(people, channel)


async def test_many_askers_are_listed_and_not_looked_up_one_by_one(replicas, slack):
    await replicas[0].changes.tell(PERSON_CHANGED, "UOTHER")
    for n, each in enumerate([slack.user(f"p{n}") for n in range(200)]):
        assert (await replicas[n // 100].person(each)).is_member
    assert len(slack.called("users.info")) < 60 and len(slack.called("users.list")) == 1


@pytest.mark.parametrize("changed", ["its channel", "everything"])
async def test_reply_that_was_on_its_way_at_an_event_is_given_to_no_replica(replicas, changed):
    one, other = (Kept(each.changes, "members", list[str]) for each in replicas)

    async def overtaken():
        await replicas[1].changes.tell(JOINED, "C1" if changed == "its channel" else EVERYTHING)
        return ["old"]

    assert await one.get("C1", overtaken) == ["old"]
    await replicas[0].changes.catch_up()
    for each in (other, one):
        assert await each.get("C1", partial(asyncio.sleep, 0, ["new"])) == ["new"]


async def test_calls_past_a_limit_go_through_in_their_order(slack):
    slack.minute, slack.limits["users.info"] = 1, 4
    people = [slack.user(f"p{n}") for n in range(12)]
    async with listeners.connect(Environment(slack.environment())) as (api, _):
        order, waiting = [], []
        for each in people:
            waiting.append(asyncio.create_task(api.call("users.info", patience=20, user=each)))
            waiting[-1].add_done_callback(lambda task: order.append(task.result()["user"]["id"]))
            await eventually(lambda: waiting[-1].done() or slack.throttled)
            await asyncio.sleep(0.02)
        await asyncio.gather(*waiting)
    assert order == people and len(slack.throttled) <= 3


def test_thread_that_the_bot_has_answered_all_of_is_not_read_again(office):
    slack, channel = office.slack, office.channel()
    thread = slack.say(channel, office.bo, f"<@{BOT}> {LEAVE}")
    slack.reply(channel, thread)
    slack.say(channel, office.bo, "And for contractors?", thread)
    assert "10 unpaid" in slack.reply(channel, thread, 2)
    assert not slack.called("conversations.replies", channel)

    until(lambda: not office.company.sql("SELECT 1 FROM inbox WHERE state = 'working'"))
    slack.say(channel, office.cy, "I can explain that.", thread)
    slack.say(channel, office.bo, "Oh, can you?", thread)
    until(lambda: slack.called("conversations.replies", channel))
    until(lambda: not office.company.sql("SELECT 1 FROM inbox WHERE state = 'working'"))
    assert len(slack.replies(channel, thread)) == 2


async def test_doctor_says_which_events_have_never_come(office):
    slack, environment = office.slack, Environment(office.slack.environment())
    slack.ask(channel := office.channel(), office.bo, LEAVE)
    async with office.company.open() as app:
        assert "slack-manifest" in (await doctor.check(environment, app.store))[-1][1]
        slack.join(channel, slack.user("new"))
        slack.change(office.bo, real_name="Bo")
        assert [level for level, _ in await doctor.check(environment, app.store)] == ["ok"]


def test_guest_who_joins_counts_at_the_next_question_and_so_does_a_gap(office):
    slack, channel, other = office.slack, office.channel(), office.channel()
    slack.join(channel, slack.user("new"))
    slack.change(office.bo, real_name="Bo")
    for each in (channel, other):
        slack.ask(each, office.bo, LEAVE)
    before = look_ups(slack)
    assert "25 days" in shown(slack.ask(channel, office.bo, LEAVE)) and look_ups(slack) == before
    slack.join(channel, gus := slack.user("gus", is_restricted=True))
    assert "25 days" not in shown(slack.ask(channel, office.bo, LEAVE))

    slack.faults["socket"].append(1.0)
    slack.run((old := slack._socket()).close())
    slack.channels[other]["members"].append(gus)
    until(lambda: slack._socket() is not old)
    until(lambda: "25 days" not in shown(slack.ask(other, office.bo, LEAVE)), 5)
