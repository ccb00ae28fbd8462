"""What the bot cannot answer reaches a person, and is followed to its end."""

import asyncio
import hmac
import json
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import httpx
import pytest
from fastapi import FastAPI

from bot import wiring
from bot.environment import Environment
from bot.requests import reminders
from bot.requests.settings import RequestSettings
from bot.requests.tickets import Tickets, TrackerError
from knowledge.errors import ChatError
from tests.fakes.loopback import until
from tests.fakes.slack import boxes, buttons, shown
from tests.fakes.teams import FakeTeams
from tests.fakes.tracker import TOKEN, FakeTracker
from tests.visitors import pages_of, text_of

DOG, FRIDAYS = "Can I bring my dog to the office?", "Yes, on Fridays."
PAGES = {"desks.md": "---\nauthor: di@example.com\n---\n# Desks\n\nDesks are booked in the lobby."}


async def in_public(chat, question=DOG, channel="general"):
    """Return the message that calls the experts."""
    [reply] = await chat.say(channel, "bo", question)
    await chat.press(channel, "bo", "person", reply.reply.answer.id)
    return chat.in_channel(channel)[-1]


async def in_private(chat, question=DOG, asker="bo", note=""):
    [reply] = await chat.say(asker, asker, question)
    await chat.press(asker, asker, "person_agreed", reply.reply.answer.id, note)


def called(posted):
    return [each.id for each in posted.reply.people]


def wait(company, hours):
    company.sql(f"UPDATE requests SET waiting_since = waiting_since - {hours * 3600}")


async def test_it_goes_to_the_owner_the_subject_the_channel_the_source_and_the_admins(chat):
    await chat.command("ana", "experts desks, rooms cy@example.com")
    await chat.command("ana", "channel experts fay@example.com", "general")
    call, order = await in_public(chat, "Where are desks and rooms booked?"), []
    while not order or order[-1] != called(call)[0]:
        order += called(call)
        told = await chat.click(call, order[-1], "Pass on")
        call = chat.in_channel("general")[-1]
    assert order[:2] == ["di", "cy"] and order[-2:] == ["eli", "ana"]
    assert "nobody else" in told.text


@pytest.mark.parametrize(
    ("question", "expert"), [("Why was my salary paid late?", "cy"), (DOG, "eli")]
)
async def test_subject_is_known_by_its_meaning(chat, question, expert):
    await chat.command("ana", "experts payroll cy@example.com")
    assert called(await in_public(chat, question)) == [expert]


async def test_reply_claims_it_the_bot_keeps_out_and_the_answer_is_offered(chat, company):
    call = await in_public(chat)
    assert await chat.say("general", "cy", "I'd like to know too", addressing="follow_up") == []
    assert await chat.say("general", "eli", "Looking into it now", addressing="follow_up") == []
    assert "claimed by `eli@example.com`" in await chat.command("bo", "requests")
    assert "No request" in await chat.command("cy", "requests")
    assert "no request of yours" in (await chat.click(call, "cy", "Resolve")).text
    assert await chat.say("general", "bo", "How old must it be?", addressing="follow_up") == []
    assert "25 days" in (await chat.say("general", "bo", "How much annual leave is there?"))[0].text
    for said in (FRIDAYS, "Is it a big dog?"):
        await chat.say("general", "eli", said, addressing="between_people")
    await chat.click(call, "eli", "Resolve")
    form = await chat.click(chat.in_channel("eli")[0], "eli", "Review and save")
    assert [each.initial for each in form.reply.boxes.values()] == [DOG, FRIDAYS]
    assert "like to know" not in company.dump()
    await chat.click(chat.in_channel("general")[-1], "bo", "Reopen")
    assert called(chat.in_channel("general")[-1]) == ["eli"]


async def test_private_request_carries_replies_both_ways(chat):
    await in_private(chat, note="It is a guide dog.")
    [card] = chat.in_channel("eli")
    assert DOG in card.text and "guide dog" in card.text
    await chat.click(card, "eli", "Send reply", "Which office?")
    question = chat.in_channel("bo")[-1]
    assert "Which office?" in question.text
    await chat.click(question, "bo", "Send reply", "Oslo")
    assert "Oslo" in chat.in_channel("eli")[-1].text
    await chat.click(card, "eli", "Resolve", FRIDAYS)
    assert [FRIDAYS in each.text for each in chat.in_channel("bo")[-2:]] == [True, False]
    form = await chat.click(chat.in_channel("eli")[-1], "eli", "Review and save")
    assert "Save for them only" in form.buttons


async def test_experts_are_reminded_once_and_then_the_admins_are_told(chat, company):
    await in_private(chat)
    await chat.click(chat.in_channel("eli")[0], "eli", "Send reply", "on it")
    assert await chat.send_what_is_due() == []
    for hours, told in ((4, "eli"), (20, "ana")):
        wait(company, hours)
        replica = reminders.send(wiring.admin_services(chat.app), {"memory": chat})
        posted, _ = await asyncio.gather(chat.send_what_is_due(), replica)
        posted += await chat.send_what_is_due()
        assert [(each.channel, DOG in each.text) for each in posted] == [(told, True)]


async def test_reminder_that_was_never_confirmed_is_not_sent_twice(chat, company):
    await in_public(chat)
    wait(company, 4)
    chat.faults["post"].append("unconfirmed")
    with pytest.raises(ChatError):
        await chat.send_what_is_due()
    company.sql("UPDATE inbox SET due_at = 0")
    await chat.send_what_is_due()
    assert len(chat.in_channel("eli")) == 1


def test_only_working_hours_count():
    zone, settings = ZoneInfo("Europe/Berlin"), RequestSettings(working_hours="Mon–Fri 9:00-17")
    friday = datetime(2027, 3, 26, 16, tzinfo=zone).timestamp()  # The clocks change that weekend.
    due = [datetime.fromtimestamp(settings.due(friday, e, zone), zone) for e in (14400, 86400)]
    assert [f"{each:%a %H:%M}" for each in due] == ["Mon 12:00", "Mon 16:00"]
    with pytest.raises(ValueError, match="24-hour"):
        RequestSettings(working_hours="Mon-Fri 9-5")


async def test_nobody_is_shown_a_page_or_a_private_channels_question(chat, company):
    await in_private(chat, "What is the salary band for senior engineers?", "ana")
    assert "Pay bands" not in (card := chat.in_channel("eli")[0]).text and "88" not in card.text
    chat.add_channel("corner", "bo", "eli", is_private=True)
    await in_public(chat, channel="corner")
    wait(company, 30)
    seen = [e.text for _ in range(2) for e in await chat.send_what_is_due() if e.channel == "ana"]
    seen += [await chat.command("ana", text) for text in ("requests", "home")]
    async with pages_of(chat.app, chat) as sign_in:
        seen.append(await (await sign_in("ana")).read("/requests"))
    assert all("private channel" in each for each in seen[1:]) and "dog" not in str(seen)
    assert "dog" in await chat.command("eli", "home")


async def test_expert_who_cannot_see_the_channel_gets_it_only_if_the_asker_agrees(chat):
    chat.add_channel("corner", "bo", "cy", is_private=True)
    [reply] = await chat.say("corner", "bo", DOG)
    assert "Whoever asked" in (await chat.click(reply, "cy", "Ask a person")).text
    await chat.click(await chat.click(reply, "bo", "Ask a person"), "bo", "Send it")
    await chat.click(chat.in_channel("eli")[0], "eli", "Send reply", FRIDAYS)
    assert FRIDAYS in chat.in_channel("bo")[-1].text


async def test_shell_and_web_work_on_them_and_forget_erases_them(chat, company, monkeypatch):
    monkeypatch.setattr("bot.admin.commands.erase.PLATFORMS", ["memory"])
    await in_private(chat)
    company.run("requests", "claim", "1", "--by", "Di@example.com")
    assert (
        "already"
        in company.run("requests", "claim", "1", "--by", "cy@example.com", status=2).stderr
    )
    async with pages_of(chat.app, chat) as sign_in:
        ana = await sign_in("ana")
        await ana.send("/requests/1/reply", note="<b>Ask</b> reception.")
        assert "resolved" in text_of(await ana.send("/requests/1/resolve"))
    await chat.work()
    assert len(told := chat.in_channel("bo")) == 4 and "di@example.com` has taken" in told[1].text
    [listed] = company.json("requests")["requests"]
    assert (listed["number"], listed["status"], listed["question"]) == (1, "resolved", DOG)
    company.run("forget", "di@example.com")
    assert "di@" not in str(company.sql("SELECT * FROM requests"))
    company.run("forget", "bo@example.com")
    assert company.json("requests") == {"requests": []}


def tickets_for(chat, **table):
    services = wiring.admin_services(chat.app)
    settings = services.settings.model_copy(update={"requests": RequestSettings(**table)})
    secrets = Environment({"JIRA_TOKEN": TOKEN, "FOOTNOTE_TICKET_SECRET": "secret"})
    return Tickets(replace(services, settings=settings), secrets)


async def test_jira_gets_one_issue_for_each_and_resolves_it(chat, company):
    await in_public(chat)
    await in_private(chat, "Is my rash covered?")
    with FakeTracker() as jira:
        table = {"jira": {"url": jira.url, "project": "HELP"}}
        jira.faults["POST"].append(429)
        with pytest.raises(TrackerError, match="429"):
            await tickets_for(chat, **table).keep_in_step()
        await tickets_for(chat, **table).keep_in_step()
        jira.finish("HELP-1")
        await tickets_for(chat, **table).keep_in_step()
    assert len(jira.issues) == 2 and DOG in str(jira.issues) and "rash" not in str(jira.issues)
    assert company.sql("SELECT status FROM requests ORDER BY number") == [("resolved",), ("open",)]


async def test_webhook_is_signed_both_ways(chat, company):
    def signed(content):
        return {"X-Footnote-Signature": f"sha256={hmac.digest(b'secret', content, 'sha256').hex()}"}

    await in_public(chat)
    with FakeTracker() as tracker:
        tickets = tickets_for(chat, webhook={"url": f"{tracker.url}/hook"})
        for _ in range(2):
            await tickets.keep_in_step()
    [(headers, content)] = tracker.hooks
    assert signed(content).items() <= headers.items() and json.loads(content)["question"] == DOG
    (app := FastAPI()).include_router(tickets.routes())
    done = b'{"number": 1, "status": "resolved"}'
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://b") as http:
        for proof, status in ((signed(content), "open"), (signed(done), "resolved")):
            await http.post("/tickets", content=done, headers=proof)
            assert company.sql("SELECT status FROM requests") == [(status,)]


def test_from_a_miss_through_a_restart_to_the_next_asker_on_both_platforms(company, slack):
    parking = "Where can visitors park?"
    company.use_the_fast_embedder()
    company.change_settings('path = "pages"', 'path = "pages"\nexperts = ["eli@example.com"]')
    company.add_settings('[requests]\nremind_after = "1s"')
    with FakeTeams() as teams:
        bo, cy, eli = map(slack.user, ("bo", "cy", "eli"))
        t_bo, t_cy, t_eli = map(teams.user, ("bo", "cy", "eli"))
        theirs, channel = slack.direct(eli), teams.channel(t_bo, t_cy, t_eli)
        with company.serving(slack, teams=teams):
            miss = slack.ask(slack.direct(bo), bo, DOG)
            preview = slack.press(bo, slack.direct(bo), buttons(miss)["Ask a person"])
            slack.press(bo, slack.direct(bo), buttons(preview)["Send it"])
            teams.press(thread := teams.say(channel, t_bo, parking), t_bo, "Ask a person")
            assert "still waits" in slack.reply(theirs, None, 2)
            assert "still waits" in until(lambda: teams.replies(f"a:{t_eli}"))[0]["text"]
        with company.serving(slack, teams=teams):
            card = slack.replies(theirs)[0]
            assert "is yours" in shown(slack.press(eli, theirs, buttons(card)["Claim"]))
            slack.say(theirs, eli, "On Fridays <!channel>", card["ts"])
            assert "On Fridays" in slack.reply(slack.direct(bo), None, 3)
            slack.press(eli, theirs, buttons(card)["Resolve"])
            slack.reply(theirs, None, 3)
            form = slack.press(eli, theirs, buttons(slack.replies(theirs)[2])["Review and save"])
            slack.press(eli, theirs, buttons(form)["Save for everyone"], boxes(form)["typed"])
            assert "On Fridays" in shown(slack.ask(slack.direct(cy), cy, DOG))

            teams.press(thread, t_eli, "Claim")
            teams.say(thread, t_eli, "In bays 1 to 4.", mention=False)
            until(lambda: company.sql("SELECT 1 FROM requests WHERE reply LIKE '%bays%'"))
            teams.press(thread, t_eli, "Resolve")
            teams.press(f"a:{t_eli}", t_eli, "Review and save")
            teams.press(f"a:{t_eli}", t_eli, "Save")
            until(lambda: "Saved as" in str(teams.replies(f"a:{t_eli}")))
            assert (
                "bays 1 to 4" in teams.ask(channel, t_cy, "is there parking for visitors?")["text"]
            )
    said = [shown(each) for each in slack.replies(theirs) + slack.replies(slack.direct(bo))]
    assert str(said).count("still waits") == 1 and "<!channel>" not in str(said)
