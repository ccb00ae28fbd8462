"""Hybrid search, then the catalog's check, then the reranker, with a cache around them."""

import asyncio
import json
import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from knowledge import english, hop, ranking, spelling, versions
from knowledge.access import Audience
from knowledge.base import KnowledgeBase
from knowledge.cache import Cache
from knowledge.catalog import passages
from knowledge.document import Hit, PageKey, digest
from knowledge.errors import IndexMissingError, ModelError, NothingIndexedError
from knowledge.index import Probe, keywords
from knowledge.models import Embedder, Reranker, Vector
from knowledge.models.breakers import Breakers
from knowledge.query import Query, Retrieval, degrade
from knowledge.rerank import Reranking
from knowledge.scope import Scope, Scopes
from knowledge.section import Section

_HITS = 60
_DOCUMENTS = 10
_FOREIGN_KEYWORD_BOOST = 6  # Tuned on the german and chinese sets.
_DEPENDENT_CONTEXT_BOOST = 1.2
_STAND_IN = 0.7  # About the cosine of a passage that answers the question.


class SearchSettings(Section):
    mode: Literal["hybrid", "dense", "keywords"] = "hybrid"
    keyword_weight: float = Field(0.045, gt=0)
    """What one point of BM25 is worth, beside a cosine."""
    candidates: int | None = Field(None, ge=1, le=_HITS)
    """How many passages are reranked, if not the reranker's own number."""
    mend_typos: bool = True
    graph: bool = False
    """Follow the page graph for every question, and not only for deep ones."""
    merge_duplicates: bool = True
    prefer_newer: bool = True


@dataclass
class Search:
    base: KnowledgeBase
    cache: Cache
    rerankers: Sequence[Reranker]
    """The first that works is used."""
    settings: SearchSettings
    timeout: float
    """For each call to a model."""
    scopes: Scopes
    inside_only: frozenset[str] = frozenset()
    """The sources whose text no outside model may see."""
    breakers: Breakers = field(default_factory=Breakers)

    def deeper(self) -> "Search":
        """With the graph hop, and a wider rerank."""
        own = self.settings.candidates or max(
            (each.candidates for each in self.rerankers[:1]), default=0
        )
        changes = {"graph": True, "candidates": min(own * 2, _HITS) or None}
        return replace(self, settings=self.settings.model_copy(update=changes))

    async def run(self, query: Query, audience: Audience, sources: Sequence[str]) -> Retrieval:
        try:
            found = await self._run(query, await self.scopes.of(audience, sources))
        except IndexMissingError:  # A reindex may have switched collections just now.
            found = await self._run(query, await self.scopes.of(audience, sources))
        if not found.hits and not await self.base.catalog.read(passages.exist, sources):
            raise NothingIndexedError
        return found

    async def _run(self, query: Query, scope: Scope) -> Retrieval:
        key = "hits:" + digest(
            [" ".join(text.casefold().split()) for text in astuple(query)],
            sorted(scope.rule_ids),
            scope.sources,
            sorted(self.inside_only),
            scope.collection.identity,
            [each.name for each in self.rerankers[:1]],
            self.settings,
            scope.generation,
        )
        found = Retrieval(query, generation=scope.generation)
        embedder = await self._embedder(scope, found)
        if remembered := await self.cache.get(key):
            await self._recall(remembered, scope, found)
        if not found.cached and scope.rule_ids and scope.sources:
            await self._search(scope, embedder, found)
            if not found.degraded:
                scores = [(hit.passage.id, hit.score, hit.relevance, hit.via) for hit in found.hits]
                await self.cache.put(
                    key, json.dumps([scores, found.confidence, found.judge]).encode()
                )
        # From the final hits, so that the cache holds no text and changes no answer.
        found.query = self._mended(query, found.hits[:_DOCUMENTS], embedder)
        return found

    async def _recall(self, remembered: bytes, scope: Scope, found: Retrieval) -> None:
        try:
            scores, confidence, judge = json.loads(remembered)
            scores = [
                (str(key), float(score), float(relevance), str(via))
                for key, score, relevance, via in scores
            ]
        except (TypeError, ValueError):
            return
        hits = await scope.checked(scores)
        if len(hits) == len(scores):
            found.hits, found.confidence, found.judge, found.cached = hits, confidence, judge, True

    async def _search(self, scope: Scope, embedder: Embedder | None, found: Retrieval) -> None:
        """Search with the question alone, and again if the result calls for another query."""
        query = found.query
        probe = await self._probe(scope, embedder, found, [(query.text, 1.0)], foreign=False)
        hits = await self._hits(scope, probe)
        foreign = english.is_foreign(query.text) or (
            not english.is_english(query.text)
            and any(english.is_foreign(hit.passage.search_text) for hit in hits[:1])
        )
        mended = query if foreign else self._mended(query, hits, embedder)
        if foreign or mended != query or query.context or query.imagined:
            texts = [(mended.text, 1.0)]
            if query.context:
                weight = ranking.context_weight(hits[0].score if hits else 0)
                boost = _DEPENDENT_CONTEXT_BOOST if query.antecedent else 1
                texts.append((query.context, weight * boost))
            probe = await self._probe(
                scope, embedder, found, texts, foreign=foreign, imagined=query.imagined
            )
            hits = await self._hits(scope, probe)
        documents = {hit.passage.document for hit in hits}
        while len(documents) < _DOCUMENTS and len(hits) >= _HITS:  # Long pages took every place.
            more = await self._hits(scope, replace(probe, except_documents=sorted(documents)))
            hits += ranking.by_document(more, pool=False)
            documents.update(hit.passage.document for hit in more)
            if len(more) < _HITS:
                break
        if embedder and embedder.is_outside and probe.dense:
            hits = await self._with_inside_hits(scope, probe, mended, hits)
        found.hits = self._tidied(ranking.exact_first(hits, query.text))
        if hits:
            started = time.perf_counter()
            by_meaning = foreign and bool(probe.dense and embedder and not embedder.english_only)
            reranking = Reranking(
                self.rerankers,
                self.settings.candidates,
                self.timeout,
                self.inside_only,
                self.breakers,
            )
            await reranking.apply(mended, found, foreign=foreign, by_meaning=by_meaning)
            found.hits = ranking.favour(found.hits, mended.news)
            found.rerank_seconds = time.perf_counter() - started
            if self.settings.graph:
                within = partial(self._within, scope, embedder, found, foreign)
                found.hits = self._tidied(
                    await hop.follow(scope, mended.standalone, found.hits, within)
                )
            elif self.settings.prefer_newer:
                found.hits = versions.newer_first(found.hits)

    def _tidied(self, hits: list[Hit]) -> list[Hit]:
        hits = versions.newer_first(hits) if self.settings.prefer_newer else hits
        return versions.without_repeats(hits) if self.settings.merge_duplicates else hits

    async def _within(
        self,
        scope: Scope,
        embedder: Embedder | None,
        found: Retrieval,
        foreign: bool,
        text: str,
        pages: Sequence[PageKey],
    ) -> list[Hit]:
        if not pages:
            return []
        probe = await self._probe(scope, embedder, found, [(text, 1.0)], foreign=foreign)
        hits = await self._hits(scope, replace(probe, only_documents=[key for _, key in pages]))
        hits = [hit for hit in hits if hit.page in pages]
        missed = set(pages) - {hit.page for hit in hits}
        openings = await scope.catalog.read(passages.openings, missed) if missed else []
        return hits + await scope.checked([(key, 0.0, 0.0, "") for key in openings])

    async def _probe(
        self,
        scope: Scope,
        embedder: Embedder | None,
        found: Retrieval,
        texts: Sequence[tuple[str, float]],
        *,
        foreign: bool,
        imagined: str = "",
    ) -> Probe:
        dense = None
        if embedder and "search" not in found.degraded:
            try:
                async with self.breakers.calling(embedder.name, self.timeout):
                    vectors = [await self._vector(embedder, scope, text) for text, _ in texts]
                    if imagined:
                        vectors[0] = (
                            vectors[0] + await self._vector(embedder, scope, imagined)
                        ) / 2
                dense = (np.array([weight for _, weight in texts]) @ np.array(vectors)).tolist()
            except (ModelError, TimeoutError) as error:
                degrade(found.degraded, "search", error)
        scale = self.settings.keyword_weight
        if foreign and embedder and embedder.english_only:
            scale *= _FOREIGN_KEYWORD_BOOST
        terms = keywords.for_query(
            *((text, weight * scale) for text, weight in texts), foreign=foreign
        )
        if dense and self.settings.mode == "dense":
            terms = {}
        return Probe(dense, terms, sorted(scope.rule_ids), _HITS, scope.other_sources)

    async def _embedder(self, scope: Scope, found: Retrieval) -> Embedder | None:
        if self.settings.mode == "keywords":
            return None
        try:
            async with asyncio.timeout(self.timeout):
                return await self.base.embedder_of(scope.collection)
        except (ModelError, TimeoutError) as error:
            degrade(found.degraded, "search", error)
            return None

    async def _vector(self, embedder: Embedder, scope: Scope, text: str) -> Vector:
        key = f"vector:{digest(scope.collection.name, text)}"
        if remembered := await self.cache.get(key):
            return np.frombuffer(remembered, np.float32)
        vector = await embedder.embed_query(text)
        await self.cache.put(key, vector.tobytes())
        return vector

    async def _hits(self, scope: Scope, probe: Probe) -> list[Hit]:
        scores = await asyncio.to_thread(self.base.index.search, scope.collection.name, probe)
        scores.sort(key=lambda pair: (-pair[1], pair[0]))
        return await scope.checked([(key, score, 0.0, "") for key, score in scores])

    async def _with_inside_hits(
        self, scope: Scope, probe: Probe, query: Query, hits: list[Hit]
    ) -> list[Hit]:
        """Text that the embedder never saw has no cosine. Its share of the keywords stands in."""
        if self.inside_only.isdisjoint(scope.sources):
            return hits
        outside = [*scope.other_sources, *set(scope.sources) - self.inside_only]
        inside = [
            replace(
                hit,
                score=hit.score
                + _STAND_IN * keywords.coverage(query.standalone, hit.passage.search_text),
            )
            for hit in await self._hits(scope, replace(probe, dense=None, except_sources=outside))
        ]
        others = [hit for hit in hits if not self._is_inside(hit)]
        return sorted([*others, *inside], key=lambda hit: -hit.score)

    def _is_inside(self, hit: Hit) -> bool:
        return hit.passage.source in self.inside_only

    def _mended(self, query: Query, hits: Sequence[Hit], embedder: Embedder | None) -> Query:
        if not embedder or not self.settings.mend_typos:
            return query
        texts = (hit.passage.search_text for hit in hits if not self._is_inside(hit))
        return replace(query, text=spelling.mend(query.text, texts, embedder.stumbles_on))
