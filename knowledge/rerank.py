"""Have the first reranker that is able and allowed put the hits in order."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from knowledge import ranking, signals
from knowledge.document import Hit
from knowledge.errors import ModelError
from knowledge.fitted import CLEAR_LEAD, Fit, best_of
from knowledge.models import Reranker
from knowledge.models.breakers import Breakers
from knowledge.query import Query, Retrieval, degrade
from knowledge.signals import Match

_CONTENDERS = 3


@dataclass(frozen=True)
class Reranking:
    rerankers: Sequence[Reranker]
    candidates: int | None
    timeout: float
    inside_only: frozenset[str]
    breakers: Breakers
    fit_for: Callable[[str], Fit]
    """By the reranker's name."""
    matches_of: Callable[[Sequence[Hit]], Awaitable[Mapping[str, Match]]]

    async def apply(
        self, query: Query, found: Retrieval, *, foreign: bool, by_meaning: bool
    ) -> None:
        """Set the order of the hits, the confidence and the judge."""
        for reranker in self.rerankers:
            if reranker.is_outside:  # Text that must stay inside either rules it out, or drops out.
                if any(map(self._is_inside, found.hits[:_CONTENDERS])):
                    continue
                found.hits = [hit for hit in found.hits if not self._is_inside(hit)]
            try:
                async with self.breakers.calling(reranker.name, self.timeout):
                    await reranker.load()
                    if foreign and reranker.english_only:
                        continue
                    order = self._weigh if reranker.is_small else self._obey
                    return await order(query, found, reranker)
            except (ModelError, TimeoutError) as error:
                degrade(found.degraded, "rerank", error)
        found.hits[:_CONTENDERS] = judged = [
            ranking.judged_plainly(hit, query.standalone, by_meaning=by_meaning)
            for hit in found.hits[:_CONTENDERS]
        ]
        found.confidence = max(hit.relevance for hit in judged)

    async def _obey(self, query: Query, found: Retrieval, reranker: Reranker) -> None:
        """A large model's scores decide."""
        judged = found.hits[: self.candidates or reranker.candidates]
        scores = await reranker.rerank(query.standalone, [h.passage.search_text for h in judged])
        found.hits = ranking.exact_first(ranking.by_scores(found.hits, scores), query.text)
        found.confidence, found.judge = max(scores), reranker.name

    async def _weigh(self, query: Query, found: Retrieval, reranker: Reranker) -> None:
        """A small model's score is only one of the signals."""
        fit = self.fit_for(reranker.name)
        judged = found.hits[: self.candidates or reranker.candidates]
        matches = await self.matches_of(judged)
        unread = signals.of(judged, [0.5] * len(judged), matches)
        # A number that someone has asked for is read in full. So are a thread's hits.
        read = range(len(judged)) if self.candidates or query.context else fit.within_reach(unread)
        texts = [judged[n].passage.search_text for n in read]
        scores = dict(zip(read, await reranker.rerank(query.standalone, texts), strict=True))
        lowest = min(scores.values())
        known = signals.of(judged, [scores.get(n, lowest) for n in range(len(judged))], matches)
        merits = fit.merits(known)
        found.hits = ranking.exact_first(ranking.by_merits(found.hits, merits), query.text)
        best = best_of(known, merits)
        if ranking.holds_the_codes(query.text, found.hits[0]):  # The others are then no rivals.
            best = {**best, "lead": CLEAR_LEAD}
        found.confidence, found.near = fit.confidence_in(best), fit.near(best)
        found.judge = reranker.name

    def _is_inside(self, hit: Hit) -> bool:
        return hit.passage.source in self.inside_only
