"""Sure, unsure and no replies, and conversations, on the local models."""

import asyncio

import pytest

from bot import wiring
from bot.store import controls
from ingest.sync import progress, steps
from ingest.sync.writer import Writer
from tests.company import ask, changes
from tests.fakes.chat import MemoryChat

PAGES = {
    "parental.md": "# Parental leave\n\n## Length\n\nParental leave lasts 26 weeks.\n\n"
    "## Applying\n\nTo apply, send form P2 to the people team.",
    "vpn.md": "# VPN\n\nThe VPN is owned by the platform team.",
    "travel.md": "# Travel\n\nAll flights are booked in economy.",
    "doors.md": "# Badge readers\n\nIf a badge reader shows a red light, tell facilities.",
    "Spain/notice.md": "# Notice period\n\nThe notice period is 15 days.",
    "Norway/notice.md": "# Notice period\n\nThe notice period is 90 days.",
    "staff/Ola Berg.md": "## Contact\n\nDesk: 4.17",
    "staff/Ines Ruiz.md": "## Contact\n\nDesk: 2.09",
    "helpdesk.md": "---\naliases: [Beacon]\n---\n# Help desk\n\nCall 555 0177 at any hour.",
    "c.md": "# C style guide\n\nIn C code, indent by 8 spaces.",
    "cpp.md": "# C++ style guide\n\nIn C++ code, indent by 2 spaces.",
    "archive/parking.md": "# Parking\n\nParking costs 2 euros a day.",
    "parking.md": "# Parking\n\nParking costs 4 euros a day.",
}
PARENTAL = ["how long is parental leave", "Parental leave lasts 26 weeks. [1]"]
VAGUE = "is there a way to get a nicer seat on a plane?"


@pytest.fixture
def company(company):
    company.write(PAGES)
    return company


async def test_pages_are_told_apart_by_their_folders_file_names_and_aliases(app):
    spain = await ask(app, "What is the notice period in Spain?")
    assert spain.text.startswith("**Spain › Notice period**\nThe notice period is 15 days.")
    assert "90" not in spain.text
    for language, spaces in (("C++", 2), ("C", 8)):
        answer = await ask(app, f"How many spaces do I indent by in {language} code?")
        assert answer.text.endswith(f"indent by {spaces} spaces. [1]")
    assert (
        "Ines Ruiz › Contact**\nDesk: 2.09" in (await ask(app, "Where is Ines Ruiz's desk?")).text
    )
    assert "555 0177" in (await ask(app, "how do I call Beacon?")).text
    assert "4 euros" in (await ask(app, "What does parking cost?")).citations[0].quote


async def test_thread_counts_only_where_the_question_needs_it(app):
    for question in ("who owns the VPN?", "Is it the platform team that owns the VPN?"):
        answer = await ask(app, question, history=PARENTAL)
        assert "platform team" in answer.text and "26 weeks" not in answer.text
    assert "26 weeks" not in (await ask(app, "any zeppelins?", history=PARENTAL)).text
    vague = await ask(app, VAGUE, history=PARENTAL)
    assert vague.is_unsure and "in economy" in vague.text and "26 weeks" not in vague.text
    for more in ("", " That applies to everyone."):
        applying = await ask(
            app, "how do I apply for it?", history=[PARENTAL[0], PARENTAL[1] + more]
        )
        assert applying.citations[0].hit.passage.section == "Applying"

    chat = MemoryChat(app)
    chat.add_channel("C1", "ana", "bo")
    chat.overhear("C1", "ana", "the badge reader shows a red light")
    chat.overhear("C1", "bo", "me too, all week")
    [posted] = await chat.say("C1", "bo", "what do we do about this?")
    assert "tell facilities" in posted.reply.text


async def test_two_part_question_gets_both_parts_or_names_the_one_it_lacks(app):
    both = await ask(app, "How long is parental leave, and who owns the VPN?")
    assert "26 weeks" in both.text and "platform team" in both.text
    one = await ask(app, "Who owns the VPN, and when is the summer party?")
    assert one.text.endswith("I found no sure answer to `when is the summer party?`")


async def test_subject_that_no_page_names_gets_no_sure_answer(app):
    for question in (
        "How many days of bereavement leave do I get?",
        "how long is adoption leave?",
        "What is the notice period in France?",
    ):
        assert (await ask(app, question)).status == "declined", question
    for question in ("is there a bonus?", "Is it true that we get a company car?", "and for pets?"):
        assert (await ask(app, question, history=PARENTAL)).status == "declined", question


async def test_follow_up_may_swap_the_subject_and_a_question_may_name_two(app):
    thread = ["What is the notice period in Spain?", "The notice period is 15 days. [1]"]
    swapped = await ask(app, "what about Norway?", history=thread)
    assert swapped.text == "**Norway › Notice period**\nThe notice period is 90 days. [1]"
    both = await ask(app, "What is the notice period in Spain and Norway?")
    assert "15 days" in both.text and "90 days" in both.text


async def test_unsure_reply_quotes_the_nearest_page_and_follows_it(company, app):
    told = (await ask(app, VAGUE)).to_json()
    assert (told["status"], told["unsure"], told["citations"]) == ("declined", True, [])
    assert told["closest"][0]["quote"] == "All flights are booked in economy."
    assert told["text"].startswith("I'm not sure") and "in economy" in told["text"]

    chat = MemoryChat(app)
    [posted] = await chat.say("bo", "bo", VAGUE)
    assert {"Helpful", "Ask a person"} <= {each.label for each in posted.reply.buttons}
    assert company.sql("SELECT miss FROM answers") == [("open",)]
    await chat.press("bo", "bo", "helpful", posted.reply.answer.id)
    assert company.sql("SELECT miss FROM answers") == [(None,)]

    company.write({"travel.md": "# Travel\n\nAll flights are booked in premium economy."})
    await changes(app)
    await chat.correct()
    assert "in premium economy" in next(iter(chat.posted.values())).reply.text
    company.page("travel.md").unlink()
    await changes(app)
    await chat.correct()
    assert "economy" not in str([each.reply.text for each in chat.posted.values()])


async def test_unsure_reply_on_a_sensitive_subject_waits_for_an_expert(app):
    chat = MemoryChat(app)
    await chat.command("ana", "sensitive travel ana@example.com flights")
    assert await app.catalog.read(controls.subjects)
    assert "economy" not in str([each.reply.text for each in await chat.say("bo", "bo", VAGUE)])


async def test_first_sync_answers_from_what_it_has_and_tells_the_time_left(company, monkeypatch):
    monkeypatch.setattr(steps, "BATCH", 2)
    monkeypatch.setattr(progress, "_TOO_SOON", 0)
    write, has_begun, may_go_on = Writer.replace, asyncio.Event(), asyncio.Event()

    async def stalling(self, revisions, cut):
        if self.collection and company.sql("SELECT id FROM documents"):
            has_begun.set()
            await may_go_on.wait()
        await write(self, revisions, cut)

    monkeypatch.setattr(Writer, "replace", stalling)
    async with company.open() as app:
        told = []
        syncing = asyncio.create_task(app.sync("handbook", lambda doing, *_: told.append(doing)))
        await has_begun.wait()
        await app.warm_up()
        assert told[-1].endswith(" left") and "syncing now, " in await wiring.admin_services(
            app
        ).status.describe(None)
        assert (await ask(app, "What is the notice period in Norway?")).status == "answered"
        assert "still reading the pages" in (await ask(app, "who owns the VPN?")).text
        may_go_on.set()
        await syncing
        assert "syncing now" not in await wiring.admin_services(app).status.describe(None)
        assert "still reading" not in (await ask(app, "any zeppelins?")).text
