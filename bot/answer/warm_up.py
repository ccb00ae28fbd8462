"""Load the models ahead of the first question, so that loading counts against no deadline."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

import structlog

from bot.answer.parts import Parts
from knowledge.catalog import state, verified
from knowledge.catalog.state import Collection
from knowledge.errors import ModelError
from knowledge.models import Embedder
from knowledge.models.chat import Chat
from knowledge.text import language

log = structlog.get_logger()

_WAIT_FOR_SERVERS = 20


async def load_models(parts: Parts, *more: Awaitable[object]) -> None:
    """Load the local models, downloading them if need be. One that fails is only logged."""
    base = parts.search.base
    collection = (await base.catalog.read(state.get)).collection
    loads: list[Awaitable[object]] = [reranker.load() for reranker in parts.search.rerankers]
    loads += [*more, parts.locate_models()]
    if parts.chat:  # The claim check asks for each sentence's language.
        loads.append(asyncio.to_thread(language.load))
    has_verified_answers = await base.catalog.read(verified.exist)
    matches = has_verified_answers and parts.settings.match_verified_by == "entailment"
    if matches or (parts.chat and parts.settings.judge == "entailment"):
        loads.append(parts.entailment.load())
    if collection:
        loads.append(_load_the_embedder(parts, collection))
    for outcome in await asyncio.gather(*loads, return_exceptions=True):
        if isinstance(outcome, ModelError):
            log.warning(str(outcome))
        elif isinstance(outcome, BaseException):
            raise outcome


async def _load_the_embedder(parts: Parts, collection: Collection) -> None:
    """With a local one, also learn the intents. A server is first called by a question."""
    embedder = await parts.search.base.embedder_of(collection)
    if embedder.name.startswith("local:"):
        await parts.intents.classifier(await parts.search.vectors())


async def wake_servers(parts: Parts) -> None:
    """Have model servers load their models. A slow one goes on with that in the background."""
    models: list[Embedder | Chat | None] = [parts.search.base.embedder, parts.chat]
    with suppress(TimeoutError):
        async with asyncio.timeout(_WAIT_FOR_SERVERS):
            await asyncio.gather(*(each.warm_up() for each in models if each))
