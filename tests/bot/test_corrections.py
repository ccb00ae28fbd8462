"""Old replies follow their pages."""

import re

from tests.company import changes
from tests.fakes.chat import MemoryChat
from tests.fakes.loopback import until
from tests.fakes.slack import buttons, shown


def ask_about(office, thing, channel=None):
    """A page of its own, and a reply that quotes it."""
    page = f"# {thing}\n\n## Loans\n\nA {thing} may be borrowed for 7 days.\n\n## Paint\n\nAll red."
    office.company.write({f"{thing}.md": page})
    office.admin("sync")
    reply = office.slack.ask(
        channel or office.channel(), office.bo, f"How long may a {thing} be borrowed?"
    )
    assert "7 days" in shown(reply)
    return reply, page


def settled(company):
    return not company.sql("SELECT 1 FROM changes UNION SELECT 1 FROM corrections")


def test_changed_passage_edits_the_reply_in_place_and_quietly(office):
    channel = office.channel()
    reply, page = ask_about(office, "tuba", channel)
    office.company.write({"tuba.md": page.replace("7 days", "9 days")})
    office.admin("sync")
    until(lambda: "9 days" in shown(reply))
    assert re.search(r"Updated on \d{4}-\d\d-\d\d", shown(reply)) and "7 days" not in str(reply)
    until(lambda: settled(office.company))
    assert office.slack.replies(channel, reply["thread_ts"]) == [reply]
    office.company.write({"tuba.md": page.replace("7 days", "11 days")})
    office.admin("sync")
    until(lambda: "11 days" in shown(reply))


TUBA = "# Tuba\n\n## Loans\n\nA tuba may be borrowed for 7 days.\n\n## Paint\n\nAll red."


async def edit(chat, company, page):
    """Write the page about the tuba, or with None delete it. Then sync and correct."""
    if page:
        company.write({"tuba.md": page})
    else:
        company.page("tuba.md").unlink()
    counts = await changes(chat.app)
    await chat.correct()
    return counts


async def ask_about_the_tuba(chat, company, channel="general"):
    await edit(chat, company, TUBA)
    [posted] = await chat.say(channel, "bo", "How long may a tuba be borrowed?")
    assert "7 days" in posted.text
    return posted


async def test_edit_elsewhere_on_the_page_does_nothing(chat, company):
    await ask_about_the_tuba(chat, company)
    assert (await edit(chat, company, TUBA.replace("All red", "All blue")))["changed"] == 1
    assert settled(company) and "replace" not in chat.calls


async def test_deleted_page_is_withdrawn_and_quoted_again_when_it_returns(chat, company):
    posted = await ask_about_the_tuba(chat, company, "bo")
    await edit(chat, company, None)
    assert settled(company) and "tuba" not in str(posted).lower()
    await edit(chat, company, TUBA)
    assert "A tuba" in posted.text


async def test_reply_of_any_age_is_withdrawn(chat, company):
    posted = await ask_about_the_tuba(chat, company)
    company.sql("UPDATE answers SET created_at = created_at - 60 * 86400")
    await edit(chat, company, None)
    assert "7 days" not in posted.text


def test_purge_erases_keeps_out_retracts_and_lists(office):
    slack, channel = office.slack, office.channel()
    reply, _ = ask_about(office, "theremin", channel)
    private = slack.ask(slack.direct(office.cy), office.cy, "How long may a theremin be borrowed?")
    why = buttons(reply)["Why this answer?"]
    told = office.admin("purge theremin.md")
    assert f"`{channel}`" in told and "1 in direct messages" in told and office.cy not in told
    until(lambda: "A theremin" not in str(reply) + str(private))
    assert "theremin.md" not in str(slack.press(office.bo, channel, why))
    assert "0 added" in office.admin("sync")
    assert "A theremin" not in shown(slack.ask(channel, office.bo, "Can I borrow a theremin?"))
    for file in (office.company.folder / ".footnote").rglob("*"):
        assert not file.is_file() or b"theremin may be borrowed" not in file.read_bytes(), file
    assert "purge `handbook:theremin.md`" in office.admin("audit")
    office.admin("unpurge Theremin")
    office.admin("sync")
    assert "A theremin" in shown(slack.ask(channel, office.bo, "Can I borrow a theremin?"))


def test_restricted_page_is_withdrawn_only_from_those_who_lost_it(company, slack):
    ana, bo = slack.user("ana"), slack.user("bo")
    question, places = (
        "How often are laptops replaced?",
        (slack.channel(ana, bo), slack.direct(ana)),
    )
    with company.serving(slack):
        public, own = (slack.ask(each, ana, question) for each in places)
    company.add_settings(
        '[[sources.handbook.restrict]]\npath = "laptops.md"\nreaders = ["group:hr"]'
    )
    with company.serving(slack):
        until(lambda: settled(company))
    assert "3 years" not in str(public) and "laptops.md" not in str(public)
    assert "withdrawn" in shown(public)
    assert "3 years" in shown(own) and not slack.called("chat.update", places[1])


def test_mass_edit_is_capped_newest_first_and_may_notify(company, slack):
    company.add_settings("[corrections]\nnotify = true\nper_day = 2\nper_minute = 600")
    ana = slack.user("ana")
    channel = slack.channel(ana)
    with company.serving(slack):
        replies = [slack.ask(channel, ana, "How often are laptops replaced?") for _ in range(4)]
        company.write({"laptops.md": "# Laptops\n\nLaptops are replaced every 4 years.\n"})
        slack.command(ana, "sync")
        assert "updated my answer" in slack.reply(channel, replies[2]["thread_ts"], 2)
        assert ["4 years" in shown(each) for each in replies] == [False, False, True, True]
        company.page("laptops.md").unlink()  # A withdrawal is never capped.
        slack.command(ana, "sync")
        until(lambda: all("withdrawn" in shown(each) for each in replies))
    assert len(slack.called("chat.update")) == 6


async def test_page_that_was_deleted_first_is_purged_with_the_reasons_that_quote_it(chat, company):
    posted = await ask_about_the_tuba(chat, company)
    await chat.press("general", "bo", "reason", posted.buttons["Helpful"].value, "7 valves")
    assert "7 valves" in await chat.command("ana", "gaps")
    await edit(chat, company, None)
    assert "A tuba" not in posted.text and "7 valves" not in await chat.command("ana", "gaps")
    assert "general" in await chat.command("ana", "purge Tuba")
    assert "7 valves" not in await chat.command("ana", "gaps")


async def test_reply_survives_a_section_that_goes_and_comes_back(chat, company):
    posted = await ask_about_the_tuba(chat, company)
    await edit(chat, company, "# Toys\n\nAll red.")
    assert "A tuba" not in posted.text
    await edit(chat, company, TUBA)
    assert "A tuba" in posted.text


def test_correction_is_made_after_an_outage_of_slack(office):
    reply, page = ask_about(office, "sledge")
    office.slack.faults["conversations.info"] += [500] * 3
    office.company.write({"sledge.md": page.replace("7 days", "8 days")})
    office.admin("sync")
    until(lambda: "8 days" in shown(reply))


async def test_reply_is_withdrawn_for_a_page_that_the_model_saw_and_did_not_cite(company, openai):
    company.add_settings('[models]\nembedder = "openai:e"\nchat = "openai:c"\nreranker = "none"')
    company.change_settings("[answer]", '[answer]\njudge = "none"')
    openai.script.append("Contractors get 10 unpaid days of leave [1]. Unpaid, like laptops.")
    async with company.open() as app:
        await changes(app)
        chat = MemoryChat(app)
        [posted] = await chat.say("bo", "bo", "What leave do contractors get?")
        assert "laptops" in posted.reply.text and len(posted.reply.answer.citations) == 1
    company.add_settings(
        '\n[[sources.handbook.restrict]]\npath = "laptops.md"\nreaders = ["group:hr"]'
    )
    async with company.open() as chat.app:
        await chat.correct()
    assert "laptops" not in str([each.reply.text for each in chat.posted.values()])
