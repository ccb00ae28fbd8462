"""What the check of the wiki reads, and what it keeps. That is ids and numbers, and no text."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, exists, select

from bot.store.tables import dismissed_findings, passage_pairs
from knowledge.catalog import upsert
from knowledge.catalog.tables import documents, passages, vectors
from knowledge.document import VERIFIED

_ITS_DOCUMENT = (documents.c.source == passages.c.source) & (documents.c.id == passages.c.document)
_IS_A_PAGE = ~documents.c.is_conversation, documents.c.source != VERIFIED


class Pair(NamedTuple):
    """Two passages of different pages that disagree, or say the same."""

    one: str
    other: str
    kind: Literal["conflict", "copy"]
    one_excerpt: int = 0
    other_excerpt: int = 0
    """Of a conflict, the positions of the two statements among their passages' excerpts."""
    likeness: float = 1.0


class Embedded(NamedTuple):
    """Passages with their vectors, row by row."""

    ids: list[str]
    pages: NDArray[np.int64]
    """Equal for the passages of one page."""
    stored_at: NDArray[np.float64]
    vectors: NDArray[np.float16]


def embedded(db: Connection, embedder: str, after: str, limit: int) -> Embedded:
    """The next passages of the wiki's own pages, by id."""
    rows = db.execute(
        select(*passages.c["id", "source", "document"], documents.c.stored_at, vectors.c.vector)
        .join_from(passages, documents, _ITS_DOCUMENT)
        .join(
            vectors,
            (vectors.c.text_hash == passages.c.text_hash) & (vectors.c.embedder == embedder),
        )
        .where(passages.c.id > after, *_IS_A_PAGE)
        .order_by(passages.c.id)
        .limit(limit)
    ).all()
    return Embedded(
        [row.id for row in rows],
        np.array([hash((row.source, row.document)) for row in rows], np.int64),
        np.array([row.stored_at or 1.0 for row in rows]),
        np.array([np.frombuffer(row.vector, "<f4") for row in rows], np.float16),
    )


def last_stored_at(db: Connection) -> float:
    """When any page last came or changed."""
    latest = select(documents.c.stored_at).where(documents.c.stored_at > 0, *_IS_A_PAGE)
    return db.scalar(latest.order_by(documents.c.stored_at.desc()).limit(1)) or 1.0


def pages(db: Connection, source: str) -> Sequence[Any]:
    """All of a source's pages. The caller decides who may see them."""
    columns = documents.c[
        "id", "url", "addresses", "links", "updated_at", "review_at", "is_deprecated"
    ]
    return db.execute(
        select(*columns).where(documents.c.source == source, ~documents.c.is_conversation)
    ).all()


def add(db: Connection, found: Sequence[Pair]) -> None:
    upsert(db, passage_pairs, [each._asdict() for each in found])


def drop_outdated(db: Connection) -> None:
    for column in passage_pairs.c["one", "other"]:
        db.execute(delete(passage_pairs).where(~exists().where(passages.c.id == column)))


def pairs(db: Connection) -> list[Pair]:
    return [Pair(**row._asdict()) for row in db.execute(select(passage_pairs))]


def dismiss(db: Connection, key: str) -> None:
    upsert(db, dismissed_findings, [{"key": key}])


def dismissed(db: Connection) -> set[str]:
    return set(db.scalars(select(dismissed_findings.c.key)))
