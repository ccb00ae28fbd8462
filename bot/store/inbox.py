"""Messages to the bot. A row removes duplicates, and lets a restart finish what was begun."""

import time
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal

from sqlalchemy import (
    ColumnElement,
    Connection,
    bindparam,
    case,
    delete,
    exists,
    func,
    insert,
    select,
    update,
)

from bot.store import controls
from knowledge.catalog.tables import inbox
from knowledge.document import digest
from knowledge.errors import LeaseLostError

Kind = Literal["direct", "mention", "follow_up", "overheard", "command", "press", "deletion"]
"""A follow-up (in a thread) and an overheard message (outside one) do not mention the bot, and
may not be for it. A press is of a button, and a deletion of an earlier message."""

OPEN = ("waiting", "working")
DELETED = "+deleted"
"""Ends the id of a deletion."""
_ADD = insert(inbox)
_SET = update(inbox).where(inbox.c.id == bindparam("key"), inbox.c.holder == bindparam("mine"))
_TWIN = select(*inbox.c["id", "kind", "reply_channel"]).where(
    *(inbox.c[name] == bindparam(name) for name in ("platform", "channel", "message_id"))
)
_QUEUED = select(func.count(), func.count(case((inbox.c.asker == bindparam("asker"), 1)))).where(
    inbox.c.state.in_(OPEN), ~inbox.c.is_quick
)
_PER_OPEN_MESSAGE = 30  # Seconds by which each of a person's open messages puts back their next.
_ASKED = select(func.count()).where(
    inbox.c.asker == bindparam("asker"),
    inbox.c.received_at > bindparam("since"),
    inbox.c.id < bindparam("id"),
    inbox.c.answer_id.is_not(None) | inbox.c.state.in_(OPEN),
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

    @property
    def answer_id(self) -> str:
        return answer_id_of(self.id, self.received_at)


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


def answer_id_of(row_id: int, received_at: float) -> str:
    """Every attempt at a reply stores its answer under this one id."""
    return digest("answer", row_id, received_at)


def message_of(row: Any) -> Incoming:
    return Incoming(**{each.name: getattr(row, each.name) for each in fields(Incoming)})


def _in_thread(message: Incoming) -> tuple[ColumnElement[bool], ...]:
    return (
        inbox.c.platform == message.platform,
        inbox.c.channel == message.channel,
        inbox.c.thread == message.thread,
    )


def receive(db: Connection, message: Incoming, bound: int | None = None) -> bool:
    """Return False for a duplicate, and for what cannot be meant for the bot.

    With `bound` messages open already, a question is marked to be told that the bot is busy.
    """
    key = {name: getattr(message, name) for name in ("platform", "channel", "message_id")}
    twin = db.execute(_TWIN, key).first()
    if message.kind == "deletion":
        if twin:
            return False
    elif message.kind == "overheard":
        if twin or not controls.channel(db, message.channel).hears(message.details.get("workflow")):
            return False
    elif message.kind == "follow_up":
        has_asked = exists().where(*_in_thread(message), inbox.c.asker == message.asker)
        if twin or not db.scalar(select(has_asked)):
            return False
    elif twin:  # It may have been read as not meant for the bot. This one surely is.
        if twin.kind not in ("follow_up", "overheard") or twin.reply_channel is not None:
            return False
        db.execute(delete(inbox).where(inbox.c.id == twin.id))
    is_question = message.kind not in ("command", "press", "deletion") or message.text.startswith(
        "ask "
    )
    queued, theirs = db.execute(_QUEUED, {"asker": message.asker}).one()
    is_busy = bound is not None and is_question and queued >= bound
    if is_busy and message.kind == "overheard":
        return False
    now = time.time()
    row = {**vars(message), "received_at": now, "due_at": now, "state": "waiting", "attempts": 0}
    row["turn_at"] = now + theirs * _PER_OPEN_MESSAGE
    details = {**message.details, "busy": True} if is_busy else message.details
    db.execute(_ADD, {**row, "details": details, "is_quick": is_busy or not is_question})
    return True


def sending(db: Connection, job: Job, channel: str, thread: str, reply_id: str | None) -> None:
    _set(db, job, reply_channel=channel, reply_thread=thread, reply_id=reply_id)


def note_result(db: Connection, job: Job, result: str) -> None:
    _set(db, job, details={**job.message.details, "result": result})


def finish(
    db: Connection, job: Job, reply_id: str | None, answer_id: str | None, then_say: str = ""
) -> None:
    """`then_say` becomes a message of its own, so that it too is delivered exactly once."""
    _set(db, job, **_closed(job.message, "done"), reply_id=reply_id, answer_id=answer_id)
    if then_say:
        message = job.message
        key, details = f"{message.message_id}+note", {**message.details, "say": then_say}
        receive(db, replace(message, message_id=key, kind="mention", text="", details=details))


def add_reply(
    db: Connection, message: Incoming, channel: str, reply_id: str, answer_id: str
) -> bool:
    """Record a second reply, sent elsewhere, so that the conversation there can go on from it.

    Return False if the question has been deleted meanwhile.
    """
    key = {"platform": message.platform, "channel": message.channel}
    if db.execute(_TWIN, {**key, "message_id": f"{message.origin}{DELETED}"}).first():
        return False
    now = time.time()
    reply = {
        "reply_channel": channel,
        "reply_thread": "",
        "reply_id": reply_id,
        "answer_id": answer_id,
    }
    row = {**asdict(message), "message_id": f"{message.message_id}+", **_closed(message, "done")}
    db.execute(insert(inbox), {**row, **reply, "received_at": now, "due_at": now, "attempts": 1})
    return True


def sent(db: Connection, answer_id: str) -> Sent | None:
    row = db.execute(select(inbox).where(inbox.c.answer_id == answer_id)).first()
    return sent_of(row) if row else None


def sent_of(row: Any) -> Sent:
    return Sent(message_of(row), row.received_at, row.reply_channel, row.reply_thread, row.reply_id)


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
        if key not in ("response_url", "result", "busy")
    }
    return {"state": state, "holder": None, "text": "", "details": details}


def _set(db: Connection, job: Job, **values: object) -> None:
    if not db.execute(_SET, {"key": job.id, "mine": job.holder, **values}).rowcount:
        raise LeaseLostError("Another worker took over this question.")
