"""On a sensitive subject, an expert checks each answer before the asker sees it."""

import pytest

from knowledge.errors import ChatError

LEAVE = "How much annual leave do employees get?"
PAY = "What is the salary band for senior engineers?"
EXPENSES = "When are travel expenses reimbursed?"
PAGES = {"expenses.md": "# Travel\n\nTravel expenses are reimbursed within 14 days.\n"}


@pytest.fixture(autouse=True)
async def _money_is_sensitive(chat):
    await chat.command("ana", "sensitive money @eli")


async def decide(chat, draft, label, typed=""):
    await chat.click(draft, "eli", label, typed)
    assert "is closed" in draft.text


async def test_sensitive_answer_is_posted_only_once_an_expert_approves(chat):
    assert "25 days" in (await chat.say("cy", "cy", LEAVE))[0].text
    draft, reply = await chat.say("general", "bo", EXPENSES)
    assert draft.channel == "eli" and "14 days" in draft.text and "expenses.md" in str(draft)
    key = draft.buttons["Approve"].value
    for who in ("bo", "ana"):
        for action in ("approve", "reject", "why"):
            assert "not meant for you" in await chat.press("general", who, action, key)
    assert "14 days" not in str(
        [each for each in chat.posted.values() if each.channel == "general"]
    )
    await decide(chat, draft, "Approve")
    assert "14 days" in reply.text and reply.reply.note == "Approved by eli@example.com."
    assert "already" in await chat.press("eli", "eli", "reject", key) and "14 days" in reply.text


async def test_expert_may_edit(chat):
    draft, reply = await chat.say("general", "bo", EXPENSES)
    await decide(chat, draft, "Approve", "Within 10 days [1]")
    assert "Within 10 days" in reply.text and "Edited by" in reply.reply.note


async def test_expert_may_reject_and_is_on_record_until_forgotten(chat, company):
    draft, reply = await chat.say("general", "bo", EXPENSES)
    await decide(chat, draft, "Reject")
    assert "did not approve" in reply.text and "14 days" not in str(reply)
    assert company.sql("SELECT state, reviewer FROM reviews") == [("rejected", "eli@example.com")]
    await chat.command("ana", "forget @eli")
    assert company.sql("SELECT state, reviewer FROM reviews") == [("rejected", None)]


async def test_private_sensitive_question_reaches_the_expert_only_with_consent(chat):
    assert "14 days" not in await chat.command("bo", f"ask {EXPENSES}", "general")
    assert chat.in_channel("eli") == []
    await chat.click(list(chat.posted.values())[-1], "bo", "Send it")
    [draft] = chat.in_channel("eli")
    assert "bo" not in draft.text and "bo@" not in str(draft) and not draft.reply.people
    await decide(chat, draft, "Approve")
    assert "14 days" in chat.in_channel("bo")[-1].text


async def test_expert_gets_no_draft_of_a_page_that_they_may_not_read(chat):
    [reply] = await chat.say("ana", "ana", PAY)
    assert "None can check" in reply.text and "88,000" not in str(reply)


async def test_draft_outlives_its_subject_and_an_unreachable_expert(chat):
    experts = "di@example.com eli@example.com nobody@example.org"
    assert "can't find `nobody@" in await chat.command("ana", f"sensitive money {experts}")
    chat.faults["post"].append(ChatError("Di cannot be written to."))
    draft, reply = await chat.say("general", "bo", EXPENSES)
    assert "No subject" in await chat.command("ana", "sensitive money OFF")
    await decide(chat, draft, "Approve")
    assert "14 days" in reply.text


async def test_purge_retracts_a_draft(chat):
    draft, reply = await chat.say("general", "bo", EXPENSES)
    assert "retracting" in await chat.command("ana", "purge expenses.md")
    await chat.correct()
    assert "14 days" not in str(draft) and "ask again" in reply.text
