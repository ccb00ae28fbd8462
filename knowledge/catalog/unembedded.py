"""Documents that are indexed by their words alone, and wait their turn to be embedded."""

import time
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, func, select, tuple_, update

from knowledge.catalog import passages
from knowledge.catalog.tables import documents
from knowledge.document import PageKey, Passage

_PRIORITY = documents.c.embedding_priority
_WAITS = _PRIORITY >= 0  # As IS NOT NULL, but SQLite uses the index for it.


def sources(db: Connection) -> frozenset[str]:
    return frozenset(db.scalars(select(documents.c.source).where(_WAITS).distinct()))


def count(db: Connection, source: str) -> int:
    return (
        db.scalar(select(func.count()).where(_WAITS, documents.c.source.concat("") == source)) or 0
    )


def among(db: Connection, source: str, ids: Sequence[str]) -> set[str]:
    these = documents.c.source == source, documents.c.id.in_(ids), _PRIORITY.is_not(None)
    return set(db.scalars(select(documents.c.id).where(*these)))


def upcoming(db: Connection, source: str, enough: int) -> dict[str, list[Passage]]:
    """The documents whose turn it is, with about `enough` passages in all."""
    waiting = select(documents.c.id).where(_WAITS, documents.c.source.concat("") == source)
    found: dict[str, list[Passage]] = {}
    for key in db.scalars(waiting.order_by(_PRIORITY.desc()).limit(enough)).all():
        found[key] = passages.of_documents(db, source, [key])
        if sum(map(len, found.values())) >= enough:
            break
    return found


def put_first(db: Connection, pages: Collection[PageKey]) -> None:
    """A search has just found these."""
    these = tuple_(documents.c.source, documents.c.id).in_(list(pages)), _PRIORITY.is_not(None)
    db.execute(update(documents).where(*these).values(embedding_priority=time.time()))


def clear(db: Connection, source: str, ids: Sequence[str]) -> None:
    these = documents.c.source == source, documents.c.id.in_(ids)
    db.execute(update(documents).where(*these).values(embedding_priority=None))
