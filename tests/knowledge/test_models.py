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
from knowledge.models.chat import Cited, Message, Reference, Text, TokenUsage
from knowledge.models.choice import ModelSettings
from knowledge.models.cohere.chat import CohereChat
from knowledge.models.cohere.reranker import CohereReranker
from knowledge.models.local import LocalEmbedder, LocalReranker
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
        provider.fake.faults[call] += [fault, fault]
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


@pytest.mark.parametrize("fault", [429, 503])
async def test_cohere_chat_is_tried_once_more_though_its_sdk_would_not(fault):
    with FakeCohere() as fake:
        fake.faults["chat"].append(fault)
        chat = CohereChat("m", fake.environment["CO_API_KEY"], fake.url, calls_tools=True)
        streamed = await events(chat)
        await chat.close()
    assert "".join(each.text for each in streamed if isinstance(each, Text)) == LEAVE


async def test_event_that_coheres_sdk_cannot_read_stays_out_of_the_log(caplog):
    with FakeCohere() as fake:
        fake.faults["chat"].append("garbled")
        chat = CohereChat("m", fake.environment["CO_API_KEY"], fake.url, calls_tools=True)
        await events(chat)
        await chat.close()
    assert "25 days" not in caplog.text


def test_coheres_sdk_is_not_imported_without_a_key():
    program = "import sys, bot.cli, bot.serve; sys.exit('cohere' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0


@pytest.mark.parametrize(("faults", "calls"), [([503], 2), ([429, 500], 2), ([400], 1)])
async def test_cohere_is_tried_once_more_after_a_failure_that_may_pass(faults, calls):
    with FakeCohere() as fake:
        fake.faults["rerank"] += faults
        reranker = CohereReranker("m", fake.environment["CO_API_KEY"], fake.url)
        if len(faults) < calls:
            assert await reranker.rerank("leave", [LEAVE]) == [1.0]
        else:
            with pytest.raises(ModelError, match=f"answered {faults[-1]}"):
                await reranker.rerank("leave", [LEAVE])
        await reranker.close()
    assert len(fake.requests) == calls


async def test_cohere_is_reached_through_the_proxy_in_the_environment(monkeypatch):
    with FakeCohere() as proxy, FakeCohere() as direct:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        for exempt in ("", "127.0.0.1"):
            monkeypatch.setenv("NO_PROXY", exempt)
            monkeypatch.setenv("no_proxy", exempt)
            reranker = CohereReranker("m", direct.environment["CO_API_KEY"], direct.url)
            await reranker.rerank(f"exempt {exempt}", [LEAVE])
            await reranker.close()
    assert [each["query"] for each in proxy.sent_to("rerank")] == ["exempt "]
    assert [each["query"] for each in direct.sent_to("rerank")] == ["exempt 127.0.0.1"]


async def test_mpnet_gives_its_publishers_similarities():
    """The figures are those of sentence-transformers' own example for this model."""
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    embedder = LocalEmbedder("sentence-transformers/all-mpnet-base-v2")
    weather, sunny, stadium = await embedder.embed_passages(texts)
    assert [weather @ sunny, weather @ stadium] == pytest.approx([0.6817, 0.0492], abs=0.02)
