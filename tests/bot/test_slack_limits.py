"""Slack's rate tiers, and messages that are more than their text."""

import pytest

from tests.fakes.loopback import until
from tests.fakes.slack import BOT, shown

LEAVE = "How much annual leave do employees get?"
PAGES = {
    "lockers.md": "# Lockers\n\nIf you lose your locker key, reception has a spare.",
    "disks.md": "# DiskAlmostFull\n\nTo fix a DiskAlmostFull alert, rotate the logs.",
    "queues.md": "# QueueStalled\n\nTo fix a QueueStalled alert, restart the consumer.",
    "billing.md": "# Billing on-call\n\nThe billing rota hands over on Mondays.",
    "search.md": "# Search on-call\n\nThe search rota hands over on Fridays.",
}


@pytest.fixture
def slack(office):
    limits = dict(office.slack.limits)
    yield office.slack
    office.slack.limits, office.slack.minute, office.slack.page_size = limits, 60, 1000


def test_busy_channel_is_answered_in_place_within_the_tier(office, slack):
    slack.limits["conversations.info"] = 5
    channel = office.channel()
    for _ in range(8):
        assert "25 days" in shown(slack.ask(channel, office.bo, LEAVE))
    assert "conversations.info" not in slack.throttled
    slack.channels[channel]["members"].append(slack.user("gus", is_restricted=True))
    assert "25 days" not in shown(slack.ask(channel, office.bo, LEAVE))


def test_busy_channel_that_is_shared_counts_as_shared_at_once(office, slack):
    channel = office.channel()
    for _ in range(4):
        slack.ask(channel, office.bo, LEAVE)
    slack.channels[channel]["is_ext_shared"] = True
    assert "25 days" not in shown(slack.ask(channel, office.bo, LEAVE))


def test_rate_limit_is_not_taken_for_guests(office, slack):
    slack.faults["conversations.info"].extend([429] * 3)
    assert "25 days" in shown(slack.ask(office.channel(), office.bo, LEAVE))


def test_large_workspace_is_listed_once_although_that_outlasts_the_tier(office, slack):
    slack.page_size, slack.minute, slack.limits["users.list"] = 20, 4, 4
    channel = slack.channel(office.bo, *(slack.user(f"p{n}") for n in range(150)))
    first = shown(slack.ask(channel, office.bo, LEAVE))
    assert "25 days" in first or "couldn't check" in first
    until(lambda: any(each.get("cursor") == "140" for each in slack.called("users.list")))
    until(lambda: "25 days" in shown(slack.ask(channel, office.bo, LEAVE)))
    assert sum(not each.get("cursor") for each in slack.called("users.list")) <= 2


def test_command_gets_its_reply_in_blocks_that_a_response_url_takes(office, slack):
    reply = slack.command_reply(office.bo, f"ask {LEAVE}")
    assert "25 days" in shown(reply) and "<https://wiki.example.com/leave.md" in str(reply)
    assert "markdown" not in {block["type"] for block in reply["blocks"]}


def test_forwarded_question_is_the_one_answered(office, slack):
    channel = office.channel()
    shared = {"is_share": True, "text": "My locker key is gone. Who has a spare?"}
    asked = slack.say(
        channel, office.bo, f"<@{BOT}> could you take this one?", attachments=[shared]
    )
    assert "reception" in slack.reply(channel, asked)


def test_question_under_an_alert_is_about_that_alert(office, slack):
    channel = office.channel()
    alert = {"title": "[FIRING:1] QueueStalled", "text": "severity=page"}
    thread = slack.write(channel, "UALERTS", "", bot_id="B9", attachments=[alert])["ts"]
    slack.say(channel, office.bo, f"<@{BOT}> how do we fix this?", thread)
    assert "restart the consumer" in slack.reply(channel, thread)


@pytest.mark.parametrize(
    ("mention", "day"), [("<!subteam^S1|@billing>", "Mondays"), ("<!subteam^SSEARCH>", "Fridays")]
)
def test_groups_name_is_part_of_the_question(office, slack, mention, day):
    slack.usergroups["SSEARCH"] = []
    reply = shown(
        slack.ask(office.channel(), office.bo, f"when does the {mention} rota hand over?")
    )
    assert [each for each in ("Mondays", "Fridays") if each in reply] == [day]


@pytest.mark.parametrize("when", ["before", "after"])
def test_deleted_question_leaves_no_reply_and_no_record(office, slack, when):
    channel = office.channel()
    slack.faults["conversations.members"].append(1.0 if when == "before" else None)
    asked = slack.say(channel, office.bo, f"<@{BOT}> {LEAVE} I want to see the {when}glow.")
    until(lambda: slack.called("conversations.members", channel))
    if when == "after":
        slack.reply(channel, asked)
    assert f"{when}glow" in office.company.dump()
    slack.delete(channel, asked)
    until(lambda: f"{when}glow" not in office.company.dump())
    until(lambda: not office.company.sql("SELECT 1 FROM inbox WHERE state = 'working'"))
    assert not slack.replies(channel, asked) and f"{when}glow" not in office.company.dump()
