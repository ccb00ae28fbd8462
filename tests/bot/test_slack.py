"""The real `serve` process, between a fake Slack and a fake Cohere, over both transports."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from bot.platforms.slack import events
from tests.company import Company
from tests.fakes.loopback import until
from tests.fakes.models import FakeCohere
from tests.fakes.slack import BOT, FakeSlack, shown

LEAVE = "How much annual leave do employees get?"
MENTION = f"<@{BOT}> {LEAVE}"
PAY = "What is the salary band for senior engineers?"
VPN = """\
Mail it@example.com or open **[the portal](https://it.example.com/vpn?a=1&b=2)**.

1. Install the client.
2. Run this:

```sh
vpn connect <profile> && echo done
```

3. Approve the prompt."""


@pytest.fixture(scope="module", params=["socket", "http"])
def running(request, tmp_path_factory):
    with FakeSlack() as slack, FakeCohere() as cohere:
        company = Company(tmp_path_factory.mktemp("serve"), dict(cohere.environment))
        company.write(
            {"vpn.md": f"# Tunnel setup\n\n{VPN}", "zh.md": "# 报销\n\n差旅费用须在三十天内报销。"}
        )
        with company.serving(slack, request.param):
            yield SimpleNamespace(
                slack=slack, cohere=cohere, company=company, users=iter(range(999))
            )


@pytest.fixture
def slack(running):
    yield running.slack
    running.slack.page_size = 1000
    running.slack.faults.clear()


@pytest.fixture
def cohere(running):
    yield running.cohere
    running.cohere.script.clear()
    running.cohere.faults.clear()


@pytest.fixture
def bo(running):
    return running.slack.user(f"bo{next(running.users)}")


@pytest.fixture
def channel(slack, bo):
    return slack.channel(bo)


def all_replies(slack, channel, user, thread):
    """Every reply in the thread. A thread is answered in order, so a last greeting flushes it."""
    slack.say(channel, user, f"<@{BOT}> hello", thread)
    until(lambda: any("Ask me about" in shown(each) for each in slack.replies(channel, thread)))
    return [shown(each) for each in slack.messages[channel] if each["user"] == BOT][:-1]


def test_mention_gets_a_sign_of_work_then_a_cited_answer_in_its_thread(slack, channel, bo):
    slack.faults["users.info"].append(1.0)  # A quick answer needs no sign.
    asked = slack.say(channel, bo, MENTION)
    assert slack.reply(channel, asked) == (
        "Employees get 25 days of annual leave a year [1].\n"
        "[1] <https://wiki.example.com/leave.md#employees|Annual leave › Employees>"
    )
    statuses = until(
        lambda: (calls := slack.called("assistant.threads.setStatus", channel))[1:] and calls
    )
    assert [bool(each["status"]) for each in statuses] == [True, False]


def test_answer_is_streamed_while_the_model_still_writes(slack, cohere, channel, bo):
    go_on = threading.Event()
    cohere.script.append(["You get 25 days. ", "That is annual. ", go_on, "Enjoy it."])
    asked = slack.say(channel, bo, MENTION)
    until(
        lambda: [
            each
            for each in slack.messages[channel]
            if each.get("streamed") == "You get 25 days [1]."
        ]
    )
    go_on.set()
    assert slack.reply(channel, asked).startswith(
        "You get 25 days [1]. That is annual [1]. Enjoy it [1].\n[1]"
    )


def test_stalled_model_and_three_deliveries_give_one_reply(slack, cohere, channel, bo):
    cohere.faults["chat"].append(5.0)
    message = slack.write(channel, bo, MENTION)
    for retry in range(3):
        slack.deliver(slack.events_for(channel, message)[1], retry)
    assert slack.replies(channel, message["ts"]) == []
    assert len(all_replies(slack, channel, bo, message["ts"])) == 1


@pytest.mark.parametrize("order", ["message first", "mention first", "at once"])
def test_mention_that_arrives_as_two_events_gets_one_reply(slack, channel, bo, order):
    message = slack.write(channel, bo, MENTION)
    twins = slack.events_for(channel, message)[:: -1 if order == "mention first" else 1]
    with ThreadPoolExecutor(2 if order == "at once" else 1) as senders:
        assert len(list(senders.map(slack.deliver, twins))) == 2
    assert len(all_replies(slack, channel, bo, message["ts"])) == 1


def test_ignored_message_that_is_edited_into_a_mention_is_answered(slack, channel, bo):
    asked = slack.say(channel, bo, f"<@{BOT}> hello")
    aside = slack.say(channel, bo, "laptops get replaced", asked)
    edited = {
        "type": "app_mention",
        "channel": channel,
        "user": bo,
        "ts": aside,
        "thread_ts": asked,
    }
    slack.deliver({**edited, "text": f"<@{BOT}> laptops get replaced when?"})
    assert "3 years" in slack.reply(channel, asked, 2)


@pytest.mark.parametrize("streams", [True, False])
def test_long_answer_with_a_fence_across_3000_arrives_whole(slack, cohere, channel, bo, streams):
    text = (
        "Leave is annual. " * 170
        + "\n\n```\n"
        + "book leave\n" * 30
        + "```\n\n"
        + "Enjoy it. " * 390
    )
    cohere.script.append(text)
    slack.faults["chat.startStream"].append(None if streams else 429)
    reply = slack.reply(channel, slack.say(channel, bo, MENTION))
    assert len(text) > 7000
    assert reply.replace(" [1]", "").startswith(text.strip())


def test_address_bold_link_steps_and_code_stay_intact(slack, cohere, channel, bo):
    cohere.script.append(VPN)
    reply = slack.reply(channel, slack.say(channel, bo, f"<@{BOT}> tunnel setup?"))
    assert reply.replace(" [1]", "").startswith(VPN)


def test_failing_model_is_explained_and_the_pages_are_quoted(slack, cohere, channel, bo):
    cohere.faults["chat"] += [500, 500]
    reply = slack.reply(channel, slack.say(channel, bo, MENTION))
    assert "25 days" in reply
    assert "I quoted the pages instead" in reply


def test_stream_that_the_model_breaks_off_is_replaced(slack, cohere, channel, bo):
    go_on = threading.Event()
    cohere.script.append(["A start. ", "And more. ", go_on, "And"])
    cohere.faults["chat"].append("cut")
    asked = slack.say(channel, bo, MENTION)
    until(
        lambda: (
            slack.called("chat.startStream", channel) or slack.called("chat.postMessage", channel)
        )
    )
    go_on.set()
    [reply] = all_replies(slack, channel, bo, asked)
    assert "25 days" in reply
    assert "A start" not in reply


def test_askers_follow_up_needs_no_mention(slack, cohere, channel, bo):
    asked = slack.say(channel, bo, f"<@{BOT}> Is leave unpaid?")
    slack.reply(channel, asked)
    slack.say(channel, bo, "and for contractors?", asked)
    assert "10 unpaid days" in slack.reply(channel, asked, 2)
    assert cohere.sent_to("rerank")[-1]["query"] == "Is leave unpaid? and for contractors?"


def test_bot_keeps_out_of_thanks_and_peoples_talk(slack, bo):
    cy = slack.user("cy")
    channel = slack.channel(bo, cy)
    asked = slack.say(channel, bo, MENTION)
    slack.reply(channel, asked)
    slack.say(channel, bo, "Thanks a lot! :pray:", asked)
    slack.say(channel, bo, "I'll book mine tomorrow", asked)
    slack.say(channel, bo, f"<@{cy}> how much leave do you have?", asked)
    slack.say(channel, cy, "how much annual leave are you taking?", asked)
    slack.say(channel, bo, "why do you ask?", asked)
    slack.say(channel, bo, LEAVE)
    slack.say(channel, "UOTHERBOT", MENTION, asked, bot_id="B2")
    slack.deliver(
        {"type": "message", "subtype": "message_changed", "channel": channel, "ts": "1.1"}
    )
    slack.deliver({"type": "app_home_opened", "user": bo})
    assert len(all_replies(slack, channel, bo, asked)) == 1


def test_mention_in_the_middle_of_a_thread_uses_what_was_said(slack, channel, bo):
    top = slack.say(channel, bo, "Our laptops should be replaced")
    slack.say(channel, bo, f"<@{BOT}> how often?", top)
    assert "every 3 years" in slack.reply(channel, top)


def test_bare_mention_answers_the_question_above_it(slack, channel, bo):
    top = slack.say(channel, bo, LEAVE)
    slack.say(channel, bo, f"<@{BOT}>", top)
    assert "25 days" in slack.reply(channel, top)


def test_long_thread_that_is_rate_limited_is_still_answered(slack, channel, bo):
    top = slack.write(channel, bo, "morning")["ts"]
    for _ in range(38):
        slack.write(channel, bo, "yes", top)
    slack.page_size = 15
    slack.faults["conversations.replies"].extend([None, *[429] * 9])
    slack.say(channel, bo, MENTION, top)
    assert "25 days" in slack.reply(channel, top)


def test_direct_messages_keep_their_context(slack, cohere, bo):
    direct = slack.direct(bo)
    slack.faults["users.info"] += [1.0, 1.0]  # Slow answers get a sign of work.
    slack.say(direct, bo, "Is any leave unpaid?")
    slack.say(direct, bo, "and for contractors?")
    slack.reply(direct, number=2)
    assert (
        cohere.sent_to("chat")[-1]["messages"][-1]["content"]
        == "Is any leave unpaid? and for contractors?"
    )
    until(lambda: len(slack.called("reactions.remove", direct)) == 2)


@pytest.mark.parametrize(
    ("text", "more", "expected"),
    [
        (
            "what is this error?",
            {"subtype": "file_share", "files": [{"id": "F1"}]},
            "can't read images",
        ),
        ("", {}, "The question is empty"),
        ("leave " * 1400, {}, "the limit is 8,000"),
        ("差旅费用多久之内报销？", {}, "三十天"),
    ],
)
def test_odd_messages_get_a_clear_reply(slack, cohere, channel, bo, text, more, expected):
    cohere.faults["rerank"].append(400)  # The fake ranks by English words.
    assert expected in slack.reply(channel, slack.say(channel, bo, f"<@{BOT}> {text}", **more))


@pytest.mark.parametrize("text", ["asdfgh qwerty zxcvb", "Which planet has the most moons?"])
def test_nonsense_is_declined_with_no_sources(slack, channel, bo, text):
    reply = slack.reply(channel, slack.say(channel, bo, f"<@{BOT}> {text}"))
    assert "#ask-people" in reply
    assert "wiki.example.com" not in reply


@pytest.mark.parametrize("method", ["chat.startStream", "chat.postMessage"])
@pytest.mark.parametrize("fault", ["unconfirmed", 500, 429])
def test_reply_that_slack_did_not_confirm_appears_once(slack, channel, bo, method, fault):
    slack.faults["chat.startStream"].append(fault if method == "chat.startStream" else 429)
    slack.faults["chat.postMessage"].append(fault if method == "chat.postMessage" else None)
    [reply] = all_replies(slack, channel, bo, slack.say(channel, bo, MENTION))
    assert "25 days" in reply


def test_restricted_page_is_for_its_readers_and_never_for_a_channel(slack, bo):
    ana = slack.user("ana")
    channel = slack.channel(ana)
    assert "88,000" not in slack.reply(channel, slack.say(channel, ana, f"<@{BOT}> {PAY}"))
    assert "88,000" in slack.command(ana, f"ask {PAY}")
    assert "88,000" not in slack.command(bo, f"ask {PAY}")


@pytest.mark.parametrize(
    "facts", [{"is_restricted": True}, {"is_ultra_restricted": True}, {"team_id": "TOTHER"}]
)
def test_guests_and_outsiders_get_no_company_pages(running, slack, bo, facts):
    guest = slack.user(f"guest{next(running.users)}", **facts)
    slack.say(slack.direct(guest), guest, LEAVE)
    assert "25" not in slack.reply(slack.direct(guest))

    channel = slack.channel(bo, guest)
    asked = slack.say(channel, bo, MENTION)
    assert "25 days" in slack.reply(slack.direct(bo))
    assert "direct message" in slack.reply(channel, asked)
    assert "25" not in "".join(map(shown, slack.messages[channel]))


@pytest.mark.parametrize("doubt", ["shared", "conversations.members", "conversations.info"])
def test_channel_that_may_have_outsiders_is_answered_in_private(slack, bo, doubt):
    channel = slack.channel(bo, is_ext_shared=doubt == "shared")
    slack.faults[doubt].append(500)
    assert "direct message" in slack.reply(channel, slack.say(channel, bo, MENTION))


def test_one_guest_is_found_in_a_large_channel(slack, bo):
    crowd = [slack.user(f"crowd{n}") for n in range(120)]
    channel = slack.channel(bo, *crowd, slack.user("lone", is_restricted=True))
    slack.page_size = 50
    assert "direct message" in slack.reply(channel, slack.say(channel, bo, MENTION))
    assert not any(call["user"] in crowd for call in slack.called("users.info"))


def test_admin_commands_are_for_admins(running, slack, bo):
    ana = slack.user("ana")
    assert "status" not in slack.command(bo, "help")
    assert "Only Footnote's admins" in slack.command(bo, "status")
    assert "Only Footnote's admins" in slack.command(bo, "sync")
    assert "handbook: 5 documents" in slack.command(ana, "status")
    assert "0 added, 0 changed, 0 removed, 5 unchanged" in slack.command(ana, "sync handbook")
    assert 'Did you mean "handbook"' in slack.command(ana, "sync handbok")
    assert "/footnote status" in slack.command(ana, "stauts")
    assert "25 days" in slack.command(bo, LEAVE)


def test_link_keeps_its_address_unless_slack_made_it_of_a_typed_name():
    typed = "<http://pay.md|pay.md> <https://a.example/b> <https://a.example/b|the page>"
    assert events.words(typed, with_links=True) == (
        "pay.md https://a.example/b [the page](https://a.example/b)"
    )
