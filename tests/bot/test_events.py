"""Reading Slack's payloads, and telling questions from talk."""

import json

import pytest

from bot.chat import intent
from bot.chat.messages import ChatQuestion
from bot.platforms.slack import events
from tests.company import SHARED


@pytest.mark.skipif(not SHARED.exists(), reason="needs the recorded webhooks")
@pytest.mark.parametrize(
    ("file", "name", "kind", "text"),
    [
        ("mention", "mention", "mention", "Hey"),
        ("mention", "followUp", "follow_up", "Hi"),
        ("direct-message", "directDM", "direct", "hello hello"),
    ],
)
def test_recorded_events(file, name, kind, text):
    recorded = json.loads((SHARED / f"contracts/slack/events/{file}.json").read_text())
    message = events.from_event(recorded[name], recorded["botUserId"])
    assert (message.addressing, message.text) == (kind, text)


def test_slacks_markup_becomes_what_was_typed():
    typed = "<@UBOT>: is <https://a.example|a.example> in <#C1|it> &amp; &lt;ok&gt;? <!here>"
    assert events.words(typed) == "is a.example in #it & <ok>?"


@pytest.mark.parametrize(
    "text",
    [
        "thanks",
        "Thank you so much!",
        "ok, thanks for the help",
        ":+1:",
        "got it 👍",
        "Danke schön",
        "many thanks",
        "thanks, just what I needed",
    ],
)
def test_thanks_get_no_reply(text):
    assert intent.is_pleasantry(text)


@pytest.mark.parametrize(
    "text",
    [
        "thanks! and for contractors",
        "thanks, parental leave policy",
        "ok what about sick leave",
        "Thanksgiving holiday",
        "IT",
        "Thanks, need help",
        "thanks, no answer",
        "is this ok",
        "谢谢，年假有多少天",
        "thank you gifts for customers budget",
        "年假",
    ],
)
def test_question_is_not_taken_for_thanks(text):
    assert not intent.is_pleasantry(text)


@pytest.mark.parametrize(
    ("text", "is_for_the_bot"),
    [
        ("Can contractors take leave", True),
        ("but what about contractors", True),
        ("ok so how do I book it", True),
        ("Thanks. I also need the laptop policy", True),
        ("I'll book mine tomorrow", False),
        ("will do that next week", False),
    ],
)
def test_follow_up_needs_no_question_mark(text, is_for_the_bot):
    message = ChatQuestion(platform="slack", channel="C1", addressing="follow_up", text=text)
    assert intent.follows_up(message, []) is is_for_the_bot
