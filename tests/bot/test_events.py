"""Reading Slack's payloads, and telling questions from talk."""

import json

import pytest

from bot.conversation import intent
from bot.slack import events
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
    assert (message.kind, message.text) == (kind, text)


def test_slacks_markup_becomes_what_was_typed():
    typed = "<@UBOT>: is <https://a.example|a.example> in <#C1|it> &amp; &lt;ok&gt;? <!here>"
    assert events.words(typed) == "is a.example in #it & <ok>?"


@pytest.mark.parametrize(
    "text",
    ["thanks", "Thank you so much!", "ok, thanks for the help", ":+1:", "got it 👍", "Danke schön"],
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
        "thank you gifts for customers budget",
        "年假",
    ],
)
def test_question_is_not_taken_for_thanks(text):
    assert not intent.is_pleasantry(text)
