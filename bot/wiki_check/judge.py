"""Tell which of the statements that differ are about the same thing. It takes local models."""

import asyncio
import math
from collections.abc import Sequence

from bot.store.findings import Pair
from bot.wiki_check.conflicts import Difference, Statement, levelled
from knowledge.models import Embedder, Vector
from knowledge.models.local import LocalEntailment

# Tuned on conflicts planted in the dxw and Meltano handbooks.
_LEAST_COSINE, _LEAST_SCORE, _WEIGHT_OF_ENTAILMENT = 0.45, 0.43, 0.1
_SUREST = 0.9999


async def conflicts_among(
    found: Sequence[Difference], embedder: Embedder, entailment: LocalEntailment
) -> list[Pair]:
    """Two statements conflict if each would follow from the other, were their facts the same."""
    conflicts = []
    for (ours, theirs), cosine in (await _closest(found, embedder)).items():
        odds = await asyncio.gather(
            _log_odds(entailment, ours, theirs), _log_odds(entailment, theirs, ours)
        )
        if (score := cosine + _WEIGHT_OF_ENTAILMENT * sum(odds)) >= _LEAST_SCORE:
            ids = ours.hit.passage.id, theirs.hit.passage.id
            conflicts.append(Pair(*ids, "conflict", ours.position, theirs.position, score))
    # Two passages are stored as one pair, so their surest conflict is kept.
    return list({e[:2]: e for e in sorted(conflicts, key=lambda e: e.likeness)}.values())


async def _closest(found: Sequence[Difference], embedder: Embedder) -> dict[Difference, float]:
    """For each of our statements, the nearest in meaning of those that differ, with its cosine."""
    every = list({each for pair in found for each in pair})
    texts = await asyncio.to_thread(list, map(_in_context, every))
    vectors: dict[Statement, Vector] = dict(
        zip(every, await embedder.embed_passages(texts), strict=True)
    )
    best: dict[Statement, tuple[float, Statement]] = {}
    for ours, theirs in found:
        cosine = float(vectors[ours] @ vectors[theirs])
        if cosine > (best[ours][0] if ours in best else _LEAST_COSINE):
            best[ours] = cosine, theirs
    return {
        Difference(*sorted((ours, theirs), key=lambda each: each.hit.passage.id)): cosine
        for ours, (cosine, theirs) in best.items()
    }


def _in_context(statement: Statement) -> str:
    return levelled(f"{_heading(statement)}: {statement.before} {statement.text}")


def _heading(statement: Statement) -> str:
    return (statement.hit.passage.title, *statement.hit.passage.headings)[-1]


async def _log_odds(entailment: LocalEntailment, premise: Statement, claim: Statement) -> float:
    """That the claim follows from the premise, read with its place and what precedes it."""
    told = f"{premise.hit.passage.title}: {_heading(premise)}. {premise.before} {premise.text}"
    chance = (await entailment.chances(levelled(told), levelled(claim.text)))[1]
    chance = min(max(chance, 1 - _SUREST), _SUREST)
    return math.log(chance / (1 - chance))
