"""Answers and `doctor`, against model servers that each refuse something else."""

import asyncio
import json
import threading
import time

import pytest
from aiohttp import web

from bot import wiring
from bot.admin import doctor
from bot.answer.parts import Watcher
from bot.answer.types import Question
from knowledge.catalog import state
from knowledge.models.cohere import embedder as cohere_embedder
from tests.company import ask, changes
from tests.fakes.models import KEY

LEAVE = "How much annual leave do employees get?"
SERVED = '[models]\nembedder = "openai:e"\nchat = "openai:c"\nreranker = "none"\n'


@pytest.fixture
def server(company, openai):
    company.change_settings('path = "pages"', 'path = "pages"\nexperts = ["eli@example.com"]')
    company.add_settings(SERVED)
    company.change_settings("[answer]", '[answer]\njudge = "none"')
    return openai


async def answer_of(company, **how):
    async with company.open() as app:
        await changes(app)
        return await app.ask(Question(LEAVE, **how))


async def complaints(company):
    async with company.open() as app:
        await changes(app)
        found = [
            each
            async for each in doctor.examine(wiring.admin_services(app), app.live, app.answerer, {})
            if each.level != "ok"
        ]
    return [(each.level, each.text) for each in found]


@pytest.mark.parametrize("kind", ["reasoning", "gemini", "vllm"])
async def test_each_kind_of_server_writes_the_answer(company, server, kind):
    server.kind, server.context = kind, 2048
    answer = await answer_of(company)
    assert "25 days" in answer.text and answer.usage.total and not answer.degraded


async def test_tool_call_goes_back_with_its_signature(company, server):
    server.kind = "gemini"
    server.plans.append([("search", {"query": each}) for each in ("contractors", "laptops", "pay")])
    assert not (await answer_of(company, deep=True)).degraded
    messages = (each for body in server.sent_to("completions") for each in body["messages"])
    assert [len(each["tool_calls"]) for each in messages if "tool_calls" in each] == [3]


@pytest.mark.parametrize("kind", ["newest", "reasoning"])
@pytest.mark.parametrize("effort", [None, "minimal", "none", "low"])
async def test_effort_that_a_model_refuses_gives_way_to_one_that_it_takes(
    company, server, kind, effort
):
    server.kind = kind
    if effort:
        company.add_settings(f'chat_options.extra.reasoning_effort = "{effort}"')
    server.plans.append([("search", {"query": "contractors"})])
    assert not (await answer_of(company, deep=True)).degraded and not server.plans
    if effort == "low":  # Only the calls with tools do without it.
        assert server.sent_to("completions")[-1]["reasoning_effort"] == "low"


def embedded(server):
    return [text for body in server.sent_to("embeddings") for text in body["input"]]


async def test_known_embedder_gets_its_prefixes_and_an_index_keeps_its_own(company, server):
    company.change_settings("openai:e", "openai:nomic-embed-text")
    await answer_of(company)
    assert f"search_query: {LEAVE}" in embedded(server)
    assert any(e.startswith("search_document: ") and "25 days" in e for e in embedded(server))
    company.add_settings('embedder_options = { query_prefix = "Q: ", passage_prefix = "" }')
    server.requests.clear()
    assert not (await answer_of(company)).degraded and f"search_query: {LEAVE}" in embedded(server)
    assert any("other prefixes" in text for _, text in await complaints(company))
    company.run("reindex")
    assert not (await answer_of(company)).degraded and f"Q: {LEAVE}" in embedded(server)


async def test_index_from_before_prefixes_goes_on_without_them(company, server):
    company.change_settings("openai:e", name := "openai:nomic-embed-text")
    async with company.open() as app:
        await app.catalog.write(state.use, state.Collection.new(name, name))
    assert not (await answer_of(company)).degraded and LEAVE in embedded(server)
    assert not any(each.startswith("search_") for each in embedded(server))


async def test_embedder_that_is_swapped_under_its_name_is_noticed(company, server):
    await answer_of(company)
    server.is_swapped = True
    company.write({"parking.md": "Parking is free."})
    async with company.open() as app:
        assert "Run `footnote reindex`" in (await app.sync("handbook")).error
        assert "search" in (await ask(app, "How often are laptops replaced?")).degraded
    company.run("reindex")
    assert not (await answer_of(company)).degraded


@pytest.mark.parametrize("opening", ["", "<think>"])
async def test_reasoning_is_never_shown(company, server, opening):
    server.reasoning = (
        f"{opening}Employees get annual leave, I suppose [1]. Let me see.\n</think>\n"
    )
    async with company.open() as app:
        await changes(app)
        streamed = []
        answer = await app.ask(Question(LEAVE), Watcher(streamed.append))
        assert "25 days" in answer.text and "suppose" not in answer.text + "".join(streamed)
        server.script.append("NO_ANSWER")
        assert (await app.ask(Question(LEAVE))).status == "declined"


async def test_cold_model_loads_although_no_question_can_wait_for_it(company, server):
    company.add_settings('[models.chat_options]\ntimeout = "1s"')
    async with company.open() as app:
        await changes(app)
        await ask(app, LEAVE)
        server.load_seconds = 1.5
        assert (await ask(app, LEAVE)).degraded == ["write"]
        async with asyncio.timeout(20):
            while server.load_seconds:  # noqa: ASYNC110
                await asyncio.sleep(0.05)


@pytest.mark.parametrize(("provider", "call"), [("cohere", "chat"), ("server", "completions")])
async def test_page_is_quoted_once_the_first_words_are_overdue(request, company, provider, call):
    fake = request.getfixturevalue(provider)
    company.change_settings("[answer]", '[answer]\ndeadline = "10s"')
    async with company.open() as app:
        await changes(app)
        await app.warm_up()
        assert (await ask(app, LEAVE)).is_by_model
        fake.faults[call].append(7.0)  # That is within the time for the whole reply.
        answer = await ask(app, LEAVE)
    assert answer.degraded == ["write"] and answer.text.startswith("**Annual leave")


async def test_calls_wait_their_turn_and_carry_the_extra_fields(company, server):
    company.add_settings('[models.chat_options]\nparallel = 1\nextra = {reasoning_effort = "none"}')
    async with company.open() as app:
        await changes(app)
        await ask(app, LEAVE)  # From now on its search is cached.
        server.most_open_calls = 0
        server.faults["completions"].extend([0.05] * 6)
        answers = await asyncio.gather(*(ask(app, LEAVE) for _ in range(6)))
    assert server.most_open_calls == 1 and not any(each.degraded for each in answers)
    assert {each["reasoning_effort"] for each in server.sent_to("completions")} == {"none"}


async def test_embedder_waits_as_long_as_a_429_asks(company, server):
    server.faults["embeddings"].extend([429] * 3)
    async with company.open() as app:
        started = time.monotonic()
        assert await changes(app) == {"added": 3}
        assert time.monotonic() - started >= 3


@pytest.mark.parametrize("provider", ["cohere", "server"])
async def test_refusal_is_explained_without_the_key_or_the_page(request, company, provider, capfd):
    fake = request.getfixturevalue(provider)
    said = f"The region is closed. Key {KEY}. Input: Employees get 25 days of annual leave a year."
    body = {"message": said} if provider == "cohere" else {"error": {"message": said}}
    async with company.open() as app:
        await changes(app)
        refusal = web.Response(status=403, text=json.dumps(body), content_type="application/json")
        fake.faults["chat" if provider == "cohere" else "completions"].append(refusal)
        assert (await ask(app, LEAVE)).degraded == ["write"]
        for told in (
            await wiring.admin_services(app).status.describe(None),
            "".join(capfd.readouterr()),
        ):
            assert "The region is closed" in told and KEY not in told and "25 days" not in told


async def test_doctor_is_content_with_a_working_server(company, server):
    assert await complaints(company) == []


async def test_doctor_finds_that_tools_are_off_and_says_what_to_do(company, server):
    server.kind, server.context = "vllm", 32_000
    [(level, text)] = await complaints(company)
    assert level == "failed" and "--enable-auto-tool-choice" in text and "tools = false" in text
    company.add_settings("[models.chat_options]\ntools = false")
    assert await complaints(company) == []


@pytest.mark.parametrize(("kind", "level"), [("vllm", "failed"), ("ollama", "warning")])
async def test_doctor_finds_a_context_too_small_for_an_answer(company, server, kind, level):
    server.kind, server.context = kind, 1000
    [found] = await complaints(company)
    assert found[0] == level and "context" in found[1]


async def test_doctor_allows_a_model_no_longer_than_a_question_does(company, server):
    company.add_settings('[models.chat_options]\ntimeout = "1s"')
    server.faults["completions"].extend([None, 5.0])
    [(level, text)] = await complaints(company)
    assert level == "failed" and "`timeout` in [models.chat_options]" in text


async def test_doctor_warns_of_no_admins_and_no_links(company, server):
    company.change_settings('admins = ["ana@example.com"]', "")
    company.change_settings('url = "https://wiki.example.com/{path}"', "")
    admins, links = await complaints(company)
    assert "no admins" in admins[1] and "no links" in links[1]


async def test_cohere_streams_before_it_has_finished(cohere, app):
    more, streamed = threading.Event(), []
    cohere.script.append(["Employees get 25 days of annual leave a year. ", "Employees ", more])
    asking = asyncio.create_task(app.ask(Question(LEAVE), Watcher(streamed.append)))
    async with asyncio.timeout(10):
        while not streamed:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    more.set()
    assert "25 days" in streamed[0] and "25 days" in (await asking).text


@pytest.mark.parametrize("quirk", [{"takes_fast_citations": False}, {"thinks": True}])
async def test_cohere_cites_the_right_page_whatever_its_model(cohere, app, quirk):
    vars(cohere).update(quirk)
    answer = await ask(app, LEAVE)
    assert [each.hit.passage.headings[-1] for each in answer.citations] == ["Employees"]
    assert not answer.degraded


async def test_large_sync_leaves_questions_their_embeddings(company, cohere, monkeypatch):
    cohere.embeds_a_minute, cohere.minute = 200, 2
    monkeypatch.setattr(cohere_embedder, "_RATE_WINDOW", 2.2)
    company.add_settings("[models]\ncohere_embeds_per_minute = 100")
    async with company.open() as app:
        sync = asyncio.create_task(
            app.base.embedder.embed_passages([f"Text {n}" for n in range(200)])
        )
        while not cohere.embedded:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await asyncio.wait([sync], timeout=1)
        await app.base.embedder.embed_query(LEAVE)
        assert len(await sync) == 200
