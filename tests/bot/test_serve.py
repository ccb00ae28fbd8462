"""`serve` as a process: starting, crashing, stopping, and sharing its stores."""

import threading

import httpx
import pytest

from tests.fakes.loopback import until
from tests.fakes.slack import BOT, shown

LEAVE = "How much annual leave do employees get?"


@pytest.fixture(autouse=True)
def index_in_a_child(company):
    """As `serve` really runs. The other tests save that process."""
    company.environment["INDEX_IN_A_CHILD"] = "yes"


def test_commands_work_beside_serve_and_the_schedule_keeps_syncing(company):
    company.change_settings('path = "pages"', 'path = "pages"\nevery = "1s"')
    with company.serving() as server:
        assert httpx.get(f"{server.url}/healthz").status_code == 200
        assert "25 days" in company.json("ask", LEAVE)["text"]
        assert company.json("sync")["sources"]["handbook"]["unchanged"] == 3
        company.write({"parking.md": "# Parking\n\nParking costs 4 euros a day."})
        until(lambda: "handbook: 4 documents" in company.run("status").stdout)
        company.run("reindex")
        assert "4 euros" in company.json("ask", "What does parking cost?")["text"]
    assert server.returncode == 0


def test_it_is_not_ready_while_the_first_sync_has_indexed_nothing(company, cohere):
    cohere.faults["embed"].append(60.0)
    with company.serving(wait=False) as server:
        until(lambda: cohere.requests)
        assert httpx.get(f"{server.url}/readyz").status_code == 503
        server.kill()


def test_mentions_and_direct_messages_work_with_no_history_and_no_key(company, slack):
    slack.scopes -= {"channels:history", "groups:history", "mpim:history", "reactions:write"}
    bo = slack.user("bo")
    channel = slack.channel(bo)
    with company.serving(slack):
        asked = slack.say(channel, bo, f"<@{BOT}> {LEAVE}")
        assert "25 days" in slack.reply(channel, asked)
        slack.reconnect()
        slack.say(channel, bo, f"<@{BOT}> and for contractors?", asked)
        assert "10 unpaid days" in slack.reply(channel, asked, 2)
        slack.say(slack.direct(bo), bo, "How often are laptops replaced?")
        assert "3 years" in slack.reply(slack.direct(bo))
    assert "leave" not in company.log


def test_restart_finishes_the_reply_that_a_crash_interrupted(company, cohere, slack):
    bo = slack.user("bo")
    channel = slack.channel(bo)
    never = threading.Event()
    cohere.script.append(["A start. ", "And more. ", never])
    with company.serving(slack) as server:
        asked = slack.say(channel, bo, f"<@{BOT}> {LEAVE}")
        until(lambda: len(slack.messages[channel]) == 2)
        server.kill()
        never.set()
    with company.serving(slack):
        until(lambda: "25 days" in shown(slack.messages[channel][1]))
    assert len(slack.replies(channel, asked)) == len(slack.messages[channel]) - 1 == 1


def test_sigterm_lets_a_reply_in_flight_finish(company, cohere, slack):
    bo = slack.user("bo")
    with company.serving(slack) as server:
        cohere.faults["chat"].append(1.0)
        slack.say(slack.direct(bo), bo, LEAVE)
        until(lambda: cohere.sent_to("chat"))
    assert server.returncode == 0
    assert len(slack.replies(slack.direct(bo))) == 1
    assert not slack.called("chat.startStream")  # Slack streams only into a thread.


def test_asker_hears_of_it_when_the_bot_cannot_post_in_the_channel(company, slack):
    bo = slack.user("bo")
    channel = slack.channel(bo, is_archived=True)
    with company.serving(slack):
        slack.say(channel, bo, f"<@{BOT}> {LEAVE}")
        assert "couldn't answer" in slack.reply(slack.direct(bo))


def test_unsigned_request_is_refused(company, slack):
    with company.serving(slack, "http"):
        assert httpx.post(slack.events_url, json={"type": "event_callback"}).status_code == 401


@pytest.mark.parametrize("variable", ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"])
def test_wrong_token_is_named_and_not_shown(company, slack, variable):
    company.environment |= slack.environment() | {variable: "xoxb-wr0ng"}
    problem = company.run("serve", status=2).stderr
    assert f"Slack refused {variable}" in problem
    assert "wr0ng" not in problem


def test_bot_hears_again_after_a_dial_fails_and_its_probes_tell_meanwhile(company, slack, cohere):
    def ready():
        return httpx.get(f"{server.url}/readyz").json()["status"]

    direct = slack.direct(bo := slack.user("bo"))
    slack.faults["socket"].append(408)
    with company.serving(slack, wait=False) as server:
        until(lambda: ready() == "disconnected")
        assert "footnote_slack_up 0" in httpx.get(f"{server.url}/metrics").text
        until(lambda: ready() == "ready")
        slack.faults["socket"].append(408)
        slack.reconnect()
        assert "25 days" in slack.ask(direct, bo, "How much annual leave do employees get?")["text"]
    assert "ticket" not in company.log
