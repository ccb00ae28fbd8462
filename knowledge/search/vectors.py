"""The vectors of one question's texts. If the embedder fails, the question goes on without."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knowledge.base import KnowledgeBase
from knowledge.catalog.state import Collection
from knowledge.document import Passage, digest
from knowledge.errors import ModelError
from knowledge.models import Embedder, Vector
from knowledge.models.breakers import Breakers
from knowledge.models.local import LocalEmbedder
from knowledge.search.cache import Cache
from knowledge.search.query import log_fallback


@dataclass
class Vectors:
    """Embeds texts as the index's passages were, and remembers them in the cache."""

    collection: Collection
    cache: Cache
    breakers: Breakers
    timeout: float
    embedder: Embedder | None = None
    """None when searching by keywords alone."""
    has_failed: bool = False

    async def load(self, base: KnowledgeBase) -> None:
        try:
            async with asyncio.timeout(self.timeout):
                self.embedder = await base.embedder_of(self.collection)
        except (ModelError, TimeoutError) as error:
            self._give_up(error)

    async def of(self, texts: Sequence[str]) -> list[Vector]:
        """One for each text, or none at all if there is no embedder to ask."""
        if not (embedder := self.embedder):
            return []
        try:
            async with self.breakers.calling(embedder.name, self.timeout):
                return [await self._vector(embedder, text) for text in texts]
        except (ModelError, TimeoutError) as error:
            self._give_up(error)
            return []

    async def cosines(self, question: str, texts: Sequence[str]) -> list[float]:
        """Of the question with each text. Empty unless the embedder is one of our own."""
        embedder = self.embedder
        if not isinstance(embedder, LocalEmbedder) or not (asked := await self.of([question])):
            return []
        key = f"cosines:{digest(self.collection.name, question, *texts)}"
        if not (known := await self.cache.get(key)):
            known = (np.array(await embedder.embed_passages(texts)) @ asked[0]).tobytes()
            await self.cache.put(key, known)
        return list(map(float, np.frombuffer(known, np.float32)))

    async def of_passages(self, passages: Sequence[Passage]) -> dict[str, Vector]:
        """By text hash, for passages that wait to be embedded. As `cosines`, only by our own."""
        if not isinstance(self.embedder, LocalEmbedder):
            return {}
        texts, prefix = (
            {e.text_hash: e.search_text for e in passages},
            f"passage:{self.collection.name}:",
        )
        cached = {key: await self.cache.get(prefix + key) for key in texts}
        found = {key: np.frombuffer(each, np.float32) for key, each in cached.items() if each}
        if new := [key for key in texts if key not in found]:
            found |= zip(
                new, await self.embedder.embed_passages([texts[e] for e in new]), strict=True
            )
        for key in new:
            await self.cache.put(prefix + key, found[key].tobytes())
        return found

    async def _vector(self, embedder: Embedder, text: str) -> Vector:
        key = f"vector:{digest(self.collection.name, text)}"
        if remembered := await self.cache.get(key):
            return np.frombuffer(remembered, np.float32)
        vector = await embedder.embed_query(text)
        await self.cache.put(key, vector.tobytes())
        return vector

    def _give_up(self, error: Exception) -> None:
        log_fallback("search", error)
        self.embedder, self.has_failed = None, True
