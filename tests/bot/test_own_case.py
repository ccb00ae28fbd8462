"""Replies that depend on who asks and on the day, through chat and the real models."""

from datetime import UTC, datetime

import pytest
import time_machine

from bot.attributes import Profile, cleaned
from tests.company import ask, changes
from tests.fakes.models import FakeOpenAI

SICK = "How long does sick pay last?"
ROTA = "Date,Receptionist\n2031-03-03,Hugo Ames\n2031-03-04,Ines Birk\n2031-03-05,Jo Carr\n"
PAGES = {
    "germany/sick.md": "# Sick pay\n\nSick pay lasts 6 weeks.",
    "uk/sick.md": "# Sick pay\n\nSick pay lasts 28 weeks.",
    "hr-only/spain/sick.md": "# Sick pay\n\nSick pay lasts 78 weeks.",
    "reception.csv": ROTA,
    "wardens.csv": "Fire warden,Office\n" + "".join(f"Warden {n},Leeds\n" for n in range(60)),
}
DIRECTORY = (
    "email,Name,Office,Country,Time zone\n"
    "bo@example.com,Bo Marsh,Berlin,,Pacific/Auckland\n"
    "cy@example.com,Cy Lund,,GB,\n"
    "eli@example.com,Eli Ruiz,,Spain,\n"
)


@pytest.fixture(autouse=True)
def _directory(company):
    (company.folder / "people.csv").write_text(DIRECTORY)
    company.add_settings('[access]\ndirectory = "people.csv"\n')
    company.change_settings("admins =", 'timezone = "UTC"\nadmins =')


def weeks(text):
    return [each for each in ("6", "28", "78") if f" {each} weeks" in text]


async def test_each_gets_their_own_case_named_and_never_from_anothers_cache(chat):
    for who, country, figure in (("bo", "Germany", "6"), ("cy", "United Kingdom", "28")) * 2:
        [reply] = await chat.say(who, who, SICK, thread=chat.next_id())
        assert reply.text.startswith(f"**{country} ›") and weeks(reply.text) == [figure]
    named = await ask(chat.app, "How long does sick pay last in Leeds?", "bo@example.com")
    assert weeks(named.text) == ["28"]


async def test_attribute_gives_no_right_and_a_hidden_case_is_not_even_named(chat):
    answer = await ask(chat.app, SICK, "eli@example.com")
    assert answer.status == "declined" and "78" not in answer.text
    [reply] = await chat.say("di", "di", SICK)
    assert weeks(reply.text) == ["6", "28"] and "Spain" not in f"{reply.text}{reply.buttons}"
    assert "78" in (await ask(chat.app, SICK, "ana@example.com")).text


async def test_reply_in_a_channel_goes_only_by_what_the_profile_shows(chat):
    chat.profiles["cy"] = Profile({"office": "Hamburg"}, {"country": "Spain"})
    for who, expected in (("bo", ["6", "28"]), ("cy", ["6"])):
        [reply] = await chat.say("general", who, SICK, thread=chat.next_id())
        assert weeks(reply.text) == expected


async def test_choice_is_remembered_changed_and_forgotten(chat, company, monkeypatch):
    monkeypatch.setattr("bot.admin.commands.erase.PLATFORMS", ["memory"])
    [asked] = await chat.say("general", "di", SICK)
    assert asked.text.startswith("That depends on where you work.")
    own = await chat.click(asked, "di", "Germany")
    assert weeks(own.text) == ["6"] and chat.in_channel("general") == [asked]
    assert weeks((await chat.say("di", "di", SICK))[0].text) == ["6"]
    assert "`Leeds`" in await chat.command("di", "me leeds")
    assert weeks((await ask(chat.app, SICK, "di@example.com")).text) == ["28"]
    company.run("forget", "di@example.com")
    assert weeks((await ask(chat.app, SICK, "di@example.com")).text) == ["6", "28"]
    assert "Auckland" not in company.dump()  # The directory's own are never stored.


async def test_button_in_a_direct_message_brings_the_answer_there(chat):
    [asked] = await chat.say("di", "di", SICK)
    await chat.click(asked, "di", "United Kingdom")
    assert weeks(chat.in_channel("di")[-1].text) == ["28"]


async def test_verified_answer_for_the_askers_case_leads(chat):
    for place, share in (("Germany", "four"), ("the UK", "seven")):
        await chat.command("ana", f'answers add "What is the pension rate in {place}?" "{share}"')
    own, unknown = [
        await ask(chat.app, "What is the pension rate?", f"{who}@example.com")
        for who in ("bo", "di")
    ]
    assert own.status == "answered" and "four" in own.text and "seven" not in own.text
    assert "four" in unknown.text and "seven" in unknown.text and len(unknown.open_cases) == 2


async def test_today_is_the_askers_and_no_cache_or_correction_keeps_yesterdays(chat, company):
    question = "Who is the receptionist today?"
    with time_machine.travel(datetime(2031, 3, 3, 20, tzinfo=UTC)) as clock:
        [reply] = await chat.say("cy", "cy", question)
        assert "Hugo" in reply.text and "Ines" not in reply.text
        assert "Ines" in (await ask(chat.app, question, "bo@example.com")).text
        clock.shift(2 * 86400)
        assert "Jo Carr" in (await ask(chat.app, question, "cy@example.com")).text
        company.write({"reception.csv": ROTA.replace("Carr", "Dunn")})
        await changes(chat.app)
        await chat.correct()
        assert "2031-03-05 | Jo Dunn" in reply.text and "Hugo" not in reply.text
        clock.shift(9 * 86400)
        assert (await ask(chat.app, question)).status == "declined"


async def test_count_is_corrected_when_a_row_is_added_far_from_those_shown(chat, company):
    [reply] = await chat.say("cy", "cy", "How many fire wardens are there?")
    assert "**60**" in reply.text
    company.write({"wardens.csv": f"{PAGES['wardens.csv']}Warden 60,Ghent\n"})
    await changes(chat.app)
    await chat.correct()
    assert "**61**" in reply.text


async def test_latest_of_more_minutes_than_one_search_brings_is_found(chat, company):
    days = [f"2025-{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 8)]
    company.write({f"board/{e}.md": f"# Board meeting\n\nWe decided on item{e[5:]}." for e in days})
    await changes(chat.app)
    answer = await ask(chat.app, "What did the latest board meeting decide?")
    assert answer.quoted[0].hit.page[1] == "board/2025-12-07.md"


async def test_chat_model_is_told_the_day_and_the_attributes_but_not_who_asks(company):
    with FakeOpenAI() as models, time_machine.travel(datetime(2031, 3, 3, 8, tzinfo=UTC)):
        company.environment |= models.environment
        company.add_settings('[models]\nchat = "openai:writer"\nembedder = "local:fast"\n')
        company.write(PAGES)
        async with company.open() as app:
            await changes(app)
            await ask(app, SICK, "bo@example.com")
    sent = str(models.requests)
    assert "2031-03-03" in sent and "Berlin" in sent
    assert "Marsh" not in sent and "bo@example.com" not in sent


async def test_thread_does_not_lend_its_subject_to_what_is_no_follow_up(chat):
    await chat.say("bo", "bo", "How often are laptops replaced?")
    await chat.say("bo", "bo", "Is there a childcare subsidy?")
    [after_a_miss] = await chat.say("bo", "bo", "how often is it?")
    assert after_a_miss.reply.answer.status == "declined"
    for noise in ("👍", "?", "hi", "help"):
        answer = await ask(chat.app, noise, history=[SICK, "Sick pay lasts 6 weeks."])
        assert answer.intent in ("chatter", "abilities") and not answer.quoted


async def test_order_is_refused_in_words_and_gets_the_way_to_do_it(chat, company):
    company.write({"badge.md": "# Badges\n\nTo replace a badge, fill in https://it.example/badge."})
    await changes(chat.app)
    text = (await ask(chat.app, "Replace my badge")).text
    assert text.startswith("I can't do that") and "https://it.example/badge" in text


async def test_ordinary_word_is_not_taken_for_an_acronym(chat, company):
    company.write(
        {
            "board.md": "# Change Advisory Board\n\nThe Change Advisory Board meets on Tuesdays.",
            "taxi.md": "# Taxis\n\nYou can expense a taxi after 22:00.",
        }
    )
    await changes(chat.app)
    await chat.command("ana", 'glossary add CAB "Change Advisory Board"')
    for question, page in (
        ("can I expense a cab?", "taxi.md"),
        ("when does cab meet?", "board.md"),
    ):
        assert (await ask(chat.app, question)).quoted[0].hit.page[1] == page


def test_whatever_names_a_person_is_no_attribute():
    row = {"Full name": "Bo Marsh", "Known as": "Marsh", "Buddy": "cy@example.com", "Dept": "IT"}
    assert cleaned(row | {"Shift": "Night"}, "bo.marsh@example.com") == {
        "team": "IT",
        "shift": "Night",
    }


async def test_time_zone_that_cannot_be_read_is_named_and_locks_nobody_out(company):
    (company.folder / "people.csv").write_text(DIRECTORY.replace("Pacific/Auckland", "Kiwi time"))
    async with company.open() as app:
        assert '"Kiwi time"' in " ".join(app.people.notices())


async def test_hidden_table_is_neither_counted_nor_shown_nor_the_latest(chat, company):
    company.write(
        {
            "hr-only/wardens.csv": "Fire warden,Office\nSecret One,Ghent\nSecret Two,Ghent\n",
            "hr-only/2026-03-01.md": "# Board meeting\n\nWe decided on a Secret merger.",
            "2026-01-01.md": "# Board meeting\n\nWe decided on new chairs.",
        }
    )
    await changes(chat.app)
    for question in (
        "How many fire wardens are in Ghent?",
        "What did the latest board meeting decide?",
    ):
        in_channel = await chat.say("general", "ana", question, thread=chat.next_id())
        assert "Secret" not in in_channel[0].text and "**2**" not in in_channel[0].text
        assert "Secret" in (await ask(chat.app, question, "ana@example.com")).text


async def test_no_table_or_section_for_another_country_or_time_takes_the_lead(chat, company):
    def closures(country, name, day):
        rows = f"| {name} | {day} April 2031 |\n| Summer | 1 July 2031 |"
        return f"## {country}\n\n| Closure | Date |\n|---|---|\n{rows}\n\n"

    countries = closures("United Kingdom", "Stocktake", 2) + closures("Germany", "Inventory", 9)
    editions = {"From 1 June 2031": 9, "From 1 June 2030": 7, "Until 31 May 2030": 5}
    sections = (f"## {when}\n\nYou may park for {n} hours.\n\n" for when, n in editions.items())
    company.write(
        {
            "closures.md": f"# Office closures 2031\n\n{countries}",
            "parking.md": f"# Parking\n\n{''.join(sections)}",
        }
    )
    await changes(chat.app)
    with time_machine.travel(datetime(2031, 3, 4, 12, tzinfo=UTC)):
        closure = (await ask(chat.app, "when is the next office closure?", "bo@example.com")).text
        parking = (await ask(chat.app, "how many hours may I park?")).text
    assert "Inventory" in closure and "Stocktake" not in closure
    assert [n for n in editions.values() if f"{n} hours" in parking] == [7]
