"""A log of changed documents, for whoever keeps something that rests on them.

An entry is written in the transaction that makes the change, so none is lost in a crash.
"""

import time
from collections.abc import Sequence, Set
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select

from knowledge.catalog import batches
from knowledge.catalog.tables import changes

KEPT_FOR = 30 * 86400
"""An entry that nobody has taken by then is dropped."""


@dataclass(frozen=True)
class Change:
    """Something that happened to some documents of one source."""

    source: str
    documents: list[str]
    removed_passages: list[str] | None
    """Set if their text was replaced. None if they came, went or got other readers."""


def note_readers(db: Connection, source: str, documents: Sequence[str]) -> None:
    """Record that these documents came, went or got other readers."""
    for batch in batches(documents):
        _add(db, Change(source, list(batch), None))


def note_text(db: Connection, source: str, documents: Sequence[str], removed: Set[str]) -> None:
    """Record that these documents have new passages, and which of the old ones are gone."""
    if documents:
        _add(db, Change(source, list(documents), sorted(removed)))


def are_waiting(db: Connection) -> bool:
    return db.scalar(select(changes.c.id).limit(1)) is not None


def take(db: Connection, limit: int) -> list[Change]:
    """Remove the oldest entries from the log, and return them."""
    rows = db.execute(select(changes).order_by(changes.c.id).limit(limit)).all()
    db.execute(delete(changes).where(changes.c.id.in_([row.id for row in rows])))
    return [Change(row.source, row.documents, row.removed_passages) for row in rows]


def _add(db: Connection, change: Change) -> None:
    db.execute(delete(changes).where(changes.c.created_at < time.time() - KEPT_FOR))
    db.execute(insert(changes), {"created_at": time.time(), **vars(change)})
