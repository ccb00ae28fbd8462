"""An embedder on an OpenAI-compatible server."""

import json
from collections.abc import Sequence

import httpx
import stamina

from knowledge.models import RemoteEmbedder, Vector, unit_vectors
from knowledge.models.http import retry_after
from knowledge.models.openai.server import ServedModel

_TEXTS_PER_CALL = 32  # The lowest default limit among the common servers.
_FAILED_ATTEMPTS, _THROTTLED_ATTEMPTS = 3, 10
_LONGEST_WAIT = 120  # Limits by the minute ask for less. One by the day is no use waiting for.


class OpenAIEmbedder(ServedModel, RemoteEmbedder):
    """`Embedder` on the /embeddings route."""

    max_tokens = 256  # A server does not say. The smallest common embedders stop here.
    texts_per_call = _TEXTS_PER_CALL

    async def embed_passages(self, texts: Sequence[str]) -> list[Vector]:
        vectors: list[Vector] = []
        for start in range(0, len(texts), _TEXTS_PER_CALL):
            batch = texts[start : start + _TEXTS_PER_CALL]
            with self._explained(batch):
                vectors += await self._embed_patiently(batch)
        return vectors

    async def embed_query(self, text: str) -> Vector:
        with self._explained(text):
            return (await self._embed([text]))[0]

    async def embed_queries(self, texts: Sequence[str]) -> list[Vector]:
        return await self.embed_passages(texts)  # The API does not tell the two apart.

    async def _smallest_call(self) -> None:
        await self.embed_query("hello")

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
