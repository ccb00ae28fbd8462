"""What ingest has to tell the bot. The two may run apart, so they talk through rows."""

import time
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from knowledge.catalog.tables import events

Kind = Literal[
    "sync_failing",
    "removals_held",
    "sweep_failing",
    "embedding_failing",
    "pages_withheld",
    "pages_followed",
    "answers_narrowed",
    "service_failing",
]


@dataclass(frozen=True)
class Event:
    """Something that happened to a source or a service, and that the admins should be told."""

    id: int
    kind: Kind
    source: str
    details: dict[str, Any]


def add(db: Connection, kind: Kind, source: str, **details: object) -> None:
    row = {"created_at": time.time(), "kind": kind, "source": source, "details": details}
    db.execute(insert(events), row)


def count(db: Connection, kind: Kind, source: str, what: str) -> None:
    """Count one more in an event that nobody has been told of yet, so that many make one."""
    last = next(iter(_where(db, events.c.kind == kind, events.c.source == source)[-1:]), None)
    if last and "told" not in last.details:
        amend(db, last, {what: last.details.get(what, 0) + 1})
    else:
        add(db, kind, source, **{what: 1})


def waiting(db: Connection) -> list[Event]:
    return _where(db)


def amend(db: Connection, event: Event, details: dict[str, Any]) -> None:
    db.execute(
        update(events).where(events.c.id == event.id).values(details=event.details | details)
    )


def done(db: Connection, event: Event) -> None:
    db.execute(delete(events).where(events.c.id == event.id))


def _where(db: Connection, *conditions: ColumnElement[bool]) -> list[Event]:
    rows = db.execute(select(events).where(*conditions).order_by(events.c.id).limit(100))
    return [Event(row.id, row.kind, row.source, row.details) for row in rows]
