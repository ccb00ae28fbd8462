"""Questions that were handed to a person. Each is erased together with its stored answer."""

import time
from collections.abc import Set
from dataclasses import dataclass, field, replace
from typing import Literal

from sqlalchemy import ColumnElement, Connection, insert, select, update

from bot.chat.messages import Incoming
from bot.store.tables import inbox, replies, requests

Status = Literal["open", "claimed", "resolved"]
LINE = "request "
"""With a number, the channel under which a request's messages stand in line in the inbox."""


@dataclass(frozen=True)
class Request:
    """Experts are named as in the settings: `user:ADDRESS`, or else by their platform's id."""

    answer: str
    """The id of the stored answer that did not help. That holds the question."""
    platform: str
    asker: str
    """Their id on that platform."""
    channel: str
    """Where the asker is written to. Empty for their own chat with the bot."""
    thread: str
    privacy: Literal["public", "channel", "direct"]
    """Who has seen the question: any colleague, a private channel, or those whom it is sent to."""
    experts: list[str]
    note: str = ""
    """What the asker added to it."""
    number: int = 0
    status: Status = "open"
    passed_by: list[str] = field(default_factory=list)
    holder: str = ""
    reply: str = ""
    """What the holder has answered, without their chatter."""
    opened_at: float = field(default_factory=time.time)
    waiting_since: float | None = field(default_factory=time.time)
    """None while the last word is an expert's answer."""
    nudges: int = 0
    """Since then: 1 once its experts are reminded, and 2 once the admins are told."""
    first_reply_at: float | None = None
    resolved_at: float | None = None
    ticket: str | None = None
    """Its key in a tracker. None if none is opened yet, and empty if the key is not known."""

    @property
    def is_direct(self) -> bool:
        return self.privacy == "direct"

    @property
    def in_charge(self) -> list[str]:
        return [self.holder] if self.holder else self.experts


def add(db: Connection, request: Request) -> Request:
    row = {name: value for name, value in vars(request).items() if name != "number"}
    return replace(
        request, number=db.execute(insert(requests).returning(requests.c.number), row).scalar_one()
    )


def save(db: Connection, request: Request) -> None:
    db.execute(update(requests).where(requests.c.number == request.number).values(vars(request)))


def load(db: Connection, number: int) -> Request | None:
    return _last(db, requests.c.number == number)


def of_answer(db: Connection, answer: str) -> Request | None:
    return _last(db, requests.c.answer == answer)


def in_thread(db: Connection, message: Incoming) -> Request | None:
    """The latest that was made in a message's thread, or under one of whose messages it stands."""
    if not message.thread:
        return None
    here = (
        requests.c[name] == getattr(message, name) for name in ("platform", "channel", "thread")
    )
    if (found := _last(db, *here)) or message.in_channel:
        return found
    above = select(inbox.c.channel).join(replies, replies.c.job == inbox.c.id)
    above = above.where(
        replies.c.message_id == message.thread, replies.c.channel == message.channel
    )
    line = db.scalar(above.where(inbox.c.kind == "errand")) or ""
    return load(db, int(line.removeprefix(LINE))) if line.startswith(LINE) else None


def unresolved(db: Connection) -> list[Request]:
    return _where(db, requests.c.status.in_(("open", "claimed")))


def opened_between(db: Connection, since: float = 0, until: float = float("inf")) -> list[Request]:
    return _where(db, requests.c.opened_at >= since, requests.c.opened_at < until)


def forget(db: Connection, names: Set[str]) -> None:
    """Take an expert out of every request. Whatever they still held is open again."""
    for each in _where(db):
        if not names.isdisjoint((each.holder, *each.experts, *each.passed_by)):
            experts, passed_by = (
                [e for e in old if e not in names] for old in (each.experts, each.passed_by)
            )
            without = replace(each, experts=experts, passed_by=passed_by)
            if each.holder in names:
                without = replace(without, holder="", reply="")
                if each.status == "claimed":
                    without = replace(without, status="open", waiting_since=time.time(), nudges=0)
            save(db, without)


def _last(db: Connection, *conditions: ColumnElement[bool]) -> Request | None:
    return next(reversed(_where(db, *conditions)), None)


def _where(db: Connection, *conditions: ColumnElement[bool]) -> list[Request]:
    rows = db.execute(select(requests).where(*conditions).order_by(requests.c.number))
    return [Request(**row._asdict()) for row in rows]
