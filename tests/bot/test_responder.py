"""What one message calls for, and who may see its reply."""

import asyncio
import threading

import pytest

from bot.answer import pipeline
from bot.chat.messages import Notice
from bot.chat.platform import Room
from bot.commands import COMMANDS
from bot.store import controls
from knowledge.errors import StoppedError
from tests.company import eventually

LEAVE = "How much annual leave do employees get?"
PAY = "What is the salary band for senior engineers?"
PAGES = {
    f"club{n}.md": f"# Book club {n}\n\nBook club {n} meets in room {n}, and reads novels."
    for n in range(15)
}


@pytest.mark.parametrize("is_slow", [True, False])
async def test_question_gets_one_cited_reply_and_a_sign_of_work_if_that_is_slow(
    chat, monkeypatch, is_slow
):
    monkeypatch.setattr("bot.chat.responder._AT_ONCE", 0 if is_slow else 60)
    [posted] = await chat.say("general", "bo", LEAVE)
    assert posted.channel == "general" and "25 days" in posted.text
    assert posted.reply.answer.citations[0].hit.passage.document == "leave.md"
    expected = ["show_work", "post", "show_work"] if is_slow else ["post"]
    assert [each for each in chat.calls if each != "room"] == expected


@pytest.mark.parametrize(
    ("text", "more", "expected"),
    [
        ("hello", {}, "Ask me about anything"),
        ("What is this error?", {"has_files": True}, "can't read images"),
        ("leave " * 2000, {}, "8,000"),
    ],
    ids=["greeting", "screenshot", "too long"],
)
async def test_message_that_cannot_be_searched_for_gets_a_clear_reply(chat, text, more, expected):
    [posted] = await chat.say("bo", "bo", text, **more)
    assert expected in posted.text and not posted.reply.answer


async def test_thanks_in_a_thread_gets_no_reply_and_is_not_kept(chat, company):
    await chat.say("general", "bo", LEAVE)
    assert await chat.say("general", "bo", "thanks a lot!", addressing="follow_up") == []
    assert len(company.sql("SELECT id FROM inbox")) == 1


async def test_message_that_arrives_twice_is_answered_once(chat):
    message = chat.question("general", "bo", LEAVE)
    assert [len(await chat.receive(message)) for _ in range(2)] == [1, 0]


async def test_notice_is_said_as_it_is(chat):
    notice = Notice(platform=chat.name, channel="general", message_id="1", text="Back soon.")
    assert [each.text for each in await chat.receive(notice)] == ["Back soon."]


async def test_restricted_page_is_never_used_in_a_channel_and_follows_in_private(chat):
    public, private = await chat.say("general", "ana", PAY)
    assert public.channel == "general" and "88,000" not in public.text
    assert private.channel == "ana" and "88,000" in private.text
    assert "88,000" not in str(await chat.say("general", "bo", PAY))


async def test_extra_rights_cost_a_second_search_only_if_a_probe_finds_something(chat, monkeypatch):
    searches, answer = [], pipeline.answer

    def counted(question, *more):
        searches.append(question.text)
        return answer(question, *more)

    monkeypatch.setattr(pipeline, "answer", counted)
    await chat.say("general", "ana", club := "In which room does book club 7 meet?")
    chat.add_channel("other", "ana", "bo")
    await chat.say("other", "ana", PAY)
    assert searches == [club, PAY, PAY]


async def test_member_is_answered_in_private_where_a_guest_can_read(chat):
    chat.add_channel("mixed", "bo", "gus")
    private, public = await chat.say("mixed", "bo", LEAVE)
    assert private.channel == "bo" and "25 days" in private.text
    assert public.channel == "mixed" and "since guests may read" in public.text
    assert "25 days" not in str(await chat.say("mixed", "gus", LEAVE))


async def test_channel_whose_readers_are_unknown_gets_no_company_page(chat):
    chat.rooms["general"] = Room(is_unchecked=True)
    private, public = await chat.say("general", "bo", LEAVE)
    assert (private.channel, "25 days" in private.text) == ("bo", True)
    assert "couldn't check who may read" in public.text


async def test_person_who_asks_too_fast_is_told_so_and_others_are_not(chat):
    chat.app.answerer.limits = chat.app.settings.limits.model_copy(
        update={"questions_per_minute": 1}
    )
    told = [(await chat.say(who, who, LEAVE))[0].text for who in ("bo", "bo", "cy")]
    assert ["25 days" in each for each in told] == [True, False, True] and "a minute" in told[1]


async def test_stopped_bot_takes_commands_and_tells_each_asker_once(chat, company):
    await chat.command("ana", "channel unprompted on", "general")
    await chat.command("ana", "stop")
    assert "stopped" in await chat.command("bo", f"ask {LEAVE}")
    for channel in ("general", "bo"):
        [told] = await chat.say(channel, "bo", LEAVE)
        assert (told.channel, told.text) == (channel, str(StoppedError()))
    assert await chat.say("general", "cy", LEAVE, addressing="overheard") == []
    assert await chat.say("bo", "bo", "thanks!") == []
    await chat.command("ana", "start")
    assert "25 days" in await chat.command("bo", f"ask {LEAVE}")
    assert len(chat.in_channel("general")) == 1


async def test_stop_takes_away_the_start_of_a_reply(cohere, chat):
    chat.streams, go_on = True, threading.Event()
    cohere.script.append(["Employees get 25 days of annual leave a year. ", "It is so. ", go_on])
    asking = asyncio.create_task(chat.say("bo", "bo", LEAVE))
    await eventually(lambda: chat.posted)
    await chat.app.store.write(controls.set_stopped, True)
    go_on.set()
    assert [each.text for each in await asking] == [str(StoppedError())]


async def test_deleted_question_takes_its_reply_with_it(chat, company):
    await chat.receive(message := chat.question("general", "bo", LEAVE))
    await chat.take_back("general", message.message_id)
    assert chat.posted == {} and LEAVE not in company.dump()


def test_every_command_in_the_table_has_its_handler():
    for spec in COMMANDS.values():
        assert callable(spec.load(spec.handler))
        assert spec.open_to != "experts" or callable(spec.load(spec.expert_check))
