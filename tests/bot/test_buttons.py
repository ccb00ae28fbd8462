"""The buttons under an answer. Where Slack's own layout matters, the real `serve` is used."""

import pytest

from tests.fakes.loopback import until
from tests.fakes.slack import buttons, shown

LEAVE = "How much annual leave do employees get?"
PAY = "What is the salary band for senior engineers?"
EXPENSES = "When are travel expenses reimbursed?"
PAGES = {
    "parking.md": "---\nowner: Di Example <di@example.com>\n---\n# Parking\n\n"
    "Visitors park on level 2 of the garage.\n",
    "expenses.md": "# Travel\n\nTravel expenses are reimbursed within 14 days.\n",
}


def inbox_of(office, user):
    return office.slack.replies(office.slack.direct(user))


def test_each_person_has_one_vote_and_may_give_a_reason(office):
    slack, channel = office.slack, office.channel()
    reply = buttons(slack.ask(channel, office.bo, "How often are laptops replaced?"))
    for user in (office.bo, office.bo, office.cy):
        assert "counted" in shown(slack.press(user, channel, reply["Helpful"]))
    form = slack.press(office.cy, channel, reply["Not helpful"])
    assert form["replace_original"] is False
    assert "1 helpful, 1 not" in office.admin("stats")
    sent = slack.press(
        office.cy, channel, buttons(form)["Send to the admins"], "<!channel> too old"
    )
    assert sent["replace_original"] is True
    gaps = office.admin("gaps")
    assert "How often are laptops replaced?" in gaps and "too old" in gaps
    assert "<!channel>" not in gaps and "cy@" not in gaps


def test_why_shows_the_query_the_scores_and_the_times(office):
    channel = office.channel()
    why = buttons(office.slack.ask(channel, office.bo, LEAVE))["Why this answer?"]
    told = shown(office.slack.press(office.cy, channel, why))
    for part in (
        LEAVE,
        "Annual leave › Employees",
        ": cited",
        "rerank",
        "Fallbacks:* none",
        "Tokens",
    ):
        assert part in told


def test_experts_edit_reaches_slack_as_text_that_pings_nobody(office):
    slack, theirs = office.slack, office.slack.direct(office.eli)
    office.admin(f"sensitive money <@{office.eli}>")
    reply = slack.ask(office.channel(), office.bo, EXPENSES)
    [draft] = inbox_of(office, office.eli)
    assert "14 days" in shown(draft) and "expenses.md" in shown(draft)
    edit = "Within 10 days [1] <!here>"
    slack.press(office.eli, theirs, buttons(draft)["Approve"], edit, answered=False)
    until(lambda: "is closed" in shown(draft))
    assert "Within 10 days" in shown(reply) and "Edited by" in shown(reply)
    assert "<!here>" not in str(reply)
    assert "No subject" in office.admin("sensitive money off")


def test_ask_a_person_brings_the_channels_experts_into_the_thread_once(office):
    slack, channel = office.slack, office.channel()
    office.admin(f"channel experts <@{office.di}|di>", channel)
    reply = slack.ask(channel, office.bo, "Where can I charge a unicycle?")
    slack.press(office.bo, channel, buttons(reply)["Ask a person"], answered=False)
    assert slack.reply(channel, reply["thread_ts"], 2).startswith(f"<@{office.di}>")
    assert "already" in shown(slack.press(office.cy, channel, buttons(reply)["Ask a person"]))


async def test_nobody_else_can_use_the_buttons_of_a_private_answer(chat):
    [posted] = await chat.say("ana", "ana", PAY)
    key = posted.buttons["Helpful"].value
    actions = "helpful unhelpful reason share why person person_agreed wrong wrong_note consent"
    for action in [*actions.split(), "approve", "reject", "unknown"]:
        for channel in ("ana", "bo"):
            told = await chat.press(channel, "bo", action, f"{key} 1")
            assert told == "That button is not meant for you."
    assert "no longer" in await chat.press("ana", "bo", "why", "x")


async def test_from_a_direct_message_it_first_shows_what_will_be_shared(chat):
    [posted] = await chat.say("cy", "cy", question := "Is there a zither club?")
    preview = await chat.click(posted, "cy", "Ask a person")
    assert question in preview.text and "eli@example.com" in preview.text
    assert chat.in_channel("eli") == []
    await chat.click(preview, "cy", "Send it")
    [sent] = chat.in_channel("eli")
    assert question in sent.text and "cy@example.com" in sent.text


@pytest.mark.parametrize(
    ("asker", "question", "owner"),
    [("bo", "Where do visitors park?", "di"), ("bo", LEAVE, "eli"), ("ana", PAY, "ana")],
)
async def test_wrong_page_goes_to_the_first_owner_who_may_read_it(chat, asker, question, owner):
    [posted] = await chat.say(asker, asker, question)
    form = await chat.click(posted, asker, "This page is wrong")
    assert f"{owner}@example.com" in form.text
    assert "I've told" in (await chat.click(form, asker, next(iter(form.buttons)), "Moved.")).text
    note = chat.in_channel(owner)[-1].text
    assert "Moved." in note and "wiki.example.com" in note and question not in note
    assert "Pay bands" not in str(chat.in_channel("eli"))
