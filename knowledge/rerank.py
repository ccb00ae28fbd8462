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
                scores = await self._scores(reranker, query, found.hits, foreign=foreign)
            except (ModelError, TimeoutError) as error:
                degrade(found.degraded, "rerank", error)
                continue
            if scores and reranker.is_small:
                return await self._weigh(query, found, reranker, scores)
            if scores:
                ordered = ranking.by_scores(found.hits, scores)
                found.hits, found.judge = ranking.exact_first(ordered, query.text), reranker.name
                found.confidence = max(scores)
                return
        found.hits[:_CONTENDERS] = judged = [
            ranking.judged_plainly(hit, query.standalone, by_meaning=by_meaning)
            for hit in found.hits[:_CONTENDERS]
        ]
        found.confidence = max(hit.relevance for hit in judged)

    async def _weigh(
        self, query: Query, found: Retrieval, reranker: Reranker, scores: Sequence[float]
    ) -> None:
        """A small model's score is only one of the signals."""
        fit, judged = self.fit_for(reranker.name), found.hits[: len(scores)]
        known = signals.of(judged, scores, await self.matches_of(judged))
        merits = fit.merits(known)
        found.hits = ranking.exact_first(ranking.by_merits(found.hits, merits), query.text)
        best = best_of(known, merits)
        if ranking.holds_the_codes(query.text, found.hits[0]):  # The others are then no rivals.
            best = {**best, "lead": CLEAR_LEAD}
        found.confidence, found.near = fit.confidence_in(best), fit.near(best)
        found.judge = reranker.name

    async def _scores(
        self, reranker: Reranker, query: Query, hits: Sequence[Hit], *, foreign: bool
    ) -> list[float]:
        """Empty if the reranker does not know the language."""
        async with self.breakers.calling(reranker.name, self.timeout):
            await reranker.load()
            if foreign and reranker.english_only:
                return []
            best = hits[: self.candidates or reranker.candidates]
            return await reranker.rerank(
                query.standalone, [hit.passage.search_text for hit in best]
            )

    def _is_inside(self, hit: Hit) -> bool:
        return hit.passage.source in self.inside_only
