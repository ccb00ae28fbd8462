"""Who is to hear of a new verified answer: those who asked in vain, unless they said not to."""

import time
from collections.abc import Collection

from sqlalchemy import Connection, delete, exists, select

from bot.store import answers as stored
from bot.store.answers import StoredAnswer
from bot.store.tables import answers, feedback, muted
from knowledge.catalog import upsert

WINDOW = 30 * 86400


def misses(db: Connection, gaps: Collection[int]) -> list[StoredAnswer]:
    """The recent questions of these gaps whose askers want to be told, the newest first."""
    is_muted = exists().where(
        (muted.c.person == answers.c.person) | (muted.c.person == answers.c.asker)
    )
    these = select(answers).where(
        answers.c.miss.in_(("open", "closed")),
        answers.c.gap.in_(gaps),
        answers.c.created_at > time.time() - WINDOW,
        ~is_muted,
    )
    return stored.from_rows(db, db.execute(these.order_by(answers.c.created_at.desc())).all())


def claim(db: Connection, miss: StoredAnswer, verified_id: str) -> bool:
    """Record that its asker knows of this verified answer. False if they did already."""
    kind = f"told {verified_id}"
    theirs = feedback.c.giver.in_((miss.person, miss.asker))
    if db.scalar(select(exists().where(theirs, feedback.c.kind == kind))):
        return False
    upsert(db, feedback, [{"answer": miss.id, "giver": miss.person, "kind": kind, "text": ""}])
    return True


def set_muted(db: Connection, person: str, *, is_muted: bool) -> None:
    """`person` is an address, or else "platform:id"."""
    db.execute(delete(muted).where(muted.c.person == person))
    upsert(db, muted, [{"person": person}] if is_muted else [])


def is_muted(db: Connection, person: str) -> bool:
    return bool(db.scalar(select(exists().where(muted.c.person == person))))
