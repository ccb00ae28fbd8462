"""The people and channels that have lately changed. An event tells only one replica of that."""

import time

from sqlalchemy import Connection, bindparam, delete, insert, select

from bot.store.tables import chat_changes

KEPT_FOR = 900  # Longer than any replica believes what it has looked up.
_AFTER = select(*chat_changes.c["id", "subject"]).where(chat_changes.c.id > bindparam("last"))


def note(db: Connection, subject: str) -> None:
    db.execute(delete(chat_changes).where(chat_changes.c.at < time.time() - KEPT_FOR))
    db.execute(insert(chat_changes), {"at": time.time(), "subject": subject})


def after(db: Connection, last: int) -> dict[int, str]:
    """The subjects of later changes, by their numbers."""
    return {row.id: row.subject for row in db.execute(_AFTER, {"last": last})}
