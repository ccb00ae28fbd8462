"""What replicas have looked up of people and channels, and which of those have changed since.

An event reaches only one replica, so the others learn of it here. A subject is "platform:id".
"""

import time
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, bindparam, delete, insert, select

from bot.store.tables import chat_changes, look_ups
from knowledge.catalog import batches, upsert

KEPT_FOR = 900  # Longer than any replica believes what it has looked up.
EVERYTHING = "*"
"""As an id, it stands for a gap in the connection, in which any event may have been lost."""
_CLOCKS_DIFFER_BY = 5
_AFTER = select(*chat_changes.c["id", "subject"]).where(chat_changes.c.id > bindparam("last"))
_SINCE = select(chat_changes.c.subject).where(chat_changes.c.at > bindparam("at"))
_SOME = select(*look_ups.c["subject", "at", "value"]).where(
    look_ups.c.subject.in_(bindparam("subjects", expanding=True)),
    look_ups.c.kind == bindparam("kind"),
)


def note(db: Connection, subject: str) -> None:
    db.execute(insert(chat_changes), {"at": time.time(), "subject": subject})
    outdated = () if subject.endswith(EVERYTHING) else [look_ups.c.subject == subject]
    db.execute(delete(look_ups).where(*outdated))


def after(db: Connection, last: int) -> dict[int, str]:
    """The subjects of later changes, by their numbers."""
    return {row.id: row.subject for row in db.execute(_AFTER, {"last": last})}


def since(db: Connection, at: float) -> set[str]:
    return set(db.scalars(_SINCE, {"at": at}))


def looked_up(db: Connection, kind: str, subjects: Sequence[str]) -> list[tuple[str, float, str]]:
    """Each subject that has a value, with the time at which that was asked for, and the value."""
    return [
        (row.subject, row.at, row.value)
        for batch in batches(subjects)
        for row in db.execute(_SOME, {"subjects": batch, "kind": kind})
    ]


def share(db: Connection, kind: str, asked_at: float, values: Mapping[str, str]) -> None:
    """A reply that was on its way when its subject changed must not undo the change."""
    changed = since(db, asked_at - _CLOCKS_DIFFER_BY)
    if not any(each.endswith(EVERYTHING) for each in changed):
        row = {"kind": kind, "at": asked_at}
        own = values.keys() - changed
        upsert(db, look_ups, [{**row, "subject": key, "value": values[key]} for key in own])


def expire(db: Connection) -> None:
    for table in (chat_changes, look_ups):
        db.execute(delete(table).where(table.c.at < time.time() - KEPT_FOR))
