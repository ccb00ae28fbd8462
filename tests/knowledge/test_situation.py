"""Which of several like pages holds for this asker, today. No model is needed."""

from datetime import date

import pytest

from ingest.chunk import chunk
from ingest.formats import Page
from ingest.sources.filing import filed_at
from knowledge.document import Document, Hit
from knowledge.search import features, situation
from knowledge.search.query import Query
from knowledge.search.situation import Situation
from knowledge.text.cases import Vocabulary

TODAY = date(2026, 12, 31)
TEAMS = Vocabulary.of([{"team": "Sales"}, {"team": "Finance"}, {"office": "Harbourside"}])


def hit(path, title="Leave", text="It is some days."):
    labels = filed_at(Page(text, title), path).labels
    [passage] = chunk(Document("wiki", path, title, text, labels=labels), lambda _: 1, 99)
    return Hit(passage, "", None)


def leading(hits, question="how much do I get?", **attributes):
    """The paths of the hits whose bonus is the highest."""
    own = Situation(attributes, TODAY, TEAMS)
    bonuses = list(map(features.bonus, situation.traits(hits, Query(question), own)))
    return [e.page[1] for e, bonus in zip(hits, bonuses, strict=True) if bonus == max(bonuses)]


COUNTRIES = [
    hit("de/hr/time off/leave.md"),
    hit("us/leave.md"),
    hit("a.md", "Leave for British employees"),
    hit("b.md", text="This policy applies to employees in Spain. It is some days."),
]


@pytest.mark.parametrize(
    ("attributes", "path"),
    [
        ({"office": "Berlin"}, "de/hr/time off/leave.md"),
        ({"country": "USA", "office": "Cambridge"}, "us/leave.md"),
        ({"country": "GB"}, "a.md"),
        ({"country": "Spain"}, "b.md"),
    ],
)
def test_askers_own_country_leads_however_either_side_names_it(attributes, path):
    assert leading(COUNTRIES, **attributes) == [path]


def test_case_in_the_question_goes_before_the_askers():
    assert leading(COUNTRIES, "and for a colleague in leeds?", country="DE") == ["a.md"]


def test_own_office_goes_before_another_in_the_same_country():
    offices = [hit("a.md", "London office"), hit("b.md", "Leeds office")]
    assert leading(offices, office="Leeds") == ["b.md"]
    assert leading(offices, country="UK") == ["a.md", "b.md"]


def test_folder_of_a_team_is_a_case_only_if_another_team_has_the_same_page():
    hits = [hit("finance/travel.md", "Travel"), hit("sales/leads.md", "Leads")]
    assert len(leading(hits, team="Sales")) == 2
    assert "finance/travel.md" not in leading(
        [*hits, hit("sales/travel.md", "Travel")], team="Sales"
    )


@pytest.mark.parametrize(
    ("question", "year"), [("the rate?", 2026), ("the rate in 2024?", 2024), ("next year?", 2027)]
)
def test_edition_for_the_time_leads(question, year):
    hits = [hit(f"rates/{each}/meals.md", "Meals") for each in (2024, 2026, 2027)]
    assert leading(hits, question) == [f"rates/{year}/meals.md"]


@pytest.mark.parametrize(("start", "path"), [("1 March 2027", "old.md"), ("2026-03-01", "new.md")])
def test_policy_leads_once_it_is_in_force(start, path):
    revised = hit("new.md", "Leave (revised)", f"This policy applies from {start}.")
    assert leading([revised, hit("old.md")]) == [path]


def test_minutes_give_way_to_later_ones_only_if_the_latest_are_asked_for():
    hits = [hit(f"board/{day}.md", "Minutes") for day in ("2026/10/13", "2026-12-08", "2027-02-01")]
    assert leading(hits, "the latest meeting?") == ["board/2026-12-08.md"]
    assert leading(hits, "what was decided in October?") == ["board/2026/10/13.md"]
    assert len(leading(hits, "what was decided on mirrors?")) == 3


def test_cache_key_differs_by_case_and_by_day():
    ours = Situation({"country": "DE"}, TODAY)
    others = Situation({"country": "ES"}, TODAY), Situation({"country": "DE"}, date(2027, 1, 1))
    assert ours.key == Situation({"country": "Germany"}, TODAY).key
    assert ours.key not in {each.key for each in others}


def test_an_office_with_a_backslash_in_its_name_goes_into_the_query_as_text():
    offices = Vocabulary.of([{"country": "Germany", "office": r"Campus\North"}])
    page = hit("a.md", "Parking at Campus North").passage
    query = Situation({}, TODAY, offices).in_the_words_of(page, Query("Parking in Germany?"))
    assert query.text == r"Parking in Campus\North?"
