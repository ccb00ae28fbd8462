"""A large sync indexes every page's words first, and embeds afterwards."""

import pytest

from bot import wiring
from ingest.sync import embedding, steps
from ingest.sync.embedding import embed_the_rest
from ingest.sync.run import sync
from knowledge.catalog import dirty, unembedded
from tests.company import PAGES, ask, changes, found
from tests.fakes.loopback import until

LAPTOPS = "How often are laptops replaced?"
PAY = "What is the salary band for senior engineers?"


@pytest.fixture
async def by_words(company, monkeypatch):
    """The app after the first half of a sync. Name `cohere` before it to have that used."""
    monkeypatch.setattr(steps, "BATCH", 2)
    monkeypatch.setattr(embedding, "BATCH", 1)
    if "CO_API_KEY" not in company.environment:
        company.use_the_fast_embedder()
    async with company.open() as app:
        assert (await sync(app.base, app.sources["handbook"])).added == len(PAGES)
        await app.warm_up()
        yield app


async def waiting(app):
    return await app.catalog.read(unembedded.count, "handbook")


async def test_every_page_answers_before_any_is_embedded_and_says_so(where, by_words):
    assert await waiting(by_words) == len(PAGES)
    answer = await ask(by_words, LAPTOPS)
    assert (answer.status, answer.degraded) == (
        "answered",
        ["learning"],
    ) and "3 years" in answer.text
    assert "hr-only/pay.md" not in found(await ask(by_words, PAY, "bo@example.com"))
    assert "88,000" in (await ask(by_words, PAY, "ana@example.com")).text
    assert "3 found only by" in await wiring.admin_services(by_words).status.describe(None)
    await embed_the_rest(by_words.base, "handbook")
    assert (await ask(by_words, LAPTOPS)).degraded == [] and not await waiting(by_words)
    assert found(await ask(by_words, "When is my notebook computer renewed?"))[0] == "laptops.md"


async def test_pages_that_a_search_found_are_embedded_first(cohere, by_words):
    await ask(by_words, PAY, "ana@example.com")
    await embed_the_rest(by_words.base, "handbook")
    assert "salary" in cohere.embedded[1]  # The first only told the size of a vector.


async def test_page_that_waits_is_found_among_many_that_are_embedded(company, cohere, monkeypatch):
    company.write({f"{n}.md": f"# Desk {n}\n\nWhere is desk {n} kept?" for n in range(80)})
    async with company.open() as app:
        await changes(app)
        monkeypatch.setattr(steps, "BATCH", 1)
        company.write({"new.md": "# Kayaks\n\nThe kayak is kept in the cellar."})
        company.write({"leave.md": PAGES["leave.md"].replace("25", "28")})
        await sync(app.base, app.sources["handbook"])
        assert await waiting(app) == 1  # The edited page keeps its place in the dense search.
        assert found(await ask(app, "Where is the kayak kept?"))[0] == "new.md"


async def test_embedder_that_fails_leaves_the_words_and_the_next_sync_goes_on(cohere, by_words):
    cohere.faults["embed"].extend([None, None, 400])
    assert "found by their words" in (await by_words.sync("handbook")).error
    assert 0 < await waiting(by_words) < len(PAGES)
    assert "3 years" in (await ask(by_words, LAPTOPS)).text
    await changes(by_words)
    assert (
        not await waiting(by_words) and len(cohere.embedded) == len({*cohere.embedded}) + 1
    )  # The refused one.


async def test_page_that_is_removed_while_it_is_embedded_leaves_nothing(
    company, cohere, by_words, monkeypatch
):
    embed = by_words.base.embedder.embed_passages

    async def remove_first(texts):
        if "salary" in texts[0]:
            company.page("hr-only/pay.md").unlink()
            assert (await sync(by_words.base, by_words.sources["handbook"])).removed == 1
        return await embed(texts)

    monkeypatch.setattr(by_words.base.embedder, "embed_passages", remove_first)
    await embed_the_rest(by_words.base, "handbook")
    unused = "SELECT text_hash FROM vectors EXCEPT SELECT text_hash FROM passages"
    assert company.sql(unused) == [("sample",)]
    assert not await by_words.catalog.read(dirty.of, "handbook")


def test_serve_embeds_what_its_sync_has_left(company, cohere):
    company.write({f"{n}.md": f"# Page {n}\n\nAbout thing {n}." for n in range(180)})
    with company.serving():
        until(lambda: "embedded" in company.log)
    assert not company.sql("SELECT 1 FROM documents WHERE embedding_priority >= 0")
    assert len({*cohere.embedded}) == 185


async def test_backup_from_before_the_embedding_is_restored_without_any(company, cohere, by_words):
    company.run("backup", "early.sqlite")
    company.run("restore", "early.sqlite", "--replace")
    assert cohere.embedded == ["sample"] and await waiting(by_words) == len(PAGES)
    assert "3 years" in (await ask(by_words, LAPTOPS)).text
