"""Put texts to the index, within one question's scope. The catalog checks every hit."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from knowledge import ranking
from knowledge.cache import Cache
from knowledge.catalog import passages, vectors
from knowledge.document import Hit, PageKey, digest
from knowledge.errors import ModelError
from knowledge.index import Index, Probe, keywords
from knowledge.models import Embedder, Vector
from knowledge.models.breakers import Breakers
from knowledge.query import HITS, SearchSettings, degrade
from knowledge.scope import Scope
from knowledge.signals import Match

DOCUMENTS = 10
_FOREIGN_KEYWORD_BOOST = 6  # Tuned on the german and chinese sets.
_STAND_IN = 0.7  # About the cosine of a passage that answers the question.


@dataclass
class Prober:
    index: Index
    cache: Cache
    settings: SearchSettings
    breakers: Breakers
    timeout: float
    scope: Scope
    embedder: Embedder | None
    degraded: list[str]
    foreign: bool = False
    _scores: dict[str, float] = field(default_factory=dict)
    """By passage, what the index gave it last."""

    async def probe(self, texts: Sequence[tuple[str, float]], imagined: str = "") -> Probe:
        """Each text has a weight. The `imagined` one shares the first's, in the dense half only."""
        embedder, dense = self.embedder, None
        if found := await self.vectors([*(text for text, _ in texts), *filter(None, [imagined])]):
            if imagined:
                found[0] = (found[0] + found.pop()) / 2
            dense = (np.array([weight for _, weight in texts]) @ np.array(found)).tolist()
        scale = self.settings.keyword_weight
        if self.foreign and embedder and embedder.english_only:
            scale *= _FOREIGN_KEYWORD_BOOST
        terms = keywords.for_query(
            *((text, weight * scale) for text, weight in texts), foreign=self.foreign
        )
        if dense and self.settings.mode == "dense":
            terms = {}
        return Probe(dense, terms, sorted(self.scope.rule_ids), HITS, self.scope.other_sources)

    async def vectors(self, texts: Sequence[str]) -> list[Vector]:
        """Empty if there is no embedder, or it has failed."""
        if not self.embedder or "search" in self.degraded:
            return []
        try:
            async with self.breakers.calling(self.embedder.name, self.timeout):
                return [await self._vector(self.embedder, text) for text in texts]
        except (ModelError, TimeoutError) as error:
            degrade(self.degraded, "search", error)
            return []

    async def hits(self, probe: Probe) -> list[Hit]:
        scores = await asyncio.to_thread(self.index.search, self.scope.collection.name, probe)
        scores.sort(key=lambda pair: (-pair[1], pair[0]))
        self._scores.update(scores)
        return await self.scope.checked([(key, score, 0.0, "") for key, score in scores])

    async def matches(self, probe: Probe, hits: Sequence[Hit]) -> dict[str, Match]:
        """The index gives only the sum of the two halves, so the cosine is worked out again."""
        hashes = {hit.passage.id: hit.passage.text_hash for hit in hits}
        if not probe.dense:
            return {key: Match(0.0, self._scores[key]) for key in hashes}
        identity, asked = self.scope.collection.identity, np.array(probe.dense)
        stored = await self.scope.catalog.read(vectors.load, identity, list(hashes.values()))
        dense = {key: float(stored[h] @ asked) for key, h in hashes.items() if h in stored}
        typical = float(np.mean([*dense.values()] or [0]))  # For text that the embedder never saw.
        weight = float(np.linalg.norm(asked)) or 1.0
        return {
            key: Match(
                dense.get(key, typical) / weight, (self._scores[key] - dense.get(key, 0)) / weight
            )
            for key in hashes
        }

    async def from_enough_pages(self, probe: Probe, hits: list[Hit]) -> list[Hit]:
        """Long pages may have taken every place."""
        documents = {hit.passage.document for hit in hits}
        while len(documents) < DOCUMENTS and len(hits) >= HITS:
            more = await self.hits(replace(probe, except_documents=sorted(documents)))
            hits = hits + ranking.by_document(more, pool=False)
            documents.update(hit.passage.document for hit in more)
            if len(more) < HITS:
                break
        return hits

    async def with_unembedded(
        self, probe: Probe, question: str, hits: list[Hit], sources: frozenset[str]
    ) -> list[Hit]:
        """Text that the embedder never saw has no cosine. Its share of the keywords stands in."""
        if sources.isdisjoint(self.scope.sources):
            return hits
        others = [*self.scope.other_sources, *set(self.scope.sources) - sources]
        unembedded = [
            replace(hit, score=hit.score + _STAND_IN * ranking.share_of(question, hit))
            for hit in await self.hits(replace(probe, dense=None, except_sources=others))
        ]
        embedded = [hit for hit in hits if hit.passage.source not in sources]
        return sorted([*embedded, *unembedded], key=lambda hit: -hit.score)

    async def within(self, text: str, pages: Sequence[PageKey]) -> list[Hit]:
        """The best passages of these pages. One in which nothing matches gives its first."""
        if not pages:
            return []
        probe = replace(await self.probe([(text, 1.0)]), only_documents=[key for _, key in pages])
        hits = [hit for hit in await self.hits(probe) if hit.page in pages]
        missed = set(pages) - {hit.page for hit in hits}
        openings = await self.scope.catalog.read(passages.openings, missed) if missed else []
        return hits + await self.scope.checked([(key, 0.0, 0.0, "") for key in openings])

    async def _vector(self, embedder: Embedder, text: str) -> Vector:
        key = f"vector:{digest(self.scope.collection.name, text)}"
        if remembered := await self.cache.get(key):
            return np.frombuffer(remembered, np.float32)
        vector = await embedder.embed_query(text)
        await self.cache.put(key, vector.tobytes())
        return vector
