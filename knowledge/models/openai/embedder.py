"""An embedder on an OpenAI-compatible server."""

import json
import math
import time
from collections.abc import Sequence

import httpx
import stamina

from knowledge.errors import ModelError
from knowledge.models import RemoteEmbedder, Vector, unit_vectors
from knowledge.models.choice import EmbedderOptions
from knowledge.models.http import Endpoint, retry_after
from knowledge.models.openai.server import ServedModel
from knowledge.models.openai.space import SAMPLE, Space

_TEXTS_PER_CALL = 32  # The lowest default limit among the common servers.
_FAILED_ATTEMPTS, _THROTTLED_ATTEMPTS = 3, 10
_LONGEST_WAIT = 120  # Limits by the minute ask for less. One by the day is no use waiting for.
_CHECK_EVERY = 60


class _Embeddings(ServedModel):
    """The /embeddings route."""

    async def at_once(self, text: str) -> Vector:
        with self._explained(text):
            return (await self._embed([text]))[0]

    async def patiently(self, texts: Sequence[str]) -> list[Vector]:
        vectors: list[Vector] = []
        for start in range(0, len(texts), _TEXTS_PER_CALL):
            batch = texts[start : start + _TEXTS_PER_CALL]
            with self._explained(batch):
                vectors += await self._embed_patiently(batch)
        return vectors

    async def _smallest_call(self) -> None:
        await self.at_once(SAMPLE)

    async def _embed_patiently(self, texts: Sequence[str]) -> list[Vector]:
        failures = 0

        def again(error: BaseException) -> bool | float:
            nonlocal failures
            reply = error.response if isinstance(error, httpx.HTTPStatusError) else None
            if reply and reply.status_code == 429:
                wait = retry_after(reply.headers)
                return True if wait is None else wait <= _LONGEST_WAIT and wait + 0.01
            failures += 1
            is_passing = reply.is_server_error if reply else isinstance(error, httpx.NetworkError)
            return is_passing and failures < _FAILED_ATTEMPTS

        retrying = stamina.retry(on=again, attempts=_THROTTLED_ATTEMPTS, timeout=None, wait_max=20)
        return await retrying(self._embed)(texts)

    async def _embed(self, texts: Sequence[str]) -> list[Vector]:
        async with self._post("embeddings", {**self._always, "input": texts}) as reply:
            rows = json.loads(await reply.aread())["data"]
        rows.sort(key=lambda row: row.get("index", 0))  # Gemini leaves out a 0.
        return unit_vectors(self.name, [row["embedding"] for row in rows], len(texts))


class OpenAIEmbedder(RemoteEmbedder):
    """`Embedder` for one vector space on such a server."""

    max_tokens = 256  # A server does not say. The smallest common embedders stop here.
    texts_per_call = _TEXTS_PER_CALL

    def __init__(self, server: _Embeddings, space: Space) -> None:
        self.name = server.name
        self._server = server
        self._space = space
        self._others: dict[str, OpenAIEmbedder] = {}
        self._checked_at = -math.inf

    @classmethod
    def at(cls, model: str, endpoint: Endpoint, options: EmbedderOptions) -> "OpenAIEmbedder":
        return cls(_Embeddings(model, endpoint, options), Space.for_model(model, options))

    @property
    def is_outside(self) -> bool:
        return self._server.is_outside

    async def locate(self) -> None:
        await self._server.locate()

    async def warm_up(self) -> None:
        await self._server.warm_up()

    async def close(self) -> None:
        await self._server.close()

    async def identity(self) -> str:
        if self._space.is_new:
            return self._space.marked((await self._server.patiently([SAMPLE]))[0]).identity
        return self._space.identity

    async def as_for(self, identity: str) -> "OpenAIEmbedder":
        """An index keeps the prefixes that it was built with."""
        if identity not in self._others:
            self._others[identity] = OpenAIEmbedder(self._server, Space.of(identity))
        return self._others[identity]

    def is_set_up_as(self, identity: str) -> bool:
        return Space.of(identity).prefixes == self._space.prefixes

    async def embed_passages(self, texts: Sequence[str]) -> list[Vector]:
        return await self._embed(self._space.passage_prefix, texts)

    async def embed_queries(self, texts: Sequence[str]) -> list[Vector]:
        return await self._embed(self._space.query_prefix, texts)

    async def embed_query(self, text: str) -> Vector:
        if self._is_due_for_a_check:
            self._check(await self._server.at_once(SAMPLE))
        return await self._server.at_once(self._space.query_prefix + text)

    async def _embed(self, prefix: str, texts: Sequence[str]) -> list[Vector]:
        if texts and self._is_due_for_a_check:
            self._check((await self._server.patiently([SAMPLE]))[0])
        return await self._server.patiently([prefix + each for each in texts])

    @property
    def _is_due_for_a_check(self) -> bool:
        return bool(self._space.mark) and time.monotonic() - self._checked_at > _CHECK_EVERY

    def _check(self, sample: Vector) -> None:
        if not self._space.holds(sample):
            raise ModelError(
                f"{self.name} has changed since the index was built: its server now has another "
                "model under that name. Run `footnote reindex`, or put the old model back."
            )
        self._checked_at = time.monotonic()
