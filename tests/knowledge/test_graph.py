"""The page graph and the second hop, on the real stores and local models."""

import pytest
from sqlalchemy import func, select

from bot.answer.request import Request
from knowledge.catalog import tables
from knowledge.text import graph
from tests.company import changes, found

QUESTION = "Who approves spending for the team that owns invoicing?"
INVOICING = "# Invoicing\n\nThe invoicing service is owned by the team {}."
TEAM = "# Kestrel\n\nPriya signs off all purchases."
OTHERS = {
    f"team{n}.md": f"# Group {n}\n\nThe lead approves spending for the team, up to {n}00 euros."
    for n in range(1, 13)
}


async def deep(app, email=None):
    return await app.answer(Request.of({"question": QUESTION, "as": email, "deep": True}))


@pytest.mark.parametrize("reference", ["Kestrel", "[here](teams/k.md#top)", "[here](/teams/k)"])
async def test_hop_follows_a_title_or_a_link_even_to_a_page_that_comes_later(company, reference):
    company.write({**OTHERS, "invoicing.md": INVOICING.format(reference)})
    async with company.open() as app:
        await changes(app)
        company.write({"teams/k.md": TEAM})
        assert await changes(app) == {"added": 1, "unchanged": 16}
        assert "teams/k.md" not in found(await app.answer(Request(question=QUESTION)))[:8]
        assert "teams/k.md" in found(await deep(app))[:8]
        company.write({"invoicing.md": INVOICING.format("that we forgot")})
        await changes(app)
        assert "teams/k.md" not in found(await deep(app))[:8]


async def test_hidden_page_is_neither_a_result_nor_a_bridge(company):
    company.write({**OTHERS, "hr-only/invoicing.md": INVOICING.format("Kestrel"), "k.md": TEAM})
    company.write({"team1.md": OTHERS["team1.md"] + " See Pay bands."})
    async with company.open() as app:
        await changes(app)
        assert "k.md" in found(await deep(app, "ana@example.com"))[:8]
        assert not {"k.md", "hr-only/invoicing.md", "hr-only/pay.md"} & {
            *found(await deep(app))[:8]
        }


async def test_hub_does_not_flood_the_results(company):
    notes = {f"n{n}.md": f"# Note {n}\n\nPlant number {n} is listed in Kestrel." for n in range(60)}
    company.write({**OTHERS, **notes, "invoicing.md": INVOICING.format("Kestrel"), "k.md": TEAM})
    async with company.open() as app:
        await changes(app)
        assert "k.md" not in found(await deep(app))[:8]


async def test_graph_holds_parents_and_forgets_removed_pages(company):
    company.write({"it/README.md": "# Computing\n\nWelcome.", "it/mice.md": "# Mice\n\nTake one."})

    def counts(db):
        kinds = db.scalars(
            select(tables.edges.c.kind).where(tables.edges.c.document == "it/mice.md")
        )
        return list(kinds), db.scalar(select(func.count()).where(tables.names.c.title == "mice"))

    async with company.open() as app:
        await changes(app)
        assert await app.catalog.read(counts) == (["parent"], 1)
        assert graph.parent("s", "it/mice.md") in graph.places("s", "", "it/README.md")
        company.page("it/mice.md").unlink()
        await changes(app)
        assert await app.catalog.read(counts) == ([], 0)


def test_longest_title_wins_and_an_everyday_word_is_told_apart():
    known = graph.Titles(
        name for each in ("Leave", "Sick leave (UK)", "The", "报销") for name in graph.titles(each)
    )
    text = "The Sick Leave rules: please leave a note. 差旅报销规定"
    assert [*known.in_text(text)] == [
        ("sick leave", "title"),
        ("leave", "word"),
        ("报 销", "title"),
    ]
