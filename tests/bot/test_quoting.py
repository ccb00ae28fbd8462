"""What a reply quotes, with no chat model."""

import re
from dataclasses import replace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from bot.answer.excerpts import excerpts
from bot.answer.quote.quotation import length, render
from bot.answer.quote.selection import MAX_CHARACTERS, guess, quote
from bot.answer.quote.spots import Pinpointed, Spot
from ingest.chunk import chunk
from knowledge.document import Document, Hit
from knowledge.search.fitted import scale_of
from knowledge.search.query import Query
from knowledge.text import keywords
from knowledge.text.english import questions_in

FILLER = "The office has many plants, and somebody waters them on most days of the week. "


def hits_of(markdown, tokens=60):
    document = Document("wiki", "page.md", "Page", markdown)
    return [Hit(each, "", None) for each in chunk(document, lambda text: len(text.split()), tokens)]


def pinpointed(question, hits, around, best_holds=""):
    """The question's words stand in for a reranker, and `best_holds` picks among equals."""

    def merit(spot):
        words = spot.excerpt.text
        return 9 * keywords.coverage(question, words) + 9 * bool(best_holds and best_holds in words)

    every = [Spot(hit, n) for hit in hits for n in range(len(excerpts(hit.passage.text)))]
    spots = sorted((replace(each, merit=merit(each)) for each in every), key=lambda e: -e.merit)
    return Pinpointed(Query(question), hits, scale=scale_of("local"), spots=spots, around=around)


def quoted(question, markdown, best_holds="", tokens=60):
    page = hits_of(markdown, tokens)
    best = next(hit for hit in page if best_holds in hit.passage.search_text)
    return render(quote(pinpointed(question, [best], page, best_holds)))


def steps(count, words=8):
    """Numbered as authors often do."""
    return "Follow these steps:\n\n" + "".join(
        f"1. Do task{n} {'well ' * words}\n" for n in range(1, count + 1)
    )


def test_procedure_is_whole_and_in_order_across_passages():
    assert len(hits_of(steps(12))) > 2
    text = quoted("how?", steps(12), "task7 ")
    assert re.findall(r"(\d+)\. Do task(\d+)", text) == [(str(n), str(n)) for n in range(1, 13)]
    assert text.count("Follow these steps") == 1 and "…" not in text


def test_procedure_that_is_too_long_keeps_its_numbers_and_marks_both_cuts():
    text = quoted("how?", steps(24, words=22), "task20 ", tokens=120)
    shown = re.findall(r"(\d+)\. Do task(\d+)", text)
    assert all(number == task for number, task in shown) and ("20", "20") in shown
    assert shown[0] != ("1", "1") and f"…\n{shown[0][0]}. Do" in text
    assert (shown[-1][0] == "24") != bool(re.search(r"… \[\d\]$", text))


def test_steps_under_headings_of_their_own_are_one_procedure():
    page = "## Step 1: Ask\n\nAsk Bo.\n\n## Step 2: Book\n\nBook it.\n\n## Costs\n\nNone."
    text = quoted("how?", page, "Book it")
    assert text.index("Ask Bo") < text.index("Book it") and "None" not in text


@pytest.mark.parametrize(
    "asked", ["**{}**\n\n", "**{}**\n", "Q: {}\n", "**Q: {}**\n\n", "- **{}**\n\n"]
)
def test_question_of_an_faq_is_never_quoted_without_its_answer(asked):
    page = f"{asked.format('Is there a gym?')}Yes, upstairs.\n\n{asked.format('Is it free?')}No."
    assert quoted("gym", page, "gym") == "**Page › Is there a gym?**\nYes, upstairs. [1]"


def test_opening_of_a_page_brings_its_steps_only_if_they_are_asked_for():
    page = f"Bo owns the VPN.\n\n## Setting up\n\n{steps(30)}"
    assert "task1 " not in quoted("who owns the VPN?", page, "Bo owns")
    assert "task1 " in quoted("how do I get the VPN?", page, "Bo owns")


def test_answer_stands_first_and_then_what_limits_it():
    page = f"{FILLER * 4}\n\nClaims must have a receipt.\n\nMileage pays 40 cents.\n\n{FILLER * 9}"
    text = quoted("mileage", page, tokens=9999)
    assert text.startswith("**Page**\nMileage pays 40 cents.") and len(text) < 550
    assert "must have a receipt" in text


@pytest.mark.parametrize("second", ["It lasts", "During it, pay lasts", "This break lasts"])
@pytest.mark.parametrize("gap", [" ", "\n\n"])
def test_it_is_never_parted_from_what_it_means(second, gap):
    page = f"{FILLER * 6}\n\nYou can take a sabbatical.{gap}{second} eleven weeks."
    assert quoted("eleven weeks", page, tokens=9999).startswith("**Page**\nYou can take a sabb")


def test_question_on_one_fact_gets_its_step_and_a_how_gets_them_all():
    page = steps(6).replace("task5", "task5, which Bo approves")
    assert "task1" not in quoted("who approves?", page, tokens=9999)
    assert re.findall(r"task(\d)", quoted("how is it approved?", page, tokens=9999)) == [*"123456"]


def test_unnumbered_steps_keep_their_order():
    page = "".join(f"- Do task{n} {'well ' * 20}\n" for n in range(1, 6))
    assert re.findall(r"task(\d)", quoted("how do I do task4?", page, tokens=9999)) == [*"12345"]


def test_guess_is_a_short_excerpt_without_an_unlikely_second_page():
    [near], [far] = hits_of(f"Zebras graze. {FILLER * 15}", 9999), hits_of(FILLER * 2, 9999)
    chosen = guess(pinpointed("zebras", [near, far], []))
    assert [each.hit for each in chosen] == [near] and length(chosen) < 550


def test_line_that_introduces_a_list_is_never_shown_without_it():
    items = "".join(f"- {FILLER * 9}\n" for _ in range(2))
    page = f"Zebras graze here. {FILLER * 12}\n\nYou will need:\n\n{items}"
    assert "You will need" not in quoted("zebras", page, tokens=9999)


def test_bold_warning_is_no_heading():
    [hit] = hits_of("**Never share your password.**\n\nAsk IT for a new one.")
    assert hit.passage.headings == ()


@pytest.mark.parametrize(
    ("passage", "kept"),
    [
        ("You may carry over 5 days. However, only until March.", "only until March"),
        ("After ten years of service:\n\n- You may carry over 5 days", "After ten years"),
        ("- Managers\n  - may carry over 5 days\n- Others", "Managers"),
        ("For example, take a part-timer. Assume little. She may carry over 5 days.", "part-timer"),
    ],
)
def test_figure_keeps_its_condition_where_a_passage_is_cut(passage, kept):
    text = quoted("carry over", f"{FILLER * 20}\n\n{passage}\n\n{FILLER * 20}", tokens=9999)
    assert "5 days" in text and kept in text and len(text) < 600


def test_overlong_sentence_is_cut_around_what_was_asked():
    text = quoted("zebra crossing", f"{'word ' * 600}zebra crossing {'word ' * 600}", tokens=9999)
    assert "zebra crossing" in text and len(text) <= MAX_CHARACTERS


def test_overlong_foreign_sentence_is_cut_around_a_compound_of_what_was_asked():
    filler = "und wir fahren dann mit dem Zug nach Hause " * 70
    text = quoted("Reisekosten", f"{filler}Reisekostenabrechnung {filler}", tokens=9999)
    assert "Reisekostenabrechnung" in text


def test_links_survive_and_a_long_heading_is_cut_between_words():
    link = f"[the form](https://example.com/{'x' * 900})"
    text = quoted("form", f"## {'Reimbursement ' * 12}\n\nUse {link}.")
    assert link in text and re.match(r"\*\*… (Reimbursement ?)+\*\*", text)


sentence = st.lists(
    st.sampled_from(["leave", "days", "25", "[a](https://a.example/long/path)"]),
    min_size=1,
    max_size=400,
)
paragraph = st.tuples(
    st.sampled_from(["", "- ", "1. "]), sentence.map(" ".join), st.sampled_from(".:")
).map("".join)


@given(
    st.lists(paragraph, min_size=1, max_size=8).map("\n\n".join),
    st.sampled_from([60, 999]),
    st.randoms(),
)
def test_reply_never_passes_its_limit(markdown, tokens, random):
    page = hits_of(markdown, tokens)
    assume(all("leave" in hit.passage.text for hit in page))  # A lone "25." is an empty list.
    hits = [hit.scored(1, 1) for hit in random.sample(page, len(page))]
    found = pinpointed(random.choice(["leave days", "how do I leave?"]), hits, page)
    assert 0 < length(quote(found)) <= MAX_CHARACTERS
    assert 0 < length(guess(found)) <= MAX_CHARACTERS


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("When is payday, and who runs payroll?", ("When is payday?", "who runs payroll?")),
        ("Is parking free? Where is the garage?", ("Is parking free?", "Where is the garage?")),
        ("tell me who pays and when we open", ("tell me who pays?", "when we open")),
        (
            "Who pays, is it taxed, and when is it due?",
            ("Who pays?", "is it taxed?", "when is it due?"),
        ),
        ("How and when do I get paid?", None),
        ("What are the terms and conditions?", None),
        ("I lost my badge and can't get in", None),
    ],
)
def test_two_questions_are_told_from_one(text, parts):
    assert questions_in(text) == list(parts or ())
