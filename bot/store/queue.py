"""Whose turn it is in the inbox. Workers hold its rows under a lease."""

import time
from collections.abc import Collection

from sqlalchemy import Connection, bindparam, case, exists, func, select, update

from bot.store.inbox import OPEN, Job, message_of
from bot.store.tables import inbox, replies
from knowledge.catalog import leases

_EARLIER = inbox.alias()
_IS_BLOCKED = exists().where(
    *(_EARLIER.c[name] == inbox.c[name] for name in ("platform", "channel", "thread")),
    _EARLIER.c.id < inbox.c.id,
    _EARLIER.c.state.concat("").in_(OPEN),  # So that the thread's index is used, and not this one.
)
_DUE = (
    select(inbox, replies.c.channel.label("reply_channel"), replies.c.message_id.label("reply_id"))
    .outerjoin(replies, replies.c.job == inbox.c.id)
    .where(inbox.c.state.in_(OPEN), inbox.c.due_at <= bindparam("now"), ~_IS_BLOCKED)
    # So that the state's index is used. The platform's would go through every message ever kept.
    .where(inbox.c.platform.concat("").in_(bindparam("platforms", expanding=True)))
    .order_by(case((inbox.c.is_quick, 0), else_=1), inbox.c.turn_at, inbox.c.id)
    .limit(bindparam("limit"))
)
_DUE_AND_FREE = _DUE.with_for_update(of=inbox, skip_locked=True)  # SQLite needs no such clause.
_CLAIM = (
    update(inbox)
    .where(inbox.c.id.in_(bindparam("ids", expanding=True)))
    .values(state="working", attempts=inbox.c.attempts + 1)
)
_HOLDERS = select(inbox.c.holder).where(inbox.c.state == "working").distinct()


def has_work(db: Connection, platforms: Collection[str]) -> bool:
    given = {"now": time.time(), "platforms": list(platforms), "limit": 1}
    return db.execute(_DUE, given).first() is not None


def claim(
    db: Connection, platforms: Collection[str], holder: str, slow: int, most: int
) -> list[Job]:
    """Take up to `most` messages to work on, each the oldest open one of its thread.

    At most `slow` of them are questions. The others are quick, such as commands.
    """
    now = time.time()
    given = {"now": now, "platforms": list(platforms), "limit": most}
    rows = db.execute(_DUE_AND_FREE, given).all()
    rows = [row for row in rows if row.is_quick] + [row for row in rows if not row.is_quick][:slow]
    if rows:
        db.execute(
            _CLAIM, {"ids": [r.id for r in rows], "holder": holder, "due_at": now + leases.SECONDS}
        )
    return [
        Job(
            row.id,
            holder,
            message_of(row),
            row.attempts + 1,
            row.received_at,
            row.is_turned_away,
            row.result,
            row.reply_channel,
            row.reply_id,
        )
        for row in rows
    ]


def renew(db: Connection, holder: str, ids: Collection[int]) -> None:
    mine = update(inbox).where(inbox.c.id.in_(ids), inbox.c.holder == holder)
    db.execute(mine.values(due_at=time.time() + leases.SECONDS))


def dead_holders(db: Connection) -> list[str]:
    return [holder for holder in db.scalars(_HOLDERS) if leases.has_died(holder)]


def release(db: Connection, holder: str, *, is_at_fault: bool) -> None:
    """Let other workers take over a holder's messages now.

    If the holder is at fault, its attempt counts. So a message that crashes workers runs out of
    attempts.
    """
    its = update(inbox).where(inbox.c.state == "working", inbox.c.holder == holder)
    attempts = inbox.c.attempts - int(not is_at_fault)
    db.execute(its.values(state="waiting", holder=None, due_at=time.time(), attempts=attempts))


def depth(db: Connection) -> tuple[int, float]:
    """How many messages are open, and the age of the oldest."""
    count, oldest = db.execute(
        select(func.count(), func.min(inbox.c.received_at)).where(inbox.c.state.in_(OPEN))
    ).one()
    return count, time.time() - oldest if oldest else 0.0
