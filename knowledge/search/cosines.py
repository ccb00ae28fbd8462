"""Each hit's cosine with the question, also for a passage that has no vector yet."""

from collections.abc import Sequence

import numpy as np

from knowledge.catalog import vectors as stored_vectors
from knowledge.document import Hit
from knowledge.index import Probe
from knowledge.search.features import Match
from knowledge.search.query import best_first
from knowledge.search.snapshot import Snapshot
from knowledge.search.vectors import Vectors

_STAND_IN = 0.7  # About the cosine of a passage that answers the question.
_EMBEDDED_AT_ONCE = 24  # On dxw and meltano, 12 help 0.04 less often, and 60 only 0.01 more.


def stand_in(hit: Hit, question: str) -> float:
    """For the cosine of a passage that the embedder never saw."""
    return _STAND_IN * hit.share_of(question)


async def made_true(vectors: Vectors, probe: Probe, hits: list[Hit]) -> list[Hit]:
    """Embed the best of the hits that wait for it now, and leave the rest of those out."""
    waiting = [hit for hit in best_first(hits) if not hit.is_embedded][:_EMBEDDED_AT_ONCE]
    if not (probe.dense and (own := await vectors.of_passages([e.passage for e in waiting]))):
        return hits
    asked = np.array(probe.dense)
    rescored = (
        hit.scored(
            hit.score - stand_in(hit, probe.text) + float(own[hit.passage.text_hash] @ asked)
        )
        for hit in waiting
    )
    return best_first([*(hit for hit in hits if hit.is_embedded), *rescored])


async def matches(
    snapshot: Snapshot, vectors: Vectors, probe: Probe, hits: Sequence[Hit]
) -> list[Match]:
    """The index gives only their sum, so each cosine is worked out from the stored vector."""
    if not probe.dense or not hits:
        return [Match(0.0, hit.score) for hit in hits]
    asked = np.array(probe.dense)
    hashes = [hit.passage.text_hash for hit in hits]
    embedded = [hit.passage.text_hash for hit in hits if hit.is_embedded]
    stored = await snapshot.catalog.read(
        stored_vectors.load, snapshot.collection.identity, embedded
    )
    stored |= await vectors.of_passages([e.passage for e in hits if not e.is_embedded])
    dense = [
        float(stored[key] @ asked) if key in stored else stand_in(hit, probe.text)
        for key, hit in zip(hashes, hits, strict=True)
    ]
    weight = float(np.linalg.norm(asked)) or 1.0
    return [
        Match(own / weight, (hit.score - own) / weight)
        for own, hit in zip(dense, hits, strict=True)
    ]
