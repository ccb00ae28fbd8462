"""Where people were last seen, on a platform that can look them up only inside a conversation."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, select

from bot.store.tables import contacts
from knowledge.catalog import upsert


@dataclass(frozen=True)
class Contact:
    """A person, and a conversation in which they can be looked up."""

    platform: str
    id: str
    email: str | None
    conversation: str
    is_personal: bool
    """That conversation is their own chat with the bot."""


def get(db: Connection, platform: str, key: str) -> Contact | None:
    this = select(contacts).where(contacts.c.platform == platform, contacts.c.id == key)
    return next((Contact(*row) for row in db.execute(this)), None)


def save(db: Connection, contact: Contact) -> None:
    upsert(db, contacts, [asdict(contact)])


def with_email(db: Connection, platform: str, email: str) -> list[str]:
    these = select(contacts.c.id).where(contacts.c.platform == platform, contacts.c.email == email)
    return list(db.scalars(these))
