"""Search for one audience: retrieve each reading of a query, rank them, and make them one."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

from sqlalchemy import Connection

from knowledge.access import Audience
from knowledge.base import KnowledgeBase
from knowledge.catalog import leases, passages, unembedded
from knowledge.catalog.state import Collection
from knowledge.document import VERIFIED, Hit
from knowledge.errors import IndexMissingError, NothingIndexedError, StoreError
from knowledge.models import Reranker
from knowledge.models.breakers import Breakers
from knowledge.models.choice import Timeouts
from knowledge.models.clearance import Clearance
from knowledge.search import fitted, hop, readings
from knowledge.search.cache import Cache
from knowledge.search.fitted import Fit
from knowledge.search.query import Query, Ranked, SearchSettings, best_of_each_page
from knowledge.search.rank import Ranker
from knowledge.search.readings import Reading
from knowledge.search.retrieve import Candidates, Retriever
from knowledge.search.situation import Situation
from knowledge.search.snapshot import Snapshot, Snapshots
from knowledge.search.vectors import Vectors

T = TypeVar("T")

_REACH, _FAR = 6, 300  # In passages, to either side.
_CONTENDERS = 12


@dataclass
class Search:
    """The stores, models and settings of the search, which all questions share."""

    base: KnowledgeBase
    cache: Cache
    rerankers: Sequence[Reranker]
    """The first that works is used."""
    settings: SearchSettings
    timeouts: Timeouts
    snapshots: Snapshots
    clearance: Clearance = field(default_factory=Clearance)
    breakers: Breakers = field(default_factory=Breakers)
    fit_for: Callable[[str | None, str], Fit] = fitted.fit_for

    async def open(self, audience: Audience = (), sources: Sequence[str] = ()) -> "Searcher":
        """Take a snapshot of what the audience may read, in these sources and verified answers."""
        snapshot = await self.snapshots.of(audience, [*sources, VERIFIED])
        return Searcher(self, snapshot, await self.vectors(snapshot.collection), sources)

    async def vectors(self, collection: Collection | None = None) -> Vectors:
        """By default as for the last search, which saves a read where no page is searched."""
        collection = collection or self.snapshots.collection
        collection = collection or (await self.snapshots.of((), ())).collection
        vectors = Vectors(collection, self.cache, self.breakers, self.timeouts.embedder)
        if self.settings.mode != "keywords":
            await vectors.load(self.base)
        return vectors

    async def using(
        self, audience: Audience, sources: Sequence[str], work: Callable[["Searcher"], Awaitable[T]]
    ) -> T:
        """Work with a searcher. If a reindex switches collections meanwhile, start again."""
        try:
            return await work(await self.open(audience, sources))
        except IndexMissingError:
            return await work(await self.open(audience, sources))

    async def run(self, query: Query, audience: Audience, sources: Sequence[str]) -> Ranked:
        """For a caller that has only this one search to make."""
        return await self.using(audience, sources, lambda searcher: searcher.find(query))


@dataclass(frozen=True)
class Retrieved:
    """A query's candidates, for each way to read it."""

    readings: Mapping[Reading, Candidates]
    likeness: float
    """The cosine of the question and its thread."""


@dataclass(frozen=True)
class Searcher:
    """Searches within one snapshot. It returns only what the catalog lets its audience read."""

    search: Search
    with_verified: Snapshot
    vectors: Vectors
    sources: Sequence[str]
    """Those that were asked for. The snapshot leaves out any that is withheld."""
    situation: Situation = field(default_factory=Situation)

    @property
    def snapshot(self) -> Snapshot:
        return self.with_verified.without([VERIFIED])

    @property
    def ranker(self) -> Ranker:
        search = self.search
        return Ranker(
            search.rerankers,
            search.settings.candidates,
            search.timeouts.reranker,
            search.clearance,
            search.breakers,
            search.cache,
            search.fit_for,
        )

    def without(self, sources: Iterable[str]) -> "Searcher":
        return replace(self, with_verified=self.with_verified.without(sources))

    async def find(self, query: Query) -> Ranked:
        return await self.rank(await self.retrieve(query))

    async def retrieve(self, query: Query) -> Retrieved:
        """Raise NothingIndexedError if there is nothing to search, for anyone."""
        ways = readings.of(query, self.snapshot.steering.glossary, self.vectors.embedder)
        found = {way: await self._candidates(way.query) for way in ways}
        best = [hit for each in found.values() for hit in each.hits[:_CONTENDERS]]
        if chats := {hit.passage.source for hit in best if hit.is_conversation}:
            for way in list(found):
                wiki = await self.without(chats)._candidates(way.query)
                found[replace(way, leaves_chat_out=True)] = wiki
        catalog = self.snapshot.catalog
        if not best and not await catalog.read(passages.exist, [*self.sources, VERIFIED]):
            raise NothingIndexedError(is_syncing=await catalog.read(leases.any_held, "sync "))
        if wanted := {hit.page for hit in best if not hit.is_embedded}:
            with suppress(StoreError):
                await catalog.write(unembedded.put_first, wanted)
        pair = await self.vectors.of([query.text, query.context]) if query.context else []
        return Retrieved(found, float(pair[0] @ pair[1]) if pair else 0.0)

    async def rank(self, retrieved: Retrieved) -> Ranked:
        found = readings.as_one(await self.rank_each(retrieved), retrieved.likeness)
        if self.search.settings.graph:
            found = await self.hop(found)
        if self.vectors.has_failed:
            return replace(found, degraded=("search", *found.degraded))
        is_by_words = not all(hit.is_embedded for hit in found.hits[:_CONTENDERS])
        if self.snapshot.is_learning and (is_by_words or not found.is_confident):
            return replace(found, degraded=("learning", *found.degraded))
        return found

    async def rank_each(self, retrieved: Retrieved) -> dict[Reading, Ranked]:
        results = dict[Reading, Ranked]()
        for way, candidates in retrieved.readings.items():
            query = candidates.query
            if way.alone in results and readings.stands_alone(results[way.alone]):
                query = replace(query, antecedent="")
            results[way] = await self.ranker.rank(replace(candidates, query=query))
        return results

    async def hop(self, found: Ranked) -> Ranked:
        """Add passages from the pages that the best hits refer to."""
        if not found.hits:
            return found
        retriever = self._retriever(self.snapshot)
        return replace(found, hits=await hop.follow(retriever, found.query.standalone, found.hits))

    async def contenders(self, text: str) -> list[Hit]:
        """The hits that would reach the reranker. This costs one query of the index."""
        search, hits = self.search, await self._retriever(self.snapshot).nearest(text)
        depths = [search.settings.candidates or each.candidates for each in search.rerankers[:1]]
        return hits[: max([*depths, _CONTENDERS])]

    async def verified_answers(self, text: str) -> list[Hit]:
        """One hit of each of the nearest."""
        retriever = self._retriever(self.with_verified)
        return best_of_each_page(await retriever.nearest_in_source(text, VERIFIED))

    async def neighbours(self, hits: Sequence[Hit], *, in_section: bool) -> dict[str, list[Hit]]:
        """By its passage's id, each hit among the passages around it, in their order."""
        given = {hit.passage.id: hit for hit in hits}

        def read(db: Connection) -> dict[str, list[Hit]]:
            ids = passages.neighbours(db, list(given), _REACH, in_section=in_section)
            others = {key for each in ids.values() for key in each} - given.keys()
            known = given | (self.snapshot.readable(db, list(others)) if others else {})
            return {key: [known[k] for k in each if k in known] for key, each in ids.items()}

        return await self.snapshot.catalog.read(read)

    async def page_around(self, hit: Hit) -> tuple[list[Hit], bool]:
        """The passages of a hit's page in their order, and whether that is all of them."""

        def read(db: Connection) -> tuple[list[Hit], bool]:
            key = hit.passage.id
            ids = passages.neighbours(db, [key], _FAR, in_section=False).get(key, [key])
            known = self.snapshot.readable(db, ids) | {key: hit}
            at = ids.index(key)
            return [known[e] for e in ids if e in known], max(at, len(ids) - at - 1) < _FAR

        return await self.snapshot.catalog.read(read)

    async def _candidates(self, query: Query) -> Candidates:
        search = self.search
        small = (search.settings.candidates or e.candidates for e in search.rerankers if e.is_small)
        return await self._retriever(self.snapshot).candidates(query, judged=next(small, 0))

    def _retriever(self, snapshot: Snapshot) -> Retriever:
        search = self.search
        return Retriever(
            snapshot,
            self.vectors,
            search.base.index,
            search.cache,
            search.settings,
            search.clearance,
            self.situation,
        )
