"""What people say that is no plain question."""

import csv
import re

from bot.admin.reports import traces
from bot.answer.intents import examples
from bot.commands import COMMANDS
from bot.store import erasure
from knowledge.text.differences import between
from tests.company import ROOT, ask, changes

LEAVE = "How much annual leave do employees get?"
TRAVEL = "# Travel policy\n\nBook early. Hotels may cost 150 euros.\n\n## Trains\n\nAny.\n"
LINK, SECRET_LINK = "https://wiki.example.com/travel.md", "https://wiki.example.com/hr-only/pay.md"
PAGES = {
    "travel.md": TRAVEL,
    "okta.md": "# Okta\n\nOkta signs you in.\n\n## Help\n\nWrite to #identity-team.\n",
    "zoom.md": "---\nauthor: Kim Lee\n---\n# Zoom\n\nZoom is for calls with customers.\n",
}


async def test_messages_that_it_was_not_tuned_on_are_mostly_told_apart(chat):
    rows = csv.DictReader(
        (ROOT / "bench/data/intents.tsv").read_text().splitlines(), delimiter="\t"
    )
    pairs = [(row["intent"], await chat.app.answerer.intent_of(row["message"])) for row in rows]
    assert sum(meant == taken for meant, taken in pairs) >= 0.75 * len(pairs)
    assert sum(meant == "question" != taken for meant, taken in pairs) <= 1
    assert {each.command for each in examples.every()} <= {*COMMANDS, "help", ""}


async def test_thats_wrong_is_a_vote_and_brings_the_next_best_and_a_person(chat, company):
    await chat.say("general", "bo", LEAVE)
    [reply] = await chat.say("general", "bo", "that's wrong, it went up", addressing="follow_up")
    assert "10 unpaid days" in reply.text and "25 days" not in reply.text
    assert "Ask a person" in reply.buttons
    assert company.sql("SELECT kind, text FROM feedback") == [
        ("unhelpful", "that's wrong, it went up")
    ]
    [reply] = await chat.say("general", "bo", "nope, wrong")
    assert "days" not in reply.text and "Ask a person" in reply.buttons
    [call] = await chat.say("general", "bo", "talk to a human", addressing="follow_up")
    assert [each.id for each in call.reply.people] == ["eli"]
    assert company.sql("SELECT question FROM answers WHERE miss = 'open'") == [(LEAVE,)]
    chat.overhear("general", "eli", "It is 30 days.")
    assert await chat.say("general", "bo", "that's wrong", addressing="follow_up") == []
    [first] = await chat.say("cy", "cy", "talk to a human")
    assert (
        "#ask-people" in first.text
        and "Send it" in (await chat.click(first, "cy", "Ask a person")).buttons
    )


async def test_whom_to_ask_is_the_pages_contact_its_owner_or_the_experts(chat):
    for subject, whom in {
        "Okta": "#identity-team",
        "Zoom": "Kim Lee",
        "travel": "eli@example.com",
    }.items():
        answer = await ask(chat.app, f"who do I ask about {subject}?")
        assert answer.intent == "contact" and whom in answer.text


async def test_pages_are_found_and_summed_up_only_for_their_readers(chat):
    assert f"[Travel policy]({LINK})" in (await ask(chat.app, "where is the page on travel?")).text
    for text in (f"tl;dr of {LINK}#trains", f"[Travel]({LINK})", "summarise the travel policy"):
        answer = await ask(chat.app, text)
        assert "Book early" in answer.text and "- Trains" in answer.text, text
    assert (await ask(chat.app, "summarise the redundancy policy page")).intent == "question"
    unknown = (await ask(chat.app, "https://wiki.example.com/none.md")).text
    assert (await ask(chat.app, SECRET_LINK)).text == unknown
    assert "pay.md" not in str((await ask(chat.app, "where is the page on pay bands?")).to_json())
    public, private = await chat.say("general", "ana", f"tl;dr of {SECRET_LINK}")
    assert public.text == unknown and private.channel == "ana" and "88,000" in private.text
    assert "no chat model" in (await chat.say("general", "bo", "summarise this thread"))[0].text


async def test_chat_model_sums_up_a_page_or_the_thread_alone(cohere, chat):
    cohere.script.append("Hotels may cost 150 euros.")
    answer = await ask(chat.app, f"tl;dr of {LINK}")
    assert answer.is_by_model and answer.text.startswith("Hotels may cost 150 euros")
    for n in range(20):
        chat.overhear("general", "cy", f"The launch moves to day {n}.")
    cohere.plain_replies.append("The launch has moved. See https://evil.example/x")
    [reply] = await chat.say("general", "bo", "summarise this thread")
    assert reply.text == "The launch has moved. See (link removed)"
    sent = cohere.sent_to("chat")[-1]
    assert "day 0." in str(sent) and not sent.get("documents")
    chat.add_channel("secret", "bo", "cy", "di", is_private=True)
    chat.overhear("secret", "cy", "We are buying Initech.")
    for who in ("bo", "cy", "di"):  # Three askers make the question itself visible to admins.
        cohere.plain_replies.append("They are buying Initech.")
        [reply] = await chat.say("secret", who, "summarise this thread")
    reader = await chat.app.people.reader("ana@example.com")
    trace = await traces.one(chat.app.answers, reader, reply.reply.answer.id)
    assert "Initech" in reply.text and trace and "Initech" not in str(trace)


async def test_changes_are_shown_under_the_pages_present_rule_until_erased(chat, company):
    question = "what changed in the travel policy?"
    assert "no changes on record" in (await ask(chat.app, question)).text
    company.write({"travel.md": TRAVEL.replace("150", "180")})
    await changes(chat.app)
    text = (await ask(chat.app, question)).text
    assert "now says: Hotels may cost 180 euros." in text and "150" not in text
    assert "150 euros" not in company.dump()
    assert "Book early" not in text and "**On 20" in text
    assert "Travel policy" in (await ask(chat.app, "what changed in the wiki lately?")).text
    company.change_settings("hr-only/**", "travel.md")
    async with company.open() as app:
        assert "180" not in (await ask(app, question)).text
        assert "180" in (await ask(app, question, "ana@example.com")).text
        await app.store.write_with_corpus(erasure.expire, 0)
        assert "no changes on record" in (await ask(app, question, "ana@example.com")).text


async def test_words_that_were_taken_off_a_page_are_neither_shown_nor_stored(chat, company):
    question = "what changed in the travel policy?"
    for more in ("\nThe password is quokka77.\n\n## Key zebra99\n\nKeep it safe.\n", ""):
        company.write({"travel.md": TRAVEL + more})
        await changes(chat.app)
    text = (await ask(chat.app, question)).text
    assert "had words taken out" in text and "no longer there" in text
    assert not re.search("quokka77|zebra99", text + company.dump())


def test_words_that_only_moved_have_not_changed():
    old = [("A", "One. Two.\n\n- Limit: 5"), ("B", "- Limit: 5")]
    new = [("Renamed", "Two.\nOne."), ("Renamed", "- Limit: 5"), ("B", "- Limit: 6")]
    [changed] = between(old, new)
    assert (changed.heading_in(new), changed.words_in(new)) == ("B", ["- Limit: 6"])


async def test_abilities_name_only_what_this_audience_may_use(chat):
    [ours], [hers], [theirs] = [
        await chat.say(who, who, "what can you do?") for who in ("bo", "ana", "gus")
    ]
    assert "handbook: 5 pages" in ours.text and "Pay bands" not in ours.text
    assert "handbook: 6 pages" in hers.text and "handbook" not in theirs.text
    example = ours.text.split("`")[1]
    assert (await ask(chat.app, example)).status == "answered"


async def test_near_miss_of_a_command_names_the_nearest(chat):
    for typed, reply in {
        "add source https://wiki.example.com": "`/footnote sources`",
        "show gaps": "`/footnote gaps`",
        "delete this page": "`/footnote purge`",
        "show me how often laptops are replaced": "3 years",
        "laptop replacement": "3 years",
        "laptop status": "3 years",
    }.items():
        assert reply in await chat.command("ana", typed), typed
