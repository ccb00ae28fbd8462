"""Get a query's candidates from the index, within one scope. The catalog checks every hit."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from knowledge.catalog import passages, retirements, vectors
from knowledge.document import ENGLISH, VERIFIED, Hit, PageKey, digest
from knowledge.index import Index, Probe
from knowledge.models import Embedder, Vector
from knowledge.models.breakers import Breakers
from knowledge.search import ranking
from knowledge.search.cache import Cache
from knowledge.search.query import HITS, Query, SearchSettings
from knowledge.search.scope import Scope, Steering
from knowledge.search.signals import Match
from knowledge.text import keywords, language, spelling

DOCUMENTS = 10
_FOREIGN_KEYWORD_BOOST = 6  # Tuned on the german and chinese sets.
_DEPENDENT_CONTEXT_BOOST = 1.2
_STAND_IN = 0.7  # About the cosine of a passage that answers the question.


@dataclass(frozen=True)
class Candidates:
    """The passages that the index offers for a query, before they are reranked."""

    query: Query
    """With its typos mended."""
    probe: Probe
    hits: list[Hit]
    index_scores: Mapping[str, float]
    """By passage, the score that the index gave it."""
    is_foreign: bool
    """The question is not in English."""


@dataclass(frozen=True)
class Retriever:
    """Searches the index for one question. If the embedder fails, its error is passed on."""

    index: Index
    cache: Cache
    settings: SearchSettings
    breakers: Breakers
    timeout: float
    scope: Scope
    embedder: Embedder | None
    inside_only: frozenset[str]
    """The sources whose text no outside model may see."""
    by_keywords_alone: bool = False
    """Set once the embedder has failed."""

    async def candidates(self, query: Query) -> Candidates:
        """Search with the question alone, and again if the result calls for another query."""
        probe = await self.probe([(query.text, 1.0)])
        hits = await self.hits(probe)
        is_foreign = await self._is_foreign(query.text, hits)
        mended = query if is_foreign else self.mended(query, hits)
        if is_foreign or mended != query or query.context or query.imagined:
            texts = [(mended.text, 1.0)]
            if query.context:
                weight = ranking.context_weight(hits[0].score if hits else 0)
                boost = _DEPENDENT_CONTEXT_BOOST if query.antecedent else 1
                texts.append((query.context, weight * boost))
            probe = await self.probe(texts, query.imagined, is_foreign=is_foreign)
            hits = await self.hits(probe)
        hits = await self._from_enough_pages(probe, hits)
        unembedded = await self._unembedded(probe)
        index_scores = {hit.passage.id: hit.score for hit in (*hits, *(unembedded or ()))}
        if unembedded is not None:
            hits = self._with_stand_in_cosines(mended.standalone, hits, unembedded)
        return Candidates(mended, probe, hits, index_scores, is_foreign)

    async def probe(
        self, texts: Sequence[tuple[str, float]], imagined: str = "", *, is_foreign: bool = False
    ) -> Probe:
        """Build one query for the index from several texts, each with its weight.

        The `imagined` text shares the first one's weight, in the dense half only.
        """
        embedder, dense = self.embedder, None
        if found := await self.vectors([*(text for text, _ in texts), *filter(None, [imagined])]):
            if imagined:
                found[0] = (found[0] + found.pop()) / 2
            dense = (np.array([weight for _, weight in texts]) @ np.array(found)).tolist()
        scale = self.settings.keyword_weight
        if is_foreign and embedder and embedder.english_only:
            scale *= _FOREIGN_KEYWORD_BOOST
        terms = keywords.for_query(
            *((text, weight * scale) for text, weight in texts), foreign=is_foreign
        )
        if dense and self.settings.mode == "dense":
            terms = {}
        return Probe(dense, terms, sorted(self.scope.rule_ids), HITS, self.scope.other_sources)

    async def vectors(self, texts: Sequence[str]) -> list[Vector]:
        """Embed the texts, or take them from the cache. Empty when searching by keywords alone."""
        if not self.embedder or self.by_keywords_alone:
            return []
        async with self.breakers.calling(self.embedder.name, self.timeout):
            return [await self._vector(self.embedder, text) for text in texts]

    async def hits(self, probe: Probe) -> list[Hit]:
        """What the index finds and the catalog allows, best first."""
        scores = await asyncio.to_thread(self.index.search, self.scope.collection.name, probe)
        scores.sort(key=lambda pair: (-pair[1], pair[0]))
        hits = await self.scope.checked([(key, score, 0.0, "") for key, score in scores])
        retired = {key for _, key in self.scope.steering.retired} - {*probe.except_documents}
        if retired and len(hits) < len(scores) == probe.limit:  # They took the places of others.
            more = await self.hits(
                replace(probe, except_documents=[*probe.except_documents, *sorted(retired)])
            )
            return list({hit.passage.id: hit for hit in (*hits, *more)}.values())
        return hits

    async def replacement(self, found: Candidates) -> PageKey | None:
        """If a retired page would have been the best candidate, the page that replaces it."""
        scope, retired = self.scope, self.scope.steering.retired
        if not (replaced := [key for (_, key), new in retired.items() if new]):
            return None
        unsteered = replace(self, scope=replace(scope, steering=Steering()))
        hits = await unsteered.hits(replace(found.probe, only_documents=replaced))
        best = next((hit for hit in hits if hit.page in retired), None)
        if not best or best.score < max(found.index_scores.values(), default=0):
            return None
        return retirements.successor(retired, best.page)

    async def verified_answers(self, text: str) -> list[Hit]:
        """The nearest verified answers. The scope must have their source."""
        pages = [name for name in self.scope.sources if name != VERIFIED]
        probe = await self.probe([(text, 1.0)])
        only_those = replace(probe, except_sources=[*probe.except_sources, *pages])
        return ranking.by_document(await self.hits(only_those), pool=False)

    async def matches(self, found: Candidates, hits: Sequence[Hit]) -> dict[str, Match]:
        """By passage, the dense half and the keyword half of its score.

        The index gives only their sum, so the cosine is worked out again from the stored vector.
        """
        scores = found.index_scores
        hashes = {hit.passage.id: hit.passage.text_hash for hit in hits}
        if not found.probe.dense:
            return {key: Match(0.0, scores[key]) for key in hashes}
        identity, asked = self.scope.collection.identity, np.array(found.probe.dense)
        stored = await self.scope.catalog.read(vectors.load, identity, list(hashes.values()))
        dense = {key: float(stored[h] @ asked) for key, h in hashes.items() if h in stored}
        typical = float(np.mean([*dense.values()] or [0]))  # For text that the embedder never saw.
        weight = float(np.linalg.norm(asked)) or 1.0
        return {
            key: Match(dense.get(key, typical) / weight, (scores[key] - dense.get(key, 0)) / weight)
            for key in hashes
        }

    async def within(self, text: str, pages: Sequence[PageKey], *, is_foreign: bool) -> list[Hit]:
        """The best passages of these pages. A page in which nothing matches gives its first."""
        if not pages:
            return []
        probe = await self.probe([(text, 1.0)], is_foreign=is_foreign)
        found = await self.hits(replace(probe, only_documents=[key for _, key in pages]))
        hits = [hit for hit in found if hit.page in pages]
        missed = set(pages) - {hit.page for hit in hits}
        openings = await self.scope.catalog.read(passages.openings, missed) if missed else []
        return hits + await self.scope.checked([(key, 0.0, 0.0, "") for key in openings])

    def mended(self, query: Query, hits: Sequence[Hit]) -> Query:
        """The query with its typos mended from the words of these hits."""
        if not self.embedder or not self.settings.mend_typos:
            return query
        texts = (
            hit.passage.search_text for hit in hits if hit.passage.source not in self.inside_only
        )
        return replace(query, text=spelling.mend(query.text, texts, self.embedder.stumbles_on))

    async def _is_foreign(self, question: str, hits: Sequence[Hit]) -> bool:
        """A question is often too short to tell. It is then taken to be in its best hit's."""
        crosses_languages = self.embedder is not None and not self.embedder.english_only
        if not hits or not (crosses_languages or any(hit.passage.is_foreign for hit in hits)):
            return False
        return await asyncio.to_thread(language.of, question, hits[0].passage.language) != ENGLISH

    async def _from_enough_pages(self, probe: Probe, hits: list[Hit]) -> list[Hit]:
        """Add hits from further pages, if a few long pages have taken every place."""
        documents = {hit.passage.document for hit in hits}
        while len(documents) < DOCUMENTS and len(hits) >= HITS:
            more = await self.hits(replace(probe, except_documents=sorted(documents)))
            hits = hits + ranking.by_document(more, pool=False)
            documents.update(hit.passage.document for hit in more)
            if len(more) < HITS:
                break
        return hits

    async def _unembedded(self, probe: Probe) -> list[Hit] | None:
        """Keyword hits in the sources that an outside embedder never saw. None with no such one."""
        is_outside = self.embedder and self.embedder.is_outside and probe.dense
        if not is_outside or self.inside_only.isdisjoint(self.scope.sources):
            return None
        others = [*self.scope.other_sources, *set(self.scope.sources) - self.inside_only]
        return await self.hits(replace(probe, dense=None, except_sources=others))

    def _with_stand_in_cosines(
        self, question: str, hits: Sequence[Hit], unembedded: Sequence[Hit]
    ) -> list[Hit]:
        """Merge the two. Where a hit has no cosine, its share of the keywords stands in."""
        lifted = [
            replace(hit, score=hit.score + _STAND_IN * ranking.share_of(question, hit))
            for hit in unembedded
        ]
        embedded = [hit for hit in hits if hit.passage.source not in self.inside_only]
        return sorted([*embedded, *lifted], key=lambda hit: -hit.score)

    async def _vector(self, embedder: Embedder, text: str) -> Vector:
        key = f"vector:{digest(self.scope.collection.name, text)}"
        if remembered := await self.cache.get(key):
            return np.frombuffer(remembered, np.float32)
        vector = await embedder.embed_query(text)
        await self.cache.put(key, vector.tobytes())
        return vector
