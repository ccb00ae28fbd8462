"""What reaches the reader from a model's stream, and from a page."""

import asyncio
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.answer import links
from bot.answer.write.draft import Draft
from bot.answer.write.judges import ClaimCheck, LocalJudge
from bot.answer.write.pack import pack
from bot.platforms.slack import render
from knowledge.document import Hit, Passage
from knowledge.models.chat import Begun, Cited, Text
from knowledge.models.openai.reasoning import ReasoningFilter
from knowledge.models.patience import Patience
from knowledge.text.markup import fenced_runs


def hit(text, section="Rules"):
    return Hit(Passage(text, "wiki", "a.md", "Leave", (section,), "", text), "", None)


HITS = [hit("Leave is 25 days. See https://hr.example/leave."), hit("Contractors get 10 days.")]
EXTRACTS, _ = pack(HITS, {}, 1000)


STEPS = hit(
    "To book leave:\n\n1. Open the calendar in Workday.\n2. Choose your dates and submit them.\n"
    "3. Your manager replies within 5 days."
)


async def drafted(text, step=1000, hits=HITS):
    extracts, _ = pack(hits, {}, 1000)
    draft = Draft("leave?", extracts, ClaimCheck(LocalJudge(), 9), model_cites=False)
    pieces = [await draft.add(text[at : at + step]) for at in range(0, len(text), step)]
    assert "".join([*pieces, await draft.finish()]) == draft.text
    return draft


@given(st.integers(1, 30))
async def test_text_is_the_same_however_the_stream_is_cut(step):
    draft = await drafted(
        "Contractors get 10 days.【2†L1-L2】 Leave is 99 days [1]. Leave is 25 days [1, 7].", step
    )
    assert draft.text == (
        "Contractors get 10 days [1]. _In the page's own words:_ “Leave is 25 days.” [2] "
        "Leave is 25 days [2]."
    )
    assert draft.unverified == ["Leave is 99 days."]
    assert [each.quote for each in draft.citations] == [
        "Contractors get 10 days.",
        "Leave is 25 days.",
    ]


@pytest.mark.parametrize(
    "mark",
    ["", " [9]", "【2】", "【2†source】", "［2］", "[^2]", " [[2]]", " [Source 2]", " [2-2]"],
)
async def test_sentence_is_cited_however_its_mark_is_spelt_and_without_one(mark):
    for written in (f"Contractors get 10 days{mark}.", f"Contractors get 10 days.{mark}"):
        draft = await drafted(written, step=1)
        assert draft.text == "Contractors get 10 days [1]."
        assert [each.hit for each in draft.citations] == [HITS[1]]


async def test_list_keeps_every_step_whatever_is_made_of_each():
    draft = await drafted(
        "Yes.\n\n**Booking**\n1. To book leave, open the calendar in Workday [1].\n"
        "2. Bring homemade biscuits.\n3. Choose your dates and submit them.\n"
        "4. Your manager replies within 9 days [1].",
        hits=[STEPS],
    )
    assert draft.text.splitlines() == [
        *("Yes.", "", "**Booking**", "1. To book leave, open the calendar in Workday [1]."),
        "2. Bring homemade biscuits. (_Not confirmed._)",
        "3. Choose your dates and submit them [1].",
        "4. _In the page's own words:_ “Your manager replies within 5 days.” [1]",
    ]


async def test_reply_that_only_repeats_the_question_is_given_no_citation():
    assert not (await drafted("Yes, leave.")).is_sound


@pytest.mark.parametrize(
    "tags",
    [
        "<think> </think>",
        "<Thought> </Thought>",
        "[THINK] [/THINK]",
        "◁think▷ ◁/think▷",
        " </reasoning>",
    ],
)
@pytest.mark.parametrize("starts_unmarked", [None, False])
def test_reasoning_is_kept_out_however_its_tags_are_spelt(tags, starts_unmarked):
    reasoning, shown = ReasoningFilter(starts_unmarked), ""
    written = tags.replace(" ", "So it is 6% [1].") + "[1] It is <6%."
    for event in (*(e for letter in written for e in reasoning.add(letter)), *reasoning.finish()):
        shown = shown + event.text if isinstance(event, Text) else ""
    assert shown == "[1] It is <6%."


async def test_first_words_are_overdue_early_and_later_for_a_model_that_has_proved_slow():
    patience, go_on = Patience(), asyncio.Event()

    async def reply():
        await go_on.wait()
        yield Begun()

    assert patience.limit(20) == 10  # It may be loading.
    patience.limit = lambda _: 0.05
    with pytest.raises(TimeoutError):
        await anext(patience.unless_overdue(reply(), 20))
    del patience.limit
    go_on.set()
    await asyncio.wait(patience._awaited)
    assert patience.limit(20) == 5 and patience.limit(0.01) > 0.1


async def test_citations_that_trail_the_whole_text_land_on_their_sentences():
    draft = Draft("leave?", EXTRACTS, ClaimCheck(None, 9), model_cites=True)
    assert await draft.add("It is 25 days. For contractors it is 10.") == ""
    await draft.add(Cited(6, 13, (0,)))
    assert await draft.add(Cited(37, 39, (1,))) == "It is 25 days [1]."
    assert await draft.finish() == " For contractors it is 10 [2]."


async def test_open_code_fence_is_closed_and_indexes_in_code_are_no_marks():
    text = (
        await drafted(
            "Leave is 25 days, and contractors get 10 days [1].\n```\nleave[10] = days[25]"
        )
    ).text
    assert "leave[10] = days[25]\n```\n" in text
    assert [fence for _, fence in fenced_runs(text)] == [None, "", None]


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


@pytest.mark.parametrize(
    ("written", "is_sound"),
    [
        ("The desk budget is £900.", False),
        ("The course budget is £900.", True),
        ("Ask for the desk budget at desks@example.org.", False),
        ("No, no leave. The course budget is £900.", False),
        ("No, no leave. The course budget is £900 [2].", True),
    ],
)
async def test_model_that_cites_nothing_cannot_borrow_a_sum_an_address_or_a_denial(
    written, is_sound
):
    hits = [hit("Ask for the desk budget."), hit("The course budget is £900.", "Courses")]
    assert (await drafted(written, hits=hits)).is_sound is is_sound
