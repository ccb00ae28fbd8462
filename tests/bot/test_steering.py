"""The glossary, retired pages, and closing gaps."""

import pytest

from bot.admin.commands import arguments
from knowledge.text.glossary import Entry, Glossary
from tests.company import ask, changes

CLAIM = "How do I submit an expense claim?"
DOG = "Can I bring my dog to the office?"
PAGES = {
    "expensify.md": "# Expense claims\n\nSubmit an expense claim in Expensify within 30 days.\n",
    "ramp.md": "# Ramp\n\nWe have left Expensify. Expenses now go into Ramp, with the receipt.\n",
    "zqr.md": "# ZQR\n\nThe ZQR is paid every March.\n",
}


async def test_glossary_widens_both_ways_and_each_change_can_be_undone(chat):
    either_way = {
        "How much BLX do employees get?": "25 days",
        "When is the loyalty bonus paid?": "March",
    }
    assert "Only Footnote's admins" in await chat.command("eli", "glossary add BLX annual leave")
    assert "double quotes" in await chat.command("ana", "glossary add annual leave BLX")
    await chat.command("ana", "glossary add BLX annual leave")
    await chat.command("ana", "glossary import\nTerm,Meaning\nZQR,loyalty bonus\nKWP,the 5th floor")
    for question, words in either_way.items():
        answer = await ask(chat.app, question)
        assert (
            answer.status == "answered" and words in answer.text and "glossary" not in answer.text
        )
    assert "5th floor" in (await ask(chat.app, "what does KWP stand for?")).text
    assert "5th floor" not in (await ask(chat.app, "Who cleans KWP?")).text
    assert "5th floor" not in (await chat.say("gus", "gus", "what does KWP stand for?"))[0].text
    await chat.command("ana", "glossary remove blx")
    assert "Put back `BLX`" in await chat.command("ana", "glossary undo")
    await chat.command("ana", "glossary undo")
    assert await chat.command("ana", "glossary") == "- `BLX`: `annual leave`"
    assert (await chat.command("ana", "audit")).count(": glossary ") == 5


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("ask IT about it", "ask the help desk about it"),
        ("my PTOs, and paid time off", "my paid time off, and PTO"),
        ("is it a cryPTO thing", None),
        ("如何申请年假？", "如何申请annual leave？"),
    ],
)
def test_terms_are_found_as_whole_words(text, other):
    entries = [("IT", "the help desk"), ("PTO", "paid time off"), ("年假", "annual leave")]
    wordings = Glossary(Entry(*each) for each in entries).wordings(text)
    assert [each.text for each in wordings] == [text, *filter(None, [other])]


async def test_retired_page_gives_way_and_its_replies_are_corrected_until_that_is_undone(chat):
    [reply] = await chat.say("general", "bo", CLAIM)
    assert "30 days" in reply.text
    assert "Only Footnote's admins" in await chat.command("eli", "retire Expense claims")
    assert "another one" in await chat.command("ana", "retire ramp.md --for Ramp")
    await chat.command("ana", "retire Expense claims --for https://wiki.example.com/ramp.md")
    await changes(chat.app)
    await chat.correct()
    answer = await ask(chat.app, CLAIM)
    assert "Ramp" in reply.text and "30 days" not in reply.text + answer.text
    assert answer.status == "answered" and "expensify.md" not in str(answer.to_json())
    assert "retire `handbook:expensify.md --for handbook:ramp.md`" in await chat.command(
        "ana", "audit"
    )
    await chat.command("ana", "unretire expensify.md")
    await chat.correct()
    assert "30 days" in reply.text


async def test_verified_answer_that_quotes_a_retired_page_waits_to_be_confirmed(chat):
    await chat.command(
        "eli", f'answers add "{CLAIM}" "Submit an expense claim in Expensify within 30 days."'
    )
    [reply] = await chat.say("general", "bo", CLAIM)
    assert "wait to be confirmed: 1" in await chat.command(
        "ana", "retire expensify.md --for ramp.md"
    )
    await chat.correct()
    assert "30 days" not in reply.text + (await ask(chat.app, CLAIM)).text
    await chat.command("eli", "answers confirm 1")
    assert (await ask(chat.app, CLAIM)).verified


async def test_long_retired_page_does_not_crowd_out_the_others(chat, company):
    old = "".join(
        f"## Laptops {n}\n\nLaptops are replaced every {n} weeks.\n\n" for n in range(9, 99)
    )
    company.write({"old.md": f"# How often laptops are replaced\n\n{old}"})
    await changes(chat.app)
    await chat.command("ana", "retire old.md")
    assert "3 years" in (await ask(chat.app, "How often are laptops replaced?")).text


async def test_gaps_are_paged_dismissed_and_restored(chat, monkeypatch):
    monkeypatch.setattr("bot.admin.reports.gaps.SHOWN", 2)
    monkeypatch.setattr("bot.admin.reports.gaps._FRESHENING", None)
    for n, question in enumerate((DOG, "Is there a gym discount?", "Where can visitors park?")):
        chat.add_channel(f"room{n}", "bo")
        await chat.say(f"room{n}", "bo", question)
    await chat.say("cy", "cy", "Is there a nursery nearby?")
    for noise in (
        "good morning everyone",
        "you're the best",
        "add source notion",
        "what can you do?",
    ):
        await chat.say("general", "di", noise)
    await chat.command("di", "ask add source confluence")
    first, second = await chat.command("ana", "gaps"), await chat.command("ana", "gaps 2")
    assert "Page 1 of 2" in first and "Not shown: 1 private question." in first
    assert (first + second).count("**Gap") == 3 and "nursery" not in first + second
    assert "No page seems to answer this" in second
    key = second.split("Gap ")[1].split(":")[0]
    await chat.command("ana", f"gaps dismiss {key}")
    await chat.say("general", "cy", DOG)
    assert DOG not in await chat.command("ana", "gaps")
    assert DOG in await chat.command("ana", "gaps dismissed")
    await chat.command("ana", f"gaps restore {key}")
    assert "(2 people)" in await chat.command("ana", "gaps")


async def test_gap_says_when_a_page_probably_answers_it(chat, monkeypatch):
    monkeypatch.setattr("bot.admin.reports.gaps._FRESHENING", None)
    [reply] = await chat.say("general", "bo", "Where do expenses go now that we left Expensify?")
    await chat.click(reply, "bo", "Not helpful")
    await chat.app.store.write(lambda db: db.exec_driver_sql("DELETE FROM uses"))  # It showed none.
    report = await chat.command("ana", "gaps")
    assert "A page probably answers this, and the bot missed it. Nearest page: [Ramp]" in report


async def test_gap_is_assigned_to_a_person_or_answered_on_the_spot(chat, monkeypatch):
    monkeypatch.setattr("bot.admin.reports.gaps._FRESHENING", None)
    await chat.say("general", "bo", DOG)
    await chat.command("ana", "gaps")
    [private] = await chat.say("di", "di", "Is there a gym discount?")
    await chat.click(private, "di", "Tell the admins")
    assert "Only Footnote's admins" in await chat.command("cy", "gaps assign 1 @cy")
    await chat.command("ana", "gaps assign 1 @cy")
    assert "Assigned to `cy@example.com`" in await chat.command("ana", "gaps")
    [task] = await chat.send_what_is_due()
    assert "Only an expert" in (await chat.click(task, "bo", "Write a verified answer")).text
    form = await chat.click(task, "cy", "Write a verified answer")
    await chat.click(form, "cy", "Save", "On Fridays.", typed_question="When is payday?")
    assert (await ask(chat.app, DOG)).verified.question == DOG  # Cy may answer that one alone.
    assert "in private" in await chat.command("ana", 'gaps answer 2 "Half price."')
    await chat.command(
        "ana", 'gaps answer 2 "Half price." --question "Is there a discount for the gym?"'
    )
    assert {each.channel for each in await chat.send_what_is_due()} == {"bo", "di"}
    assert await chat.command("ana", "gaps") == "No gaps."


def test_words_in_chat_are_cut_at_double_quotes_of_any_shape():
    typed = """add “What's a 27" screen?” "It's\nbig" --by=a@b.c"""
    assert arguments.split(typed) == ["add", """What's a 27" screen?""", "It's\nbig", "--by=a@b.c"]
