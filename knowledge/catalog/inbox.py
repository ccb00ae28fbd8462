"""Messages to the bot. A row removes duplicates, and lets a restart finish what was begun."""

import time
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select, update

from knowledge.catalog import leases
from knowledge.catalog.tables import inbox
from knowledge.errors import LeaseLostError

Kind = Literal["direct", "mention", "follow_up", "command"]
"""A follow-up is a message in a thread that does not mention the bot, and may not be for it."""

_OPEN = ("waiting", "working")


@dataclass(frozen=True)
class Incoming:
    platform: str
    channel: str
    message_id: str
    thread: str
    """Empty for a direct message outside any thread."""
    asker: str
    kind: Kind
    text: str
    has_files: bool = False
    details: dict[str, Any] = field(default_factory=dict)
    """Whatever else the platform's adapter needs in order to reply."""


@dataclass(frozen=True)
class Job:
    id: int
    holder: str
    message: Incoming
    attempt: int
    reply_channel: str | None
    """Set before a reply is sent. If it is set on a new attempt, that reply may exist."""
    reply_id: str | None


def _in_thread(message: Incoming) -> tuple[ColumnElement[bool], ...]:
    return (
        inbox.c.platform == message.platform,
        inbox.c.channel == message.channel,
        inbox.c.thread == message.thread,
    )


def receive(db: Connection, message: Incoming) -> bool:
    """Return False for a duplicate, and for a follow-up from someone who has not asked here."""
    same = (*_in_thread(message)[:2], inbox.c.message_id == message.message_id)
    if message.kind == "follow_up":
        if not db.scalar(
            select(exists().where(*_in_thread(message), inbox.c.asker == message.asker))
        ):
            return False
    else:  # Its twin may have been read as a follow-up. This one is surely for the bot.
        unsent = inbox.c.kind == "follow_up", inbox.c.reply_channel.is_(None)
        db.execute(delete(inbox).where(*same, *unsent))
    if db.scalar(select(exists().where(*same))):
        return False
    now = time.time()
    row = {**asdict(message), "received_at": now, "due_at": now, "state": "waiting", "attempts": 0}
    db.execute(insert(inbox), row)
    return True


def due(db: Connection, platforms: Collection[str], limit: int) -> list[Any]:
    """The oldest open message of each thread, if no live worker holds it."""
    earlier = inbox.alias()
    blocked = exists().where(
        *(earlier.c[name] == inbox.c[name] for name in ("platform", "channel", "thread")),
        earlier.c.id < inbox.c.id,
        earlier.c.state.in_(_OPEN),
    )
    first = select(inbox).where(inbox.c.state.in_(_OPEN), inbox.c.platform.in_(platforms), ~blocked)
    now = time.time()
    rows = db.execute(first.order_by(inbox.c.id))
    return [
        row for row in rows if row.due_at <= now or (row.holder and leases.has_died(row.holder))
    ][:limit]


def claim(db: Connection, platforms: Collection[str], holder: str, limit: int) -> list[Job]:
    jobs = []
    for row in due(db, platforms, limit):
        message = Incoming(**{each.name: getattr(row, each.name) for each in fields(Incoming)})
        job = Job(row.id, holder, message, row.attempts + 1, row.reply_channel, row.reply_id)
        held = {"state": "working", "holder": holder, "due_at": time.time() + leases.SECONDS}
        db.execute(update(inbox).where(inbox.c.id == row.id).values(attempts=job.attempt, **held))
        jobs.append(job)
    return jobs


def renew(db: Connection, holder: str, ids: Collection[int]) -> None:
    mine = update(inbox).where(inbox.c.holder == holder, inbox.c.id.in_(ids))
    db.execute(mine.values(due_at=time.time() + leases.SECONDS))


def sending(db: Connection, job: Job, channel: str, thread: str, reply_id: str | None) -> None:
    _set(db, job, reply_channel=channel, reply_thread=thread, reply_id=reply_id)


def finish(db: Connection, job: Job, reply_id: str | None, answer_id: str | None) -> None:
    _set(db, job, state="done", holder=None, details={}, reply_id=reply_id, answer_id=answer_id)


def add_reply(
    db: Connection, message: Incoming, channel: str, reply_id: str, answer_id: str
) -> None:
    """Record a second reply, sent elsewhere, so that the conversation there can go on from it."""
    now = time.time()
    reply = {
        "reply_channel": channel,
        "reply_thread": "",
        "reply_id": reply_id,
        "answer_id": answer_id,
    }
    row = {**asdict(message), "message_id": f"{message.message_id}+", "details": {}, **reply}
    db.execute(
        insert(inbox), {**row, "received_at": now, "due_at": now, "state": "done", "attempts": 1}
    )


def retry(db: Connection, job: Job, delay: float) -> None:
    _set(db, job, state="waiting", holder=None, due_at=time.time() + delay)


def give_up(db: Connection, job: Job) -> None:
    _set(db, job, state="failed", holder=None, details={})


def ignore(db: Connection, job: Job) -> None:
    """What was not said to the bot is not kept."""
    db.execute(delete(inbox).where(inbox.c.id == job.id, inbox.c.holder == job.holder))


def reply_ids(db: Connection, platform: str, channel: str, thread: str) -> set[str]:
    here = inbox.c.reply_channel == channel, inbox.c.reply_thread == thread
    found = db.scalars(select(inbox.c.reply_id).where(inbox.c.platform == platform, *here))
    return set(filter(None, found))


def _set(db: Connection, job: Job, **values: object) -> None:
    mine = update(inbox).where(inbox.c.id == job.id, inbox.c.holder == job.holder)
    if not db.execute(mine.values(values)).rowcount:
        raise LeaseLostError("Another worker took over this question.")
