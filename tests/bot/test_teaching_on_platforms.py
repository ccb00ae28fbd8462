"""A miss is closed from end to end, through one real `serve` and the fakes of Slack and Teams."""

from types import SimpleNamespace

import pytest

from tests.company import Company
from tests.fakes.loopback import until
from tests.fakes.slack import FakeSlack, boxes, buttons, shown
from tests.fakes.slack_api import BOT
from tests.fakes.teams import FakeTeams

LAPTOPS = "How often are laptops replaced?"
FOR_ADMINS = (
    "glossary add A b",
    "retire Laptops",
    "unretire Laptops",
    "gaps dismiss 1",
    "gaps answer 1 x",
)
FOR_EXPERTS = ('answers add "a" "b"', "answers edit 1", "answers remove 1", "answers export")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with FakeTeams() as teams, FakeSlack() as slack:
        company = Company(tmp_path_factory.mktemp("teaching"))
        company.use_the_fast_embedder()
        company.change_settings('path = "pages"', 'path = "pages"\nexperts = ["eli@example.com"]')
        company.add_settings(
            "[limits]\nquestions_per_minute = 999\n[corrections]\nper_minute = 999"
        )
        with company.serving(slack, teams=teams):
            yield SimpleNamespace(teams=teams, slack=slack, company=company)


def test_slack_from_a_miss_to_the_next_asker(running):
    slack, dog = running.slack, "Can I bring my dog to the office?"
    bo, cy, eli = map(slack.user, ("bo", "cy", "eli"))
    slack.user("pat", real_name="Pat Doe")
    channel = slack.channel(bo, cy, eli)
    slack.ask(slack.direct(cy), cy, "are dogs allowed in the office?")
    thread = slack.ask(channel, bo, dog)["thread_ts"]
    slack.say(channel, bo, "talk to a human", thread)
    assert f"<@{eli}>" in slack.reply(channel, thread, 2)
    slack.say(
        channel,
        eli,
        f"<@{bo}> On Fridays. Tell <@UPAT>, in <https://x.example/f|this form>.",
        thread,
    )
    until(lambda: "claimed" in slack.command(eli, "requests"))
    slack.press(eli, channel, buttons(slack.replies(channel, thread)[1])["Resolve"])
    opener = buttons(until(lambda: slack.replies(slack.direct(eli)))[0])["Review and save"]
    assert "Only an expert" in shown(slack.press(bo, channel, opener))
    form = slack.press(eli, channel, opener)
    assert boxes(form)["typed_question"] == dog
    assert boxes(form)["typed"] == "On Fridays. Tell Pat Doe, in [this form](https://x.example/f)."
    assert "Only an expert" in shown(slack.press(bo, channel, buttons(form)["Save"], "Never."))
    saved = slack.press(
        eli, channel, buttons(form)["Save"], "On Fridays <!channel>", typed_question=dog
    )
    assert saved["replace_original"] and "Saved as verified answer" in shown(saved)
    news = slack.reply(slack.direct(cy), number=2)
    assert "On Fridays" in news and "eli@example.com" in news and "<!channel>" not in news
    assert "On Fridays" in shown(slack.ask(channel, cy, "can I take my dog to work?"))


def test_slack_shortcut_and_remember_for_an_expert_and_for_anyone_else(running):
    slack, gym = running.slack, "Is there a gym discount?"
    bo, cy, eli = map(slack.user, ("bo", "cy", "eli"))
    channel = slack.channel(bo, cy, eli)
    thread = slack.say(channel, bo, gym)
    answer = slack.say(channel, cy, "Half price at FitHub.", thread)
    assert "sent it to" in shown(slack.shortcut(bo, channel, answer))
    assert "suggests a verified answer" in shown(slack.replies(slack.direct(eli))[-1])
    slack.say(channel, cy, f"<@{BOT}> remember that", thread)
    assert "sent it to" in slack.reply(channel, thread)
    assert "FitHub" not in shown(slack.ask(slack.direct(bo), bo, gym))
    form = slack.shortcut(eli, channel, answer)
    assert boxes(form) == {"typed_question": gym, "typed": "Half price at FitHub."}
    slack.press(eli, channel, buttons(form)["Save"])
    assert "FitHub" in shown(slack.ask(channel, bo, gym))
    form = slack.shortcut(eli, channel, slack.ask(channel, bo, LAPTOPS)["ts"])
    assert boxes(form)["typed_question"] == LAPTOPS and "laptops.md" in boxes(form)["typed"]
    for command in (*FOR_ADMINS, *FOR_EXPERTS):
        assert "Only Footnote's admins" in slack.command(bo, command)


def test_slack_assistant_pane_suggests_what_this_person_may_ask(running):
    slack, method = running.slack, "assistant.threads.setSuggestedPrompts"
    di, ana = slack.user("di"), slack.user("ana")
    opened = {"type": "app_home_opened", "tab": "messages", "ts": "1.1"}
    slack.deliver({**opened, "user": di, "channel": slack.direct(di)})
    [call] = until(lambda: slack.called(method, slack.direct(di)))
    assert "thread_ts" not in call and "Pay bands" not in str(call)
    root = slack.write(slack.direct(ana), BOT, "New chat", subtype="assistant_app_thread")["ts"]
    thread = {"user_id": ana, "channel_id": slack.direct(ana), "thread_ts": root, "context": {}}
    slack.deliver({"type": "assistant_thread_started", "assistant_thread": thread, "ts": "1.2"})
    [call] = until(lambda: slack.called(method, slack.direct(ana)))
    assert call["thread_ts"] == root
    [prompt] = (each["message"] for each in call["prompts"] if "Pay bands" in each["message"])
    slack.say(slack.direct(ana), ana, prompt, root)
    assert "88,000" in slack.reply(slack.direct(ana), root)
    link = "<https://wiki.example.com/laptops.md|the laptop page>"
    assert "3 years" in shown(slack.ask(slack.direct(di), di, f"tl;dr of {link}"))


def test_teams_keeps_the_commands_for_admins_and_experts(running):
    teams, bo = running.teams, running.teams.user("bo")
    for command in (*FOR_ADMINS, *FOR_EXPERTS):
        assert "Only Footnote's admins" in teams.ask(f"a:{bo}", bo, f"/footnote {command}")["text"]


def test_teams_message_action_and_a_pasted_link(running):
    teams, vat = running.teams, "What is our VAT number?"
    di, eli = teams.user("di"), teams.user("eli")
    thread = teams.say(teams.channel(di, eli), di, vat, mention=False)
    teams.say(thread, eli, "GB 123", mention=False)
    chosen = (
        teams.written[thread][-1]["id"],
        '<p><at id="0">Di</at> GB 123, see <a href="https://x.example/v">here</a></p>',
    )
    assert teams.shortcut(thread, di, *chosen)["task"]["type"] == "message"
    assert "sent it to" in until(lambda: teams.replies(f"a:{di}"))[0]["text"]
    teams.shortcut(thread, eli, *chosen)
    until(lambda: "GB 123" in str(teams.sent[f"a:{eli}"]))
    teams.press(f"a:{eli}", eli, "Save")
    until(lambda: running.company.sql("SELECT id FROM documents WHERE markdown LIKE 'GB%'"))
    until(lambda: not running.company.sql("SELECT * FROM dirty"))
    assert "GB 123, see [here](https://x.example/v)" in teams.ask(f"a:{di}", di, vat)["text"]
    html = {
        "contentType": "text/html",
        "content": '<a href="https://wiki.example.com/leave.md">Leave</a>',
    }
    assert "It covers" in teams.ask(f"a:{di}", di, "Leave", attachments=[html])["text"]
