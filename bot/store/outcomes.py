"""How each stored question ended. The rows hold words and names, so only sums may be shown."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, exists, select

from bot.store.tables import answers, feedback, replies, requests


def between(db: Connection, since: float, until: float) -> Sequence[Any]:
    """By person and time. A second answer that the bot sent by itself is no question."""

    def has(kind: str) -> Any:
        return exists().where(feedback.c.answer == answers.c.id, feedback.c.kind.startswith(kind))

    is_unasked = exists().where(replies.c.answer == answers.c.id, replies.c.role == "private")
    is_handed_over = exists().where(requests.c.answer == answers.c.id) | has("person")
    return db.execute(
        select(
            *answers.c["person", "created_at", "question", "status", "intent"],
            has("helpful").label("is_confirmed"),
            (has("unhelpful") | has("wrong") | is_handed_over).label("is_objected_to"),
        )
        .where(answers.c.created_at >= since, answers.c.created_at < until, ~is_unasked)
        .order_by(answers.c.person, answers.c.created_at)
    ).all()
