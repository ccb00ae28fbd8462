"""Hybrid search, then the catalog's check, then the reranker, with a cache around them."""

import asyncio
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import partial

from knowledge import fitted, hop, language, ranking, signals, spelling, versions
from knowledge.access import Audience
from knowledge.base import KnowledgeBase
from knowledge.cache import Cache
from knowledge.catalog import passages
from knowledge.document import ENGLISH, Hit, digest
from knowledge.errors import IndexMissingError, ModelError, NothingIndexedError
from knowledge.fitted import Fit
from knowledge.index import Probe
from knowledge.models import Embedder, Reranker
from knowledge.models.breakers import Breakers
from knowledge.models.choice import Timeouts
from knowledge.probing import DOCUMENTS, Prober
from knowledge.query import HITS, Query, Retrieval, SearchSettings, degrade
from knowledge.rerank import Reranking
from knowledge.scope import Scope, Scopes

_DEPENDENT_CONTEXT_BOOST = 1.2
_REACH = 6


@dataclass
class Search:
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
        """With the graph hop, and a wider rerank."""
        own = self.settings.candidates or max(
            (each.candidates for each in self.rerankers[:1]), default=0
        )
        changes = {"graph": True, "candidates": min(own * 2, HITS) or None}
        return replace(self, settings=self.settings.model_copy(update=changes))

    async def run(self, query: Query, audience: Audience, sources: Sequence[str]) -> Retrieval:
        try:
            found = await self._run(query, await self.scopes.of(audience, sources))
        except IndexMissingError:  # A reindex may have switched collections just now.
            found = await self._run(query, await self.scopes.of(audience, sources))
        if not found.hits and not await self.base.catalog.read(passages.exist, sources):
            raise NothingIndexedError
        return found

    async def around(self, hit: Hit, audience: Audience) -> list[Hit]:
        """The hit among the passages before and after it on its page, in their order."""
        scope = await self.scopes.of(audience, [hit.passage.source])
        ids = await scope.catalog.read(passages.around, hit.passage.id, _REACH)
        return await scope.checked([(key, 0.0, 0.0, "") for key in ids])

    async def sections(self, hits: Sequence[Hit], audience: Audience) -> dict[str, list[Hit]]:
        """By each hit's passage, the passages of its section in their order, itself among them."""
        scope = await self.scopes.of(audience, [*{hit.passage.source for hit in hits}])
        ids = await scope.catalog.read(passages.sections, [h.passage.id for h in hits], _REACH)
        known = {hit.passage.id: hit for hit in hits}
        if others := {key for each in ids.values() for key in each} - known.keys():
            checked = await scope.checked([(key, 0.0, 0.0, "") for key in others])
            known |= {hit.passage.id: hit for hit in checked}
        return {key: [known[k] for k in each if k in known] for key, each in ids.items()}

    async def likeness(self, one: str, other: str) -> float:
        """The cosine of two texts, or 0 if there is no embedder to ask."""
        scope, found = await self.scopes.of((), ()), Retrieval(Query(one))
        prober = self._prober(scope, await self._embedder(scope, found), found)
        vectors = await prober.vectors([one, other])
        return float(vectors[0] @ vectors[1]) if vectors else 0.0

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
                    key, json.dumps([scores, found.confidence, found.judge, found.near]).encode()
                )
        # From the final hits, so that the cache holds no text and changes no answer.
        if not any(hit.passage.is_foreign for hit in found.hits[:1]):
            found.query = self._mended(query, found.hits[:DOCUMENTS], embedder)
        if found.near is not None:
            found.is_unknown_subject = signals.names_an_unknown_subject(found.query, found.hits)
        return found

    async def _recall(self, remembered: bytes, scope: Scope, found: Retrieval) -> None:
        try:
            scores, confidence, judge, near = json.loads(remembered)
            scores = [
                (str(key), float(score), float(relevance), str(via))
                for key, score, relevance, via in scores
            ]
        except (TypeError, ValueError):
            return
        hits = await scope.checked(scores)
        if len(hits) == len(scores):
            found.hits, found.confidence, found.judge, found.cached = hits, confidence, judge, True
            found.near = near

    def _prober(self, scope: Scope, embedder: Embedder | None, found: Retrieval) -> Prober:
        return Prober(
            self.base.index,
            self.cache,
            self.settings,
            self.breakers,
            self.timeouts.embedder,
            scope,
            embedder,
            found.degraded,
        )

    async def _search(self, scope: Scope, embedder: Embedder | None, found: Retrieval) -> None:
        prober = self._prober(scope, embedder, found)
        query, probe, hits = await self._candidates(prober, found.query)
        hits = await prober.from_enough_pages(probe, hits)
        if embedder and embedder.is_outside and probe.dense:
            hits = await prober.with_unembedded(probe, query.standalone, hits, self.inside_only)
        found.hits = self._tidied(ranking.exact_first(hits, found.query.text), query)
        if not hits:
            return
        started = time.perf_counter()
        by_meaning = prober.foreign and bool(probe.dense and embedder and not embedder.english_only)
        reranking = Reranking(
            self.rerankers,
            self.settings.candidates,
            self.timeouts.reranker,
            self.inside_only,
            self.breakers,
            partial(self.fit_for, embedder.name if embedder and probe.dense else None),
            partial(prober.matches, probe),
        )
        await reranking.apply(query, found, foreign=prober.foreign, by_meaning=by_meaning)
        found.hits = ranking.swapped_subject_first(ranking.favour(found.hits, query.news), query)
        found.rerank_seconds = time.perf_counter() - started
        if self.settings.graph:
            found.hits = self._tidied(
                await hop.follow(scope, query.standalone, found.hits, prober.within), query
            )
        elif self.settings.prefer_newer:
            found.hits = versions.newer_first(found.hits)

    async def _candidates(self, prober: Prober, query: Query) -> tuple[Query, Probe, list[Hit]]:
        """Search with the question alone, and again if the result calls for another query."""
        probe = await prober.probe([(query.text, 1.0)])
        hits = await prober.hits(probe)
        prober.foreign = await _is_foreign(query.text, hits, prober.embedder)
        mended = query if prober.foreign else self._mended(query, hits, prober.embedder)
        if prober.foreign or mended != query or query.context or query.imagined:
            texts = [(mended.text, 1.0)]
            if query.context:
                weight = ranking.context_weight(hits[0].score if hits else 0)
                boost = _DEPENDENT_CONTEXT_BOOST if query.antecedent else 1
                texts.append((query.context, weight * boost))
            probe = await prober.probe(texts, query.imagined)
            hits = await prober.hits(probe)
        return mended, probe, hits

    def _tidied(self, hits: list[Hit], query: Query) -> list[Hit]:
        hits = versions.newer_first(hits) if self.settings.prefer_newer else hits
        return (
            versions.without_repeats(hits, query.standalone)
            if self.settings.merge_duplicates
            else hits
        )

    async def _embedder(self, scope: Scope, found: Retrieval) -> Embedder | None:
        if self.settings.mode == "keywords":
            return None
        try:
            async with asyncio.timeout(self.timeouts.embedder):
                return await self.base.embedder_of(scope.collection)
        except (ModelError, TimeoutError) as error:
            degrade(found.degraded, "search", error)
            return None

    def _mended(self, query: Query, hits: Sequence[Hit], embedder: Embedder | None) -> Query:
        if not embedder or not self.settings.mend_typos:
            return query
        texts = (
            hit.passage.search_text for hit in hits if hit.passage.source not in self.inside_only
        )
        return replace(query, text=spelling.mend(query.text, texts, embedder.stumbles_on))


async def _is_foreign(question: str, hits: Sequence[Hit], embedder: Embedder | None) -> bool:
    """A question is often too short to tell, and is then in the language of its best hit."""
    crosses_languages = embedder is not None and not embedder.english_only
    if not hits or not (crosses_languages or any(hit.passage.is_foreign for hit in hits)):
        return False
    return await asyncio.to_thread(language.of, question, hits[0].passage.language) != ENGLISH
