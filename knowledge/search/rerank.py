"""Have the first reranker that is able and allowed put the hits in order."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from knowledge.document import Hit
from knowledge.errors import ModelError
from knowledge.models import Reranker
from knowledge.models.breakers import Breakers
from knowledge.search import ranking, signals
from knowledge.search.fitted import CLEAR_LEAD, Fit, best_of
from knowledge.search.query import Query, Retrieval, log_fallback
from knowledge.search.signals import Match

_CONTENDERS = 3


@dataclass(frozen=True)
class Reranking:
    """The reranking step of one search."""

    rerankers: Sequence[Reranker]
    candidates: int | None
    timeout: float
    inside_only: frozenset[str]
    breakers: Breakers
    fit_for: Callable[[str], Fit]
    """By the reranker's name."""
    matches_of: Callable[[Sequence[Hit]], Awaitable[Mapping[str, Match]]]

    async def rank(
        self, query: Query, hits: list[Hit], *, is_foreign: bool, by_meaning: bool
    ) -> Retrieval:
        """Put the hits in order, and say how sure the best is. Keywords do if no reranker can."""
        degraded: tuple[str, ...] = ()
        for reranker in self.rerankers:
            if reranker.is_outside:  # Text that must stay inside either rules it out, or drops out.
                if any(map(self._is_inside, hits[:_CONTENDERS])):
                    continue
                hits = [hit for hit in hits if not self._is_inside(hit)]
            try:
                async with self.breakers.calling(reranker.name, self.timeout):
                    await reranker.load()
                    if is_foreign and reranker.english_only:
                        continue
                    order = self._by_all_signals if reranker.is_small else self._by_its_scores
                    return replace(await order(query, hits, reranker), degraded=degraded)
            except (ModelError, TimeoutError) as error:
                log_fallback("rerank", error)
                degraded = ("rerank",)
        judged = [
            ranking.judged_plainly(hit, query.standalone, by_meaning=by_meaning)
            for hit in hits[:_CONTENDERS]
        ]
        confidence = max(hit.relevance for hit in judged)
        return Retrieval(query, judged + hits[_CONTENDERS:], confidence, degraded=degraded)

    async def _by_its_scores(self, query: Query, hits: list[Hit], reranker: Reranker) -> Retrieval:
        """For a large model, whose scores alone decide."""
        judged = hits[: self.candidates or reranker.candidates]
        scores = await reranker.rerank(query.standalone, [h.passage.search_text for h in judged])
        ranked = ranking.exact_first(ranking.by_scores(hits, scores), query.text)
        return Retrieval(query, ranked, max(scores), reranker.name)

    async def _by_all_signals(self, query: Query, hits: list[Hit], reranker: Reranker) -> Retrieval:
        """For a small model, whose score is only one of the signals that a fit weighs."""
        fit = self.fit_for(reranker.name)
        judged = hits[: self.candidates or reranker.candidates]
        unread = signals.of(judged, await self.matches_of(judged))
        # A number that someone has asked for is read in full. So are a thread's hits.
        read = range(len(judged)) if self.candidates or query.context else fit.within_reach(unread)
        texts = [judged[n].passage.search_text for n in read]
        scores = dict(zip(read, await reranker.rerank(query.standalone, texts), strict=True))
        lowest = min(scores.values())
        known = [
            {**each, "logit": signals.logit(scores.get(n, lowest))} for n, each in enumerate(unread)
        ]
        merits = fit.merits(known)
        ranked = ranking.exact_first(ranking.by_merits(hits, merits), query.text)
        best = best_of(known, merits)
        if ranking.holds_the_codes(query.text, ranked[0]):  # The others are then no rivals.
            best = {**best, "lead": CLEAR_LEAD}
        return Retrieval(query, ranked, fit.confidence_in(best), reranker.name, fit.near(best))

    def _is_inside(self, hit: Hit) -> bool:
        return hit.passage.source in self.inside_only
