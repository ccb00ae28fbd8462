"""How each source's syncs went, and requests for another."""

import time
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, delete, func, select, update

from knowledge.catalog import (
    confirmations,
    coverage,
    events,
    grants,
    leases,
    passages,
    state,
    unembedded,
    upsert,
)
from knowledge.catalog.coverage import Shortfall
from knowledge.catalog.documents import IS_MISSING
from knowledge.catalog.tables import documents, failures, sources

FAILURES_BEFORE_ALERT = 3


@dataclass(frozen=True)
class Failure:
    """Why one document could not be read."""

    reason: str
    version: str | None = None
    """Set if this version of the document will never be readable."""
    path: str | None = None
    """Its name, where its id is not that."""


@dataclass(frozen=True)
class SourceStatus:
    """One source's size, its last sync, and whatever needs an admin's attention."""

    documents: int
    passages: int
    synced_at: float | None
    """When a sync last ran to its end."""
    started_at: float | None
    """When the last sync that has ended, well or badly, began."""
    error: str | None
    counts: dict[str, int]
    failures: dict[str, Failure]
    """Documents that could not be read, by id."""
    held: int
    """Documents that have left the source, and whose removal waits to be confirmed."""
    doubts: dict[str, int]
    """Permissions that could not be read or understood, and how many documents each touches."""
    sweep_error: str | None
    is_withheld: bool
    is_paused: bool
    unconfirmed: list[str]
    """The paths of pages that may have left a restriction, and wait for an admin to confirm."""
    time_left: str | None
    """Of a long sync that is under way, in words."""
    unembedded: int
    """How many documents can be found only by their words so far."""
    embedding_time_left: str | None
    skipped: dict[str, int]
    """By extension, how many files are of a kind that is not read."""
    shortfalls: dict[str, Shortfall]
    """Documents that gave no text, or not all of it, by id."""


@dataclass(frozen=True)
class SyncProgress:
    """How far a running sync has come, in documents."""

    done: int = 0
    total: int | None = None
    """None while the source is being listed."""
    time_left: str | None = None
    """In words, once it is possible to say."""


@dataclass(frozen=True)
class SyncRequest:
    """A request for a sync. Its time serves only as its id, so it is safe if clocks jump."""

    made_at: float
    confirmed_at: float | None
    """Set if that sync may delete however many documents are gone."""


def names(db: Connection) -> list[str]:
    return list(db.scalars(select(sources.c.name).order_by(sources.c.name)))


def status(db: Connection, name: str) -> SourceStatus:
    row = db.execute(select(sources).where(sources.c.name == name)).one()
    failed = db.execute(select(failures).where(failures.c.source == name).order_by("document"))
    return SourceStatus(
        documents=db.scalar(select(func.count()).where(documents.c.source == name)) or 0,
        passages=passages.count(db, name),
        synced_at=row.synced_at,
        started_at=row.started_at,
        error=row.error,
        counts=row.counts or {},
        doubts=grants.doubts(db, name),
        sweep_error=row.sweep_error,
        is_paused=row.is_paused,
        unconfirmed=[each.path for each in confirmations.waiting(db, name)],
        time_left=time_left(db, name),
        unembedded=unembedded.count(db, name),
        embedding_time_left=embedding_time_left(db, name),
        skipped=coverage.skipped(db, name),
        shortfalls=coverage.shortfalls(db, name),
        is_withheld=name in state.get(db).withheld,
        failures={each.document: Failure(each.reason, each.version, each.path) for each in failed},
        held=db.scalar(select(func.count()).where(documents.c.source == name, IS_MISSING)) or 0,
    )


def note_progress(db: Connection, name: str, now: SyncProgress | None) -> None:
    state.put(db, f"progress {name}", asdict(now) if now else {})


def progress(db: Connection, name: str) -> SyncProgress | None:
    """Of the source's running sync. None if no sync is running."""
    noted = state.value(db, f"progress {name}")
    return SyncProgress(**noted) if noted and leases.is_held(db, f"sync {name}") else None


def time_left(db: Connection, name: str) -> str | None:
    return now.time_left if (now := progress(db, name)) else None


def note_embedding(db: Connection, name: str, time_left: str | None) -> None:
    state.put(db, f"embedding {name}", time_left or "")


def embedding_time_left(db: Connection, name: str) -> str | None:
    """In words. None if nothing is embedding the source, or it is too soon to say."""
    is_under_way = leases.is_held(db, f"embed {name}")
    return (is_under_way and state.value(db, f"embedding {name}")) or None


def first_sync_time_left(db: Connection, wanted: Collection[str]) -> str | None:
    """As `time_left`, for any of these sources that is being synced for the first time."""
    new = select(sources.c.name).where(sources.c.name.in_(wanted), sources.c.synced_at.is_(None))
    return next(filter(None, (time_left(db, name) for name in db.scalars(new).all())), None)


def first_syncs(db: Connection, wanted: Collection[str]) -> dict[str, SyncProgress]:
    """Those of these sources that have not been tried yet, or are being read for the first time."""
    new = select(sources).where(sources.c.name.in_(wanted), sources.c.synced_at.is_(None))
    found = {}
    for row in db.execute(new).all():
        is_due = row.started_at is None and not row.is_paused
        if (now := progress(db, row.name)) or is_due:
            found[row.name] = now or SyncProgress()
    return found


def record_sync(
    db: Connection,
    name: str,
    started_at: float,
    counts: Mapping[str, int],
    failed: Mapping[str, Failure],
    error: str | None,
) -> None:
    note_progress(db, name, None)
    this = update(sources).where(sources.c.name == name)
    db.execute(this.values(started_at=started_at, counts=counts, error=error))
    in_a_row = 0 if error is None else sources.c.failures_in_a_row + 1
    streak = db.scalar(
        this.values(failures_in_a_row=in_a_row).returning(sources.c.failures_in_a_row)
    )
    if streak == FAILURES_BEFORE_ALERT:
        events.add(db, "sync_failing", name, times=streak, error=error)
    if error is None:
        db.execute(this.values(synced_at=time.time()))
        db.execute(delete(failures).where(failures.c.source == name))
    rows = [{"source": name, "document": key, **asdict(why)} for key, why in failed.items()]
    upsert(db, failures, rows)


def all_tried(db: Connection, wanted: Collection[str]) -> bool:
    untried = sources.c.name.in_(wanted), sources.c.started_at.is_(None), ~sources.c.is_paused
    return not db.scalar(select(func.count()).where(*untried))


def freshness(db: Connection) -> dict[str, tuple[float | None, bool]]:
    """For each source, when it was last synced and whether it is withheld."""
    untrusted, rows = state.get(db).withheld, db.execute(select(*sources.c["name", "synced_at"]))
    return {row.name: (row.synced_at, row.name in untrusted) for row in rows}


def failed_paths(db: Connection, name: str) -> dict[str, str]:
    """By id, where the documents stand that the last sync could not read."""
    these = select(failures).where(failures.c.source == name, failures.c.path.is_not(None))
    return {row.document: row.path for row in db.execute(these)}


def hopeless(db: Connection, name: str) -> dict[str, Failure]:
    these = select(failures).where(failures.c.source == name, failures.c.version.is_not(None))
    return {row.document: Failure(row.reason, row.version, row.path) for row in db.execute(these)}


def request_sync(db: Connection, wanted: Collection[str], *, confirm: bool = False) -> None:
    """Ask the running bot to sync these sources.

    With `confirm`, that sync deletes however many documents are gone.
    """
    now = time.time()
    these = update(sources).where(sources.c.name.in_(wanted))
    db.execute(these.values(requested_at=now, **{"confirmed_at": now} if confirm else {}))


def request(db: Connection, name: str) -> SyncRequest | None:
    """The latest request, if no sync has met it yet."""
    this = select(*sources.c["requested_at", "confirmed_at"]).where(sources.c.name == name)
    row = db.execute(this.where(sources.c.requested_at.is_not(None))).first()
    return SyncRequest(*row) if row else None


def meet(db: Connection, name: str, met: SyncRequest) -> None:
    """Clear a request, unless another has come since."""
    for column, made_at in (("requested_at", met.made_at), ("confirmed_at", met.confirmed_at)):
        same = sources.c.name == name, sources.c[column] == made_at
        db.execute(update(sources).where(*same).values({column: None}))


def pause(db: Connection, wanted: Collection[str], *, paused: bool) -> None:
    db.execute(update(sources).where(sources.c.name.in_(wanted)).values(is_paused=paused))


def is_paused(db: Connection, name: str) -> bool:
    return bool(db.scalar(select(sources.c.is_paused).where(sources.c.name == name)))
