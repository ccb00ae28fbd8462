"""Messages to the bot. A row removes duplicates, and lets a restart finish what was begun."""

import time
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from sqlalchemy import (
    ColumnElement,
    Connection,
    bindparam,
    delete,
    exists,
    func,
    insert,
    select,
    update,
)

from knowledge.catalog import controls, leases
from knowledge.catalog.tables import inbox
from knowledge.errors import LeaseLostError

Kind = Literal["direct", "mention", "follow_up", "overheard", "command", "press"]
"""A follow-up (in a thread) and an overheard message (outside one) do not mention the bot, and
may not be for it. A press is of a button."""

_OPEN = ("waiting", "working")
_ASKED = select(func.count()).where(
    inbox.c.asker == bindparam("asker"),
    inbox.c.received_at > bindparam("since"),
    inbox.c.id < bindparam("id"),
    inbox.c.answer_id.is_not(None) | inbox.c.state.in_(_OPEN),
    ~inbox.c.message_id.endswith("+"),
)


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
    """Whatever else is needed in order to reply."""

    @property
    def in_channel(self) -> bool:
        return self.kind in ("mention", "follow_up", "overheard")

    @property
    def origin(self) -> str:
        """The platform's own id. A second reply to a message adds to it, after a plus sign."""
        return self.message_id.partition("+")[0]

    @property
    def sender(self) -> str:
        """The asker, as an id that no other platform has."""
        return f"{self.platform}:{self.asker}"


@dataclass(frozen=True)
class Job:
    id: int
    holder: str
    message: Incoming
    attempt: int
    reply_channel: str | None
    """Set before a reply is sent. If it is set on a new attempt, that reply may exist."""
    reply_id: str | None
    received_at: float


@dataclass(frozen=True)
class Sent:
    """Where an answer went."""

    message: Incoming
    received_at: float
    channel: str
    thread: str
    reply_id: str
    """Empty for a reply that the platform does not keep."""

    @property
    def in_channel(self) -> bool:
        return self.message.in_channel and self.channel == self.message.channel


def _message(row: Any) -> Incoming:
    return Incoming(**{each.name: getattr(row, each.name) for each in fields(Incoming)})


def _in_thread(message: Incoming) -> tuple[ColumnElement[bool], ...]:
    return (
        inbox.c.platform == message.platform,
        inbox.c.channel == message.channel,
        inbox.c.thread == message.thread,
    )


def receive(db: Connection, message: Incoming) -> bool:
    """Return False for a duplicate, and for what cannot be meant for the bot."""
    same = (*_in_thread(message)[:2], inbox.c.message_id == message.message_id)
    if message.kind == "overheard":
        if not controls.channel(db, message.channel).hears(message.details.get("workflow")):
            return False
    elif message.kind == "follow_up":
        if not db.scalar(
            select(exists().where(*_in_thread(message), inbox.c.asker == message.asker))
        ):
            return False
    else:  # Its twin may have been read as a follow-up. This one is surely for the bot.
        unsent = inbox.c.kind.in_(("follow_up", "overheard")), inbox.c.reply_channel.is_(None)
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
        reply = row.reply_channel, row.reply_id
        job = Job(row.id, holder, _message(row), row.attempts + 1, *reply, row.received_at)
        held = {"state": "working", "holder": holder, "due_at": time.time() + leases.SECONDS}
        db.execute(update(inbox).where(inbox.c.id == row.id).values(attempts=job.attempt, **held))
        jobs.append(job)
    return jobs


def renew(db: Connection, holder: str, ids: Collection[int]) -> None:
    mine = update(inbox).where(inbox.c.holder == holder, inbox.c.id.in_(ids))
    db.execute(mine.values(due_at=time.time() + leases.SECONDS))


def sending(db: Connection, job: Job, channel: str, thread: str, reply_id: str | None) -> None:
    _set(db, job, reply_channel=channel, reply_thread=thread, reply_id=reply_id)


def note_result(db: Connection, job: Job, result: str) -> None:
    _set(db, job, details={**job.message.details, "result": result})


def finish(db: Connection, job: Job, reply_id: str | None, answer_id: str | None) -> None:
    _set(db, job, **_closed(job.message, "done"), reply_id=reply_id, answer_id=answer_id)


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
    row = {**asdict(message), "message_id": f"{message.message_id}+", **_closed(message, "done")}
    db.execute(insert(inbox), {**row, **reply, "received_at": now, "due_at": now, "attempts": 1})


def sent(db: Connection, answer_id: str) -> Sent | None:
    row = db.execute(select(inbox).where(inbox.c.answer_id == answer_id)).first()
    if not row:
        return None
    return Sent(_message(row), row.received_at, row.reply_channel, row.reply_thread, row.reply_id)


def answer_in(db: Connection, platform: str, reply_id: str) -> str:
    """The id of the answer that a reply holds, or else nothing."""
    this = inbox.c.platform == platform, inbox.c.reply_id == reply_id
    return db.scalar(select(inbox.c.answer_id).where(*this)) or ""


def move_reply(db: Connection, answer_id: str, channel: str, reply_id: str) -> None:
    this = update(inbox).where(inbox.c.answer_id == answer_id)
    db.execute(this.values(reply_channel=channel, reply_thread="", reply_id=reply_id))


def asked_just_before(db: Connection, job: Job) -> int:
    """This person's questions of the last minute, apart from those that were refused."""
    given = {"asker": job.message.asker, "id": job.id, "since": job.received_at - 60}
    return db.scalar(_ASKED, given) or 0


def retry(db: Connection, job: Job, delay: float) -> None:
    _set(db, job, state="waiting", holder=None, due_at=time.time() + delay)


def give_up(db: Connection, job: Job) -> None:
    _set(db, job, **_closed(job.message, "failed"))


def ignore(db: Connection, job: Job) -> None:
    """What was not said to the bot is not kept."""
    db.execute(delete(inbox).where(inbox.c.id == job.id, inbox.c.holder == job.holder))


def reply_ids(db: Connection, platform: str, channel: str, thread: str) -> set[str]:
    here = inbox.c.reply_channel == channel, inbox.c.reply_thread == thread
    found = db.scalars(select(inbox.c.reply_id).where(inbox.c.platform == platform, *here))
    return set(filter(None, found))


def _closed(message: Incoming, state: str) -> dict[str, Any]:
    """A closed row keeps no words, and no address that grants anything."""
    details = {
        key: value
        for key, value in message.details.items()
        if key not in ("response_url", "result")
    }
    return {"state": state, "holder": None, "text": "", "details": details}


def _set(db: Connection, job: Job, **values: object) -> None:
    mine = update(inbox).where(inbox.c.id == job.id, inbox.c.holder == job.holder)
    if not db.execute(mine.values(values)).rowcount:
        raise LeaseLostError("Another worker took over this question.")
