import re

from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.chunk import chunk
from knowledge.document import Document
from knowledge.models import estimate_tokens
from knowledge.text.markup import fenced_runs


def cut(markdown, limit=60, title="Leave"):
    return chunk(Document("wiki", "page.md", title, markdown), estimate_tokens, limit)


def test_passages_follow_headings_and_carry_their_path():
    passages = cut("# Leave\n\nIntro.\n\n## Pay & rules\n\n### Days\n\nOne.\n\n## Days\n\nTwo.")
    assert [(each.headings, each.anchor, each.text) for each in passages] == [
        ((), "leave", "Intro."),
        (("Pay & rules", "Days"), "days", "One."),
        (("Days",), "days-1", "Two."),
    ]
    assert passages[1].search_text == "Leave > Pay & rules > Days\nOne."


def test_heading_may_name_its_own_anchor_and_code_holds_no_headings():
    [passage] = cut("## Set up {#install}\n\n```sh\n# a comment\n```")
    assert (passage.headings, passage.anchor) == (("Set up",), "install")


def test_split_table_repeats_its_header_and_keeps_rows_whole():
    rows = [f"| Grade {n} | {n} days |" for n in range(40)]
    passages = cut("| Grade | Leave |\n|---|---|\n" + "\n".join(rows))
    assert len(passages) > 1
    assert all(each.text.startswith("| Grade | Leave |\n|---|---|\n") for each in passages)
    assert [row for each in passages for row in each.text.split("\n")[2:]] == rows


def test_split_list_repeats_what_introduces_it():
    passages = cut("Contractors get:\n\n" + "\n".join(f"- benefit number {n}" for n in range(40)))
    assert len(passages) > 1
    assert all(each.text.startswith("Contractors get:\n\n- benefit") for each in passages)


def test_list_and_code_that_fit_are_not_split():
    steps, code = "1. First step here\n2. Second step here", "```\nline one\n\nline two\n```"
    texts = [
        each.text for each in cut(f"{'Some filler. ' * 11}\n\n{steps}\n\n{'More. ' * 20}\n\n{code}")
    ]
    assert any(steps in text for text in texts)
    assert any(code in text for text in texts)


def test_split_code_is_fenced_in_every_part():
    passages = cut("```py\n" + "\n".join(f"value_{n} = {n}" for n in range(60)) + "\n```")
    assert len(passages) > 1
    assert all(list(fenced_runs(each.text)) == [(each.text, "")] for each in passages)


def test_ids_survive_an_edit_elsewhere_and_tell_repeats_apart():
    before = cut("## A\n\nSame.\n\n## A\n\nSame.")
    after = cut("## New\n\nText.\n\n## A\n\nSame.\n\n## A\n\nSame.")
    assert [each.id for each in before] == [each.id for each in after[1:]]
    assert before[0].id != before[1].id


word = st.integers(0, 9999).map("w{}x".format)
line = st.lists(word, min_size=1, max_size=40).map(" ".join)
lines = st.lists(line, min_size=1, max_size=6)
block = st.one_of(
    lines.map(". ".join),
    st.just("You need:"),
    st.tuples(st.integers(1, 4), word).map(lambda pair: f"{'#' * pair[0]} {pair[1]}"),
    lines.map(lambda each: "\n".join(f"{'  ' * (n % 3)}- {text}" for n, text in enumerate(each))),
    lines.map(
        lambda each: "| a | b |\n|---|---|\n" + "\n".join(f"| {text} | c |" for text in each)
    ),
    lines.map(lambda each: "```\n" + "\n".join(each) + "\n```"),
)


@given(st.lists(block, max_size=8).map("\n\n".join), st.integers(40, 200))
def test_every_word_is_kept_and_every_passage_fits(markdown, limit):
    texts = [each.search_text for each in cut(markdown, limit)]
    assert all(estimate_tokens(text) <= limit for text in texts)
    assert set(re.findall(r"w\d+x", markdown)) == set(re.findall(r"w\d+x", " ".join(texts)))


@settings(max_examples=200)
@given(st.text("#|-`>*[]()1.:~ \n\ta字", max_size=500), st.text(max_size=300))
def test_any_text_gives_passages_that_fit(markdown, title):
    passages = cut(markdown, title=title)
    assert all(estimate_tokens(each.search_text) <= 60 for each in passages)
    assert len({each.id for each in passages}) == len(passages)


def test_short_passage_has_its_pages_language_and_a_clear_one_its_own():
    markdown = (
        "## Urlaub\n\n"
        + "Alle Beschäftigten haben Anspruch auf dreißig Tage Urlaub im Jahr. " * 9
        + "\n\n## Kontakt\n\nTeam People\n\n## In English\n\n"
        "All of those who work here are entitled to thirty days of leave in the course of a year."
    )
    cut = chunk(Document("wiki", "a.md", "", markdown), lambda text: len(text.split()), 200)
    assert [each.language for each in cut] == ["de", "de", "en"]
