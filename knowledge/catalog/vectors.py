"""Vectors by embedder and text, so that no text is embedded twice."""

from collections.abc import Collection, Mapping

import numpy as np
from sqlalchemy import Connection, bindparam, delete, exists, func, select

from knowledge.catalog import batches, upsert
from knowledge.catalog.tables import passages, vectors
from knowledge.errors import ModelError
from knowledge.models import Vector

_STORED = np.dtype("<f4")
_UNUSED = ~exists().where(passages.c.text_hash == vectors.c.text_hash)
_SOME = select(vectors).where(
    vectors.c.embedder == bindparam("embedder"),
    vectors.c.text_hash.in_(bindparam("hashes", expanding=True)),
)


def load(db: Connection, embedder: str, hashes: Collection[str]) -> dict[str, Vector]:
    return {
        row.text_hash: np.frombuffer(row.vector, _STORED)
        for batch in batches(list(hashes))
        for row in db.execute(_SOME, {"embedder": embedder, "hashes": batch})
    }


def dimensions(db: Connection, embedder: str) -> int:
    """Of this embedder's vectors. 0 if none is stored."""
    any_one = select(func.length(vectors.c.vector)).where(vectors.c.embedder == embedder).limit(1)
    return int(db.scalar(any_one) or 0) // _STORED.itemsize


def save(db: Connection, embedder: str, by_hash: Mapping[str, Vector]) -> None:
    rows = [
        {"embedder": embedder, "text_hash": key, "vector": vector.astype(_STORED).tobytes()}
        for key, vector in by_hash.items()
    ]
    size = dimensions(db, embedder)
    if size and any(len(vector) != size for vector in by_hash.values()):
        raise ModelError(
            f"{embedder} now gives vectors of another size, so it is another model. "
            "Run `footnote reindex --fresh`."
        )
    upsert(db, vectors, rows)


def drop_unused(db: Connection, hashes: Collection[str]) -> None:
    for batch in batches(list(hashes)):
        db.execute(delete(vectors).where(vectors.c.text_hash.in_(batch), _UNUSED))


def keep_only(db: Connection, embedder: str) -> None:
    db.execute(delete(vectors).where((vectors.c.embedder != embedder) | _UNUSED))


def forget(db: Connection, embedder: str) -> None:
    db.execute(delete(vectors).where(vectors.c.embedder == embedder))
