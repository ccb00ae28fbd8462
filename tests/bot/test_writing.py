"""What reaches the reader from a model's stream, and from a page."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.answer import links
from bot.answer.draft import Draft
from bot.answer.judge import Check
from bot.answer.quote import quote
from bot.slack import render
from knowledge.cache import MemoryCache
from knowledge.document import Hit, Passage
from knowledge.markup import fenced_runs
from knowledge.models.chat import Cited
from knowledge.query import Query


def hit(text, section="Rules"):
    return Hit(Passage(text, "wiki", "a.md", "Leave", (section,), "", text), "", None)


HITS = [hit("Leave is 25 days. See https://hr.example/leave."), hit("Contractors get 10 days.")]


async def drafted(text, step=1000):
    draft = Draft(HITS, Check(None, "leave?", 1), model_cites=False)
    pieces = [await draft.add(text[at : at + step]) for at in range(0, len(text), step)]
    assert "".join([*pieces, await draft.finish()]) == draft.text
    return draft


@given(st.integers(1, 30))
async def test_text_is_the_same_however_the_stream_is_cut(step):
    draft = await drafted(
        "Contractors get 10 days. [2] Leave is 99 days [1]. Leave is 25 days [1, 7].", step
    )
    assert draft.text == "Contractors get 10 days [1]. Leave is 25 days [2]."
    assert [each.quote for each in draft.citations] == [
        "Contractors get 10 days.",
        "Leave is 25 days.",
    ]


async def test_citations_that_trail_the_whole_text_land_on_their_sentences():
    draft = Draft(HITS, Check(None, "leave?", 1), model_cites=True)
    assert await draft.add("It is 25 days. For contractors it is 10.") == ""
    await draft.add(Cited(6, 13, (0,)))
    assert await draft.add(Cited(37, 39, (1,))) == "It is 25 days [1]."
    assert await draft.finish() == " For contractors it is 10 [2]."


async def test_open_code_fence_is_closed_and_indexes_in_code_are_no_marks():
    text = (await drafted("Leave is 25 days [1].\n```\nleave[10] = days[25]")).text
    assert text.endswith("leave[10] = days[25]\n```")
    assert list(fenced_runs(text))[-1][1] == ""


@pytest.mark.parametrize(
    "written",
    [
        "[here](https://evil.example/?d=x)",
        "![x](https://evil.example/x.png)",
        "https://hr.example/leave?d=evil",
        "https://hr.example/leave.evil.example",
        "<https://evil.example|here>",
        "evil.example/x",
        "ana@evil.example",
        "[a]: //evil.example",
        "ev[il](x).example",
        "[[x](y)](//evil.example)",
    ],
)
def test_address_that_no_cited_passage_holds_is_removed(written):
    assert "evil" not in links.only_known(written, links.addresses(HITS[0].passage.text))


def test_address_from_the_passage_is_kept():
    text = "See **[the page](https://hr.example/leave)**, or https://hr.example/leave."
    assert links.only_known(text, links.addresses(HITS[0].passage.text)) == text


fragments = st.lists(
    st.sampled_from(
        [*"<>[]()!@#`\n |*\\:", "```", "channel", "here", "U1", "//", "https", "a.example"]
    ),
    max_size=25,
).map("".join)


@given(fragments)
def test_no_parser_finds_a_link_in_checked_text(text):
    assert not re.search(
        "<a |<img ",
        MarkdownIt("commonmark", {"html": False}).render(
            render.markdown(links.only_known(text, ()))
        ),
    )


@given(fragments, fragments)
def test_no_text_pings_even_across_two_chunks(first, second):
    for sent in (render.markdown(first) + render.markdown(second), render.plain(first + second)):
        assert not re.search(r"<[!@#]", sent)
    assert not re.search(
        r"(?<!\w)@(here|channel)\b", render.markdown(first) + " " + render.plain(second)
    )


async def quoted(question, *texts):
    return (await quote(Query(question), [hit(text) for text in texts], None, MemoryCache())).text


FILLER = "The office has many plants, and somebody waters them on most days of the week. " * 5


async def test_figure_keeps_its_table_header():
    rows = "".join(f"| Town{letter} | €{n}00 |\n" for n, letter in enumerate("abcdefg", 1))
    text = await quoted("Townc?", f"| City | Hotel limit |\n|---|---|\n{rows}")
    assert text == "**Leave › Rules**\n- City: Townc; Hotel limit: €300 [1]"


@pytest.mark.parametrize(
    ("passage", "kept"),
    [
        ("You may carry over 5 days. However, only until March.", "only until March"),
        ("After ten years of service:\n\n- You may carry over 5 days", "After ten years"),
        ("- Managers\n  - may carry over 5 days\n- Others", "Managers"),
        ("For example, take a part-timer. Assume little. She may carry over 5 days.", "part-timer"),
    ],
)
async def test_figure_keeps_its_condition(passage, kept):
    text = await quoted("carry over", f"{FILLER}\n\n{passage}\n\n{FILLER}")
    assert "5 days" in text
    assert kept in text


async def test_overlong_sentence_is_cut_around_what_was_asked():
    text = await quoted("zebra crossing", "word " * 300 + "zebra crossing here " + "word " * 300)
    assert "zebra crossing" in text
    assert len(text) <= 700


sentence = st.lists(
    st.sampled_from(["leave", "days", "25", "[a](https://a.example/long/path)"]),
    min_size=1,
    max_size=200,
)
paragraph = st.tuples(
    st.sampled_from(["", "- ", "1. "]), sentence.map(" ".join), st.sampled_from(".:")
).map("".join)


@given(
    st.lists(st.lists(paragraph, min_size=1, max_size=4).map("\n\n".join), min_size=1, max_size=3)
)
async def test_quotes_never_pass_700_characters(texts):
    assert 0 < len(await quoted("leave days", "Leave.", *texts)) <= 700
    assert len(await quoted("leave days", *texts)) <= 700
