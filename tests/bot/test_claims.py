"""The claim check, and pages that repeat, contradict or outdate each other."""

import pytest

from bot.answer.caveats import with_rival
from bot.answer.types import Citation, Written
from bot.answer.write.claims import Claim, by_its_literals
from bot.answer.write.judges import ENTAILMENT_MODEL, EntailmentJudge, LocalJudge
from knowledge.document import Hit, Passage
from knowledge.models.local import LocalEntailment
from knowledge.search.situation import Situation
from knowledge.versions import says_it_is_deprecated
from tests.company import ask, changes, found

LEAVE = "How much annual leave do employees get?"
TEXT = """Priya approves travel over €1,000. Claims close on 2026-03-31 and use form TR-4471.
Staff get ten days a year. Parking takes 7 minutes. Contractors cannot book flights themselves.
Costs over $2k need a receipt by Sept 1, or 15/01/2026. Desks open 10:00-16:00.
Personal devices are prohibited on the network. Only managers can approve overtime.
Reviews are held in March, and you may ask HR to move yours. UK Staff get twenty credits.
The gym closes at 17:30. Rest lasts 16 weeks in the United States, the United Kingdom and Germany.

| City | Country | Region | Hotel limit |
|---|---|---|---|
| Oslo | Norway | Nordics | €190 |"""


def claim(said, text=TEXT, question="Is it 40 days?"):
    passage = Passage("p", "wiki", "a.md", "Travel", (), "", text)
    return Claim.of(said, question, [[Hit(passage, "", None)]], [0])


def is_flagged(*given, **named):
    return by_its_literals(claim(*given, **named)).standing != "supported"


@pytest.mark.parametrize(
    "said",
    [
        "Travel over 1000 euros needs Priya's approval.",
        "Claims close on 31 March 2026.",
        "Use form TR-4471.",
        "Costs over $2,000 USD need a receipt by September 1, or January 15, 2026.",
        "Desks open from 10 am to 4 pm.",
        "Personal devices are not allowed on the network.",
        "Managers can approve overtime.",
        "Rest in Germany lasts 16 weeks.",
        "Rest lasts sixteen weeks in the U.S. and the UK.",
        "You may ask HR to move your review.",
        "UK staff get 20 credits.",
        "You may ask Human Resources to move yours.",
        "The gym closes at 5:30 pm.",
        "After 40 days of work, staff get ten days.",
        "You get 10 days.",
        "The hotel limit in Oslo is €190.",
        "Contractors can't book flights themselves.",
        "Reisen über 1.000 Euro genehmigt die Vorgesetzte Priya.",
        "超过1000欧元的差旅由Priya批准。",
    ],
)
def test_true_sentence_passes_in_other_words_and_languages(said):
    assert not is_flagged(said)


@pytest.mark.parametrize(
    "said",
    [
        "Priya approves travel over €3,000.",
        "Staff get 7 days a year.",
        "Staff get twelve days a year.",
        "Marta approves travel over €1,000.",
        "Travel is approved by Marta.",
        "Claims close on 31 April 2026.",
        "Use form TR-4417.",
        "Yes, staff get 40 days a year.",
        "Rest lasts 16 months.",
        "Reviews are held in May.",
        "Priya approves travel over £1,000.",
        "You may ask IT to move yours.",
        "UK staff get seventy credits.",
        "UK staff get twenty-five credits.",
        "UK staff get two hundred credits.",
        "Rest lasts two weeks.",
        "Managers cannot approve overtime.",
        "Contractors can book flights themselves.",
        "Reisen über 3.000 Euro genehmigt die Vorgesetzte.",
    ],
)
def test_wrong_number_name_date_identifier_or_negation_is_flagged(said):
    assert is_flagged(said)


@pytest.mark.parametrize(
    ("said", "is_false"),
    [
        ("Yes, reviews are held in May.", True),
        ("You may ask IT to move your review.", True),
        ("No, reviews are not held in May.", False),
        ("In Lisbon too, parking takes 7 minutes.", False),
    ],
)
def test_askers_own_name_may_be_repeated_but_not_in_place_of_the_pages(said, is_false):
    assert is_flagged(said, question="Is it in May, or by IT in Lisbon?") is is_false


def test_acronym_stands_only_for_words_that_the_sentence_leaves_out():
    assert is_flagged("US staff get twenty days.", "UK Staff get twenty days.")
    assert not is_flagged("Take a day of PTO to move.", "To move, take a day of paid time off.")


@pytest.mark.parametrize(
    ("said", "is_false"),
    [
        ("Three nights in Oslo may cost €570.", False),
        ("Three nights in Oslo may cost €590.", True),
        ("You have 6 days left.", False),
        ("You have 8 days left.", True),
    ],
)
def test_one_step_of_arithmetic_on_the_askers_case_is_no_invention(said, is_false):
    text = "A night in Oslo may cost €190.\n\nYou have 10 days of leave."
    question = "I stay 3 nights, and have taken 4 days."
    assert is_flagged(said, text, question) is is_false


async def test_entailment_judge_notices_a_sentence_that_is_turned_round_in_other_words():
    judge = EntailmentJudge(LocalEntailment(ENTAILMENT_MODEL))
    turned = claim("Personal devices are permitted on the network.")
    assert (await LocalJudge().verdict(turned)).standing == "supported"
    assert (await judge.verdict(turned)).standing == "contradicted"
    true = claim("Personal devices are not allowed on the network.")
    assert (await judge.verdict(true)).standing == "supported"


async def test_invention_is_marked_and_if_it_is_most_of_the_reply_the_page_is_quoted(cohere, app):
    true, stray = "Employees get 25 days of paid annual leave. ", "The cafeteria serves warm soup."
    cohere.script.extend([[true, stray], stray, "Employees get 10 days of leave."])
    marked, *quoted = [await ask(app, LEAVE) for _ in range(3)]
    assert marked.text == f"{true[:-2]} [1]. {stray} (_Not confirmed._)"
    assert (marked.degraded, marked.to_json()["unverified"]) == (["verify"], [stray])
    for answer in quoted:
        assert answer.degraded == ["write"] and answer.text.startswith("**Annual leave")


async def test_chat_judge_decides_and_if_it_fails_the_literal_checks_do(company, cohere):
    company.change_settings("[answer]", '[answer]\njudge = "chat"')
    async with company.open() as app:
        await changes(app)
        cohere.plain_replies.extend(["Yes.", "NO", "perhaps"])
        cohere.script.extend([["Employees get 25 days of paid annual leave. ", "It is sold."]] * 2)
        judged, unjudged = [await ask(app, LEAVE) for _ in range(2)]
    assert (judged.unverified, unjudged.unverified) == (("It is sold.",), ())
    assert judged.degraded == unjudged.degraded == ["verify"]
    assert judged.usage.input_tokens == 300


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


@pytest.mark.parametrize(("other", "conflicts"), [("Level 4", False), ("Level 3", True)])
async def test_pages_on_differently_numbered_things_do_not_conflict(company, other, conflicts):
    company.write(
        {
            "a.md": page("Level 3", "Level 3 engineers get 20 training days.", "2026-05-01"),
            "b.md": page(other, f"{other} engineers get 30 training days.", "2026-05-01"),
        }
    )
    async with company.open() as app:
        await changes(app)
        answer = await ask(app, "How many training days do engineers get?")
    assert answer.citations and ("different figures" in answer.text) == conflicts


@pytest.mark.parametrize(
    ("question", "one", "other", "conflicts"),
    [
        (
            "probation?",
            "The probation period is three months.",
            "The probation period is six months.",
            True,
        ),
        (
            "referral bonus?",
            "The referral bonus is $1,000.",
            "If they stay, you get a referral bonus of $2,500.",
            True,
        ),
        (
            "response?",
            "Sev1 needs a response in 15 minutes.",
            "Sev2 needs a response in 60 minutes.",
            False,
        ),
        ("parents?", "Birth parents get 16 weeks.", "Non-birth parents get 6 weeks.", False),
        (
            "hotel?",
            "The domestic hotel limit is $180.",
            "The international hotel limit is $260.",
            False,
        ),
        ("meeting?", "The meeting is on 3 March 2026.", "The meeting is on 9 March 2025.", False),
    ],
)
def test_figures_conflict_only_for_the_same_thing(question, one, other, conflicts):
    hits = [Hit(Passage(text, "wiki", text, "", (), "", text), "", None) for text in (one, other)]
    written = Written(one, [Citation(1, hits[0], one)])
    assert (with_rival(written, question, hits, Situation()) != written) is conflicts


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
        ("DEPRECATED VPN setup", "", True),
        ("VPN (deprecated, use WireGuard)", "", True),
        ("Benefits - Retired", "States:\n\n- Archived: it was closed.", False),
        ("VPN", "> **Deprecated:** see the new guide.", True),
        ("VPN", "This page is no longer maintained.", True),
        ("Replacing deprecated keys", "Deprecated keys must go.", False),
        ("API", "Intro.\n\n## Old calls\n\nDeprecated: use v2.", False),
    ],
)
def test_page_is_deprecated_only_if_it_says_so_of_itself(title, text, expected):
    assert says_it_is_deprecated(title, text) is expected
