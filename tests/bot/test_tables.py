"""Filtering, counting and comparing over a whole table. No model is needed."""

from datetime import date

import pytest

from bot.answer.quote.quotation import render
from bot.answer.quote.selection import quote
from bot.answer.quote.spots import Pinpointed, Spot
from bot.answer.tables import rows
from bot.answer.tables.table import tables_on
from bot.chat import flat
from ingest.chunk import chunk
from knowledge.document import Document, Hit
from knowledge.search.query import Query
from knowledge.search.situation import Situation

TODAY = date(2026, 12, 31)


def table(*lines):
    header, *others = (f"| {each.replace(';', ' | ')} |" for each in lines)
    return "\n".join([header, "|---" * (lines[0].count(";") + 1) + "|", *others])


PLANS = table(
    "Plan;Monthly cost;Dental;Cover abroad;Waiting time",
    "Acorn;€12;No;No;2 weeks",
    "Birch;€1,027;Yes, up to €500;;10 days",
    "Cedar;€46;✓;✓;1 month",
    "Total;€1,085;;;",
)
WARDENS = table(
    "Warden;Office", *(f"Person{n};{('Leeds', 'Ghent', 'Porto')[n % 3]}" for n in range(90))
)


def chosen(markdown, question, earlier="", title="Plans and wardens", **attributes):
    passages = chunk(Document("wiki", "a.md", title, markdown), lambda e: len(e.split()), 80)
    [whole] = tables_on([Hit(each, "", None) for each in passages], TODAY)
    return rows.choose(whole, Query(question, antecedent=earlier), Situation(attributes, TODAY), {})


def firsts(found):
    return [row.cells[0] for row in found.chosen]


def reply(found):
    first = found.chosen[0]
    spots = [Spot(first.hit, first.n, rows=found)]
    return render(quote(Pinpointed(Query("?"), [first.hit], spots=spots)))


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("which plans cover dental?", ["Birch", "Cedar"]),
        ("which plans don't cover dental?", ["Acorn"]),
        ("which plans cost under €100?", ["Acorn", "Cedar"]),
        ("which plan is the most expensive?", ["Birch"]),
        ("cheapest plan with dental?", ["Cedar"]),
        ("which plan has the shortest waiting time?", ["Birch"]),
        ("does Acorn cover dental?", ["Acorn"]),
        ("Acorn vs Cedar", ["Acorn", "Cedar"]),
    ],
)
def test_rows_that_a_question_asks_for(question, names):
    found = chosen(PLANS, question)
    assert (firsts(found), found.finding) == (names, "exact")


@pytest.mark.parametrize(
    "question", ["which plan is the best?", "how many plans are there for families?"]
)
def test_unclear_question_gets_the_whole_table_and_is_not_sure(question):
    found = chosen(PLANS, question)
    assert (firsts(found), found.finding) == (["Acorn", "Birch", "Cedar"], "unclear")


def test_figures_in_different_currencies_are_not_compared():
    mixed = table("Plan;Cost", "Acorn;£10", "Birch;¥900")
    assert chosen(mixed, "which plan is the cheapest?").finding == "unclear"


def test_count_is_over_every_passage_and_says_how_many_are_shown():
    found = chosen(WARDENS, "how many wardens are in Ghent?")
    assert len({row.hit.passage.id for row in found.chosen}) > 3
    text = reply(found)
    assert "**30** of 90 rows (Office: Ghent)" in text and "the first 5 of the 30" in text
    assert text.count("| Warden | Office |") == 1 and "Office: Ghent;" not in text


def test_follow_up_changes_one_condition_and_an_unknown_place_is_not_counted():
    assert "(Office: Porto)" in chosen(WARDENS, "and in Porto?", "how many wardens in Ghent?").note
    assert chosen(WARDENS, "how many wardens are in Paris?").finding == "unclear"


def test_row_too_wide_for_a_passage_is_counted_too():
    wide = table("Plan;Notes", "Acorn;Short", f"Birch;{'Many words. ' * 90}", "Cedar;Short")
    assert chosen(wide, "how many plans are there?").note == "**3** rows in all."


def test_askers_own_row_or_column_is_shown_and_else_all_are_offered():
    by_row = table("Country;Leave", "UK;25 days", "Germany;30 days")
    assert firsts(chosen(by_row, "how much leave do I get?", office="Berlin")) == ["Germany"]
    assert len(chosen(by_row, "how much leave do I get?").cases) == 2
    by_column = table("Allowance;UK;DE", "Internet;£33;€38")
    text = reply(chosen(by_column, "internet allowance?", country="Germany"))
    assert "| Allowance | DE |" in text and "€38" in text and "£33" not in text


@pytest.mark.parametrize(
    "rota",
    [
        table("Date;Who", "30/12/2026;Bo", "31/12/2026;Ana", "01/01/2027;Cy"),
        table("Week starting;Who", "Dec 21;Bo", "Dec 28;Ana", "Jan 4;Cy"),
        table("From;To;Who", "14.12.2026;27.12.2026;Bo", "28.12.2026;10.01.2027;Ana"),
        table("Day;Who", "Wednesday;Bo", "Thursday;Ana", "Friday;Cy"),
        "## 2026\n\n- 30 December: Bo\n- 31 December: Ana\n\n## 2027\n\n- 31 December: Cy",
    ],
)
def test_rota_gives_todays_row(rota):
    [row] = (found := chosen(rota, "who is on duty today?", title="Duty")).chosen
    assert "Ana" in row.cells[-1] and found.finding == "exact"
    assert "Thursday, 2026-12-31" in reply(found)


def test_day_that_the_rota_lacks_or_that_can_be_read_two_ways_is_not_sure():
    rota = table("Date;Who", "01/02/2027;Ana", "02/01/2027;Bo")
    assert chosen(rota, "who is on duty today?", title="Duty").finding == "unclear"
    found = chosen(rota, "who is on duty on 2 January?", title="Duty")
    assert found.finding == "unclear" and "the day or the month first" in found.note


def test_words_of_a_cell_stay_text_in_a_note():
    odd = table("Plan;Dental", "_A*_;Yes", "Other;No")
    assert chosen(odd, "which plans cover dental?").note.startswith(r"**\_A_**")


def test_table_keeps_its_header_once_where_a_platform_shows_no_tables():
    def flattened(markdown):
        return [each.text for each in flat.lines(markdown, lambda token: token.content)]

    assert flattened(table("City;Hotel", "London;£150")) == ["City    Hotel\nLondon  £150"]
    wide = flattened(table("City;Notes", f"London;{'word ' * 20}", "Leeds;"))
    assert (wide[0], wide[2]) == ("City · Notes", "Leeds · –")
