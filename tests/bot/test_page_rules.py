"""What the web pages show to whom, and what their forms change, through real HTTP."""

import asyncio
import re
import threading
from dataclasses import replace

import numpy as np

from bot import wiring
from bot.answer.log import Asked, to_stored
from bot.answer.types import Question
from bot.store import answers, gaps, replicas
from knowledge.catalog import state
from tests.company import changes, eventually
from tests.visitors import answer_id, text_of

LEAVE = "How much annual leave do employees get?"
PAY = "What is the salary band for senior engineers?"
FERRETS = "Can I bring a ferret to the zeppelin?"
PAGES = {f"notes/{n}.md": f"# Note {n}\n\nRoom {n} has a window.\n" for n in range(25)}


async def test_every_change_needs_an_admin_and_our_own_form_and_is_audited(company, sign_in, ana):
    bo = await sign_in(email="bo@example.com")
    await ana.ask(FERRETS)
    page = {"source": "handbook", "id": "laptops.md"}
    answer = {"question": FERRETS, "answer": "No ferrets.", "by": "ana@example.com"}
    await ana.open("/gaps")
    forms = {
        "/gaps/1/dismiss": {},
        "/gaps/1/restore": {},
        "/gaps/1/assign": {"person": "eli@example.com", "asked": FERRETS},
        "/gaps/1/answer": answer,
        "/answers": answer | {"question": "Who waters the plants?"},
        "/answers/1": answer | {"answer": "Only on a lead."},
        "/answers/1/confirm": {},
        "/answers/1/remove": {},
        "/glossary": {"term": "PTO", "meaning": "annual leave"},
        "/glossary/remove": {"old_term": "PTO", "old_meaning": "annual leave"},
        "/glossary/undo": {},
        "/sources/handbook/sync": {},
        "/sources/handbook/confirm-removals": {},
        "/sources/handbook/pause": {},
        "/sources/handbook/resume": {},
        "/stop": {},
        "/start": {},
        "/tests": {"question": LEAVE},
        "/tests/remove": {},
        "/forget": {"person": "di@example.com", "chosen": "erase"},
        "/purge": {"purged": "notes/1.md", "chosen": "erase"},
        "/unpurge": {"purged": "notes/1.md"},
        "/page/retire": page,
        "/page/unretire": page,
    }
    for path, fields in forms.items():
        before = len(company.sql("SELECT * FROM audit"))
        assert "an admin can use that" in text_of(await bo.send(path, 403, **fields))
        await ana.send(path, 403, **fields, token=bo.token)
        for elsewhere in ({"Sec-Fetch-Site": "same-site"}, {"Origin": "https://evil.example"}):
            sent = await ana.client.post(
                path, data=fields | {"token": ana.token}, headers=elsewhere
            )
            assert sent.status_code == 403
        assert len(company.sql("SELECT * FROM audit")) == before
        await ana.send(path, **fields)
        new = company.sql("SELECT actor FROM audit ORDER BY id")[before:]
        assert new and {actor for (actor,) in new} == {"ana@example.com"}, path
    assert not (await bo.open("/page?source=handbook&id=laptops.md")).css("main form")


async def test_refused_form_comes_back_filled_in(ana):
    fields = {"question": "Is there a gym?", "answer": "Yes, <b>two</b>.", "by": "ana"}
    page = await ana.send("/answers", 422, back="/answers/new", **fields)
    assert "address" in text_of(page.css_first(".problem"))
    assert page.css_first("textarea").text() == "Yes, <b>two</b>."
    assert not (await ana.open("/answers/new")).css(".problem")
    for elsewhere in ("//evil.example", "/\\evil.example", "https://evil.example"):
        assert (await ana.send("/glossary/undo", 422, back=elsewhere)).css("#question")


async def test_own_questions_are_gaps_and_traces_and_those_of_others_are_counted(sign_in, ana):
    shell = await sign_in()
    key = answer_id(await ana.ask(FERRETS))
    conversation = (await ana.open("/")).css_first("#turns").attrs["data-address"]
    assert "Questions1" in await ana.read("/dashboard")
    for path in ("/dashboard", "/gaps", "/gaps/1", "/traces", "/traces?gap=1", f"/traces/{key}"):
        assert "ferret" in await ana.read(path)
    for path in ("/dashboard", "/gaps", "/traces", "/traces?q=ferret"):
        seen = await shell.read(path)
        assert "ferret" not in seen and "1 private question" in seen
    assert "ferret" not in await shell.read(conversation)
    for path in ("/gaps/1", f"/traces/{key}"):
        await shell.open(path, 404)
    await shell.send(f"/replies/{key}", 404, action="share")
    await ana.send(f"/replies/{key}", action="share")
    assert "ferret" in await shell.read("/gaps")


async def test_gaps_and_traces_are_paged_searched_and_filtered(chat, ana):
    declined = to_stored(Asked(asked := Question(FERRETS), "slack:U"), await chat.app.ask(asked))

    def store(db):
        now = state.get(db)
        for n in range(61):
            question = f"Is 100% of thing{n} here?"
            own = replace(declined, id=f"a{n}", question=question, wording=question, created_at=n)
            trace = replace(own.trace, degraded=["rerank"] * (n == 7))
            answers.save(db, replace(own, privacy="public", is_unsure=n == 5, trace=trace))
            gaps.group(db, now.collection.identity, {}, [(np.zeros(384), [own.id])])
            gaps.change(db, n + 1, checked=now.generation, likely_pages=[])

    await chat.app.store.write(store)
    voted = answer_id(await ana.ask(LEAVE))
    await ana.send(f"/replies/{voted}", action="reason", note="It is 30 <i>now</i>")
    await ana.send(f"/replies/{voted}", action="unhelpful")  # The reason stays.

    async def listed(query):
        page = await ana.open(f"/traces?{query}")
        return re.findall(r"thing\d+|annual", text_of(page.css_first("table")))

    assert len(await listed("")) == 50 and (await listed("page=2"))[-1] == "thing0"
    assert await listed("q=THING42+100%25") == ["thing42"]
    assert await listed("only=unsure") == ["thing5"]
    assert await listed("only=fell-back") == ["thing7"]
    assert await listed("only=down-voted") == ["annual"]
    assert not {"annual", "thing5"} & {*await listed("only=declined&page=2")}
    assert not (await ana.open("/traces?q=th_ng")).css_first("table")
    trace = await ana.read(f"/traces/{voted}")
    assert "1 not helpful" in trace and "It is 30 <i>now</i>" in trace
    assert re.search(r"confidence was 0\.\d+ on a scale from 0 to 1, and the threshold", trace)
    seen, page = set(), await ana.open("/gaps")
    while True:
        seen |= set(re.findall(r"thing\d+", text_of(page)))
        if not (more := page.css_first("[rel=next]")):
            break
        page = await ana.open(more.attrs["href"])
    assert len(seen) == 61


async def test_corrected_answer_shows_both_versions_until_its_page_is_purged(company, chat, ana):
    [reply] = await chat.say("general", "bo", LEAVE)
    path = f"/traces/{reply.reply.answer.id}"
    await chat.click(reply, "bo", "Not helpful")
    await ana.ask(LEAVE)
    company.write({"leave.md": company.page("leave.md").read_text().replace("25", "28")})
    await changes(chat.app)
    await chat.correct()
    trace = await ana.open(path)
    assert "28 days" in text_of(trace.css_first(".answer"))
    assert re.search("25 days.*1 vote against", text_of(trace.css_first(".earlier")))
    turn = (await ana.open("/")).css_first(".turn")
    assert "25 days" not in text_of(turn) and "Ask again" in text_of(turn)
    assert "28 days" in text_of((await ana.send("/", again=answer_id(turn))).css(".turn")[-1])
    company.page("leave.md").unlink()
    await chat.command("ana", "purge handbook:leave.md")
    await chat.correct()
    assert not re.search("2[58] days", await ana.read(path) + await ana.read("/") + company.dump())


async def test_forget_erases_a_conversation(company, chat, ana):
    await ana.ask(FERRETS)
    await chat.command("ana", "forget ana@example.com")
    assert "ferret" not in company.dump() + await ana.read("/")


async def test_source_shows_readers_formats_and_held_pages(company, chat, sign_in, ana):
    shell = await sign_in()
    rows = {
        text_of(row.css_first("a")): text_of(row)
        for row in (await ana.open("/sources/handbook")).css("tr:has(a)")
    }
    assert "group:hr" in rows["Pay bands"] and "MD file, 1 passage." in rows["Laptops"]
    seen = await shell.read("/sources/handbook")
    assert "Pay bands" not in seen and "Not listed: 1 document" in seen
    await shell.open("/page?source=handbook&id=hr-only/pay.md", 404)
    await shell.send("/page/retire", 404, source="handbook", id="hr-only/pay.md")
    company.write({"talk.key": b"PK"})
    for name in PAGES:
        company.page(name).unlink()
    await chat.app.sync("handbook")
    card = (await shell.open("/dashboard")).css_first(".source")
    assert re.search(r"Skipped 1 file.*25 documents went missing.*notes/0\.md", text_of(card))
    assert card.css_first('form[action="/sources/handbook/confirm-removals"]')


def confirm_forms(page):
    forms = page.css('form[action$="/confirm"]')
    return [{"pages": each.css_first("[name=pages]").attrs["value"]} for each in forms]


async def test_button_confirms_only_the_withheld_pages_that_were_shown(company, chat, sign_in, ana):
    shell, path = await sign_in(), "/sources/handbook/confirm"
    company.write({f"hr-only/{n}.md": f"Case {n} was closed by room {n}." for n in "abc"})
    await changes(chat.app)
    company.page("hr-only/pay.md").rename(company.page("pay.md"))
    await changes(chat.app)
    shown = await ana.open("/sources")
    assert 'restrict "hr-only/**"' in text_of(shown)
    assert "pay.md would be for everyone" in text_of(shown)
    [first] = confirm_forms(shown)
    hidden = await shell.open("/dashboard")
    assert "Withheld: 1 page" in text_of(hidden) and "pay.md" not in text_of(hidden)
    assert not confirm_forms(hidden)
    assert "Nothing is confirmed" in text_of(await shell.send(path, **first))
    await (await sign_in(email="bo@example.com")).send(path, 403, **first)
    company.page("hr-only").rename(company.page("people"))
    await changes(chat.app)
    assert "1 page can now be read" in text_of(await ana.send(path, **first))
    assert "88,000" in text_of(await shell.ask(PAY))
    assert company.sql("SELECT subject FROM audit") == [("handbook:pay.md",)]
    _, _, only_b, _ = confirm_forms(await ana.open("/sources"))
    await ana.send(path, **only_b)
    assert re.findall(r"people/\w\.md", await shell.read("/sources/handbook")) == ["people/b.md"]


async def test_edited_settings_are_reloaded_from_the_page_and_old_names_stay_hidden(
    company, chat, sign_in, ana
):
    app, shell = chat.app, await sign_in()
    company.write({f"hr-only/case{n}.md": f"Case {n} was closed." for n in range(25)})
    company.write({"hr-only/case.docx": b"broken"})
    await app.sync("handbook")
    company.page("hr-only").rename(company.page("people"))
    await app.sync("handbook")
    assert "differs" not in await ana.read("/sources")
    company.change_settings("hr-only/**", "people/**")
    for path in ("/sources", "/sources/handbook", "/dashboard"):
        assert "The settings file differs" in await ana.read(path)
    async with replicas.presence(app.catalog, app.settings.data_dir, app.environment):
        await (reloader := wiring.reloader(app)).start(has_company=False)
        reloading = asyncio.create_task(reloader.run())
        seen = text_of(await ana.send("/reload", back="/sources"))
        reloading.cancel()
    assert "Reloaded" in seen and not re.search("differs|Withheld", seen)
    assert "hr-only/case0.md" in seen
    for path in ("/sources", "/sources/handbook", "/dashboard"):
        assert not re.search(r"case\d*\.|pay\.md", await shell.read(path))


async def test_trace_does_not_show_what_was_taken_off_a_page(company, chat, ana):
    page = company.page("laptops.md").read_text()
    company.write(
        {"laptops.md": page.replace("Contractors", "The password is quokka. Contractors")}
    )
    await changes(chat.app)
    [reply] = await chat.say("general", "bo", "How often are laptops replaced?")
    path = f"/traces/{reply.reply.answer.id}"
    assert "quokka" in await ana.read(path)
    company.write({"laptops.md": page})
    await changes(chat.app)
    assert "quokka" not in await ana.read(path)
    await chat.correct()
    earlier = text_of((await ana.open(path)).css_first(".earlier"))
    assert "every 3 years" in earlier and "quokka" not in earlier


async def test_provider_that_falls_back_is_on_the_dashboard(cohere, ana):
    cohere.faults["rerank"].extend([500] * 9)
    assert "reranker was unavailable" in text_of(await ana.ask(LEAVE))
    assert "1 answer fell back" in await ana.read("/dashboard")


async def test_person_is_asked_through_chat_only_for_a_link_from_chat(chat, sign_in, ana):
    shell = await sign_in()
    key = answer_id(await shell.ask(FERRETS))
    assert "eli@example.com" in text_of(await shell.send(f"/replies/{key}", action="person"))
    key = answer_id(await ana.ask(FERRETS))
    offer = (await ana.send(f"/replies/{key}", action="person")).css_first(".offer")
    assert not chat.in_channel("eli")
    await ana.send(f"/replies/{key}", action=offer.css_first("button").attrs["value"])
    await chat.work()
    assert "ferret" in chat.in_channel("eli")[0].text


async def test_remarks_are_understood_as_in_chat(company, ana):
    await ana.ask(LEAVE)
    assert "25 days" not in text_of((await ana.ask("that's wrong")).css_first(".answer"))
    assert company.sql("SELECT kind FROM feedback") == [("unhelpful",)]
    assert len((await ana.send("/", question="thanks!")).css(".turn")) == 2


async def test_sensitive_answer_is_not_given_without_an_expert(chat, ana):
    await chat.command("ana", "sensitive money @eli")
    turn = await ana.ask(PAY)
    assert "An expert checks" in text_of(turn) and not re.search("88,000|don't seem", text_of(turn))


async def test_gap_says_only_what_is_known_of_it(chat, ana):
    await ana.send(f"/replies/{answer_id(await ana.ask(LEAVE))}", action="unhelpful")
    await ana.ask("What is the capital of Peru?", conversation="0" * 32)
    await wiring.admin_services(chat.app).gaps.freshen(10, None, "web:ana@example.com")
    peru, leave = map(text_of, (await ana.open("/gaps")).css(".gap"))
    assert "No page seems" in peru and "voted down" not in peru
    assert "voted down" in leave and "No page seems" not in leave


async def test_second_check_of_a_gap_keeps_its_verdict(chat, ana):
    await ana.ask("What is the capital of Peru?")
    services, own = wiring.admin_services(chat.app), "web:ana@example.com"
    await services.gaps.freshen(10, None, own)
    (gap,) = await chat.app.store.read(gaps.one, 1, own)
    await services.gaps.grouper.check(gap.id, gap.checked)
    (gap,) = await chat.app.store.read(gaps.one, 1, own)
    assert gap.likely_pages == []


async def test_link_that_a_site_generator_would_resolve_finds_its_stored_page(ana):
    for link in ("laptops", "laptops.html"):
        assert "every 3 years" in await ana.read(f"/page?source=handbook&id={link}")


async def test_reload_while_an_answer_is_written_shows_its_question(cohere, ana):
    cohere.script.append([gate := threading.Event(), "Employees get 25 days of annual leave."])
    await ana.open("/new")
    asking = asyncio.create_task(ana.ask(LEAVE))
    await eventually(lambda: cohere.sent_to("chat"))
    waiting = await ana.client.get("/")
    gate.set()
    assert LEAVE in waiting.text and waiting.headers["refresh"] == "1"
    assert "25 days" in text_of(await asking)
    assert "refresh" not in (await ana.client.get("/?page=3")).headers
