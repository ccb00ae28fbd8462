"""One suite for each kind of model, run against every provider."""

import os
import subprocess
import sys
from contextlib import ExitStack

import huggingface_hub
import pytest

from bot.environment import Environment
from bot.providers import Providers
from knowledge.errors import ModelError
from knowledge.models.chat import Cited, Message, Reference, Text, TokenUsage, complete
from knowledge.models.choice import ChatOptions, ModelSettings
from knowledge.models.cohere.chat import CohereChat
from knowledge.models.cohere.reranker import CohereReranker
from knowledge.models.http import Endpoint
from knowledge.models.local import LocalEmbedder, LocalReranker
from knowledge.network import Network
from tests.company import ROOT
from tests.fakes.models import FakeCohere, FakeOpenAI

LIVE = pytest.param("live", marks=pytest.mark.live)
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
LEAVE, LAPTOPS = "Annual leave lasts 25 days.", "Laptops are replaced every three years."
REFERENCE = Reference("p1", "Leave", "", LEAVE)
QUESTION = [Message("user", "How long is annual leave?")]


@pytest.fixture
def provider(request):
    """Gives the Providers that choose it for a role, with its fake as `fake`."""
    with ExitStack() as stack:
        fake, environment, choice = None, {}, request.param
        if choice == "live":
            environment, choice = dict(os.environ), "cohere"
            environment.get("CO_API_KEY") or pytest.skip("CO_API_KEY is not set")
        elif choice in ("cohere", "openai:any"):
            fake = stack.enter_context(FakeCohere() if choice == "cohere" else FakeOpenAI())
            environment = fake.environment

        def providers(role, **changes):
            return Providers(ModelSettings(**{role: choice}), Environment(environment | changes))

        providers.fake = fake
        yield providers


def with_each(*choices):
    return pytest.mark.parametrize("provider", choices, indirect=True)


def embedder_of(providers):
    return providers.embedder(providers.chosen("embedder"))


async def events(chat):
    return [event async for event in chat.stream(QUESTION, [REFERENCE], max_tokens=200)]


@with_each("local", "local:Xenova/all-MiniLM-L6-v2", "cohere", "openai:any", LIVE)
async def test_embedder_puts_a_question_near_its_answer(provider):
    embedder = embedder_of(provider("embedder"))
    vectors = await embedder.embed_passages([*[LAPTOPS] * 100, LEAVE, "overlong " * 600])
    query = await embedder.embed_query("How long is annual leave?")
    assert max(range(102), key=lambda n: vectors[n] @ query) == 100
    assert query @ query == pytest.approx(1, abs=1e-4)


@with_each("local", "cohere", LIVE)
async def test_reranker_scores_in_the_order_given(provider):
    reranker = provider("reranker").rerankers()[0]
    low, high, _ = await reranker.rerank("How long is annual leave?", [LAPTOPS, LEAVE, "x " * 900])
    assert 0 <= low < 0.2 < high <= 1


@with_each("cohere", "openai:any", LIVE)
async def test_chat_streams_text_and_usage_and_cites_if_it_says_so(provider):
    chat = provider("chat").chat()
    streamed = await events(chat)
    assert "25" in "".join(each.text for each in streamed if isinstance(each, Text))
    assert {each.references for each in streamed if isinstance(each, Cited)} == (
        {(0,)} if chat.cites else set()
    )
    assert isinstance(streamed[-1], TokenUsage)
    assert streamed[-1].output_tokens > 0


@with_each("cohere", "openai:any")
@pytest.mark.parametrize("fault", ["cut", "nonsense", 500, 429])
async def test_broken_stream_is_an_error_and_not_a_short_answer(provider, fault):
    for call in ("chat", "completions"):
        provider.fake.faults[call] += [fault] * 3
    with pytest.raises(ModelError):
        await events(provider("chat").chat())


@with_each("cohere", "openai:any")
async def test_wrong_key_is_named_and_not_shown(provider):
    wrong = provider("embedder", CO_API_KEY="s3cret", OPENAI_API_KEY="s3cret")
    with pytest.raises(ModelError, match=r"401\. Check \w+_API_KEY") as raised:
        await embedder_of(wrong).embed_passages([LEAVE])
    assert "s3cret" not in str(raised.value)


@with_each("cohere", "openai:any")
async def test_embedding_sits_out_a_rate_limit_and_refuses_nonsense(provider):
    for call in ("embed", "embeddings"):
        provider.fake.faults[call].extend([429, 429, None, "nonsense"])
    embedder = embedder_of(provider("embedder"))
    assert len(await embedder.embed_passages([LEAVE])) == 1
    with pytest.raises(ModelError, match="could not be understood"):
        await embedder.embed_passages([LEAVE])


async def test_graph_built_from_safetensors_agrees_with_a_published_export():
    published = await LocalEmbedder("Xenova/all-MiniLM-L6-v2").embed_query(LEAVE)
    exact = await LocalEmbedder(MINILM, quantize=False).embed_query(LEAVE)
    assert exact @ published > 0.9999
    assert await LocalEmbedder(MINILM).embed_query(LEAVE) @ published > 0.98


async def test_model_in_a_folder_is_the_same_model(tmp_path, monkeypatch):
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (tmp_path / name).symlink_to(huggingface_hub.hf_hub_download(MINILM, name))
    from_hub = await LocalEmbedder(MINILM).identity()
    monkeypatch.setenv("XDG_CACHE_HOME", f"{tmp_path}-cache")
    assert await LocalEmbedder(str(tmp_path)).identity() == from_hub


async def test_folder_without_a_model_says_what_it_lacks(tmp_path):
    with pytest.raises(ModelError, match=r"lacks config\.json"):
        await LocalReranker(str(tmp_path)).load()


@with_each("cohere", "openai:any")
@pytest.mark.parametrize("fault", [429, 503])
async def test_chat_is_tried_again_after_a_refusal_that_may_pass(provider, fault):
    provider.fake.faults["chat"].append(fault)
    provider.fake.faults["completions"].append(fault)
    streamed = await events(provider("chat").chat())
    assert "".join(each.text for each in streamed if isinstance(each, Text)).startswith(LEAVE)


def at(fake):
    return Endpoint(fake.url, fake.key, "CO_API_KEY", None, Network({}))


@pytest.mark.parametrize("model", ["command-a-reasoning-08-2025", "our-deployment"])
async def test_cohere_model_that_reasons_is_told_not_to_unless_that_is_asked_for(model):
    with FakeCohere() as fake:
        fake.thinks = True
        chat = CohereChat(model, at(fake), ChatOptions())
        if "reasoning" not in model:  # Its first reply gives it away.
            await events(chat)
        assert (await complete(chat, QUESTION, max_tokens=50)).text
        extra = {"thinking": {"type": "enabled", "token_budget": 500}}
        await events(CohereChat(model, at(fake), ChatOptions(extra=extra)))
    assert fake.sent_to("chat")[-1]["thinking"] == extra["thinking"]


async def test_event_from_cohere_that_cannot_be_read_is_a_failure_that_quotes_nothing(caplog):
    with FakeCohere() as fake:
        fake.faults["chat"].append("garbled")
        chat = CohereChat("m", at(fake), ChatOptions())
        with pytest.raises(ModelError, match="could not be understood") as failure:
            await events(chat)
        await chat.close()
    assert "25 days" not in caplog.text + str(failure.value)


def test_coheres_sdk_is_not_imported_without_a_key():
    program = "import sys, bot.cli, bot.serve; sys.exit('cohere' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0


@pytest.mark.parametrize(("faults", "calls"), [([503], 2), ([429, 500], 2), ([400], 1)])
async def test_cohere_is_tried_once_more_after_a_failure_that_may_pass(faults, calls):
    with FakeCohere() as fake:
        fake.faults["rerank"] += faults
        reranker = CohereReranker("m", at(fake))
        if len(faults) < calls:
            assert await reranker.rerank("leave", [LEAVE]) == [1.0]
        else:
            with pytest.raises(ModelError, match=f"answered {faults[-1]}"):
                await reranker.rerank("leave", [LEAVE])
        await reranker.close()
    assert len(fake.requests) == calls


async def test_each_of_coheres_roles_can_have_an_address_and_a_key_of_its_own():
    with FakeCohere() as azure, FakeCohere() as own:
        azure.root, azure.key, own.key = "/providers/cohere", "azure-key", "none"
        variables = {
            "CO_RERANKER_URL": f"{azure.url}/providers/cohere/v2/rerank",  # As Azure shows it.
            "CO_RERANKER_KEY": azure.key,
            "CO_CHAT_URL": own.url,
        }
        settings = ModelSettings(chat_options=ChatOptions(self_hosted=True))
        assert Providers(settings, Environment(variables)).chosen("embedder").startswith("local:")
        providers = Providers(settings, Environment(variables, CO_API_KEY="for-cohere-alone"))
        reranker, chat = providers.rerankers()[0], providers.chat()
        assert await reranker.rerank("leave", [LEAVE]) == [1.0] and await events(chat)
    assert (reranker.is_outside, chat.is_outside) == (True, False)


def test_coheres_own_service_is_outside_whatever_the_settings_say():
    settings = ModelSettings(self_hosted=True, chat_options=ChatOptions(self_hosted=True))
    assert Providers(settings, Environment(CO_API_KEY="k")).chat().is_outside
    own = Environment(CO_API_URL="https://cohere.corp.example", CO_API_KEY="k")
    assert not Providers(ModelSettings(self_hosted=True), own).rerankers()[0].is_outside
    assert Providers(ModelSettings(), own).rerankers()[0].is_outside


async def test_mpnet_gives_its_publishers_similarities():
    """The figures are those of sentence-transformers' own example for this model."""
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    embedder = LocalEmbedder("sentence-transformers/all-mpnet-base-v2")
    weather, sunny, stadium = await embedder.embed_passages(texts)
    assert [weather @ sunny, weather @ stadium] == pytest.approx([0.6817, 0.0492], abs=0.02)
