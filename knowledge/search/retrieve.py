"""Get a query's candidates from the cache or the index. The catalog checks every one."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np

from knowledge.catalog import passages, retirements
from knowledge.catalog import vectors as stored_vectors
from knowledge.document import ENGLISH, Hit, PageKey, digest
from knowledge.index import Index, Probe
from knowledge.models import Embedder
from knowledge.models.clearance import Clearance
from knowledge.search import cosines, features, situation, twins
from knowledge.search.cache import Cache, as_key
from knowledge.search.features import Match
from knowledge.search.fitted import Signals
from knowledge.search.query import HITS, Doubt, Query, SearchSettings, best_first, best_of_each_page
from knowledge.search.situation import Situation
from knowledge.search.snapshot import Snapshot
from knowledge.search.vectors import Vectors
from knowledge.text import keywords, language, spelling

_PAGES = 10
_CROWD, _MORE_ROUNDS = 10, 12
_FOREIGN_KEYWORD_BOOST = 6  # Tuned on the german and chinese sets.
# A passage's score plus its cosine with another country's. Chosen on bench/data/situations.
_MAYBE_THE_SAME, _SURELY_THE_SAME = 0.62, 0.9


@dataclass(frozen=True)
class Candidates:
    """The passages that the index offers for a query, in the order for a reranker."""

    query: Query
    """With its typos mended."""
    hits: Sequence[Hit] = ()
    """With the index's scores."""
    traits: Sequence[Signals] = ()
    """For each hit."""
    matches: Sequence[Match] = ()
    """For the first hits, as many as a small reranker judges."""
    is_foreign: bool = False
    """The question is not in English."""
    embedder: Embedder | None = None
    """None if they were found by keywords alone."""
    cached: bool = False

    @cached_property
    def bonuses(self) -> list[float]:
        return list(map(features.bonus, self.traits))

    @cached_property
    def _by_trait(self) -> dict[str, Hit]:
        return {name: e for e, own in zip(self.hits, self.traits, strict=True) for name in own}

    def as_judged(self, hit: Hit) -> str:
        """A counterpart answers as well as the other country's passage, whatever its words."""
        if hit is self._by_trait.get("counterpart"):
            hit = self._by_trait.get("has_a_counterpart", hit)
        return hit.passage.search_text

    def doubt_about(self, best: Hit) -> Doubt | None:
        at = [hit.passage.id for hit in self.hits].index(best.passage.id)
        return features.doubt_about(self.traits[at], self.query)


@dataclass(frozen=True)
class Retriever:
    """Searches the index, within one snapshot."""

    snapshot: Snapshot
    vectors: Vectors
    index: Index
    cache: Cache
    settings: SearchSettings
    clearance: Clearance
    situation: Situation

    async def candidates(self, query: Query, judged: int) -> Candidates:
        """`judged` says how many of them a small reranker will read."""
        snapshot = self.snapshot
        if not (snapshot.rule_ids and snapshot.sources):
            return Candidates(query)
        key = "candidates:" + digest(
            list(map(as_key, astuple(query))),
            sorted(snapshot.rule_ids),
            snapshot.sources,
            snapshot.generation,
            snapshot.collection.identity,
            sorted(self.clearance.hidden_from(self.vectors.embedder)),
            self.settings,
            self.situation.key,
            judged,
        )
        if not (found := await self._recall(key, query)):
            found = await self._search(query, judged)
            if not self.vectors.has_failed:
                await self._remember(key, found)
        # From the final hits, so that the cache holds no text and changes no answer.
        if found.is_foreign:
            return found
        query = self._mended(query, found.hits)
        if found.hits and self.clearance.may_leave(found.hits[0]):
            query = self.situation.in_the_words_of(found.hits[0].passage, query)
        return replace(found, query=query)

    async def nearest(
        self, text: str, *, only: Sequence[str] = (), is_foreign: bool = False
    ) -> list[Hit]:
        """One plain query of the index, in all pages or `only` in those with these ids."""
        probe = await self._probe([(text, 1.0)], is_foreign=is_foreign)
        return await self._hits(replace(probe, only_documents=only))

    async def nearest_in_source(self, text: str, source: str) -> list[Hit]:
        others = self.snapshot.indexed - {source}
        probe = await self._probe([(text, 1.0)])
        return await self._hits(replace(probe, except_sources=sorted(others)))

    async def best_of_pages(self, text: str, pages: Sequence[PageKey]) -> list[Hit]:
        """Each page's best passage. A page in which nothing matches gives its first."""
        if not pages:
            return []
        found = await self.nearest(text, only=[key for _, key in pages])
        hits = best_of_each_page(hit for hit in found if hit.page in pages)
        missed = set(pages) - {hit.page for hit in hits}
        openings = await self.snapshot.catalog.read(passages.openings, missed) if missed else []
        return hits + await self.snapshot.checked([(key, 0.0) for key in openings])

    async def _search(self, asked: Query, judged: int) -> Candidates:
        """Search with the question alone, and again if the result calls for another query."""
        probe = await self._probe([(asked.text, 1.0)])
        hits = await self._hits(probe)
        is_foreign = await self._is_foreign(asked.text, hits)
        query = asked if is_foreign else self._mended(asked, hits)
        if is_foreign or query != asked or query.context or query.imagined:
            texts = [(query.text, 1.0)]
            if query.context:
                texts.append((query.context, _weight_of_the_thread(hits)))
            probe = await self._probe(texts, query.imagined, is_foreign=is_foreign)
            probe = replace(probe, text=query.standalone)
            hits = await self._hits(probe)
        hits = await self._from_enough_pages(probe, hits)
        hits = await self._with_every_alternative(probe, hits)
        if replacement := await self._replacement(probe, hits):
            more = await self._hits(replace(probe, only_documents=[replacement[1]]))
            hits = best_first({hit.passage.id: hit for hit in (*hits, *more)}.values())
        hits = await cosines.made_true(self.vectors, probe, hits)
        hits, traits = await self._in_order(replace(query, text=asked.text), hits, replacement)
        matches = await cosines.matches(self.snapshot, self.vectors, probe, hits[:judged])
        return Candidates(query, hits, traits, matches, is_foreign, self.vectors.embedder)

    async def _in_order(
        self, query: Query, hits: Sequence[Hit], replacement: PageKey | None
    ) -> tuple[list[Hit], list[Signals]]:
        """The hits without copies, in the order of their scores and bonuses, and their traits."""
        prefer_newer, ids = self.settings.prefer_newer, [hit.passage.id for hit in hits]
        suited = dict(zip(ids, situation.traits(hits, query, self.situation), strict=True))
        if counterpart := await self._counterpart(hits, suited):
            key, sureness = counterpart
            suited[key]["counterpart"], suited[ids[0]]["has_a_counterpart"] = sureness, 1.0
            hits = [hit.scored(hits[0].score) if hit.passage.id == key else hit for hit in hits]

        def preference(hit: Hit) -> tuple[object, ...]:
            return features.bonus(suited[hit.passage.id]), prefer_newer and twins.recency(hit)

        if self.settings.merge_duplicates:
            hits = twins.without_copies(hits, query.standalone, preference)
        own = features.traits(query, hits, replacement, prefer_newer=prefer_newer)
        pairs = sorted(
            ((hit, {**e, **suited[hit.passage.id]}) for hit, e in zip(hits, own, strict=True)),
            key=lambda pair: -pair[0].score * features.LOG_ODDS_A_POINT - features.bonus(pair[1]),
        )[: HITS * 2]
        return [hit for hit, _ in pairs], [each for _, each in pairs]

    async def _counterpart(
        self, hits: Sequence[Hit], suited: Mapping[str, Signals]
    ) -> tuple[str, float] | None:
        """If the best hit is another country's, the id of its like for the asker's, and how sure.

        One country's page may say "vacation", where the question and another's say "holiday".
        """
        own = [hit for hit in hits if suited[hit.passage.id].get("own_case") == 1]
        first = suited[hits[0].passage.id] if own else {}
        if 1 not in (first.get("another_place"), first.get("another_case")):
            return None
        hashes = [hit.passage.text_hash for hit in (hits[0], *own)]
        identity = self.snapshot.collection.identity
        stored = await self.snapshot.catalog.read(stored_vectors.load, identity, hashes)
        likeness = {
            hit: float(stored[key] @ stored[hashes[0]])
            for hit, key in zip(own, hashes[1:], strict=True)
            if {key, hashes[0]} <= stored.keys()
        }
        best = max(likeness, key=lambda hit: likeness[hit] + hit.score, default=None)
        if not best or (worth := likeness[best] + best.score) < _MAYBE_THE_SAME:
            return None
        return best.passage.id, 1.0 if worth >= _SURELY_THE_SAME else 0.5

    async def _probe(
        self, texts: Sequence[tuple[str, float]], imagined: str = "", *, is_foreign: bool = False
    ) -> Probe:
        """Build one query for the index from several texts, each with its weight.

        The `imagined` text shares the first one's weight, in the dense half only.
        """
        dense = None
        if found := await self.vectors.of(
            [*(text for text, _ in texts), *filter(None, [imagined])]
        ):
            if imagined:
                found[0] = (found[0] + found.pop()) / 2
            dense = (np.array([weight for _, weight in texts]) @ np.array(found)).tolist()
        scale, embedder = self.settings.keyword_weight, self.vectors.embedder
        if is_foreign and embedder and embedder.english_only:
            scale *= _FOREIGN_KEYWORD_BOOST
        terms = keywords.for_query(
            *((text, weight * scale) for text, weight in texts), foreign=is_foreign
        )
        if dense and self.settings.mode == "dense":
            terms = {}
        snapshot, words = self.snapshot, texts[0][0]
        return Probe(
            dense, terms, sorted(snapshot.rule_ids), HITS, snapshot.other_sources, text=words
        )

    async def _hits(self, probe: Probe) -> list[Hit]:
        """What the index finds and the catalog allows, best first.

        A passage has no vector while it waits its turn, or if an outside embedder may not see it.
        Those are found by keywords, and something stands in for their cosine.
        """
        snapshot = self.snapshot
        hidden = self.clearance.hidden_from(self.vectors.embedder) & {*snapshot.sources}
        lacking = (hidden | snapshot.steering.learning) & {*snapshot.sources} - {
            *probe.except_sources
        }
        hits = await self._from_the_index(probe)
        if not (probe.dense and lacking):
            return hits

        def has_a_vector(hit: Hit) -> bool:
            return hit.is_embedded and hit.passage.source not in hidden

        by_words = replace(probe, dense=None, except_sources=sorted(snapshot.indexed - lacking))
        lifted = (
            hit.scored(hit.score + cosines.stand_in(hit, probe.text))
            for hit in await self._from_the_index(by_words)
            if not has_a_vector(hit)
        )
        return best_first([*filter(has_a_vector, hits), *lifted])

    async def _from_the_index(self, probe: Probe) -> list[Hit]:
        scores = await asyncio.to_thread(self.index.search, self.snapshot.collection.name, probe)
        scores.sort(key=lambda pair: (-pair[1], pair[0]))
        hits = await self.snapshot.checked(scores)
        retired = {key for _, key in self.snapshot.steering.retired} - {*probe.except_documents}
        if retired and len(hits) < len(scores) == probe.limit:  # They took the places of others.
            more = await self._from_the_index(
                replace(probe, except_documents=[*probe.except_documents, *sorted(retired)])
            )
            return list({hit.passage.id: hit for hit in (*hits, *more)}.values())
        return hits

    async def _from_enough_pages(self, probe: Probe, hits: list[Hit]) -> list[Hit]:
        """Add hits from further pages, if a few long pages have taken every place."""
        documents = {hit.passage.document for hit in hits}
        while len(documents) < _PAGES and len(hits) >= HITS:
            more = await self._hits(replace(probe, except_documents=sorted(documents)))
            hits = hits + best_of_each_page(more)
            documents.update(hit.passage.document for hit in more)
            if len(more) < HITS:
                break
        return hits

    async def _with_every_alternative(self, probe: Probe, hits: list[Hit]) -> list[Hit]:
        """Add the best hit's like for other times and cases, if those have crowded the list.

        To the index, the minutes of one week are as good as those of any other.
        """
        scope_of, found = self.situation.scope_of, hits
        for _ in range(_MORE_ROUNDS if len(hits) >= HITS else 0):
            best = scope_of(hits[0].passage)
            alike = [e for e in found if situation.are_alternatives(best, scope_of(e.passage))]
            hits = hits if found is hits else hits + alike
            if len(alike) < _CROWD:
                break
            seen = sorted({hit.passage.document for hit in hits})
            found = await self._hits(replace(probe, except_documents=seen))
        return hits

    async def _replacement(self, probe: Probe, hits: Sequence[Hit]) -> PageKey | None:
        """If a retired page would have been the best candidate, the page that replaces it."""
        retired = self.snapshot.steering.retired
        if not hits or not (replaced := [key for (_, key), new in retired.items() if new]):
            return None
        unsteered = replace(
            self,
            snapshot=replace(self.snapshot, steering=replace(self.snapshot.steering, retired={})),
        )
        theirs = await unsteered._hits(replace(probe, only_documents=replaced))
        best = next((hit for hit in theirs if hit.page in retired), None)
        if not best or best.score < hits[0].score:
            return None
        return retirements.successor(retired, best.page)

    def _mended(self, query: Query, hits: Sequence[Hit]) -> Query:
        """The query with its typos mended from the words of these hits. Any model may get it."""
        embedder = self.vectors.embedder
        if not embedder or not self.settings.mend_typos:
            return query
        texts = (hit.passage.search_text for hit in hits if self.clearance.may_leave(hit))
        return replace(query, text=spelling.mend(query.text, texts, embedder.stumbles_on))

    async def _is_foreign(self, question: str, hits: Sequence[Hit]) -> bool:
        """A question is often too short to tell. It is then taken to be in its best hit's."""
        embedder = self.vectors.embedder
        crosses_languages = embedder is not None and not embedder.english_only
        if not hits or not (crosses_languages or any(hit.passage.is_foreign for hit in hits)):
            return False
        return await asyncio.to_thread(language.of, question, hits[0].passage.language) != ENGLISH

    async def _remember(self, key: str, found: Candidates) -> None:
        scores = [(hit.passage.id, hit.score) for hit in found.hits]
        entry = [scores, found.traits, found.matches, found.is_foreign]
        await self.cache.put(key, json.dumps(entry).encode())

    async def _recall(self, key: str, query: Query) -> Candidates | None:
        """The cached candidates, if there are any and the catalog still allows every one."""
        try:
            scores, traits, matches, is_foreign = json.loads(await self.cache.get(key) or b"null")
            scores = [(str(passage), float(score)) for passage, score in scores]
            known = list(map(dict, traits)), [Match(*map(float, each)) for each in matches]
        except (TypeError, ValueError):
            return None
        hits = await self.snapshot.checked(scores)
        if len(hits) != len(scores):
            return None
        return Candidates(query, hits, *known, is_foreign, self.vectors.embedder, cached=True)


def _weight_of_the_thread(alone: Sequence[Hit]) -> float:
    """The better a question matches a passage by itself, the less its thread counts.

    The line was tuned on the threads, policies and handbook sets. A constant does worse on threads.
    """
    return min(max(2.5 * (0.95 - (alone[0].score if alone else 0)), 0.2), 1.3)
