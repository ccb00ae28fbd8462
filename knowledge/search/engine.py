"""Hybrid search, then the catalog's check, then the reranker, with a cache around them."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection

from knowledge.access import Audience
from knowledge.base import KnowledgeBase
from knowledge.catalog import passages
from knowledge.document import Hit, digest
from knowledge.errors import IndexMissingError, ModelError, NothingIndexedError
from knowledge.models import Reranker
from knowledge.models.breakers import Breakers
from knowledge.models.choice import Timeouts
from knowledge.search import fitted, hop, ranking, signals, versions
from knowledge.search.cache import Cache
from knowledge.search.fitted import Fit
from knowledge.search.query import HITS, Query, Retrieval, SearchSettings, log_fallback
from knowledge.search.rerank import Reranking
from knowledge.search.retrieve import DOCUMENTS, Candidates, Retriever
from knowledge.search.scope import Scope, Scopes

T = TypeVar("T")

_REACH = 6
_FEWEST_CONTENDERS = 12
_FAR_BEHIND = 0.25  # Of the best hit's confidence.
_WORTH_OF_THE_WORDS = 0.3  # Beside a confidence. Not tuned on a set.


@dataclass
class Search:
    """Finds passages for an audience. It returns only what the catalog lets that audience read."""

    base: KnowledgeBase
    cache: Cache
    rerankers: Sequence[Reranker]
    """The first that works is used."""
    settings: SearchSettings
    timeouts: Timeouts
    scopes: Scopes
    inside_only: frozenset[str] = frozenset()
    """The sources whose text no outside model may see."""
    breakers: Breakers = field(default_factory=Breakers)
    fit_for: Callable[[str | None, str], Fit] = fitted.fit_for

    def deeper(self) -> "Search":
        """A copy that also follows the page graph, and reranks twice as many passages."""
        changes = {"graph": True, "candidates": min(self._rerank_depth * 2, HITS) or None}
        return replace(self, settings=self.settings.model_copy(update=changes))

    async def run(self, query: Query, audience: Audience, sources: Sequence[str]) -> Retrieval:
        """Find and rank the passages of these sources that the audience may read."""
        try:
            found = await self._in_any_words(query, await self.scopes.of(audience, sources))
        except IndexMissingError:  # A reindex may have switched collections just now.
            found = await self._in_any_words(query, await self.scopes.of(audience, sources))
        if not found.hits and not await self.base.catalog.read(passages.exist, sources):
            raise NothingIndexedError
        return found

    async def retriever(self, audience: Audience, sources: Sequence[str]) -> Retriever:
        """For a caller that needs vectors or hits, and no ranking."""
        return await self._retriever(await self.scopes.of(audience, sources))

    async def contenders(self, text: str, audience: Audience, sources: Sequence[str]) -> list[Hit]:
        """The hits that would reach the reranker. This costs one query of the index."""

        async def look(retriever: Retriever) -> list[Hit]:
            return await retriever.hits(await retriever.probe([(text, 1.0)]))

        retriever = await self.retriever(audience, sources)
        hits, _ = await _or_by_keywords(look, retriever)
        return hits[: max(self._rerank_depth, _FEWEST_CONTENDERS)]

    async def around(self, hit: Hit, audience: Audience) -> list[Hit]:
        """The hit among the passages before and after it on its page, in their order."""
        found = await self._neighbours([hit], audience, in_section=False)
        return found.get(hit.passage.id, [])

    async def sections(self, hits: Sequence[Hit], audience: Audience) -> dict[str, list[Hit]]:
        """For each hit, by its passage's id, all the passages of its section in their order."""
        return await self._neighbours(hits, audience, in_section=True)

    async def likeness(self, one: str, other: str) -> float:
        """The cosine of two texts, or 0 if there is no embedder to ask."""
        retriever = await self.retriever((), ())
        vectors, _ = await _or_by_keywords(lambda each: each.vectors([one, other]), retriever)
        return float(vectors[0] @ vectors[1]) if vectors else 0.0

    @property
    def _rerank_depth(self) -> int:
        """How many passages the reranker is given."""
        return self.settings.candidates or (self.rerankers[0].candidates if self.rerankers else 0)

    async def _neighbours(
        self, hits: Sequence[Hit], audience: Audience, *, in_section: bool
    ) -> dict[str, list[Hit]]:
        given = {hit.passage.id: hit for hit in hits}

        def read(db: Connection) -> dict[str, list[Hit]]:
            ids = passages.neighbours(db, list(given), _REACH, in_section=in_section)
            known = given
            if others := {key for each in ids.values() for key in each} - given.keys():
                scope = self.scopes.read(db, audience, [hit.passage.source for hit in hits])
                known = given | scope.readable(db, list(others))
            return {key: [known[k] for k in each if k in known] for key, each in ids.items()}

        return await self.base.catalog.read(read)

    async def _in_any_words(self, query: Query, scope: Scope) -> Retrieval:
        """Search for each wording that the glossary gives, and keep the one that finds the most."""
        results = [
            (await self._run(replace(query, text=each.text), scope), each.phrases)
            for each in scope.steering.glossary.wordings(query.text)
        ]

        def merit(found: Retrieval, phrases: str) -> float:
            """A model may be sure of a passage that lacks a word which it does not know."""
            held = ranking.share_of(phrases, found.hits[0]) if phrases and found.hits else 0.0
            return found.confidence + _WORTH_OF_THE_WORDS * held

        return max(results, key=lambda each: merit(*each))[0]

    async def _run(self, query: Query, scope: Scope) -> Retrieval:
        retriever, key = await self._retriever(scope), self._cache_key(query, scope)
        found = await self._recall(key, query, scope)
        if found is None:
            found = await self._search(query, retriever)
            if not found.degraded and scope.rule_ids and scope.sources:
                await self._remember(key, found)
        elif retriever.by_keywords_alone:
            found = replace(found, degraded=("search",))
        # Both come from the final hits, so that the cache holds no text and changes no answer.
        if not any(hit.passage.is_foreign for hit in found.hits[:1]):
            query = retriever.mended(query, found.hits[:DOCUMENTS])
        is_unknown = found.near is not None and signals.names_an_unknown_subject(query, found.hits)
        return replace(
            found, query=query, is_unknown_subject=is_unknown, generation=scope.generation
        )

    async def _search(self, query: Query, retriever: Retriever) -> Retrieval:
        found = Retrieval(query)
        if retriever.scope.rule_ids and retriever.scope.sources:
            candidates, retriever = await _or_by_keywords(lambda r: r.candidates(query), retriever)
            if candidates.hits:
                found = await self._rerank(query, candidates, retriever)
                found = await self._led_by_a_replacement(found, candidates, retriever)
            if found.hits and self.settings.graph:
                hop_from = partial(self._with_hops, found.hits, candidates)
                hits, retriever = await _or_by_keywords(hop_from, retriever)
                found = replace(found, hits=hits)
            elif self.settings.prefer_newer:
                found = replace(found, hits=versions.newer_first(found.hits))
        if retriever.by_keywords_alone:
            return replace(found, degraded=("search", *found.degraded))
        return found

    async def _rerank(
        self, asked: Query, candidates: Candidates, retriever: Retriever
    ) -> Retrieval:
        query, is_foreign = candidates.query, candidates.is_foreign
        hits = self._tidied(ranking.exact_first(candidates.hits, asked.text), query)
        started = time.perf_counter()
        embedder = retriever.embedder if candidates.probe.dense else None
        reranking = Reranking(
            self.rerankers,
            self.settings.candidates,
            self.timeouts.reranker,
            self.inside_only,
            self.breakers,
            partial(self.fit_for, embedder.name if embedder else None),
            partial(retriever.matches, candidates),
        )
        by_meaning = is_foreign and embedder is not None and not embedder.english_only
        found = await reranking.rank(query, hits, is_foreign=is_foreign, by_meaning=by_meaning)
        hits = ranking.swapped_subject_first(ranking.favour(found.hits, query.new_terms), query)
        return replace(found, hits=hits, rerank_seconds=time.perf_counter() - started)

    async def _led_by_a_replacement(
        self, found: Retrieval, candidates: Candidates, retriever: Retriever
    ) -> Retrieval:
        """A question that a retired page would have answered goes to the page that replaces it."""
        page = await retriever.replacement(candidates)
        if not page:
            return found
        within = await retriever.hits(replace(candidates.probe, only_documents=[page[1]]))
        if not (hits := [hit for hit in within if hit.page == page]):
            return found
        scores = {hit.passage.id: hit.score for hit in hits}
        own = await self._rerank(
            found.query, replace(candidates, hits=hits, index_scores=scores), retriever
        )
        if own.confidence <= (own.near or found.confidence * _FAR_BEHIND):
            return found  # It has nothing on this.
        if own.near and own.confidence >= (own.near + fitted.SURE) / 2:  # An admin vouches for it.
            own = replace(own, confidence=max(own.confidence, fitted.SURE))
        others = [replace(hit, relevance=0.0) for hit in found.hits]
        return replace(own, hits=ranking.led_by(own.hits, others))

    async def _with_hops(
        self, hits: list[Hit], candidates: Candidates, retriever: Retriever
    ) -> list[Hit]:
        within = partial(retriever.within, is_foreign=candidates.is_foreign)
        query = candidates.query
        return self._tidied(
            await hop.follow(retriever.scope, query.standalone, hits, within), query
        )

    def _tidied(self, hits: list[Hit], query: Query) -> list[Hit]:
        if self.settings.prefer_newer:
            hits = versions.newer_first(hits)
        if self.settings.merge_duplicates:
            hits = versions.without_repeats(hits, query.standalone)
        return hits

    async def _retriever(self, scope: Scope) -> Retriever:
        embedder, has_failed = None, False
        try:
            if self.settings.mode != "keywords":
                async with asyncio.timeout(self.timeouts.embedder):
                    embedder = await self.base.embedder_of(scope.collection)
        except (ModelError, TimeoutError) as error:
            log_fallback("search", error)
            has_failed = True
        return Retriever(
            self.base.index,
            self.cache,
            self.settings,
            self.breakers,
            self.timeouts.embedder,
            scope,
            embedder,
            self.inside_only,
            by_keywords_alone=has_failed,
        )

    def _cache_key(self, query: Query, scope: Scope) -> str:
        return "hits:" + digest(
            [" ".join(text.casefold().split()) for text in astuple(query)],
            sorted(scope.rule_ids),
            scope.sources,
            sorted(self.inside_only),
            scope.collection.identity,
            [each.name for each in self.rerankers[:1]],
            self.settings,
            scope.generation,
        )

    async def _remember(self, key: str, found: Retrieval) -> None:
        scores = [(hit.passage.id, hit.score, hit.relevance, hit.via) for hit in found.hits]
        entry = [scores, found.confidence, found.reranker, found.near]
        await self.cache.put(key, json.dumps(entry).encode())

    async def _recall(self, key: str, query: Query, scope: Scope) -> Retrieval | None:
        """The cached result, if there is one and the catalog still allows every hit in it."""
        try:
            scores, confidence, reranker, near = json.loads(await self.cache.get(key) or b"null")
            scores = [
                (str(passage), float(score), float(relevance), str(via))
                for passage, score, relevance, via in scores
            ]
        except (TypeError, ValueError):
            return None
        hits = await scope.checked(scores)
        if len(hits) != len(scores):
            return None
        return Retrieval(query, hits, confidence, reranker, near, cached=True)


async def _or_by_keywords(
    step: Callable[[Retriever], Awaitable[T]], retriever: Retriever
) -> tuple[T, Retriever]:
    """Run a step, by keywords if the embedder fails. Also return the retriever that did it."""
    try:
        return await step(retriever), retriever
    except (ModelError, TimeoutError) as error:
        log_fallback("search", error)
    retriever = replace(retriever, by_keywords_alone=True)
    return await step(retriever), retriever
