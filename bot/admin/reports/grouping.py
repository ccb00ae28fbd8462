"""Group misses into gaps by meaning, and close those that the wiki has come to answer."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bot.admin.reports import likely_pages
from bot.answer import deciding
from bot.answer.pinpoint import pinpoint
from bot.answer.quote.spots import Pinpointed
from bot.answer.service import Answerer
from bot.answer.types import Question
from bot.store import Store, gaps
from bot.store.answers import StoredAnswer
from knowledge.base import KnowledgeBase
from knowledge.catalog import leases, state
from knowledge.models import Vector
from knowledge.search.engine import Searcher
from knowledge.search.query import Query
from knowledge.text import keywords

_SAME_MEANING = 0.72  # A cosine. Not tuned on a set: rewordings pass, and related subjects do not.
_NOISE = ("chatter", "command", "wrong", "person", "remember", "abilities", "thread_summary")
_BATCH = 200
_TRIED = 5


@dataclass(frozen=True)
class Grouper:
    """Keeps the gaps up to date, as questions are missed and as the wiki comes to answer them."""

    store: Store
    base: KnowledgeBase
    answerer: Answerer

    async def group(self, batches: int) -> None:
        """Each miss joins the nearest gap, or founds one. The newest go first.

        A dismissed gap takes only its own questions, or it would hide others that are merely near.
        """
        store = self.store
        collection = (await store.read(state.get)).collection
        if not collection:
            return
        space = collection.identity
        if await store.read(gaps.has_foreign, space):
            await store.write(gaps.dissolve_foreign, space)
        for _ in range(batches):
            if not await store.read(gaps.ungrouped, 1):
                return
            embedder = await self.base.embedder_of(collection)
            async with leases.hold(store.catalog, "group gaps"):
                if misses := dict(await store.read(gaps.ungrouped, _BATCH)):
                    vectors = await embedder.embed_passages(
                        [text[:1000] for text in misses.values()]
                    )
                    known = await store.read(gaps.centres, space, with_dismissed=False)
                    dismissed = await store.read(gaps.dismissed_queries)
                    places = await asyncio.to_thread(
                        _place, misses, np.array(vectors), dismissed, *known
                    )
                    await store.write(gaps.group, space, *places)

    async def close_answered(self, count: int, own: str = "", skip: int = 0) -> None:
        """Search again for the questions of the top gaps, unless nothing has changed since."""
        store = self.store
        generation = (await store.read(state.get)).generation
        while due := [
            gap
            for gap in await store.read(gaps.ranked, count, only_public=False, own=own, skip=skip)
            if gap.checked != generation
        ]:
            for gap in due:
                await self.check(gap.id, generation)

    async def check(self, gap: int, generation: str) -> None:
        """Close those of one gap's questions that now find an answer."""
        while await self._closes_some(gap, generation):
            pass
        await self.store.write(gaps.mark_checked, gap, generation)

    async def find_likely_pages(self, count: int, own: str = "", skip: int = 0) -> None:
        """For each of the top gaps, look for a page that answers it after all."""
        store, parts = self.store, self.answerer.parts
        top = await store.read(gaps.ranked, count, only_public=False, own=own, skip=skip)
        for gap in (each for each in top if each.likely_pages is None):
            for miss in await store.read(gaps.misses, gap.id, 1, own):
                if (miss.trace.decision or {}).get("finding") in likely_pages.HOPELESS:
                    await store.write(gaps.change, gap.id, likely_pages=[])
                    continue
                shown = {each.passage for each in miss.used("cited") if miss.status == "answered"}
                asked = miss.trace.query, miss.readers, shown
                if nearest := await likely_pages.nearest_sentence(parts, *asked):
                    pages = [nearest[1]] if nearest[0] >= likely_pages.LIKELY else []
                    await store.write(gaps.change, gap.id, likely_pages=pages)

    async def nearest_gaps(self, texts: Sequence[str], count: int) -> set[int]:
        """For each text, the gaps that are nearest in meaning."""
        if not (collection := (await self.store.read(state.get)).collection):
            return set()
        ids, centres = await self.store.read(gaps.centres, collection.identity)
        if not ids:
            return set()
        vectors = await (await self.base.embedder_of(collection)).embed_passages(texts)
        return {ids[at] for each in vectors for at in np.argsort(-(centres @ each))[:count]}

    async def _closes_some(self, gap: int, generation: str) -> bool:
        misses = await self.store.read(gaps.misses, gap)
        distinct = {(each.wording, each.readers): each for each in misses}
        for key, miss in list(distinct.items())[:_TRIED]:
            if await self._is_noise(miss):
                await self.store.write(gaps.close, gap, distinct.pop(key))
        tried = [
            each for each in distinct.values() if each.revised_at or each.generation != generation
        ]
        closed = 0
        for miss in tried[:_TRIED]:
            if await self._is_answerable(miss):
                await self.store.write(gaps.close, gap, miss)
                closed += 1
        return closed == _TRIED

    async def _is_noise(self, miss: StoredAnswer) -> bool:
        """Chatter or a command that was taken for a question. No page coming near is a sign."""
        parts = self.answerer.parts
        if await self.answerer.intent_of(miss.question) in _NOISE:
            return True
        vectors = await parts.search.vectors()
        return not miss.shows_passages and await parts.intents.may_be_noise(miss.question, vectors)

    async def _is_answerable(self, miss: StoredAnswer) -> bool:
        """There is now a good passage for its readers, and not the one that failed them."""
        parts, used = self.answerer.parts, {each.passage for each in miss.uses}
        match = await self.answerer.verified_match(
            Question(miss.trace.query, audience=miss.readers)
        )
        if match and match.hit.passage.id not in used:
            return True

        async def find(searcher: Searcher) -> Pinpointed:
            found = await searcher.find(Query(miss.trace.query))
            return await pinpoint(found, searcher, parts.weights, may_judge=found.scale.is_fitted)

        found = await parts.search.using(miss.readers, parts.sources, find)
        if found.degraded or not deciding.is_sure(found, parts.settings):
            return False
        is_corrected = miss.revised_at is not None and miss.status == "answered" and bool(miss.text)
        return is_corrected or used.isdisjoint(each.hit.passage.id for each in found.spots[:1])


def _place(
    queries: Mapping[str, str],
    vectors: Vector,
    dismissed: Mapping[str, int],
    ids: Sequence[int],
    centres: Vector,
) -> tuple[dict[str, int], list[tuple[Vector, list[str]]]]:
    joining: dict[str, int] = {}
    founding: list[tuple[Vector, list[str]]] = []
    to_old = vectors @ centres.T if ids else np.zeros((len(queries), 1))
    by_terms = {frozenset(keywords.terms(query)): gap for query, gap in dismissed.items()}
    for key, vector, old in zip(queries, vectors, to_old, strict=True):
        new = np.array([float(vector @ centre) for centre, _ in founding] or [0.0])
        if gap := by_terms.get(frozenset(keywords.terms(queries[key]))):
            joining[key] = gap
        elif max(old.max(), new.max()) < _SAME_MEANING:
            founding.append((vector, [key]))
        elif old.max() >= new.max():
            joining[key] = ids[int(old.argmax())]
        else:
            founding[new.argmax()][1].append(key)
    return joining, founding
