"""Messages to the bot. A row removes duplicates, and lets a restart finish what was begun."""

import time
from dataclasses import dataclass, fields, replace
from typing import Any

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

from bot.chat.messages import (
    Attachment,
    ButtonPress,
    ChatQuestion,
    Command,
    Deletion,
    Errand,
    Incoming,
    Notice,
    PlatformData,
    is_overheard,
)
from bot.store import controls, requests
from bot.store.tables import inbox, replies
from knowledge.document import digest
from knowledge.errors import LeaseLostError

OPEN = ("waiting", "working")
"""The states of a message that has not had its reply yet."""

_KINDS: dict[str, type[Incoming]] = {
    "question": ChatQuestion,
    "command": Command,
    "press": ButtonPress,
    "notice": Notice,
    "deletion": Deletion,
    "errand": Errand,
}
_KIND_NAMES = {kind: name for name, kind in _KINDS.items()}
_KEY = ("platform", "channel", "message_id", "kind", "is_deep")
_PER_OPEN_MESSAGE = 30  # Seconds by which each of a person's open messages puts back their next.
_ADD = insert(inbox)
_SET = update(inbox).where(inbox.c.id == bindparam("key"), inbox.c.holder == bindparam("mine"))
_TWIN = select(inbox.c.id, inbox.c.addressing).where(
    *(inbox.c[name] == bindparam(name) for name in _KEY)
)
_QUEUED = select(func.count(), func.count(case((inbox.c.asker == bindparam("asker"), 1)))).where(
    inbox.c.state.in_(OPEN), ~inbox.c.is_quick
)
_ASKED = select(func.count()).where(
    inbox.c.asker == bindparam("asker"),
    inbox.c.received_at > bindparam("since"),
    inbox.c.id < bindparam("id"),
    inbox.c.state.in_(OPEN)
    | exists().where(replies.c.job == inbox.c.id, replies.c.answer.concat("").is_not(None)),
)
# A closed row keeps no words, and no address that grants anything.
_CLOSED = {
    "holder": None,
    "text": "",
    "reply_url": None,
    "files": None,
    "result": None,
    "typed_question": None,
}


@dataclass(frozen=True)
class Job:
    """One attempt, by one worker, at a message of the inbox."""

    id: int
    holder: str
    message: Incoming
    attempt: int
    received_at: float
    is_turned_away: bool = False
    """The queue was full when it came, so it is only told that the bot is busy."""
    result: str | None = None
    """What a command gave at an earlier attempt, after which only the reply failed."""
    reply_channel: str | None = None
    """Set if an earlier attempt had begun a reply there. That reply may exist."""
    reply_id: str | None = None
    person: str | None = None
    """The sender's address, or empty if they have none. None until they have been looked up."""

    @property
    def answer_id(self) -> str:
        return answer_id_of(self.id, self.received_at)


def answer_id_of(row_id: int, received_at: float) -> str:
    """The one id under which every attempt at a message stores its answer."""
    return digest("answer", row_id, received_at)


def message_of(row: Any) -> Incoming:
    """The message that a row of the inbox holds."""
    kind = _KINDS[row.kind]
    values = {each.name: getattr(row, each.name) for each in fields(kind)}
    values["platform_data"] = PlatformData(**row.platform_data)
    if "files" in values:
        values["files"] = tuple(Attachment(**each) for each in row.files or ())
    return kind(**values)


def receive(db: Connection, message: Incoming, bound: int | None = None) -> bool:
    """Store a message. Return False for a duplicate, and for what cannot be meant for the bot.

    With `bound` questions open already, a further one is marked to be turned away.
    """
    if isinstance(message, ChatQuestion) and message.addressing == "follow_up":
        message = (
            message
            if _has_asked_here(db, message)
            else replace(message, addressing="between_people")
        )
    row = {
        "has_files": False,
        **vars(message),
        "kind": _KIND_NAMES[type(message)],
        "is_deep": message.is_deep,
        "files": [vars(each) for each in getattr(message, "files", ())] or None,
        "platform_data": message.platform_data.model_dump(),
    }
    twin = db.execute(_TWIN, {name: row[name] for name in _KEY}).first()
    if twin and not _replace_twin(db, message, twin):
        return False
    if isinstance(message, ChatQuestion) and not _may_be_for_the_bot(db, message):
        return False
    is_question = isinstance(message, ChatQuestion) or (
        isinstance(message, Command) and message.text.startswith("ask ")
    )
    queued, theirs = db.execute(_QUEUED, {"asker": message.asker}).one()
    is_turned_away = bound is not None and is_question and queued >= bound
    if is_turned_away and is_overheard(message):
        return False
    now = time.time()
    progress = {
        "received_at": now,
        "due_at": now,
        "turn_at": now + theirs * _PER_OPEN_MESSAGE,
        "state": "waiting",
        "attempts": 0,
        "is_turned_away": is_turned_away,
        "is_quick": is_turned_away or not is_question,
    }
    db.execute(_ADD, row | progress)
    return True


def add_errand(db: Connection, errand: Errand) -> None:
    """Its id is the time, since a reply that was never confirmed is looked for after that."""
    at = time.time()
    while not receive(db, replace(errand, message_id=f"{at:.6f}")):
        at += 1e-6


def _replace_twin(db: Connection, message: Incoming, twin: Any) -> bool:
    """A platform may send one message as two events, of which only the second shows the mention.

    Then the first one's row is deleted, unless its reply has begun. Return True if it was.
    """
    is_addressed = isinstance(message, ChatQuestion) and message.addressing in ("direct", "mention")
    if not is_addressed or twin.addressing not in ("follow_up", "overheard", "between_people"):
        return False
    is_unanswered = ~exists().where(replies.c.job == twin.id)
    return bool(db.execute(delete(inbox).where(inbox.c.id == twin.id, is_unanswered)).rowcount)


def _may_be_for_the_bot(db: Connection, message: ChatQuestion) -> bool:
    if message.addressing == "overheard":
        return controls.channel(db, message.channel).hears(message.workflow)
    if message.addressing != "between_people":
        return True
    return bool((request := requests.in_thread(db, message)) and request.status != "resolved")


def _has_asked_here(db: Connection, message: ChatQuestion) -> bool:
    theirs = exists().where(*_to_the_bot_beside(message), inbox.c.asker == message.asker)
    return bool(db.scalar(select(theirs)))


def received_at(db: Connection, platform: str, channel: str, message_id: str) -> float | None:
    """None for a message that was not meant for the bot."""
    given = {"platform": platform, "channel": channel, "message_id": message_id}
    its = (inbox.c[name] == value for name, value in given.items())
    return min(db.scalars(select(inbox.c.received_at).where(*its)), default=None)


def has_any_from(db: Connection, platform: str) -> bool:
    return bool(db.scalar(select(exists().where(inbox.c.platform == platform))))


def said_to_the_bot(db: Connection, message: Incoming) -> set[str]:
    """The ids of the messages that the bot has replied to in this one's thread."""
    return set(db.scalars(select(inbox.c.message_id).where(*_to_the_bot_beside(message))))


def _to_the_bot_beside(message: Incoming) -> tuple[ColumnElement[bool], ...]:
    here = (inbox.c[name] == getattr(message, name) for name in ("platform", "channel", "thread"))
    return *here, inbox.c.addressing != "between_people"


def check_held(db: Connection, job: Job) -> None:
    """Raise unless this worker still holds the message."""
    _set(db, job, holder=job.holder)


def note_result(db: Connection, job: Job, result: str) -> None:
    """Keep a command's result, so that a second attempt at the reply does not run it again."""
    _set(db, job, result=result)


def finish(db: Connection, job: Job) -> None:
    _set(db, job, state="done", **_closed(job))


def asked_just_before(db: Connection, job: Job) -> int:
    """How many questions this person asked in the minute before. Refused ones do not count."""
    given = {"asker": job.message.asker, "id": job.id, "since": job.received_at - 60}
    return db.scalar(_ASKED, given) or 0


def retry(db: Connection, job: Job, delay: float) -> None:
    _set(db, job, state="waiting", holder=None, due_at=time.time() + delay)


def give_up(db: Connection, job: Job) -> None:
    _set(db, job, state="failed", **_closed(job))


def ignore(db: Connection, job: Job) -> None:
    """Delete a message that gets no reply. What was not said to the bot is not kept."""
    mine = inbox.c.id == job.id, inbox.c.holder == job.holder
    if db.execute(delete(inbox).where(*mine)).rowcount:
        db.execute(delete(replies).where(replies.c.job == job.id))


def _closed(job: Job) -> dict[str, object]:
    """`forget` may know only an address. So a row that could not be found by that names nobody."""
    is_unknown = job.person is None and not isinstance(job.message, Notice)
    nobody: dict[str, object] = {"asker": "", "platform_data": {}, "action": None, "value": None}
    return {**_CLOSED, "person": job.person, **(nobody if is_unknown else {})}


def _set(db: Connection, job: Job, **values: object) -> None:
    if not db.execute(_SET, {"key": job.id, "mine": job.holder, **values}).rowcount:
        raise LeaseLostError("Another worker took over this question.")
