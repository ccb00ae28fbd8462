"""Load the models ahead of the first question, so that loading counts against no deadline."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

import structlog

from bot.answer.pipeline import Pipeline
from knowledge.catalog import state, verified
from knowledge.catalog.state import Collection
from knowledge.errors import ModelError
from knowledge.models import Embedder
from knowledge.models.chat import Chat
from knowledge.text import language

log = structlog.get_logger()

_WAIT_FOR_SERVERS = 20


async def load_models(pipeline: Pipeline, *more: Awaitable[object]) -> None:
    """Load the local models, downloading them if need be. One that fails is only logged."""
    base = pipeline.search.base
    collection = (await base.catalog.read(state.get)).collection
    loads: list[Awaitable[object]] = [reranker.load() for reranker in pipeline.search.rerankers]
    loads += [*more, pipeline.locate_models()]
    if pipeline.chat:  # The claim check asks for each sentence's language.
        loads.append(asyncio.to_thread(language.load))
    has_verified_answers = await base.catalog.read(verified.exist)
    matches = has_verified_answers and pipeline.settings.match_verified_by == "entailment"
    if matches or (pipeline.chat and pipeline.settings.judge == "entailment"):
        loads.append(pipeline.entailment.load())
    if collection:
        loads.append(_load_the_embedder(pipeline, collection))
    for outcome in await asyncio.gather(*loads, return_exceptions=True):
        if isinstance(outcome, ModelError):
            log.warning(str(outcome))
        elif isinstance(outcome, BaseException):
            raise outcome


async def _load_the_embedder(pipeline: Pipeline, collection: Collection) -> None:
    """With a local one, also learn the intents. A server is first called by a question."""
    embedder = await pipeline.search.base.embedder_of(collection)
    if embedder.name.startswith("local:"):
        with suppress(TimeoutError):  # It goes on in the background.
            await pipeline.intents.classifier(await pipeline.search.retriever((), ()))


async def wake_servers(pipeline: Pipeline) -> None:
    """Have model servers load their models. A slow one goes on with that in the background."""
    models: list[Embedder | Chat | None] = [pipeline.search.base.embedder, pipeline.chat]
    with suppress(TimeoutError):
        async with asyncio.timeout(_WAIT_FOR_SERVERS):
            await asyncio.gather(*(each.warm_up() for each in models if each))
