"""What reaches the reader from a model's stream, and from a page."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.answer import links
from bot.answer.claims.judge import ClaimCheck
from bot.answer.write.draft import Draft
from bot.answer.write.pack import pack
from bot.platforms.slack import render
from knowledge.document import Hit, Passage
from knowledge.models.chat import Cited
from knowledge.text.markup import fenced_runs


def hit(text, section="Rules"):
    return Hit(Passage(text, "wiki", "a.md", "Leave", (section,), "", text), "", None)


HITS = [hit("Leave is 25 days. See https://hr.example/leave."), hit("Contractors get 10 days.")]
EXTRACTS, _ = pack(HITS, {}, 1000)


async def drafted(text, step=1000):
    draft = Draft(EXTRACTS, ClaimCheck(None, "leave?", 1), model_cites=False)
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
    draft = Draft(EXTRACTS, ClaimCheck(None, "leave?", 1), model_cites=True)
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
