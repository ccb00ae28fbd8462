"""The features of a hit, and how the readings of a query become one. No model is needed."""

import pytest

from knowledge.document import Hit, Passage
from knowledge.search import features, readings
from knowledge.search.query import Query, Ranked
from knowledge.search.twins import recency, without_copies

DAY = 86400
LONG = (
    "Ask {} for access, and say why you need it, for how long, and who agreed." + " So be it." * 9
)


def hit(title, text="Notice is 30 days.", score=0.0, updated_at=None, **more):
    passage = Passage(f"{title} {text}", "wiki", title, title, (), "", text)
    return Hit(passage, "", updated_at, score=score, **more)


def bonuses(query, *hits, replacement=None):
    return list(map(features.bonus, features.traits(query, hits, replacement, prefer_newer=True)))


@pytest.mark.parametrize(
    ("query", "loser"),
    [
        (Query("notice in Spain?"), 1),
        (Query("and Norway?", "…", antecedent="notice in Spain?"), 0),
        (Query("is it paid?", "…", antecedent="notice in Spain?"), 1),
        (Query("notice in Spain and Norway?"), None),
        (Query("how long is notice?"), None),
    ],
)
def test_twin_for_another_case_than_the_one_asked_for_falls_behind(query, loser):
    found = bonuses(query, hit("Spain notice"), hit("Norway notice", "It is 90 days."))
    assert [each < 0 for each in found] == [n == loser for n in range(2)]


def test_identifier_outweighs_a_replacement_and_that_the_newer_page():
    hits = [
        hit("Bills", "It is INV-4471-B."),
        hit("Ramp"),
        hit("New", updated_at=9 * DAY),
        hit("Old", "It is INV-4417-B."),
        hit("Gone", is_deprecated=True),
    ]
    found = bonuses(Query("inv4471b or INV-4471-B?"), *hits, replacement=("wiki", "Ramp"))
    assert found == sorted(set(found), reverse=True)


def test_pages_from_one_template_are_no_copies():
    named = (("Billing", "Dana"), ("Search", "Omar"), ("Analytics", "Dana"))
    hits = [hit(title, LONG.format(name)) for title, name in named]
    assert without_copies(hits, "access?", recency) == hits[:2]
    assert without_copies(hits, "billing and analytics access?", recency) == hits


def test_most_recent_copy_takes_the_place_of_the_best():
    old, new = hit("A", LONG, 2, DAY), hit("B", LONG, 1, 2 * DAY)
    assert without_copies([old, new], "access?", recency) == [new.scored(2)]
    assert without_copies([old, new], "access?", lambda _: ()) == [old]


@pytest.mark.parametrize(
    ("follows_up", "order", "confidence"),
    [(0.01, "ABC", 0.6), (0.6, "ACB", 0.6), (0.9, "CAB", 0.8)],
)
def test_thread_moves_its_page_up_before_it_leads(follows_up, order, confidence):
    alone = Ranked(Query("cost?"), [hit("A", score=4, relevance=1), hit("B")], 0.6)
    joined = Ranked(Query("cost?", "…"), [hit("C", score=9, relevance=1), hit("B")], 0.8)
    found = readings.mixed(alone, joined, follows_up)
    assert "".join(each.passage.title for each in found.hits) == order
    assert found.confidence == confidence
    assert [each.relevance for each in found.hits] == [1, 0, 0]  # The other's best is not quoted.
