"""What the bot has answered before in one thread, as context for the next question."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, select

from bot.chat.messages import Incoming
from bot.store import answers as stored
from bot.store.answers import StoredAnswer
from bot.store.tables import answers, inbox, replies
from knowledge.access import Audience
from knowledge.document import PageKey

TURNS = 12
NO_ANSWER = "I couldn't find an answer to that."
"""Stands in a thread for any reply that was not sure. It holds no word of a page."""
_DIRECT_MESSAGES_FADE_AFTER = 24 * 3600


@dataclass(frozen=True)
class Exchange:
    """An earlier question, and the bot's answer to it."""

    message_id: str
    is_deep: bool
    """It is the second answer to that message, from "Dig deeper"."""
    question: str
    answer: str
    """Empty if there was none, or if the present audience may not read what it rested on."""
    pages: set[PageKey]


def answers_before(
    db: Connection, message: Incoming, at: float, limit: int = TURNS
) -> list[tuple[Any, StoredAnswer]]:
    """What the bot answered until then, oldest first, in the very place where a message stands.

    Each comes with a row that has its message's `message_id` and `is_deep`. None is checked.
    """
    here = replies.c.thread == message.thread
    if message.thread:  # A thread may hang from a question or a reply of the conversation above.
        here |= (inbox.c.message_id == message.thread) & ~inbox.c.is_deep
        here |= replies.c.message_id == message.thread
    else:
        here &= answers.c.created_at > at - _DIRECT_MESSAGES_FADE_AFTER
    rows = db.execute(
        select(inbox.c.message_id, inbox.c.is_deep, answers)
        .join_from(replies, inbox, inbox.c.id == replies.c.job)
        .join(answers, answers.c.id == replies.c.answer)
        .where(replies.c.platform == message.platform, replies.c.channel == message.channel, here)
        .where(inbox.c.received_at < at)
        .order_by(inbox.c.id.desc(), replies.c.id.desc())
        .limit(limit)
    ).all()[::-1]
    return list(zip(rows, stored.from_rows(db, rows), strict=True))


def before(
    db: Connection,
    message: Incoming,
    at: float,
    audience: Audience,
    sources: Sequence[str],
    limit: int = TURNS,
) -> list[Exchange]:
    """Those answers, as far as this audience may still read them."""
    return [
        Exchange(
            row.message_id, row.is_deep, each.question, *as_context(db, each, audience, sources)
        )
        for row, each in answers_before(db, message, at, limit)
    ]


def as_context(
    db: Connection, answer: StoredAnswer, audience: Audience, sources: Sequence[str]
) -> tuple[str, set[PageKey]]:
    """Its text and its pages. Both are empty if a later question may not draw on it."""
    if answer.status == "declined" and answer.intent == "question":
        return NO_ANSWER, set()
    is_shown = answer.status == "answered" and answer.is_released
    if is_shown and stored.may_see(db, answer.rests_on, audience, sources):
        return answer.text, answer.rests_on
    return "", set()
