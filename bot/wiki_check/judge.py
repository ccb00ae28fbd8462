"""Tell which of the statements that differ are about the same thing. It takes local models."""

import re
from collections.abc import Sequence

from bot.answer import literals
from bot.store.findings import Pair
from bot.wiki_check.conflicts import Difference
from knowledge.models import Embedder
from knowledge.models.local import LocalEntailment

_LEAST_COSINE, _LEAST_SCORE = 0.5, 0.93
_FACT = re.compile(r"\S*[\d#@]\S*|\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?\b")


async def conflicts_among(
    found: Sequence[Difference], embedder: Embedder, entailment: LocalEntailment
) -> list[Pair]:
    """Two statements conflict if they say the same without their facts, and clash with them."""
    bare = {
        text: _FACT.sub("", literals.respelt(text)).strip() or text
        for each in found
        for text in each.texts
    }
    vectors = dict(zip(bare, await embedder.embed_passages([*bare.values()]), strict=True))
    conflicts = []
    for pair, (one, other) in found:
        if (cosine := float(vectors[one] @ vectors[other])) < _LEAST_COSINE:
            continue
        ways = (one, other), (other, one)
        clash = max([await entailment.contradiction(*each) for each in ways])
        if cosine + (clash + 1) / 4 < _LEAST_SCORE:  # Out of reach, so two calls are saved.
            continue
        sameness = max([(await entailment.chances(bare[a], bare[b]))[1] for a, b in ways])
        if (score := cosine + (clash + float(sameness)) / 4) >= _LEAST_SCORE:
            conflicts.append(pair._replace(likeness=score))
    return conflicts
