"""The claim check, and pages that repeat, contradict or outdate each other."""

import pytest

from bot.answer import verify
from knowledge.document import Passage
from knowledge.versions import says_it_is_deprecated
from tests.company import ask, changes, found

LEAVE = "How much annual leave do employees get?"
TEXT = """Priya approves travel over €1,000. Claims close on 2026-03-31 and use form TR-4471.
Staff get ten days a year. Parking takes 7 minutes. Contractors cannot book flights themselves.

| City | Country | Region | Hotel limit |
|---|---|---|---|
| Oslo | Norway | Nordics | €190 |"""
PASSAGES = [Passage("p", "wiki", "a.md", "Travel", (), "", TEXT)]


def is_dropped(said, passages=PASSAGES):
    return bool(verify.lacking(said, passages, "travel?")) or verify.reverses(said, passages)


@pytest.mark.parametrize(
    "said",
    [
        "Travel over 1000 euros needs Priya's approval.",
        "Claims close on 31 March 2026.",
        "Use form TR-4471.",
        "You get 10 days.",
        "The hotel limit in Oslo is €190.",
        "Contractors can't book flights themselves.",
        "Reisen über 1.000 Euro genehmigt die Vorgesetzte Priya.",
        "超过1000欧元的差旅由Priya批准。",
    ],
)
def test_true_sentence_passes_in_other_words_and_languages(said):
    assert not is_dropped(said)


@pytest.mark.parametrize(
    "said",
    [
        "Priya approves travel over €2,000.",
        "Staff get 7 days a year.",
        "Staff get twelve days a year.",
        "Marta approves travel over €1,000.",
        "Travel is approved by Marta.",
        "Claims close on 31 April 2026.",
        "Use form TR-4417.",
        "Contractors can book flights themselves.",
        "Reisen über 2.000 Euro genehmigt die Vorgesetzte.",
    ],
)
def test_wrong_number_name_date_identifier_or_negation_is_dropped(said):
    assert is_dropped(said)


async def test_local_judge_drops_a_sentence_from_elsewhere_and_quotes_if_none_is_left(cohere, app):
    stray = "The cafeteria serves warm soup throughout winter. "
    cohere.script.extend(
        [["Employees get 25 days of leave. ", stray], stray, "Employees get 10 days of leave."]
    )
    answers = [await ask(app, LEAVE) for _ in range(3)]
    assert (answers[0].text, answers[0].degraded) == (
        "Employees get 25 days of leave [1].",
        ["verify"],
    )
    for answer in answers[1:]:
        assert answer.degraded == ["write"] and answer.text.startswith("**Annual leave")


async def test_chat_judge_decides_and_if_it_fails_the_literal_checks_do(company, cohere):
    company.change_settings("[answer]", '[answer]\njudge = "chat"')
    async with company.open() as app:
        await changes(app)
        cohere.plain_replies.extend(["Yes.", "NO", "perhaps"])
        cohere.script.extend(
            [["Employees get 25 days of leave. ", "Unused leave is paid out. "]] * 2
        )
        judged, unjudged = [await ask(app, LEAVE) for _ in range(2)]
    assert "paid out" not in judged.text and "paid out" in unjudged.text
    assert judged.degraded == unjudged.degraded == ["verify"]


def page(title, text, date, more=""):
    return f"---\ndate: {date}\n{more}---\n# {title}\n\n{text}\n"


async def test_different_figures_are_both_shown_with_their_dates(company):
    company.write(
        {
            "a.md": page("Meals", "The meal allowance is €40 a day.", "2024-02-01"),
            "b.md": page("Trips", "On trips, the meal allowance is €55 a day.", "2026-05-01"),
            "c.md": page("Oslo office", "The office has 30 desks.", "2026-05-01"),
            "d.md": page("Rome office", "The office has 12 desks.", "2026-05-01"),
        }
    )
    async with company.open() as app:
        await changes(app)
        answer = await ask(app, "What is the meal allowance?")
        for part in (
            "different figures",
            "2024-02-01): The meal allowance is €40",
            "2026-05-01): On trips",
        ):
            assert part in answer.text
        assert {each.hit.passage.document for each in answer.citations} == {"a.md", "b.md"}
        for question in ("How many desks has the Oslo office?", LEAVE):
            assert "different figures" not in (await ask(app, question)).text


async def test_copies_take_one_place_the_newer_leads_and_deprecation_is_said(company):
    text = "Visitors must sign the book at reception, and wear their badge for the whole visit."
    company.write(
        {
            **{
                f"v{year}.md": page("Visitors", text, f"{year}-01-01")
                for year in (2023, 2026, 2024, 2025)
            },
            "fax.md": page("Fax", "The fax is in room 4.", "2020-01-01", "status: deprecated\n"),
        }
    )
    async with company.open() as app:
        await changes(app)
        answer = await ask(app, "What must visitors do?")
        assert [each for each in found(answer) if each.startswith("v")] == ["v2026.md"]
        assert "deprecated" not in answer.text
        assert (await ask(app, "Where is the fax?")).text.endswith("marked as deprecated.")


@pytest.mark.parametrize(
    ("title", "text", "expected"),
    [
        ("[DEPRECATED] VPN", "", True),
        ("VPN (old)", "", True),
        ("VPN", "> **Deprecated:** see the new guide.", True),
        ("VPN", "This page is no longer maintained.", True),
        ("Replacing deprecated keys", "Deprecated keys must go.", False),
        ("API", "Intro.\n\n## Old calls\n\nDeprecated: use v2.", False),
    ],
)
def test_page_is_deprecated_only_if_it_says_so_of_itself(title, text, expected):
    assert says_it_is_deprecated(title, text) is expected
