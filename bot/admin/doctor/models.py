"""Call each model as a question would: with as much text, the same tools and the same time.

The text is made up, so that no page leaves the machine for a check.
"""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.admin.doctor.findings import Verdict
from bot.answer import deep, plan
from bot.answer.crisis.screen import Screen
from bot.answer.parts import Parts
from bot.answer.warm_up import load_models
from bot.answer.write.judges import ClaimCheck, judge_named
from bot.answer.write.pack import MAX_PASSAGES, pack
from bot.answer.write.writer import write
from knowledge.document import Hit, Passage
from knowledge.errors import ModelError, UnusableError
from knowledge.models import RemoteEmbedder, estimate_tokens
from knowledge.models.chat import Chat, Message, complete
from knowledge.search.engine import Search

_QUESTION = "When does the library open on weekdays?"
_FACT = "The library opens at 9 on weekdays."
_FILLER = "Shelf {n} holds the maps and reports that the survey team brought back from its trips. "
_PASSAGE_TOKENS = 256


async def embedder(search: Search) -> Verdict:
    """Try the embedder on made-up text."""
    model = search.base.embedder
    await model.identity()
    await model.warm_up()
    async with _within(search.timeouts.embedder, "embedder", "Embedding a question"):
        vector = await model.embed_query(_QUESTION)
    if isinstance(model, RemoteEmbedder):  # A server may refuse a sync's batches for their size.
        batch = _hits(model.texts_per_call, model.max_tokens)
        await model.embed_passages([hit.passage.search_text for hit in batch])
    return "ok", f"{model.name}, {len(vector)} dimensions"


async def reranker(search: Search) -> Verdict:
    """Try the reranker on made-up passages."""
    if not search.rerankers:
        return "ok", "none"
    model = search.rerankers[0]
    await model.load()
    hits = _hits(search.settings.candidates or model.candidates, _PASSAGE_TOKENS)
    async with _within(search.timeouts.reranker, "reranker", f"Reranking {len(hits)} passages"):
        await model.rerank(_QUESTION, [hit.passage.search_text for hit in hits])
    return "ok", model.name


async def crisis_screen(screen: Screen) -> Verdict:
    """Try the model that helps to recognise a message about danger to a life."""
    problem = "The other local models are folders, so its own is not downloaded."
    try:
        await screen.load()
        if screen.embedder:
            return "ok", screen.embedder.name
    except ModelError as error:
        problem = str(error)
    return "warning", f"It goes by words alone, and misses more messages about danger. {problem}"


async def chat(parts: Parts) -> list[Verdict]:
    """Try the chat model on a made-up prompt of full size."""
    if not (model := parts.chat):
        return [("ok", "none, so answers are quotes")]
    await asyncio.gather(model.warm_up(), load_models(parts))
    outcomes = [*await _rewrites(parts, model), *await _writes(parts, model, room=1)]
    if model.calls_tools:
        outcomes += await _calls_tools(parts, model)
    if not outcomes:
        try:
            outcomes += await _writes(parts, model, room=2)
        except ModelError as error:
            outcomes.append(("warning", f"Deep mode will quote, since it reads more. {error}"))
    return outcomes or [("ok", model.name)]


async def _rewrites(parts: Parts, model: Chat) -> list[Verdict]:
    thread = [Message("user", _QUESTION), Message("assistant", _FACT)]
    try:
        async with _within(parts.search.timeouts.chat, "chat", "Rewriting a follow-up"):
            await plan.with_model(model, "And on Saturdays?", thread)
    except UnusableError as error:
        return [("warning", f"Follow-up questions may be understood less well. {error}")]
    return []


async def _writes(parts: Parts, model: Chat, *, room: int) -> list[Verdict]:
    """Deep mode has twice the `room`. The answer stands first, where a server cuts a prompt."""
    timeouts, tokens = parts.search.timeouts, parts.settings.context_tokens
    hits = _hits(MAX_PASSAGES * room, tokens // MAX_PASSAGES)
    extracts, _ = pack(hits, {}, budget=sys.maxsize)
    check = ClaimCheck(judge_named(parts.settings.judge, model, parts.entailment), timeouts.chat)
    seconds = timeouts.writing + (parts.deep.seconds if room > 1 else 0)
    problem = f"{model.name} found no answer where there was one."
    try:
        async with _within(seconds, "chat", "Writing an answer"):
            if (await write(model, _QUESTION, extracts, check, lambda _: None)).citations:
                return []
    except UnusableError as error:
        problem = str(error)
    advice = (
        f"The model may be too weak, or its server may cut a prompt of {tokens * room:,} tokens "
        "short. Give it a larger context, or lower `context_tokens` in [answer]."
    )
    return [("warning", f"{problem} {advice}")]


async def _calls_tools(parts: Parts, model: Chat) -> list[Verdict]:
    """Two turns, since a server may take the tools and then refuse its own model's call."""
    messages = [Message("user", f"Search the wiki for this: {_QUESTION}")]
    tools, limit = deep.TOOLS, deep.REPLY_TOKENS
    advice = "Enable them on the server, or set tools = false in [models.chat_options]."
    try:
        async with asyncio.timeout(parts.deep.seconds):
            calls = (await complete(model, messages, tools, max_tokens=limit)).calls
            if not calls:
                return [("warning", f"{model.name} called no tool when asked to. {advice}")]
            messages.append(Message("assistant", "", calls))
            messages += [Message("tool", _FACT, answers=call.id) for call in calls]
            await complete(model, messages, tools, max_tokens=limit)
    except ModelError as error:
        return [("failed", f"Deep mode needs tools. {error} {advice}")]
    except TimeoutError:
        return [("failed", "Two calls with tools took longer than `seconds` in [deep] allows.")]
    return []


@asynccontextmanager
async def _within(seconds: float, role: str, doing: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise ModelError(
            f"{doing} took longer than the {seconds:.1f} s that it may take during a question. "
            f"Raise `timeout` in [models.{role}_options], or choose a faster model."
        ) from None


def _hits(count: int, tokens: int) -> list[Hit]:
    """Passages of about that many tokens each. The first one answers `_QUESTION`."""
    sentences = max(tokens // estimate_tokens(_FILLER) - 1, 1)
    texts = [_FILLER.format(n=n) * sentences for n in range(count)]
    texts[0] = f"{_FACT}\n\n{texts[0]}"
    return [
        Hit(Passage(str(n), "doctor", str(n), "Library", (), "", text.strip()), "", None)
        for n, text in enumerate(texts)
    ]
