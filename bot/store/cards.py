"""On a platform that sends a reply's buttons as a message of their own, that message's id."""

import time

from sqlalchemy import Connection, delete, select

from knowledge.catalog import upsert
from knowledge.catalog.tables import cards


def of(db: Connection, reply_id: str) -> str | None:
    return db.scalars(select(cards.c.card_id).where(cards.c.reply_id == reply_id)).first()


def put(db: Connection, reply_id: str, card_id: str | None) -> None:
    if card_id:
        upsert(db, cards, [{"reply_id": reply_id, "card_id": card_id, "created_at": time.time()}])
    else:
        db.execute(delete(cards).where(cards.c.reply_id == reply_id))
