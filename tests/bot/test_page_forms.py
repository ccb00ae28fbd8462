"""No form of the web pages loses anyone's work, and each list and trace tells the truth."""

import asyncio
import re

import pytest

from bot import wiring
from bot.answer import reasons
from bot.answer.types import Reason
from bot.platforms.slack import mrkdwn
from knowledge.catalog import leases
from tests.company import changes
from tests.visitors import answer_id, pages_of, text_of

LEAVE = "How much annual leave do employees get?"
GYM = "Is there a gym in the office?"
PAGES = {
    "pension.md": "# Pension\n\n## Germany\n\n### Rate\n\nWe add 4%.\n\n### Start\n\nAt once.\n\n"
    "## Norway\n\n### Rate\n\nWe add 7%.\n",
    "zeit.md": "# Überstunden\n\nSie werden ausgezahlt.\n",
    "bikes.md": "# Bicycles\n\nThe bicycle allowance is 30 euros a month.\n",
    "backups.txt": "Backups\n=======\n\nBackups go to \\\\nas01\\backup\\_daily in __room__ 4.\n",
}


@pytest.fixture
async def eli(sign_in):
    return await sign_in("eli")


async def write(visitor, question, answer, status=200, **more):
    form = await visitor.open("/answers/new")
    return await visitor.press(form, "Save", status, question=question, answer=answer, **more)


async def gaps_of(chat, visitor, path="/gaps"):
    await wiring.admin_services(chat.app).gaps.freshen(10, None)
    return list(map(text_of, (await visitor.open(path)).css(".gap")))


def stored_answers(company):
    return company.json("answers")["answers"]


async def test_second_of_two_edits_is_shown_the_first_and_changes_only_its_own_fields(
    company, ana, eli
):
    await write(eli, GYM, "Yes, in the cellar.")
    first, second, listed = [await ana.open(e) for e in ("/answers/1", "/answers/1", "/answers")]
    await ana.press(first, "Save", answer="Yes, on the roof.")
    await ana.press(listed, "Still right", 422)
    conflict = await ana.press(second, "Save", 409, owner="di@example.com")
    assert "on the roof" in text_of(conflict.css_first(".earlier"))
    [before] = stored_answers(company)
    await eli.press(conflict, "Save", token=eli.token)
    assert stored_answers(company) == [before | {"owner": "di@example.com"}]
    assert (before["answer"], before["verified_by"]) == ("Yes, on the roof.", "ana@example.com")


async def test_question_that_exists_is_replaced_only_by_choice(company, chat, ana):
    await write(ana, GYM, "Yes, in the cellar.")
    offer = await write(ana, GYM.lower().rstrip("?"), "No.", 422)
    assert "in the cellar" in text_of(offer.css_first(".problem"))
    await ana.press(offer, "Replace answer 1")
    assert [each["answer"] for each in stored_answers(company)] == ["No."]
    await chat.say("general", "bo", "Where do ferrets sleep?")
    await gaps_of(chat, ana)
    await chat.command("ana", "gaps answer 1")
    form = [*chat.posted.values()][-1]
    offer = await chat.click(form, "ana", "Save", "Two.", typed_question=GYM)
    assert "has that question already" in offer.text
    await chat.click(offer, "ana", "Replace answer 1", "Two.", typed_question=GYM)
    assert [each["answer"] for each in stored_answers(company)] == ["Two."]


async def test_readers_that_lock_you_out_get_a_warning_and_a_true_message(ana, eli):
    await write(eli, GYM, "Yes, in the cellar.")
    warning = await eli.press(await eli.open("/answers/1"), "Save", 422, readers="group:hr")
    assert "You are not among its readers" in text_of(warning)
    said = text_of((await eli.press(warning, "Save it for them only")).css_first(".notice"))
    assert "It is for group:hr, so you can't see it" in said
    assert (await ana.open("/answers/1")).css_first("#readers").attrs["value"] == "group:hr"


async def test_what_was_written_is_shown_if_its_form_is_gone(ana, eli):
    await write(eli, GYM, "Yes, in the cellar.")
    form = await eli.open("/answers/1")
    await ana.press(await ana.open("/answers/1"), "Remove it")
    assert "A long text" in text_of(await eli.press(form, "Save", 404, answer="A long text"))


@pytest.mark.parametrize("where", ["page", "page, keeping both", "command"])
async def test_answer_to_a_gap_replaces_the_one_that_was_voted_down(company, chat, eli, where):
    await write(eli, GYM, "Yes, in the cellar.")
    [reply] = await chat.say("general", "bo", GYM)
    await chat.click(reply, "bo", "Not helpful")
    await gaps_of(chat, eli)
    new = {"question": "Where is the gym?", "answer": "On the roof."}
    if where == "command":
        await chat.command("ana", 'gaps answer 1 "On the roof." --question "Where is the gym?"')
    else:
        await eli.press(await eli.open("/gaps/1"), "Save", keep="on" * ("both" in where), **new)
    kept = ["Yes, in the cellar."] * ("both" in where)
    assert [each["answer"] for each in stored_answers(company)] == [*kept, "On the roof."]


async def test_hidden_answer_is_listed_only_to_admins_and_its_owner(company, chat, ana, eli):
    await write(ana, GYM, "Ask [IT](https://wiki.example.com/laptops.md) for the key.")
    company.page("laptops.md").unlink()
    await changes(chat.app)
    assert "Nobody sees it" in await ana.read("/answers")
    assert "gym" not in await eli.read("/answers") + await chat.command("eli", "answers list")
    await eli.open("/answers/1", 404)
    await chat.command("ana", "answers edit 1 --owner eli@example.com")
    assert "Nobody sees it" in await eli.read("/answers")


async def test_gap_of_a_follow_up_carries_its_subject(chat, eli):
    await chat.say("general", "bo", "How much is the bicycle allowance?")
    [reply] = await chat.say("general", "bo", "Is it taxable?")
    await chat.click(reply, "bo", "Not helpful")
    assert "Bicycle allowance: Is it taxable?" in (await gaps_of(chat, eli))[0]
    form = await eli.open("/gaps/1")
    refused = await eli.press(
        form, "Save", 422, question="Is it taxable?", answer="It is tax-free."
    )
    assert "does not say what it is about" in text_of(refused)
    await eli.press(form, "Save", answer="It is tax-free.")
    assert "tax-free" in text_of(await eli.ask("Is the bicycle allowance taxable?"))
    await eli.open("/new")
    await eli.ask(LEAVE)
    assert text_of((await eli.ask("Is it taxable?")).css_first(".badge")) != "Answer"


async def test_dismissed_gap_hides_only_its_question_and_keeps_its_assignee(chat, eli):
    async def miss(who, question):
        chat.add_channel(channel := f"c{chat.next_id()}", who)
        await chat.say(channel, who, question)
        return await gaps_of(chat, eli)

    await miss("bo", ferret := "Can I bring a pet ferret on the zeppelin?")
    await eli.press(await eli.open("/gaps/1"), "Assign", person="di@example.com")
    await eli.press(await eli.open("/gaps"), "Dismiss")
    assert not await miss("cy", ferret.lower())
    [other] = await miss("di", "Can I feed a pet ferret on the zeppelin?")
    assert "feed" in other and "bring" not in other
    await eli.press(await eli.open("/gaps?dismissed=yes"), "Restore")
    assert re.search("2 people.*Assigned to di@", (await gaps_of(chat, eli))[0])


async def test_double_click_is_one_action(ana):
    for term in ("PTO", "WFH", "OOO"):
        page = await ana.press(await ana.open("/glossary"), "Add", term=term, meaning="away days")
    await asyncio.gather(ana.press(page, "Undo"), ana.press(page, "Undo"))
    page = await ana.press(page, "Undo")
    assert len(page.css("td.figure")) == 2
    assert len((await ana.press(page, "Undo")).css("td.figure")) == 1


async def test_notes_add_up_and_outlast_another_vote(ana):
    key = answer_id(await ana.ask(LEAVE))
    for action, note in (
        ("reason", "Too few"),
        ("reason", "And old"),
        ("helpful", ""),
        ("unhelpful", ""),
    ):
        await ana.send(f"/replies/{key}", action=action, note=note)
    assert "0 helpful, 1 not helpful. Too few And old" in await ana.read(f"/traces/{key}")


async def test_stored_page_keeps_its_outline_and_plain_text_its_marks(chat, sign_in):
    bo = await sign_in("bo")
    page = await bo.open("/page?source=handbook&id=pension.md")
    outline = [f"{each.tag} {text_of(each)}" for each in page.css("article > :is(h2, h3)")]
    assert outline == ["h2 Germany", "h3 Rate", "h3 Start", "h2 Norway", "h3 Rate"]
    typed = r"\\nas01\backup\_daily in __room__ 4"
    assert typed in await bo.read("/page?source=handbook&id=backups.txt")
    assert typed in text_of((await bo.ask("Where do backups go?")).css_first(".answer"))
    [reply] = await chat.say("bo", "bo", "Where do backups go?")
    assert r"`\\nas01\backup\_daily` in `__room__` 4" in mrkdwn.from_markdown(reply.text)[0]


async def test_question_during_the_first_sync_is_told_to_wait(company):
    async with company.open() as app, pages_of(app, None) as sign_in:
        visitor = await sign_in()
        assert "footnote sync" in text_of(await visitor.ask(LEAVE))
        async with leases.hold(app.catalog, "sync handbook"):
            assert "still reading the wiki" in text_of(await visitor.ask(LEAVE))


async def test_every_search_takes_words_in_any_order_and_case(ana):
    await ana.ask("Zählen ÜBERSTUNDEN als annual leave?")
    await write(ana, "Who counts Überstunden?", "The annual leave team.")
    await ana.send("/glossary", term="Überstunden", meaning="not annual leave")
    for path in ("/traces", "/answers", "/glossary", "/sources/handbook", "/audit"):
        for words, is_found in (
            ("leave annual", True),
            ("überstunden", True),
            ("leave zebra", False),
        ):
            found = (await ana.open(f"{path}?q={words}")).css(
                "main td, main article h3:not(.source *)"
            )
            assert bool(found) == is_found, (path, words)


async def test_trace_shows_what_lost_and_what_to_do_and_marks_retired_pages(chat, sign_in, ana):
    [reply] = await chat.say("general", "bo", LEAVE)
    await ana.send("/page/retire", source="handbook", id="leave.md")
    trace = await ana.open(f"/traces/{reply.reply.answer.id}")
    assert "What you can do: If the answer is wrong" in text_of(trace)
    assert re.search(r"\d\. Laptops", text_of(trace.css_first(".passed-over")))
    assert "retired" in text_of(trace.css_first("article.card h3"))
    assert re.search("Most cited.* Annual leave retired", await ana.read("/dashboard"))
    assert "(retired)" in await chat.command("ana", "stats")
    assert len((await ana.open("/sources/handbook?only=retired")).css("tr:has(a)")) == 1
    key = answer_id(await ana.ask("Do senior engineers get laptops?"))
    await ana.send(f"/replies/{key}", action="share")
    assert "Pay bands" in await ana.read(f"/traces/{key}")
    assert "Pay bands" not in await (await sign_in()).read(f"/traces/{key}")


def test_trace_claims_no_more_than_its_figures_show():
    assert "only just" in reasons._in_words(Reason("confident", 0.5, 0.05), 0.52)
    assert "very probably" in reasons._in_words(Reason("confident", 0.5, 0.05), 0.95)
    assert "just under 0.05" in reasons._in_words(Reason("too_low", 0.5, 0.0494), 0.0491)


async def test_written_answer_has_a_trace_of_what_the_model_read(cohere, chat, ana):
    cohere.script.append("Employees get 25 days of annual leave a year. [1]")
    trace = await ana.read(f"/traces/{answer_id(await ana.ask(LEAVE))}")
    assert "The chat model read the best passages" in trace and "25 days" in trace
    assert re.search(r"Tokens[1-9][\d,]* read", trace)


async def test_file_that_breaks_stops_answering_until_it_is_repaired(company, chat, ana):
    whole = company.page("leave.md").read_text()
    company.write({"leave.md": bytes(range(256)) * 9})
    await chat.app.sync("handbook")
    assert "25 days" not in text_of(await ana.ask(LEAVE))
    seen = await ana.read("/sources/handbook")
    assert "leave.md failed" in seen and "missing" not in seen and "Annual leave" not in seen
    company.write({"leave.md": whole.replace("25", "28")})
    await chat.app.sync("handbook")
    assert "28 days" in text_of(await ana.ask(LEAVE))
    assert "In the last sync: 1 changed." in await ana.read("/sources")


async def test_file_that_comes_back_broken_is_no_longer_missing(company, chat, ana):
    (company.folder / "pages").rename(company.folder / "away")
    (company.folder / "pages").mkdir()
    await chat.app.sync("handbook")
    assert "went missing" in await ana.read("/sources")
    (company.folder / "away").replace(company.folder / "pages")
    company.write({"leave.md": bytes(range(256)) * 9})
    await chat.app.sync("handbook")
    assert "went missing" not in await ana.read("/sources")


async def test_every_failed_file_is_listed_even_after_a_restricted_folder_is_renamed(
    company, chat, sign_in
):
    shell = await sign_in()
    company.write({f"scans/{n}.docx": b"broken" for n in range(12)} | {"hr-only/x.docx": b"?"})
    company.write({"prices.md": bytes(range(256))})
    await chat.app.sync("handbook")
    company.page("hr-only").rename(company.page("people"))
    await chat.app.sync("handbook")
    seen = await shell.read("/sources/handbook/files")
    assert seen.count("failed: it") == 13 and "x.docx" not in seen and "Not listed: 1 file" in seen
    company.write({"prices.md": "# Prices\n\nLunch costs 5 euros."})
    await chat.app.sync("handbook")
    assert "5 euros" in await shell.read("/page?source=handbook&id=prices.md")


async def test_request_for_a_sync_is_shown_until_it_is_met(chat, ana):
    assert "has been asked for" in text_of(await ana.press(await ana.open("/sources"), "Sync now"))
    await chat.app.sync("handbook")
    seen = await ana.read("/sources")
    assert "asked for" not in seen and "nothing changed" in seen


async def test_admin_sees_how_the_file_differs_and_why_a_page_is_hidden(company, chat, ana):
    company.change_settings(
        'hr = ["Ana@Example.com"]', 'hr = ["Ana@Example.com", "bo@example.com"]'
    )
    company.change_settings("#ask-people", "#help")
    page = await ana.open("/admin")
    assert re.search("groups.hr: added bo@example.com.*restart: answer", text_of(page))
    said = text_of(await ana.press(page, "Say why", reader="bo@example.com", page="Pay bands"))
    assert "not met: group:hr" in said
    said = text_of(await ana.press(page, "Say why", reader="gus@example.com", page="Laptops"))
    assert "They are a guest" in said
    company.add_settings("[")
    assert "cannot be read" in await ana.read("/admin")


async def test_purge_asks_first_and_stands_in_the_audit_log(chat, ana):
    warning = await ana.press(await ana.open("/admin"), "Purge…", 422, purged="Annual leave")
    assert "25 days" in text_of(await ana.ask(LEAVE))
    assert "The page is erased" in text_of(await ana.press(warning, "Purge it"))
    assert "25 days" not in text_of(await ana.ask(LEAVE))
    assert "purge handbook:leave.md" in await ana.read("/audit")


async def test_test_questions_show_what_got_better_or_worse(company, chat, ana):
    async def run():
        page = await ana.press(await ana.open("/tests"), "Run them")
        while page.css("[data-is-busy]"):
            page = await ana.open("/tests")
        return page

    [reply] = await chat.say("general", "bo", LEAVE)
    await chat.click(reply, "bo", "Helpful")
    chat.add_channel("other", "cy")
    await chat.say("other", "cy", "Where do ferrets sleep?")
    [reply] = await chat.say("other", "di", "How often are laptops replaced?")
    await chat.click(reply, "di", "Not helpful")
    await chat.say("di", "di", "Are llamas insured?")
    await gaps_of(chat, ana)
    page = await ana.press(await ana.open("/tests"), "Add all 3")
    await ana.press(page, "Add the question", 422, question="What is the band?", page="Pay bands")
    await ana.press(page, "Add the question", question="What is the capital of Peru?", none="on")
    assert "2 of 4 passed" in text_of(await run())
    company.page("leave.md").unlink()
    company.write({"laptops.md": "# Laptops\n\nLaptops are replaced every 4 years."})
    company.write({"ferrets.md": "# Ferrets\n\nFerrets sleep in the basket by the door."})
    await changes(chat.app)
    page = await run()
    assert "2 better, 1 worse" in text_of(page)
    assert [text_of(each) for each in page.css("td .badge")] == [
        "worse",
        "better",
        "better",
        "passed",
    ]
    assert len(company.sql("SELECT id FROM answers")) == 4
    await chat.command("ana", "forget cy@example.com")
    assert "ferrets sleep?" not in company.dump()
