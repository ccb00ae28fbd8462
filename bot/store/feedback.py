"""What people did with an answer: votes, reasons, calls for an expert and notes to an owner."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, exists, insert, select, update

from bot.store.tables import answers, feedback, uses
from knowledge.catalog import upsert, verified
from knowledge.document import VERIFIED
from knowledge.errors import UsageError

VOTES = ("helpful", "unhelpful")
_MOST_NOTED = 20_000


class Vote(NamedTuple):
    """One person's vote on an answer."""

    giver: str
    is_helpful: bool
    reason: str


def vote(db: Connection, answer: str, giver: str, *, helpful: bool, reason: str = "") -> None:
    """Record a person's one vote. Whatever they have written about the answer is kept.

    An answer is a miss while it is a decline that helped nobody, or has a vote against it.
    """
    theirs = feedback.c.answer == answer, feedback.c.giver == giver, feedback.c.kind.in_(VOTES)
    earlier = db.scalar(delete(feedback).where(*theirs).returning(feedback.c.text)) or ""
    row = {"answer": answer, "giver": giver, "kind": "helpful" if helpful else "unhelpful"}
    db.execute(insert(feedback), {**row, "text": _together(earlier, reason)})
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


def _together(earlier: str, note: str) -> str:
    """A box may come filled in with the earlier note, which is then not said twice."""
    if earlier in note or note in earlier.split("\n\n"):
        return max(earlier, note, key=len)
    if len(earlier) + len(note) > _MOST_NOTED:
        raise UsageError(f"Your notes on one answer may have {_MOST_NOTED:,} characters in all.")
    return f"{earlier}\n\n{note}".strip()


def votes_on(db: Connection, answer: str) -> list[Vote]:
    these = select(feedback).where(feedback.c.answer == answer, feedback.c.kind.in_(VOTES))
    return [Vote(row.giver, row.kind == "helpful", row.text) for row in db.execute(these)]


def add(db: Connection, answer: str, giver: str, kind: str) -> None:
    upsert(db, feedback, [{"answer": answer, "giver": giver, "kind": kind, "text": ""}])


def has(db: Connection, answer: str, kind: str, giver: str | None = None) -> bool:
    whose = [feedback.c.giver == giver] if giver else []
    found = exists().where(feedback.c.answer == answer, feedback.c.kind == kind, *whose)
    return bool(db.scalar(select(found)))
