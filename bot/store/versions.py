"""What an answer said before it was corrected. Only its trace shows that."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, func, insert, select, update

from bot.store.answers import StoredAnswer
from bot.store.tables import feedback, versions
from knowledge.document import PageKey


@dataclass(frozen=True)
class Version:
    """One text that an answer has had, with all that decides who may read it."""

    text: str
    """Empty once the answer has been withdrawn, or one of its pages purged."""
    pages: list[PageKey]
    """Those that it rested on."""
    rules: list[str] | None
    """As in `Trace`."""
    is_by_model: bool
    replaced_at: float = 0
    votes_against: int = 0
    """How many the answer had when this version was replaced."""

    @classmethod
    def of(cls, answer: StoredAnswer) -> "Version":
        return cls(answer.text, sorted(answer.rests_on), answer.trace.rules, answer.is_by_model)


def keep(db: Connection, old: StoredAnswer) -> None:
    """Record the version that is about to be replaced."""
    against = select(func.count()).where(
        feedback.c.answer == old.id, feedback.c.kind == "unhelpful"
    )
    facts = {"answer": old.id, "replaced_at": time.time(), "votes_against": db.scalar(against)}
    db.execute(insert(versions), vars(Version.of(old)) | facts)


def earlier(db: Connection, answer: str) -> list[Version]:
    """Oldest first. Nothing is checked for any reader."""
    rows = db.execute(select(versions).where(versions.c.answer == answer).order_by("replaced_at"))
    return [
        Version(
            row.text,
            [(source, key) for source, key in row.pages],
            row.rules,
            row.is_by_model,
            row.replaced_at,
            row.votes_against,
        )
        for row in rows
    ]


def erase(db: Connection, answers: Collection[str]) -> None:
    """Erase their words. That there were such versions stays on record."""
    db.execute(update(versions).where(versions.c.answer.in_(answers)).values(text="", pages=[]))
