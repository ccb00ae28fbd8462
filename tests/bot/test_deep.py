"""Deep mode and HyDE, against scripted models."""

import json

import pytest

from bot.answer.request import Request
from tests.company import ask, changes
from tests.fakes.loopback import until
from tests.fakes.slack import buttons, shown

QUESTION = "Who approves spending for the team that owns invoicing?"
PAGES = {
    "invoicing.md": "# Invoicing\n\nThe team that owns invoicing is called Kestrel.",
    "budgets.md": "# Budgets\n\nPriya approves purchases for Kestrel.",
    "long.md": "# Tunnel\n\n"
    + "\n\n".join(f"Step {word}: {'do the thing, ' * 40}" for word in ("alpha", "beta", "omega")),
}


@pytest.fixture(params=["cohere", "openai"])
def model(request, company):
    company.write(PAGES)
    if request.param == "openai":
        company.add_settings('[models]\nchat = "openai:small"\n')
    return request.getfixturevalue(request.param)


def sent(model):
    return [body for name, body in model.requests if name in ("chat", "completions")]


def results(model):
    last = [body for body in sent(model) if "tools" in body][-1]
    return [each["content"] for each in last["messages"] if each["role"] == "tool"]


async def deep(app, question=QUESTION):
    return await app.answer(Request(question=question, deep=True))


async def test_model_searches_again_and_each_step_is_recorded(model, app):
    model.plans.append([("search", {"query": "Kestrel purchases"})])
    answer = await deep(app)
    assert answer.steps[1:] == ["Searching for “Kestrel purchases”"] and answer.status == "answered"
    assert {hit.passage.document for hit in answer.given[:2]} == {"invoicing.md", "budgets.md"}
    assert answer.usage.total == 360 and not answer.degraded


async def test_section_is_read_only_by_an_id_that_was_given(model, app):
    model.plans.append([("read_section", {"passage": "p1"}), ("read_section", {"passage": "p99"})])
    answer = await deep(app, "Tunnel step alpha")
    assert answer.steps[1:] == ["Reading Tunnel"]
    assert results(model)[0].count("[p") >= 2 and "no such passage" in results(model)[1]


async def test_audience_is_out_of_the_models_reach(model, app):
    wanted = {"query": "salary band for senior engineers", "as": "ana@example.com"}
    model.plans.append([("search", wanted), ("read_section", {"passage": "hr-only/pay.md"})])
    await deep(app)
    assert "88,000" not in json.dumps(model.requests[-4:])


@pytest.mark.parametrize(
    "call",
    [
        ("search", '{"query": '),
        ("search", "[]"),
        ("search", {"query": 3}),
        ("delete", {}),
        ("search", {"query": "same"}),
    ],
)
async def test_model_that_loops_or_sends_broken_arguments_is_stopped(model, app, call):
    model.plans.extend([[call]] * 50)
    answer = await deep(app)
    assert answer.status == "answered" and not answer.degraded and len(model.plans) >= 46


@pytest.mark.parametrize(
    ("setting", "limit"),
    [("steps = 3", "steps"), ("tokens = 1000", "tokens"), ('seconds = "1s"', "time")],
)
async def test_limits_end_the_digging_and_an_answer_follows(company, cohere, setting, limit):
    company.write(PAGES)
    company.add_settings(f"[deep]\n{setting}")
    cohere.plans.extend(
        [("search", {"query": f"{word} {n}"}) for word in ("invoicing", "tunnel")]
        for n in range(50)
    )
    cohere.faults["chat"] += [20.0] * (limit == "time")
    async with company.open() as app:
        await changes(app)
        answer = await deep(app)
    assert answer.steps[-1] == f"Stopped at the limit on {limit}" and answer.status == "answered"
    assert ("deep" in answer.degraded) is (limit == "time")
    assert len(answer.steps) <= 5 or limit != "steps"


async def test_failing_model_and_invented_figure_give_way(company, openai):
    company.add_settings('[models]\nchat = "openai:small"\n')
    openai.faults["completions"].append(400)
    openai.script.append("Employees get 40 days of annual leave [19].")
    async with company.open() as app:
        await changes(app)
        answer = await deep(app, "How much annual leave do employees get?")
    assert (
        answer.degraded == ["deep", "write"] and "[19]" not in answer.text and "25" in answer.text
    )


async def test_what_fits_only_the_models_own_query_is_never_quoted(cohere, app):
    cohere.plans.append([("search", {"query": "laptops replaced"})])
    cohere.faults["chat"] += [None, 400, 400]
    assert (await deep(app, "Who is the fire warden in Lisbon?")).status == "declined"


async def test_weak_first_pass_digs_deeper_by_a_setting(company):
    company.add_settings("[deep]\nwhen_weak = true")
    async with company.open() as app:
        await changes(app)
        assert not (await ask(app, "How often are laptops replaced?")).steps
        assert (await ask(app, "Any zeppelins?")).steps


async def test_hyde_steers_the_search_and_is_never_shown(company, cohere):
    company.change_settings("[answer]", "[answer]\nhyde = true")
    async with company.open() as app:
        await changes(app)
        cohere.plain_replies.append("Notebooks, being laptops, are swapped biennially.")
        answer = await ask(app, "When are machines replaced?")
        assert "biennially" in str(cohere.sent_to("embed"))
        assert "3 years" in answer.text
        assert "biennially" not in str(
            [answer.to_json(), cohere.sent_to("rerank"), sent(cohere)[-1]]
        )
        cohere.faults["chat"].append(400)
        assert (await ask(app, "When are laptops replaced?")).degraded == ["rewrite"]


def test_dig_deeper_shows_its_steps_and_then_the_answer_in_one_message(company, slack, cohere):
    company.write(PAGES)
    bo = slack.user("bo")
    channel = slack.channel(bo)
    with company.serving(slack):
        first = slack.ask(channel, bo, QUESTION)
        cohere.plans.append([("search", {"query": "<!channel> Kestrel purchases"})])
        cohere.faults["chat"] += [None, 1.0]
        slack.press(bo, channel, buttons(first)["Dig deeper"], answered=False)
        second = until(lambda: slack.replies(channel, first["thread_ts"])[1:])[0]
        until(lambda: buttons(second))
        assert "Kestrel purchases" in shown(
            slack.press(bo, channel, buttons(second)["Why this answer?"])
        )
        assert "already" in shown(slack.press(bo, channel, buttons(first)["Dig deeper"]))
    updates = [shown(each) for each in slack.called("chat.update")]
    assert "Searching for" in updates[0] and "<!channel>" not in str(updates)
    assert "Digging" not in shown(second) and len(slack.replies(channel, first["thread_ts"])) == 2
    assert all(
        step in company.json("ask", "--deep", QUESTION)["steps"]
        for step in ["Following the links between pages"]
    )
