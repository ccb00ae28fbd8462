"""Cohere's embedder."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence

import stamina
from cohere import TooManyRequestsError

from knowledge.models import RemoteEmbedder, Vector, unit_vectors
from knowledge.models.cohere.api import CohereModel
from knowledge.models.http import Endpoint

_TEXTS_PER_CALL = 96  # The API's limit.
_RATE_WINDOW = 60  # Embedding is limited to 2,000 inputs a minute.


class CohereEmbedder(CohereModel, RemoteEmbedder):
    """Embeds passages at a pace that leaves some of the key's rate limit for questions."""

    max_tokens = 512  # The v3 models' limit. Later ones take more than a passage needs.
    texts_per_call = _TEXTS_PER_CALL

    def __init__(self, model: str, endpoint: Endpoint, per_minute: int) -> None:
        super().__init__(model, endpoint)
        self._per_minute = per_minute
        self._sent: deque[tuple[float, int]] = deque()

    async def identity(self) -> str:
        return self.name

    async def as_for(self, identity: str) -> "CohereEmbedder":
        return self

    def is_set_up_as(self, identity: str) -> bool:
        return True

    async def embed_passages(self, texts: Sequence[str]) -> list[Vector]:
        vectors: list[Vector] = []
        patiently = stamina.retry(
            on=TooManyRequestsError, attempts=None, timeout=_RATE_WINDOW * 1.5, wait_max=20
        )
        for start in range(0, len(texts), _TEXTS_PER_CALL):
            batch = texts[start : start + _TEXTS_PER_CALL]
            await self._leave_room_for_questions(len(batch))
            with self._explained(batch):
                vectors += await patiently(self._embed)(batch, "search_document", retries=2)
        return vectors

    async def embed_query(self, text: str) -> Vector:
        return (await self.embed_queries([text]))[0]

    async def embed_queries(self, texts: Sequence[str]) -> list[Vector]:
        vectors: list[Vector] = []
        for start in range(0, len(texts), _TEXTS_PER_CALL):
            with self._explained(batch := texts[start : start + _TEXTS_PER_CALL]):
                vectors += await self._embed(batch, "search_query", retries=1)
        return vectors

    async def _embed(self, texts: Sequence[str], kind: str, *, retries: int) -> list[Vector]:
        reply = await self._client.embed(
            model=self._model,
            texts=texts,
            input_type=kind,
            embedding_types=["float"],
            request_options={"max_retries": retries},
        )
        return unit_vectors(self.name, reply.embeddings.float_, len(texts))

    async def _leave_room_for_questions(self, count: int) -> None:
        """A key has one limit for syncs and questions, and a sync could use all of it."""
        while sum(size for _, size in self._sent) + count > self._per_minute:
            if (wait := self._sent[0][0] + _RATE_WINDOW - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            else:
                self._sent.popleft()
        self._sent.append((time.monotonic(), count))
