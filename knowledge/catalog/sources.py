"""How each source's syncs went, and requests for another."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, select, update

from knowledge.catalog import passages, upsert
from knowledge.catalog.tables import documents, failures, sources


@dataclass(frozen=True)
class Status:
    documents: int
    passages: int
    synced_at: float | None
    """When a sync last ran to its end."""
    started_at: float | None
    """When the last sync that has ended, well or badly, began."""
    error: str | None
    counts: dict[str, int]
    failures: dict[str, str]
    """Documents that could not be read, each with the cause."""


def names(db: Connection) -> list[str]:
    return list(db.scalars(select(sources.c.name).order_by(sources.c.name)))


def status(db: Connection, name: str) -> Status:
    row = db.execute(select(sources).where(sources.c.name == name)).one()
    failed = db.execute(select(failures).where(failures.c.source == name).order_by("document"))
    return Status(
        documents=db.scalar(select(func.count()).where(documents.c.source == name)) or 0,
        passages=passages.count(db, name),
        synced_at=row.synced_at,
        started_at=row.started_at,
        error=row.error,
        counts=row.counts or {},
        failures={each.document: each.reason for each in failed},
    )


def record_sync(
    db: Connection,
    name: str,
    started_at: float,
    counts: Mapping[str, int],
    failed: Mapping[str, str],
    error: str | None,
) -> None:
    this = update(sources).where(sources.c.name == name)
    db.execute(this.values(started_at=started_at, counts=counts, error=error))
    if error is None:
        db.execute(this.values(synced_at=time.time()))
        db.execute(delete(failures).where(failures.c.source == name))
    rows = [{"source": name, "document": key, "reason": why} for key, why in failed.items()]
    upsert(db, failures, rows)


def request_sync(db: Connection, wanted: Collection[str]) -> float:
    now = time.time()
    db.execute(update(sources).where(sources.c.name.in_(wanted)).values(requested_at=now))
    return now


def requested(db: Connection) -> list[str]:
    """The sources with a request that no sync has met yet."""
    waiting = sources.c.requested_at > func.coalesce(sources.c.started_at, 0)
    return list(db.scalars(select(sources.c.name).where(waiting)))
