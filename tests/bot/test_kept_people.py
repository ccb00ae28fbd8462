"""People and members are kept between questions, but never past an event, a gap or a minute."""

import time

import pytest

from bot.environment import Environment
from bot.platforms.slack import doctor, listeners
from bot.platforms.slack.people import JOINED, PERSON_CHANGED, SlackPeople
from tests.fakes.loopback import until
from tests.fakes.slack import shown

LEAVE = "How much annual leave do employees get?"
LOOK_UPS = ("users.info", "conversations.members", "conversations.info")


def look_ups(slack):
    return sum(len(slack.called(each)) for each in LOOK_UPS)


@pytest.fixture
async def replicas(cohere, app, slack):
    async with listeners.connect(Environment(slack.environment())) as (api, me):
        yield [SlackPeople(api, me, app.store, lambda: app.settings) for _ in range(2)]


async def is_for_staff(people, channel):
    return all(each.is_member for each in (await people.room(channel, is_shared=False)).people)


async def test_event_at_one_replica_counts_at_the_others_next_question(replicas, slack):
    one, other = replicas
    channel = slack.channel(bo := slack.user("bo"))
    for kind, subject in ((JOINED, channel), (PERSON_CHANGED, bo)):
        await one.changes.tell(kind, subject)
    for _ in range(5):
        assert (await other.person(bo)).is_member and await is_for_staff(other, channel)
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
        monkeypatch.setattr(time, "monotonic", lambda now=time.monotonic: now() + 61)
    assert not (await people.person(bo)).is_member and not await is_for_staff(people, channel)


async def test_many_askers_are_listed_and_not_looked_up_one_by_one(replicas, slack):
    await replicas[0].changes.tell(PERSON_CHANGED, "UOTHER")
    for each in [slack.user(f"p{n}") for n in range(300)]:
        assert (await replicas[0].person(each)).is_member
    assert len(slack.called("users.info")) < 40 and not slack.throttled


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
