"""Answers with a chat model, and every fallback."""

from datetime import UTC, datetime

import pytest

from tests.company import ask, found
from tests.fakes.qdrant import FakeQdrant

LEAVE = "How much annual leave do employees get?"
THREAD = [LEAVE, "Employees get 25 days [1]."]


@pytest.fixture
def self_hosted(company, openai):
    company.add_settings('[models]\nchat = "openai:any"')
    return openai


@pytest.fixture
def hasty(company):
    """A step then has 3 s. With less, a busy machine makes a sound one fail too."""
    company.change_settings("[answer]", '[answer]\ndeadline = "21s"')


async def test_cohere_writes_from_documents_and_its_citations_become_numbers(cohere, app):
    cohere.script.append("You get 25 days a year.")
    answer = (await ask(app, LEAVE)).to_json()
    assert answer["text"] == "You get 25 days a year [1]."
    assert answer["citations"] == [
        {
            "n": 1,
            "source": "handbook",
            "document": "leave.md",
            "title": "Annual leave",
            "section": "Employees",
            "url": "https://wiki.example.com/leave.md#employees",
            "quote": "Employees get 25 days of annual leave a year.",
        }
    ]
    assert answer["tokens"] == {"input": 100, "output": 20}
    assert "88,000" not in str(cohere.sent_to("rerank") + cohere.sent_to("chat"))


async def test_model_rewrites_a_follow_up(cohere, app):
    answer = await ask(app, "and for contractors?", history=["Is leave unpaid?", "No."])
    assert (answer.query, answer.degraded) == ("Is leave unpaid? and for contractors?", [])


async def test_follow_up_needs_no_model(app):
    answer = await ask(app, "and for contractors?", history=THREAD)
    assert answer.citations[0].hit.passage.section == "Contractors"


async def test_change_of_subject_is_not_dragged_back(app):
    assert (
        found(await ask(app, "How often are laptops replaced?", history=THREAD))[0] == "laptops.md"
    )


@pytest.mark.parametrize("fault", [400, "nonsense", 30.0])
@pytest.mark.parametrize(
    ("call", "step"), [("embed", "search"), ("rerank", "rerank"), ("chat", "write")]
)
async def test_each_failing_step_falls_back_and_is_named(hasty, cohere, app, call, step, fault):
    cohere.faults[call] += [fault] * (2 if call == "embed" else 1)  # The intent is read first.
    answer = await ask(app, LEAVE)
    assert (answer.status, answer.degraded) == ("answered", [step])
    assert "25 days" in answer.text
    assert (await ask(app, LEAVE)).cached is (step == "write")


async def test_failing_rewrite_falls_back_to_the_thread_as_it_is(cohere, app):
    cohere.faults["chat"] += [500, 500]
    answer = await ask(app, "and for contractors?", history=THREAD)
    assert (answer.status, answer.degraded) == ("answered", ["rewrite"])


@pytest.mark.parametrize("fault", ["cut", "ERROR", "uncited"])
async def test_unfinished_or_uncited_prose_gives_way_to_quotes(cohere, app, fault):
    cohere.script.append("Take as much as you like.")
    cohere.faults["chat"].append(fault)
    answer = await ask(app, LEAVE)
    assert answer.degraded == ["write"]
    assert "as you like" not in answer.text


async def test_model_that_finds_no_answer_declines_and_names_the_closest_pages(cohere, app):
    cohere.script.append("NO_ANSWER")
    answer = await ask(app, LEAVE)
    assert (answer.status, answer.citations) == ("declined", [])
    assert "#ask-people" in answer.text
    assert [hit.passage.document for hit in answer.closest] == ["leave.md"]


@pytest.mark.parametrize("question", ["sdkfj qwpoe zzxcv", "Who won the 1998 World Cup?", "?!"])
async def test_nonsense_is_declined_with_no_sources(app, question):
    answer = await ask(app, question)
    assert (answer.status, answer.citations, answer.closest) == ("declined", [], [])


async def test_model_is_told_what_day_it_is(self_hosted, app):
    before = datetime.now(UTC).date()
    await ask(app, LEAVE)
    days = (before, datetime.now(UTC).date())
    assert any(f"Today is {each:%A}, {each}" in str(self_hosted.requests) for each in days)


async def test_self_hosted_models_marks_become_citations(self_hosted, app):
    self_hosted.script.append("<think>Is it 30? [2]</think>\nEmployees get 25 days of leave. [1]")
    answer = await ask(app, LEAVE)
    assert (answer.text, answer.degraded) == ("Employees get 25 days of leave [1].", [])


@pytest.mark.parametrize(
    "written",
    [
        "Employees get 40 days of leave [1].",
        "[1] Annual leave > Contractors\nContractors get 10 unpaid days of leave.",
        "Managers decide this in the spring meeting [1].",
    ],
)
async def test_copied_or_invented_text_falls_back_to_quotes(self_hosted, app, written):
    self_hosted.script.append(written)
    answer = await ask(app, LEAVE)
    assert answer.degraded == ["write"]
    assert "Employees get 25 days of annual leave a year." in answer.text


async def test_model_that_cites_nothing_is_shown_above_the_pages_own_words(self_hosted, app):
    self_hosted.script.append("Laptops are replaced every 3 years.")
    answer = await ask(app, "How often are laptops replaced?")
    assert answer.text == (
        "Laptops are replaced every 3 years [1].\n\nThe pages say:\n\n"
        "**Laptops**\nLaptops are replaced every 3 years. Contractors bring their own. [1]"
    )
    assert (len(answer.citations), answer.degraded) == (1, [])


async def test_budget_drops_the_lowest_passages_whole(company, cohere):
    company.write(
        {f"{n}.md": f"# Note {n}\n\n{f'Employees take leave {n}. ' * 20}" for n in range(5)}
    )
    company.change_settings("[answer]", "[answer]\ncontext_tokens = 300")
    async with company.open() as app:
        await app.sync("handbook")
        answer = await ask(app, LEAVE)
    given = [each["data"]["text"] for each in cohere.sent_to("chat")[0]["documents"]]
    assert given == [hit.passage.text for hit in answer.given]
    assert len(answer.dropped) > 3
    assert min(hit.score for hit in answer.given) >= max(hit.score for hit in answer.dropped)


async def test_writer_gets_a_whole_section_with_its_place_and_date(company, self_hosted):
    filler = [f"Note {n} is about the plants in the hall. " * 12 for n in range(3)]
    text = "\n\n".join(
        ["Sabbaticals last 6 weeks.", *filler, "Form Z9 must be signed by a director."]
    )
    others = {f"{n}.md": f"# Sabbatical story {n}\n\nA sabbatical is restful." for n in range(8)}
    page = f"---\ndate: 2026-03-01\n---\n# Time off\n\n## Breaks\n\n{text}\n\n## Rooms\n\nBook one."
    company.write({"Spain/time-off.md": page, **others})
    self_hosted.script.append("Form Z9 must be signed by a director [1].")
    async with company.open() as app:
        await app.sync("handbook")
        await app.warm_up()
        answer = await ask(app, "How many weeks do sabbaticals last?")
    prompt = self_hosted.sent_to("completions")[0]["messages"][-1]["content"]
    first = prompt.partition("\n\n[2] ")[0]
    assert first.split() == f"[1] Spain > Time off > Breaks (updated 2026-03-01) {text}".split()
    [citation] = answer.citations
    assert "Form Z9" in citation.quote and "6 weeks" not in citation.hit.passage.text


@pytest.mark.parametrize(
    ("missing", "note"),
    [
        ("MISSING: who runs payroll", "`who runs payroll`"),
        ("**MISSING:** payroll. Ask Eve at 555-0100.", "the rest of the question."),
    ],
)
async def test_writer_may_answer_in_part_and_name_the_rest(self_hosted, app, missing, note):
    self_hosted.script.append(f"Employees get 25 days of leave [1].\n\n{missing}")
    answer = await ask(app, "How much annual leave do employees get, and who runs payroll?")
    assert answer.text == f"Employees get 25 days of leave [1].\n\nI found no sure answer to {note}"
    assert (answer.status, answer.degraded) == ("answered", [])


@pytest.mark.parametrize("written", ["{}\nMISSING: none", "{}\nMissing:", "MISSING: n/a\n{}"])
async def test_nothing_is_said_of_a_missing_part_that_is_none(self_hosted, app, written):
    self_hosted.script.append(written.format(answer := "Employees get 25 days of leave [1]."))
    assert (await ask(app, LEAVE)).text == answer


async def test_vector_store_that_restarts_answers_the_next_question(company):
    with FakeQdrant() as qdrant:
        company.environment["QDRANT_URL"] = qdrant.url
        async with company.open() as app:
            await app.sync("handbook")
            await app.warm_up()
            qdrant.stop()
            failed = await ask(app, LEAVE)
            assert (failed.status, "Qdrant" in failed.text) == ("error", True)
            qdrant.start()
            assert "25 days" in (await ask(app, LEAVE)).text
