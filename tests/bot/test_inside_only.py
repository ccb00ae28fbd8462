"""`external_models = false`: no outside provider gets a word of the source."""

import pytest

from bot.environment import Environment
from bot.providers import Providers
from ingest.sync.reindex import reindex
from knowledge.models.choice import ModelSettings
from tests.company import ask, changes

MERGER = "When does the merger close?"


@pytest.fixture
def board(company, cohere):
    company.write(
        {
            "../board/deal.md": "# Zebrafish\n\nThe merger with Quokka closes in March. "
            "Employees keep their leave."
        }
    )
    company.add_settings(
        '[sources.board]\ntype = "folder"\npath = "board"\nexternal_models = false\n'
    )
    yield
    assert not [word for word in ("zebrafish", "quokka") if word in str(cohere.requests).lower()]


@pytest.mark.parametrize("models", ["", '[models]\nembedder = "local"'])
async def test_it_is_found_and_quoted_and_other_questions_still_get_prose(
    company, cohere, board, models
):
    company.add_settings(models)
    async with company.open() as app:
        await changes(app), await changes(app, "board")
        await reindex(app.base, {"handbook", "board"})
        await app.warm_up()
        answer = await ask(app, MERGER)
        assert ("Quokka closes in March" in answer.text, answer.degraded) == (True, [])
        assert cohere.sent_to("chat") == []
        await ask(app, "does the quokak merger close?")
        assert "25 days" in (await ask(app, "How much annual leave do employees get?")).text
        assert cohere.sent_to("chat")[-1]["documents"]


async def test_self_hosted_model_may_write_from_it(company, board, openai):
    company.add_settings('[models]\nchat = "openai:any"')
    async with company.open() as app:
        await changes(app, "board")
        await app.warm_up()
        assert (await ask(app, MERGER)).usage.output_tokens > 0
    assert "Quokka" in str(openai.requests)


def test_its_answers_are_not_passed_on_as_context(company, board, slack):
    direct = slack.direct(bo := slack.user("bo"))
    with company.serving(slack):
        slack.say(direct, bo, MERGER)
        slack.say(direct, bo, "and are laptops replaced?")
        assert "Quokka" in slack.reply(direct)
        slack.reply(direct, number=2)


@pytest.mark.parametrize(
    ("host", "declared", "is_outside"),
    [
        ("localhost", None, False),
        ("10.1.2.3", None, False),
        ("llm.example.com", None, True),
        ("llm.example.com", True, False),
        ("localhost", False, True),
    ],
)
def test_compatible_server_counts_as_outside_unless_shown_to_be_the_companys(
    host, declared, is_outside
):
    settings = ModelSettings(chat="openai:any", self_hosted=declared)
    assert (
        Providers(settings, Environment(OPENAI_BASE_URL=f"http://{host}/v1")).chat().is_outside
        is is_outside
    )
