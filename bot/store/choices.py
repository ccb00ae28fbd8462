"""The cases that people have said hold for them. `person` is an address, or else "platform:id"."""

from sqlalchemy import Connection, delete, select

from bot.store.tables import choices
from knowledge.catalog import upsert


def of(db: Connection, person: str) -> dict[str, str]:
    """By kind."""
    rows = db.execute(select(*choices.c["kind", "value"]).where(choices.c.person == person))
    return {row.kind: row.value for row in rows}


def save(db: Connection, person: str, kind: str, value: str) -> None:
    upsert(db, choices, [{"person": person, "kind": kind, "value": value}])


def clear(db: Connection, person: str) -> None:
    db.execute(delete(choices).where(choices.c.person == person))
