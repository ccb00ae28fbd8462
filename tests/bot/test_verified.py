"""Verified answers: what they answer, who reads them, and how they are kept."""

import time
from dataclasses import replace

import pytest

from bot.answer.types import Question
from bot.cli.admin import in_shell
from bot.store import erasure
from bot.teaching import files
from bot.teaching.changes import Change
from bot.teaching.keeper import Keeper
from bot.teaching.teachers import teacher_of
from ingest.sync.reindex import reindex
from knowledge.errors import UsageError
from tests.company import ask, changes

DOG, FRIDAYS = "Can I bring my dog to the office?", "Yes, on *Fridays*. Tell Pat first."
PAY = "The salary band for senior engineers is 88,000 euros."
EARN = "What do senior engineers earn?"
LAPTOPS = "Laptops are replaced every 3 years. Contractors bring their own."
SWAP = "When can I swap my computer?"


async def add(chat, question, text, options="", who="ana"):
    return await chat.command(who, f'answers add "{question}" “{text}” {options}')


async def given(chat, question, who="bo"):
    return (await ask(chat.app, question, f"{who}@example.com")).verified


async def test_it_is_found_in_other_words_and_shown_word_for_word(chat):
    assert "Saved as verified answer 1" in await add(chat, DOG, FRIDAYS, who="eli")
    answer = await ask(chat.app, "are dogs allowed in the office?")
    assert answer.status == "answered" and FRIDAYS in answer.text
    assert (
        f"Verified by `eli@example.com` on {time.strftime('%Y-%m-%d', time.gmtime())}"
        in answer.text
    )
    assert answer.to_json()["citations"][0]["verified_by"] == "eli@example.com"
    other = await ask(chat.app, "How often are laptops replaced?")
    assert "3 years" in other.text and "verified_by" not in other.to_json()["citations"][0]
    both = await ask(
        chat.app, "Can I bring my dog to the office, and how often are laptops replaced?"
    )
    assert FRIDAYS in both.text and "3 years" in both.text
    found = await chat.app.answerer.search(Question(DOG), 3)
    assert found["results"][0]["source"] == "verified answers"


async def test_it_leads_over_a_page_and_leaves_the_pages_other_questions_alone(chat):
    await add(chat, "How much annual leave do employees get?", "It is 28 days since May.")
    await add(chat, "What is the hotel limit in London?", "220 pounds a night.")
    await add(chat, "Why do I get ERR_LOCK_42?", "Clear the build cache.")
    assert "28 days" in (await ask(chat.app, "how many days of annual leave do I get?")).text
    assert "10 unpaid days" in (await ask(chat.app, "How much leave do contractors get?")).text
    await add(chat, "Is there a shower in Leeds?", "Yes, on the first floor.")
    for question in (
        "What is the hotel limit in Paris?",
        "is there a shower in york?",
        "Why do I get ERR_LOCK_17?",
    ):
        assert not (await ask(chat.app, question)).citations
    await add(chat, "How often are laptops replaced for interns?", "Never.")
    broader = await ask(chat.app, "How often are laptops replaced?")
    assert broader.is_unsure and "Never." in broader.text and "3 years" in broader.text
    assert "Verified by" not in broader.text


async def test_chat_model_settles_a_doubtful_case(cohere, app, monkeypatch):
    monkeypatch.setattr("bot.answer.verified.chance", lambda *_: 0.5)
    shell = in_shell(app)
    change = Change(DOG, FRIDAYS, verified_by="eli@example.com")
    await Keeper.of(shell).add(await teacher_of(shell), [change])
    for verdict, is_given in (("No.", False), ("YES", True)):
        cohere.plain_replies.append(verdict)
        assert bool((await ask(app, "bring a dog to the office party")).verified) is is_given


async def test_answer_that_quotes_a_source_which_stays_inside_reaches_no_outside_model(
    company, cohere
):
    company.change_settings('path = "pages"', 'path = "pages"\nexternal_models = false')
    company.add_settings('[models]\nreranker = "none"')
    async with company.open() as app:
        await changes(app)
        shell = in_shell(app)
        change = Change(SWAP, LAPTOPS, verified_by="eli@example.com")
        await Keeper.of(shell).add(await teacher_of(shell), [change])
        assert (await ask(app, "when can I swap my computer then?")).verified
        assert "bring their own" not in str(cohere.requests)
        assert not (await app.ask(Question(SWAP, sources=()))).verified  # As for an agent.


async def test_its_readers_follow_the_page_that_it_quotes(chat, company):
    assert "because it quotes" in await add(chat, EARN, PAY)
    assert await given(chat, EARN, "ana") and not await given(chat, EARN)
    assert "88,000" not in await chat.command("eli", "answers list")
    assert "no verified answer" in await chat.command("eli", "answers edit 1 --readers everyone")
    public, private = await chat.say("general", "ana", EARN)
    assert "88,000" not in public.text and private.channel == "ana" and PAY in private.text

    await add(chat, SWAP, LAPTOPS)
    [reply] = await chat.say("general", "bo", SWAP)
    assert "Verified by" in reply.text
    company.page("laptops.md").rename(company.page("hr-only/laptops.md"))
    await changes(chat.app)
    await chat.correct()
    assert "3 years" not in reply.text and not await given(chat, SWAP)
    [reminder] = await chat.send_what_is_due()
    assert "has changed" in reminder.text and "3 years" not in str(reminder)
    assert "no verified answer" in await chat.command("eli", "answers confirm 2")
    await chat.command("ana", "answers confirm 2")
    assert await given(chat, SWAP, "ana") and not await given(chat, SWAP)


@pytest.mark.parametrize("new_name", ["hr-only/laptops.md", "hr-only/computers.md"])
async def test_experts_lose_sight_of_it_when_its_file_moves_beyond_them(chat, company, new_name):
    await add(chat, SWAP, LAPTOPS)
    company.page("laptops.md").rename(company.page("kit.md"))
    await changes(chat.app)
    assert "3 years" in await chat.command("eli", "answers list")
    company.page("kit.md").rename(company.page(new_name))
    await changes(chat.app)
    assert "3 years" not in await chat.command("eli", "answers list")
    assert "3 years" in await chat.command("ana", "answers list")


async def test_deleted_pages_last_readers_stay(chat, company):
    await add(chat, EARN, PAY)
    company.page("hr-only/pay.md").unlink()
    await changes(chat.app)
    assert not await given(chat, EARN, "ana")
    await chat.command("ana", "answers confirm 1")
    assert await given(chat, EARN, "ana") and not await given(chat, EARN)


async def test_only_an_admin_opens_it_beyond_its_page_and_that_is_audited(chat, company):
    await add(chat, EARN, PAY)
    assert "Only an admin" in await add(chat, DOG, FRIDAYS, "--readers anyone", who="eli")
    assert "Only an admin" in await add(chat, DOG, FRIDAYS, "--by ana@example.com", who="eli")
    shell = in_shell(chat.app)
    expert = replace(await teacher_of(shell), is_admin=False)
    await Keeper.of(shell).edit(
        expert, "1", Change(readers=files.readers_in("everyone"), overrides_pages=True)
    )
    assert not await given(chat, EARN)
    await chat.command("ana", "answers edit 1 --readers eli@example.com")
    assert "may not read" in await chat.command("eli", "answers edit 1 --readers everyone")
    assert "only for the readers" in await chat.command(
        "ana", f'answers import\nq,a,readers\nPay?,"{PAY}",everyone'
    )
    assert "may not read" in await add(
        chat, "Salary?", "See wiki.example.com/hr-only/pay.md?x=1", who="eli"
    )
    assert not any([await given(chat, each) for each in (EARN, "Pay?", "Salary?")])
    assert "although" in await chat.command("ana", "answers edit 1 --readers everyone")
    assert await given(chat, EARN)
    assert "beyond the readers of its pages" in await chat.command("ana", "audit")


async def test_owner_is_asked_once_when_it_is_due_or_its_page_changes(chat, company):
    await add(chat, DOG, FRIDAYS, "--owner cy@example.com --review 2020-01-31")
    assert "overdue: it was due on 2020-01-31" in (await ask(chat.app, DOG)).text
    [reminder] = await chat.send_what_is_due()
    assert reminder.channel == "cy" and await chat.send_what_is_due() == []
    assert "Only an expert" in (await chat.click(reminder, "bo", "Review it")).text
    form = await chat.click(reminder, "cy", "Review it")
    await chat.click(form, "cy", "Confirm", "Yes, on Mondays.")
    assert "changed meanwhile" in (await chat.click(form, "cy", "Remove")).text
    text = (await ask(chat.app, DOG)).text
    assert "Mondays" in text and "overdue" not in text and "cy@example.com" in text

    await add(chat, SWAP, "See https://wiki.example.com/laptops.md#top for that.", who="eli")
    company.write({"laptops.md": "# Laptops\n\nLaptops are replaced every 4 years.\n"})
    await changes(chat.app)
    assert "has changed since" in (await ask(chat.app, SWAP)).text
    assert [each.channel for each in await chat.send_what_is_due()] == ["eli"]


async def test_replies_follow_an_edit_and_a_removal(chat):
    await add(chat, DOG, FRIDAYS + " Padding to fill a passage." * 60)
    [reply] = await chat.say("general", "bo", DOG)
    await chat.command(
        "eli", f'answers edit 1 "{FRIDAYS}{" Padding to fill a passage." * 60} Not in May."'
    )
    await chat.correct()
    assert "Not in May" in reply.text
    await chat.command("eli", "answers remove 1")
    await chat.correct()
    assert "Fridays" not in reply.text


async def test_earlier_askers_are_told_once_if_they_may_read_it_and_want_to(chat, company):
    for who in ("bo", "cy", "di", "gus"):
        await chat.say(who, who, DOG)
    await chat.say("general", "bo", "are dogs allowed in the office?")
    await chat.say("eli", "eli", "Is there a gym discount?")
    assert "won't tell you" in await chat.command("cy", "notifications off")
    company.sql("UPDATE answers SET created_at = created_at - 31 * 86400 WHERE asker = 'memory:di'")
    await add(chat, DOG, FRIDAYS)
    [news] = await chat.send_what_is_due()
    assert news.channel == "bo" and FRIDAYS in news.text
    await chat.command("ana", 'answers edit 1 --question "May I bring my dog to the office?"')
    assert await chat.send_what_is_due() == []
    assert "won't tell you" in (await chat.click(news, "bo", "Stop these messages")).text
    await chat.command("ana", "answers remove 1")
    await chat.correct()
    assert "Fridays" not in news.text


async def test_purge_and_forget_cover_it_and_retention_does_not(chat, company):
    await add(chat, SWAP, LAPTOPS, who="eli")
    await add(chat, DOG, FRIDAYS, "--readers eli@example.com,bo@example.com", who="eli")
    await add(chat, "Where is the safe?", "Under the stairs.")
    [reply] = await chat.say("general", "bo", SWAP)
    await chat.say("bo", "bo", DOG)
    assert "erased too: 1" in await chat.command("ana", "purge Laptops")
    await chat.command("ana", 'purge "Where is the safe?"')
    await chat.correct()
    assert "3 years" not in reply.text
    assert "1 verified answer" in await chat.command("ana", "forget @eli")
    for gone in ("every 3 years", "Under the stairs", "eli@example.com"):
        assert gone not in company.dump()
    await chat.app.store.write_with_corpus(erasure.expire, 0)
    await reindex(chat.app.base, set(chat.app.sources.with_verified))
    assert "Verified by a colleague" in (await ask(chat.app, DOG, "bo@example.com")).text


def test_shell_imports_backs_up_and_exports(company):
    company.use_the_fast_embedder()
    rows = f'Question;Answer;Readers\r\n{DOG};"- Yes, €5\r\n- No; never";\r\n'
    rows += f"{EARN};Plenty.;group:hr\r\n"
    (company.folder / "faq.csv").write_bytes(rows.encode("cp1252"))
    assert "--by EMAIL" in company.run("answers", "import", "faq.csv", status=2).stderr
    assert "2 new" in company.run("answers", "import", "faq.csv", "--by", "Eli@example.com").stdout
    company.run(
        "answers", "add", "Where is the safe?", "- Under the stairs", "--by=ana@example.com"
    )
    company.run("backup", "copy")
    company.run("answers", "remove", "1")
    company.run("restore", "copy", "--replace")
    [citation] = company.json("ask", DOG)["citations"]
    assert (citation["quote"], citation["verified_by"]) == (
        "- Yes, €5\n- No; never",
        "eli@example.com",
    )
    page = company.run("answers", "export").stdout
    assert f"## {DOG}\n\n- Yes, €5" in page and "- Under the stairs" in page
    assert "Plenty" not in page and "Left out 1 answer" in page


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("question,answer\nWhy?,\n", "Line 2: The answer is empty"),
        ("question,answer\nWhy?,a\nwhy?,b\n", "Lines 2 and 3"),
        ("question,answer,review\nWhy?,a,03/01/2027\n", "3 January 2027 or 1 March 2027"),
        ("question,answer,review\nWhy?,a,27/03/14\n", "ambiguous"),
        ("question,answer,review\nWhy?,a,14/03/227\n", "YYYY-MM-DD"),
        ("question,answer,review\nWhy?,a,May 2027\n", "YYYY-MM-DD"),
        ("question,answer,review\nWhy?,a,31/02/2027\n", "YYYY-MM-DD"),
        ("question,answer,readers\nWhy?,a,hr\n", "`hr` is not a reader"),
        ("question,answer,visible to\nWhy?,a,HR\n", "`visible_to` may mean"),
        ("Why?,Because.\n", "header `question,answer`"),
        ('question,answer\nWhy?,"never closed\n', "line 2 opens a quote"),
    ],
)
def test_unusable_file_is_refused_with_its_cause(rows, cause):
    with pytest.raises(UsageError, match=cause):
        files.changes_in(rows.encode(), Change())


@pytest.mark.parametrize(
    "typed",
    ["25/06/2028", "6/25/28", "25.6.2028", "2028/6/25", "25 June 2028", "Jun 25, 2028 09:00"],
)
def test_date_that_can_mean_only_one_day_is_taken(typed):
    assert files.date_in(typed) == 1845504000
