"""The buttons under an answer, and experts' checks, through the real `serve` and a fake Slack."""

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


def test_nobody_else_can_use_the_buttons_of_a_private_answer(office):
    slack, direct = office.slack, office.slack.direct(office.ana)
    key = buttons(slack.ask(direct, office.ana, PAY))["Helpful"]["value"]
    actions = "helpful unhelpful reason share why person person_agreed wrong wrong_note consent"
    for action in [*actions.split(), "approve", "reject", "unknown"]:
        for channel in (direct, slack.direct(office.bo)):
            button = {"action_id": action, "value": f"{key} 1"}
            assert (
                shown(slack.press(office.bo, channel, button))
                == "That button is not meant for you."
            )
    assert "no longer" in shown(slack.press(office.bo, direct, {"action_id": "why", "value": "x"}))


def test_ask_a_person_brings_the_channels_experts_into_the_thread_once(office):
    slack, channel = office.slack, office.channel()
    office.admin(f"channel experts <@{office.di}|di>", channel)
    reply = slack.ask(channel, office.bo, "Where can I charge a unicycle?")
    slack.press(office.bo, channel, buttons(reply)["Ask a person"], answered=False)
    assert slack.reply(channel, reply["thread_ts"], 2).startswith(f"<@{office.di}>")
    assert "already" in shown(slack.press(office.cy, channel, buttons(reply)["Ask a person"]))


def test_from_a_direct_message_it_first_shows_what_will_be_shared(office):
    slack, direct, question = (
        office.slack,
        office.slack.direct(office.cy),
        "Is there a zither club?",
    )
    before = len(inbox_of(office, office.eli))
    preview = slack.press(
        office.cy, direct, buttons(slack.ask(direct, office.cy, question))["Ask a person"]
    )
    assert question in shown(preview) and "eli@example.com" in shown(preview)
    assert len(inbox_of(office, office.eli)) == before
    slack.press(office.cy, direct, buttons(preview)["Send it"])
    [sent] = inbox_of(office, office.eli)[before:]
    assert question in shown(sent) and f"<@{office.cy}>" in shown(sent)


@pytest.mark.parametrize(
    ("asker", "question", "owner"),
    [("bo", "Where do visitors park?", "di"), ("bo", LEAVE, "eli"), ("ana", PAY, "ana")],
)
def test_wrong_page_goes_to_the_first_owner_who_may_read_it(office, asker, question, owner):
    slack, asker, owner = office.slack, getattr(office, asker), getattr(office, owner)
    direct = slack.direct(asker)
    form = slack.press(
        asker, direct, buttons(slack.ask(direct, asker, question))["This page is wrong"]
    )
    assert slack.users[owner]["profile"]["email"] in shown(form)
    assert "I've told" in shown(
        slack.press(asker, direct, next(iter(buttons(form).values())), "Moved.")
    )
    note = shown(inbox_of(office, owner)[-1])
    assert "Moved." in note and "wiki.example.com" in note and question not in note
    assert not any("Pay bands" in shown(each) for each in inbox_of(office, office.eli))


def decide(office, draft, label, typed=None):
    theirs = office.slack.direct(office.eli)
    office.slack.press(office.eli, theirs, buttons(draft)[label], typed, answered=False)
    until(lambda: "is closed" in shown(draft))


@pytest.fixture
def money(office):
    office.admin(f"sensitive money <@{office.eli}>")
    before = len(inbox_of(office, office.eli))
    yield lambda: inbox_of(office, office.eli)[before:]
    assert "No subject" in office.admin("sensitive money off")


def test_sensitive_answer_is_posted_only_once_an_expert_approves(office, money):
    slack, channel = office.slack, office.channel()
    assert "25 days" in shown(slack.ask(channel, office.bo, LEAVE))
    reply = slack.ask(channel, office.bo, EXPENSES)
    [draft] = money()
    assert "14 days" in shown(draft) and "expenses.md" in shown(draft)
    why = {"action_id": "why", "value": buttons(draft)["Approve"]["value"]}
    for user in (office.bo, office.ana):
        for button in (*buttons(draft).values(), why):
            assert "not meant for you" in shown(slack.press(user, channel, button))
    assert "14 days" not in str(slack.messages[channel])
    reject = buttons(draft)["Reject"]
    decide(office, draft, "Approve")
    assert "14 days" in shown(reply) and "Approved by eli@example.com" in shown(reply)
    again = slack.press(office.eli, slack.direct(office.eli), reject)
    assert "already" in shown(again) and "14 days" in shown(reply)


def test_expert_may_edit_or_reject(office, money):
    slack, channel = office.slack, office.channel()
    edited, rejected = (slack.ask(channel, office.bo, EXPENSES) for _ in range(2))
    decide(office, money()[0], "Approve", "Within 10 days [1] <!here>")
    decide(office, money()[1], "Reject")
    assert "Within 10 days" in shown(edited) and "Edited by" in shown(edited)
    assert "<!here>" not in str(edited)
    assert "did not approve" in shown(rejected) and "14 days" not in str(rejected)


def test_private_sensitive_question_reaches_the_expert_only_with_consent(office, money):
    slack, direct = office.slack, office.slack.direct(office.bo)
    reply = slack.command_reply(office.bo, f"ask {EXPENSES}")
    assert "14 days" not in shown(reply) and not money()
    slack.press(office.bo, "CANY", buttons(reply)["Send it"])
    [draft] = money()
    assert office.bo not in shown(draft) and "bo@" not in str(draft)
    decide(office, draft, "Approve")
    assert "14 days" in shown(until(lambda: slack.replies(direct))[-1])


def test_expert_gets_no_draft_of_a_page_that_they_may_not_read(office, money):
    reply = office.slack.ask(office.slack.direct(office.ana), office.ana, PAY)
    assert "None can check" in shown(reply) and "88,000" not in str(reply) and not money()


def test_draft_outlives_its_subject_and_an_unreachable_expert(office, money):
    slack = office.slack
    assert "can't find `nobody@" in office.admin(
        "sensitive money di@example.com eli@example.com nobody@example.com"
    )
    slack.faults["conversations.open"].append("cannot_dm_bot")
    reply = slack.ask(office.channel(), office.bo, EXPENSES)
    [draft] = money()
    office.admin("sensitive money OFF")
    decide(office, draft, "Approve")
    assert "14 days" in shown(reply)
    office.admin(f"sensitive money <@{office.eli}>")


def test_purge_retracts_a_draft(office, money):
    reply = office.slack.ask(office.channel(), office.bo, EXPENSES)
    assert "retracting" in office.admin("purge expenses.md")
    until(lambda: "14 days" not in str(money()) and "ask again" in shown(reply))
