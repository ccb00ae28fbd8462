"""Documents that an event has touched. Each is fetched again, even if its version is the same."""

import time
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, delete, select

from knowledge.catalog import upsert
from knowledge.catalog.tables import rereads
from knowledge.document import PageKey

_AT_ONCE = 8


def ask_for(db: Connection, pages: Sequence[PageKey], after: float = 0) -> None:
    """`after` is in seconds."""
    due_at = time.time() + after
    rows = [{"source": source, "document": key, "asked_at": due_at} for source, key in pages]
    upsert(db, rereads, rows)


def due(db: Connection, source: str) -> dict[str, float]:
    """The few that have waited longest, by id, each with the time of its request."""
    these = select(rereads).where(rereads.c.source == source, rereads.c.asked_at <= time.time())
    these = these.order_by(rereads.c.asked_at)
    return {row.document: row.asked_at for row in db.execute(these.limit(_AT_ONCE))}


def done(db: Connection, source: str, met: Mapping[str, float]) -> None:
    """Clear these requests, except where another has come since."""
    for key, asked_at in met.items():
        this = rereads.c.source == source, rereads.c.document == key
        db.execute(delete(rereads).where(*this, rereads.c.asked_at == asked_at))
