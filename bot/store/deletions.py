"""Questions that their askers have deleted in the chat."""

from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, select, update

from bot.store import erasure
from bot.store import inbox as messages
from bot.store.inbox import DELETED, Incoming, Sent
from knowledge.catalog.tables import inbox


@dataclass(frozen=True)
class Leftover:
    """What one message in the inbox may have left behind."""

    answer_id: str
    sent: Sent | None
    """Its `reply_id` is empty if the platform never confirmed the reply."""


def receive(db: Connection, deletion: Incoming) -> bool:
    """Return False if the bot has nothing of that message. What has not begun is called off.

    The deletion joins the message's own thread, and so waits for a reply that is under way.
    """
    if not (rows := _rows(db, deletion)):
        return False
    waiting = [row.id for row in rows if row.state == "waiting"]
    db.execute(update(inbox).where(inbox.c.id.in_(waiting)).values(state="done", text=""))
    return messages.receive(db, replace(deletion, thread=rows[0].thread))


def leftovers(db: Connection, deletion: Incoming) -> list[Leftover]:
    return [
        Leftover(
            row.answer_id or messages.answer_id_of(row.id, row.received_at),
            messages.sent_of(row) if row.reply_channel else None,
        )
        for row in _rows(db, deletion)
    ]


def is_under_way(db: Connection, deletion: Incoming) -> bool:
    return any(row.state == "working" for row in _rows(db, deletion))


def erase(db: Connection, deletion: Incoming) -> None:
    """The rows stay, emptied, so that an event that comes again is still known for a duplicate."""
    ids = [each.answer_id for each in leftovers(db, deletion)]
    nothing = dict.fromkeys(("answer_id", "reply_channel", "reply_thread", "reply_id"))
    these = inbox.c.id.in_([row.id for row in _rows(db, deletion)])
    emptied = {"state": "done", "kind": "deletion", "asker": "", "text": "", "details": {}}
    db.execute(update(inbox).where(these).values(**nothing, **emptied))
    erasure.delete_answers(db, ids)


def _rows(db: Connection, deletion: Incoming) -> list[Any]:
    """The message, and its further replies, which may have gone on in a direct message."""
    ids = [
        deletion.origin + suffix for suffix in ("", "+", "+note", "+deep", "+deep+", "+deep+note")
    ]
    its = inbox.c.platform == deletion.platform, inbox.c.message_id.in_(ids)
    rows = select(inbox).where(*its, inbox.c.kind != "deletion").order_by(inbox.c.id)
    here = db.execute(rows.where(inbox.c.channel == deletion.channel)).all()
    elsewhere = {row.reply_channel for row in here} - {None, deletion.channel}
    return [*here, *db.execute(rows.where(inbox.c.channel.in_(elsewhere)))]


def of(platform: str, channel: str, message_id: str) -> Incoming:
    return Incoming(platform, channel, f"{message_id}{DELETED}", "", "", "deletion", "")
