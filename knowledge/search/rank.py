"""Put a query's candidates in one order, and say how sure the best one is.

A hit's merit is the log odds that it holds the answer: what the reranker makes of it, plus its
bonus. The first reranker that is able and allowed is asked. If there is none, keywords stand in.
"""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from knowledge.document import Hit, digest
from knowledge.errors import ModelError
from knowledge.models import Reranker
from knowledge.models.breakers import Breakers
from knowledge.models.clearance import Clearance
from knowledge.search import features, fitted
from knowledge.search.cache import Cache, as_key
from knowledge.search.fitted import Fit
from knowledge.search.query import Ranked, best_first, log_fallback
from knowledge.search.retrieve import Candidates

_CONTENDERS = 3
_WELL_BELOW = 1.0  # In log odds.
_UNRELATED_SCORE = 0.25  # Not tuned on a set: about what unrelated texts get from MiniLM models.


@dataclass(frozen=True)
class Ranker:
    """The rerankers, with what it takes to call them."""

    rerankers: Sequence[Reranker]
    depth: int | None
    """How many candidates are judged, if not the reranker's own number."""
    timeout: float
    clearance: Clearance
    breakers: Breakers
    cache: Cache
    fit_for: Callable[[str | None, str], Fit]

    async def rank(self, found: Candidates) -> Ranked:
        degraded: tuple[str, ...] = ()
        for reranker in self.rerankers:
            if not (allowed := self._for(reranker, found)).hits:
                continue
            try:
                async with self.breakers.calling(reranker.name, self.timeout):
                    await reranker.load()
                    if found.is_foreign and reranker.english_only:
                        continue
                    order = self._by_the_fit if reranker.is_small else self._by_its_scores
                    return replace(await order(allowed, reranker), degraded=degraded)
            except (ModelError, TimeoutError) as error:
                log_fallback("rerank", error)
                degraded = ("rerank",)
        return replace(_by_keywords(found), degraded=degraded)

    def _for(self, reranker: Reranker, found: Candidates) -> Candidates:
        """Text that must stay inside either rules an outside reranker out, or drops out."""
        ids = {hit.passage.id for hit in self.clearance.hits_for(reranker, found.hits, _CONTENDERS)}
        kept = [n for n, hit in enumerate(found.hits) if hit.passage.id in ids]
        hits, traits = [found.hits[n] for n in kept], [found.traits[n] for n in kept]
        return replace(found, hits=hits, traits=traits)

    async def _by_its_scores(self, found: Candidates, reranker: Reranker) -> Ranked:
        """For a large model, whose scores need no second opinion."""
        judged = found.hits[: self.depth or reranker.candidates]
        scores, cached = await self._of_hits(reranker, found, judged)
        merits = [fitted.logit(s) + bonus for s, bonus in zip(scores, found.bonuses, strict=False)]
        hits = _in_order(found, merits, scores)
        scale, doubt = fitted.scale_of(reranker.name), found.doubt_about(hits[0])
        return Ranked(
            found.query, hits, max(scores), reranker.name, scale, doubt, cached and found.cached
        )

    async def _by_the_fit(self, found: Candidates, reranker: Reranker) -> Ranked:
        """For a small model, whose score is only one of the features that a fit weighs."""
        query = found.query
        fit = self.fit_for(found.embedder.name if found.embedder else None, reranker.name)
        unread = features.for_the_fit(found.hits, found.matches, found.bonuses)
        # A number that someone has asked for is read in full. So are a thread's hits.
        read = range(len(unread)) if self.depth or query.context else fit.within_reach(unread)
        scores, cached = await self._of_hits(reranker, found, [found.hits[n] for n in read])
        by_position = dict(zip(read, scores, strict=True))
        known = [
            {**each, "logit": fitted.logit(by_position.get(n, min(scores)))}
            for n, each in enumerate(unread)
        ]
        merits = fit.merits(known)
        best = fitted.best_of(known, merits)
        hits = _in_order(found, merits, [math.exp(each - max(merits)) for each in merits])
        is_unknown = features.names_an_unknown_subject(query, hits)
        return Ranked(
            query,
            hits,
            fit.confidence_in(best),
            reranker.name,
            fit.scale_for(best),
            "unknown_subject" if is_unknown else found.doubt_about(hits[0]),
            cached=cached and found.cached,
        )

    async def score_excerpts(
        self, name: str, question: str, texts: Sequence[str], of: Sequence[Hit]
    ) -> list[float] | None:
        """What the reranker of this name makes of texts from these hits. None if it cannot say."""
        for reranker in self.rerankers:
            if reranker.name == name and self.clearance.allows(reranker, *of):
                try:
                    async with self.breakers.calling(name, self.timeout):
                        return (await self._scores(reranker, question, texts))[0]
                except (ModelError, TimeoutError) as error:
                    log_fallback("rerank", error)
        return None

    async def _of_hits(
        self, reranker: Reranker, found: Candidates, hits: Sequence[Hit]
    ) -> tuple[list[float], bool]:
        return await self._scores(reranker, found.query.standalone, [*map(found.as_judged, hits)])

    async def _scores(
        self, reranker: Reranker, question: str, texts: Sequence[str]
    ) -> tuple[list[float], bool]:
        """The reranker's scores, and whether they came from the cache."""
        key = f"scores:{digest(reranker.name, as_key(question), *texts)}"
        try:
            scores = list(map(float, json.loads(await self.cache.get(key) or b"[]")))
        except (TypeError, ValueError):
            scores = []
        if len(scores) == len(texts):
            return scores, True
        scores = await reranker.rerank(question, texts)
        await self.cache.put(key, json.dumps(scores).encode())
        return scores, False


def _by_keywords(found: Candidates) -> Ranked:
    """The index's order stands, and relevance is the share of the question's words in a passage.

    A page in another language holds none, so there a multilingual embedder's score counts too.
    """
    by_meaning = found.is_foreign and found.embedder and not found.embedder.english_only

    def share(hit: Hit) -> float:
        meaning = min(hit.score - _UNRELATED_SCORE, 1.0) if by_meaning else 0.0
        return max(hit.share_of(found.query.standalone), meaning)

    shares = list(map(share, found.hits[:_CONTENDERS]))
    if not shares:
        return Ranked(found.query, cached=found.cached)
    merits = _by_the_index(found)[:_CONTENDERS]
    hits = _in_order(found, merits, shares)
    doubt = found.doubt_about(hits[0])
    return Ranked(found.query, hits, max(shares), doubt=doubt, cached=found.cached)


def _in_order(found: Candidates, merits: Sequence[float], relevances: Sequence[float]) -> list[Hit]:
    """`merits` and `relevances` are those of the first hits. The others stay behind them.

    A hit whose bonus is well below the best hit's is no rival of it, and so has no relevance.
    """
    rough, judged, bonuses = _by_the_index(found), len(merits), found.bonuses
    every = [*merits, *(min(merits) + each - rough[judged - 1] for each in rough[judged:])]
    lowest, least = min(every), bonuses[merits.index(max(merits))] - _WELL_BELOW
    return best_first(
        hit.scored(every[n] - lowest, relevances[n] if n < judged and bonuses[n] > least else 0.0)
        for n, hit in enumerate(found.hits)
    )


def _by_the_index(found: Candidates) -> list[float]:
    """The merits that the hits have before any reranker is asked."""
    pairs = zip(found.hits, found.bonuses, strict=True)
    return [hit.score * features.LOG_ODDS_A_POINT + bonus for hit, bonus in pairs]
