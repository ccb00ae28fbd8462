"""What people did with an answer: votes, reasons, calls for an expert and notes to an owner."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, exists, select, update

from bot.store.tables import answers, feedback, uses
from knowledge.catalog import upsert, verified
from knowledge.document import VERIFIED

VOTES = ("helpful", "unhelpful")


class Vote(NamedTuple):
    """One person's vote on an answer."""

    giver: str
    is_helpful: bool
    reason: str


def vote(db: Connection, answer: str, giver: str, *, helpful: bool, reason: str = "") -> None:
    """Record a person's one vote. To repeat a vote without a reason keeps the reason.

    An answer is a miss while it is a decline that helped nobody, or has a vote against it.
    """
    kind, opposite = VOTES if helpful else VOTES[::-1]
    theirs = feedback.c.answer == answer, feedback.c.giver == giver
    db.execute(delete(feedback).where(*theirs, feedback.c.kind == opposite))
    if reason or not has(db, answer, kind, giver):
        upsert(db, feedback, [{"answer": answer, "giver": giver, "kind": kind, "text": reason}])
    this = update(answers).where(answers.c.id == answer)
    if not helpful:
        db.execute(this.values(miss="open"))
        shown = uses.c.answer == answer, uses.c.source == VERIFIED, uses.c.role == "cited"
        if ids := db.scalars(select(uses.c.document).where(*shown)).all():
            verified.dispute(db, ids)
    elif not has(db, answer, "unhelpful"):
        quotes = exists().where(uses.c.answer == answer, uses.c.role == "cited")
        db.execute(
            this.where((answers.c.status != "declined") | quotes).values(miss=None, gap=None)
        )


def votes_on(db: Connection, answer: str) -> list[Vote]:
    these = select(feedback).where(feedback.c.answer == answer, feedback.c.kind.in_(VOTES))
    return [Vote(row.giver, row.kind == "helpful", row.text) for row in db.execute(these)]


def add(db: Connection, answer: str, giver: str, kind: str) -> None:
    upsert(db, feedback, [{"answer": answer, "giver": giver, "kind": kind, "text": ""}])


def has(db: Connection, answer: str, kind: str, giver: str | None = None) -> bool:
    whose = [feedback.c.giver == giver] if giver else []
    found = exists().where(feedback.c.answer == answer, feedback.c.kind == kind, *whose)
    return bool(db.scalar(select(found)))
