"""The admins' commands, in chat and in the shell."""

import json
import threading

import pytest

from bot.commands import COMMANDS
from tests.company import ask
from tests.fakes.loopback import until
from tests.fakes.slack import BOT, buttons, shown

LEAVE = "How much annual leave do employees get?"
PAY = "What is the salary band for senior engineers?"
PAGES = {"../more/plants.md": "# Plants\n\nThe office plants are watered on Tuesdays.\n"}
SETTINGS = """
[sources.more]
type = "folder"
path = "more"
every = "1s"
[prices]
thousand_searches = 1000
"""


def test_non_admin_is_refused_every_command_and_nothing_changes(office):
    before = office.admin("audit")
    for name in COMMANDS.keys() - {"dashboard", "me", "notifications", "requests"}:
        for text in (name, f"{name} handbook"):
            assert office.slack.command(office.bo, text).startswith("Only Footnote's admins")
    assert office.admin("audit") == before
    told = office.slack.command(office.bo, "help")
    assert "90 days" in told and "purge" not in told and "purge" in office.admin("help")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("gasp", "gaps"), ("puase more", "pause"), ("stpo", "stop"), ("chanel private on", "channel")],
)
def test_mistyped_command_suggests_the_nearest(office, typed, meant):
    assert f"Did you mean `/footnote {meant}`?" in office.admin(typed)


def test_question_that_starts_like_a_command_stops_nothing(office):
    assert "Nothing may follow" in office.admin("stop smoking programme")
    assert "25 days" in office.slack.command(office.bo, f"ask {LEAVE}")


def test_every_command_is_in_the_shell_too(office):
    listed = office.company.run("--help").stdout
    assert all(f"\n  {name} " in listed for name in COMMANDS)
    assert "eli@example.com" in office.company.run("sources").stdout
    assert "not a number" in office.company.run("stats", "many", status=2).stderr


def test_paused_source_syncs_only_when_asked(office):
    company = office.company
    office.admin("pause more")
    assert "paused" in office.admin("sources") and "paused" in office.admin("status")
    assert "1 unchanged" in office.admin("sync more")
    company.write({"../more/cats.md": "# Cats\n\nNo cats."})
    assert company.json("status")["sources"]["more"]["documents"] == 1  # That takes over a second.
    company.run("resume", "more")
    until(lambda: "more: 2 documents" in office.admin("status"))
    log = office.admin("audit")
    assert "`ana@example.com`: pause `more`" in log and "(shell)`: resume `more`" in log


def test_held_removals_are_confirmed_from_chat(office):
    notes = {f"note{n}.md": f"Note {n}" for n in range(25)}
    office.company.write(notes)
    office.admin("sync handbook")
    for name in notes:
        office.company.page(name).unlink()
    assert "25 held" in office.admin("sync handbook")
    assert "25 removed" in office.admin("sync handbook --confirm-removals")


def test_cache_clear(office):
    office.admin("pause more")

    def retrieval():
        reply = office.slack.command_reply(office.bo, "ask Who brings their own laptop?")
        return shown(office.slack.press(office.bo, "CANY", buttons(reply)["Why this answer?"]))

    assert "fresh" in retrieval() and "from the cache" in retrieval()
    office.admin("cache clear")
    assert "fresh" in retrieval()
    office.admin("resume more")


def test_channel_uses_only_its_sources(office):
    channel = office.channel()
    assert "sources: more" in office.admin(f"channel <#{channel}|general> sources more")
    assert "25 days" not in shown(office.slack.ask(channel, office.bo, LEAVE))
    assert "Tuesdays" in shown(office.slack.ask(channel, office.bo, "When are plants watered?"))
    assert 'Did you mean "more"' in office.admin("channel sources mroe", channel)
    assert "Did you mean `private`" in office.admin("channel privat on", channel)
    office.company.run("channel", channel, "reset")
    assert "25 days" in shown(office.slack.ask(channel, office.bo, LEAVE))


def test_private_channel_setting_answers_by_direct_message(office):
    slack, channel = office.slack, office.channel()
    office.admin("channel private on", channel)
    thread = slack.say(channel, office.di, f"<@{BOT}> {LEAVE}")
    assert "25 days" in slack.reply(slack.direct(office.di))
    assert not slack.replies(channel, thread)


def test_unprompted_questions_and_named_forms_are_answered_only_when_sure(office):
    slack, channel = office.slack, office.channel()

    def form(name):
        facts = {"subtype": "bot_message", "bot_id": "B9", "username": name}
        return slack.say(channel, None, f"*Question*\n{LEAVE}", **facts)

    unheard = [slack.say(channel, office.bo, LEAVE), form("Ask HR")]
    office.admin("channel unprompted on", channel)
    office.admin("channel workflows Ask HR, Other", channel)
    for text in ("Who is up for sushi tonight?", "I took annual leave.", PAY):
        unheard.append(slack.say(channel, office.ana, text))
    unheard.append(form("Deploy bot"))
    for thread in (slack.say(channel, office.bo, LEAVE), form("ask hr")):
        assert "25 days" in slack.reply(channel, thread)
    until(lambda: "sushi" not in office.company.dump())
    assert not any(slack.replies(channel, each) for each in unheard)


def test_gaps_are_grouped_ranked_and_closed(office):
    slack, channel = office.slack, office.channel()
    slack.ask(channel, office.bo, "Is there a sauna in the building?")
    slack.ask(channel, office.bo, "Can I bring my dog to the office?")
    slack.ask(channel, office.cy, "are dogs allowed in the office")
    slack.ask(channel, office.cy, "are dogs allowed in the office")
    first, *others = office.company.json("gaps")["gaps"]
    assert first["people"] == 2 and len(first["questions"]) == 2 and first["nearest"]["title"]
    assert any("sauna" in each["questions"][0] for each in others)
    office.company.write(
        {"dogs.md": "# Dogs\n\nDogs are allowed in the office. Bring your dog on Fridays."}
    )
    office.admin("sync handbook")
    until(lambda: "dog" not in office.admin("gaps"))
    assert "sauna" in office.admin("gaps")


def test_private_question_reaches_admins_only_with_consent_or_a_crowd(office):
    slack, question = office.slack, "How do I resign without notice?"
    for user in (office.bo, office.bo):
        slack.command(user, f"ask {question}")
    slack.ask(office.channel(is_private=True), office.cy, question)
    assert "resign" not in office.admin("gaps") + slack.home(office.ana) + office.admin("stats")
    slack.command(office.di, f"ask {question}")
    assert f"`{question}` (3 people)" in office.admin("gaps")
    reply = slack.command_reply(office.eli, "ask Is chemotherapy insured?")
    assert "chemo" not in office.company.run("gaps").stdout
    slack.press(office.eli, "CANY", buttons(reply)["Tell the admins"])
    gaps = office.admin("gaps")
    assert "chemo" in gaps and "example.com`" not in gaps and office.eli not in gaps


def test_crowd_shows_only_the_words_that_it_has_in_common(office):
    for user, more in ((office.bo, "now"), (office.cy, "for my HIV"), (office.di, "please")):
        office.slack.command(user, f"ask Can I get a long unfunded sabbatical year {more}")
    gaps = office.admin("gaps")
    assert "sabbatical, year)` (3 people)" in gaps and "HIV" not in gaps.upper()


def test_command_is_not_run_again_when_only_its_reply_fails(office):
    before = office.admin("audit 999").count("cache clear")
    office.slack.faults["response"].append(502)
    assert "cleared" in office.admin("cache clear")
    assert office.admin("audit 999").count("cache clear") == before + 1


def test_digest_holds_only_public_questions(office):
    slack, channel = office.slack, office.channel()
    slack.ask(channel, office.bo, "Where is the fax machine?")
    assert "needs a channel" in office.admin("channel C0 digest on")
    office.admin("channel digest on", channel)
    digest = slack.reply(channel)
    assert "fax" in digest and "resign" not in digest and "chemo" not in digest


def test_home_shows_health_and_gaps_to_admins_alone(office):
    everyone, admin = office.slack.home(office.bo), office.slack.home(office.ana)
    assert "*How to ask*" in everyone and "handbook" not in everyone
    assert "• handbook: " in admin and "*Top gaps*" in admin and "**" not in admin


def test_export_is_a_set_that_eval_reads(office):
    slack, channel, company = office.slack, office.channel(), office.company
    votes = [
        (channel, LEAVE, "Helpful"),
        (channel, "Do contractors get laptops?", "Not helpful"),
        (slack.direct(office.bo), "How much leave do contractors get?", "Helpful"),
    ]
    for place, question, label in votes:
        slack.press(office.bo, place, buttons(slack.ask(place, office.bo, question))[label])
    company.run("feedback", "export", "votes.jsonl")
    text = (company.folder / "votes.jsonl").read_text()
    assert [json.loads(line)["question"] for line in text.splitlines()] == [v[1] for v in votes[:2]]
    assert "bo@" not in text
    measured = company.json("eval", "votes.jsonl")["measures"]
    assert (measured["right_source"], measured["avoided"]) == (1, 0)


def test_stats_count_and_name_only_pages_that_the_admin_may_read(company, slack, cohere):
    company.change_settings('hr = ["Ana@', 'hr = ["Bo@')
    company.add_settings("[prices]\nmillion_input_tokens = 10_000\nmillion_output_tokens = 50_000")
    company.write(
        {"leave.md": f"---\ndate: 2024-05-06\n---\n{company.page('leave.md').read_text()}"}
    )
    ana, bo = slack.user("ana"), slack.user("bo")
    with company.serving(slack):
        for question in (LEAVE, LEAVE, PAY, "Any zeppelins?"):
            slack.command(bo, f"ask {question}")
        told = slack.command(ana, "stats 7d")
        slack.command(ana, "purge hr-only/pay.md")
        assert "pay" not in slack.command(ana, "audit").lower()
    for part in ("4 questions, 75% answered", "hits: 25%", "300 read, 60 written", "6.00 USD"):
        assert part in told
    assert "|Annual leave>: 2 answers" in told and "Stalest" in told and "pay" not in told.lower()


def test_forget_erases_what_is_stored_about_someone(office):
    slack, channel, zoe = office.slack, office.channel(), office.slack.user("zoe")
    slack.ask(slack.direct(zoe), zoe, "May I keep my ferret here?")
    slack.press(zoe, channel, buttons(slack.ask(channel, office.bo, LEAVE))["Not helpful"])
    assert "ferret" in office.company.dump()
    slack.users[zoe]["deleted"] = True
    assert "1 question, with the answers, and 1 vote" in office.admin(f"forget <@{zoe}|zoe>")
    until(lambda: zoe not in office.company.dump())
    assert "ferret" not in office.company.dump() and "zoe@" not in office.company.dump()


def test_stop_silences_at_once_even_an_answer_that_is_being_written(company, slack, cohere):
    ana = slack.user("ana")
    channel, go_on = slack.channel(ana), threading.Event()
    with company.serving(slack):
        cohere.script.append([go_on, "Employees get 25 days of annual leave."])
        slack.say(channel, ana, f"<@{BOT}> {LEAVE}")
        until(lambda: cohere.sent_to("chat"))
        company.run("stop")
        go_on.set()
        slack.say(slack.direct(ana), ana, LEAVE)
        assert "stopped" in slack.command(ana, f"ask {LEAVE}") + slack.command(ana, "status")
        until(lambda: "'working'" not in company.dump() and "'waiting'" not in company.dump())
        slack.command(ana, "start")
        slack.ask(channel, ana, "How often are laptops replaced?")
    said = [
        each["text"] for sent in slack.messages.values() for each in sent if each["user"] == BOT
    ]
    assert sorted("stopped" in each for each in said) == [False, True, True]
    assert "25 days" not in str(said)


def test_questions_are_limited_per_person_and_expire(company, slack):
    company.add_settings("[limits]\nquestions_per_minute = 2\n")
    bo, cy = slack.user("bo"), slack.user("cy")
    with company.serving(slack):
        told = [slack.command(user, f"ask {LEAVE}") for user in (bo, bo, bo, cy)]
    assert ["25 days" in each for each in told] == [True, True, False, True]
    assert "2 questions a minute" in told[2] and LEAVE in company.dump()
    company.add_settings('retention = "1s"')
    with company.serving(slack):
        until(lambda: LEAVE not in company.dump() and bo not in company.dump())


async def test_past_the_token_budget_it_quotes(company, cohere):
    company.add_settings("[limits]\ndaily_tokens = 200")
    async with company.open() as app:
        await app.sync("handbook")
        answers = [await ask(app, LEAVE) for _ in range(3)]
    assert [each.degraded for each in answers] == [[], [], ["budget"]]
    assert "25 days" in answers[2].text and len(cohere.sent_to("chat")) == 2
