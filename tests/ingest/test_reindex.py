import shutil

import pytest

from bot.admin.reports.status import settings_notices
from ingest.sync.reindex import reindex
from knowledge.catalog import passages, state
from knowledge.errors import ModelError
from tests.company import ask
from tests.fakes.models import FakeCohere

LAPTOPS = "How often are laptops replaced?"


async def test_key_added_later_mixes_no_vectors_until_a_reindex(company):
    async with company.open() as app:
        await app.sync("handbook")
    with FakeCohere() as cohere:
        company.environment |= cohere.environment
        company.write({"new.md": "# Parking\n\nParking is free."})
        async with company.open() as app:
            assert (
                "footnote reindex"
                in (await settings_notices(app.base, app.people, app.environment))[0]
            )
            assert (await app.sync("handbook")).added == 1
            answer = await ask(app, LAPTOPS)
            assert (answer.status, answer.degraded, cohere.sent_to("embed")) == ("answered", [], [])

            shutil.rmtree(company.page(""))
            cohere.faults["embed"].append(401)
            with pytest.raises(ModelError):
                await reindex(app.base, {"handbook"})
            assert (await ask(app, "Is parking free?")).status == "answered"

            assert await reindex(app.base, {"handbook"}) == 5
            assert (await ask(app, LAPTOPS)).status == "answered"
            assert (
                await settings_notices(app.base, app.people, app.environment),
                cohere.sent_to("embed")[-1]["input_type"],
            ) == (
                [],
                "search_query",
            )
    assert len(list(company.folder.glob(".footnote/index/footnote_*"))) == 1


async def test_key_taken_away_leaves_keyword_search(company, cohere):
    async with company.open() as app:
        await app.sync("handbook")
    company.environment.clear()
    async with company.open() as app:
        await app.warm_up()
        answer = await ask(app, LAPTOPS)
    assert (answer.status, answer.degraded) == ("answered", ["search"])


async def test_other_model_under_the_same_name_is_refused_until_a_fresh_reindex(
    company, cohere, app
):
    cohere.dimensions = 64
    company.write({"new.md": "# Parking\n\nParking is free."})
    assert "reindex --fresh" in (await app.sync("handbook")).error
    await reindex(app.base, {"handbook"}, fresh=True)
    assert (await app.sync("handbook")).added == 1


async def test_passages_are_cut_again_for_an_embedder_with_a_lower_limit(company, openai):
    company.write({"long.md": "# Long\n\n" + "International responsibilities continue. " * 45})
    async with company.open() as app:
        await app.sync("handbook")
        before = await app.catalog.read(state.get)
    company.add_settings('[models]\nembedder = "openai:small"')
    async with company.open() as app:
        await reindex(app.base, {"handbook"})
        cut = await app.catalog.read(passages.of_documents, "handbook", ["long.md"])
        assert max(app.base.embedder.count_tokens(each.search_text) for each in cut) <= 256
        assert (await app.catalog.read(state.get)).generation != before.generation
