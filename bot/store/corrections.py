"""Answers to look at again. They are marked in the transaction that changes their pages."""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, delete, select, update

from knowledge.catalog import batches, upsert
from knowledge.catalog.tables import answers, corrections, uses

WINDOW = 30 * 86400
"""How long an answer is kept in step with its pages."""


@dataclass(frozen=True)
class Correction:
    answer: str
    marked_at: float
    attempts: int
    is_urgent: bool
    """It may show what its readers may no longer see."""


def mark(db: Connection, ids: Iterable[str], *, urgent: bool) -> None:
    now = time.time()
    for batch in batches(list(set(ids))):
        were = select(corrections.c.answer).where(corrections.c.answer.in_(batch))
        still_urgent = set(db.scalars(were.where(corrections.c.is_urgent)))
        row = {"marked_at": now, "due_at": now, "attempts": 0}
        rows = [{"answer": key, **row, "is_urgent": urgent or key in still_urgent} for key in batch]
        upsert(db, corrections, rows)


def mark_passages(
    db: Connection, source: str, documents: Sequence[str], gone: Collection[str]
) -> None:
    for batch in batches(documents):
        rows = db.execute(_recent(source, batch).where(uses.c.role != "closest"))
        mark(db, [r.answer for r in rows if r.passage in gone or r.role == "lost"], urgent=False)


def mark_documents(db: Connection, source: str, documents: Sequence[str]) -> None:
    """For documents that came, went, or whose readers changed."""
    for batch in batches(documents):
        mark(db, db.scalars(_recent(source, batch)).all(), urgent=True)


def due(db: Connection, limit: int = 20) -> list[Correction]:
    """Withdrawals first, then the newest answers, which people are likeliest to be reading."""
    waiting = (
        select(*corrections.c["answer", "marked_at", "attempts", "is_urgent"])
        .join(answers, answers.c.id == corrections.c.answer)
        .where(corrections.c.due_at <= time.time())
        .order_by(corrections.c.is_urgent.desc(), answers.c.created_at.desc())
    )
    return [Correction(*row) for row in db.execute(waiting.limit(limit))]


def postpone(db: Connection, correction: Correction, seconds: float) -> None:
    this = update(corrections).where(*_unchanged(correction))
    db.execute(this.values(due_at=time.time() + seconds, attempts=correction.attempts + 1))


def relax(db: Connection, correction: Correction) -> None:
    db.execute(
        update(corrections).where(*_unchanged(correction)).values(is_urgent=False, attempts=0)
    )


def done(db: Connection, correction: Correction) -> None:
    db.execute(delete(corrections).where(*_unchanged(correction)))


def _unchanged(correction: Correction) -> tuple[Any, ...]:
    """An answer that was marked again meanwhile needs another look."""
    return (
        corrections.c.answer == correction.answer,
        corrections.c.marked_at == correction.marked_at,
    )


def _recent(source: str, documents: Sequence[str]) -> Select[Any]:
    """The answers that rest on these documents, or did until they were withdrawn."""
    return (
        select(uses.c.answer, uses.c.passage, uses.c.role)
        .join(answers, answers.c.id == uses.c.answer)
        .where(uses.c.source == source, uses.c.document.in_(documents))
        .where(uses.c.is_basis | (uses.c.role == "lost"))
        .where(answers.c.created_at > time.time() - WINDOW)
    )
