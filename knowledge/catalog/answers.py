"""Answers that were given in chat, with who saw them and what they rested on."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, insert, select, tuple_

from knowledge import access
from knowledge.access import Audience
from knowledge.catalog import state
from knowledge.catalog.inbox import Incoming
from knowledge.catalog.tables import answers, documents, inbox, rules

_TURNS = 12
_DIRECT_MESSAGES_FADE_AFTER = 24 * 3600


@dataclass(frozen=True)
class Record:
    id: str
    asker: str
    audience: list[list[str]]
    question: str
    status: str
    text: str
    passages: list[dict[str, Any]]
    """Each one used, as its id, source, document, and whether it was cited."""
    trace: dict[str, Any]


@dataclass(frozen=True)
class Exchange:
    message_id: str
    question: str
    answer: str
    """Empty if there was none, or if the present audience may not read what it rested on."""


def save(db: Connection, record: Record) -> None:
    db.execute(insert(answers), {**asdict(record), "created_at": time.time()})


def exchanges_before(
    db: Connection, message: Incoming, audience: Audience, sources: Sequence[str]
) -> list[Exchange]:
    """What the bot answered, oldest first, in the very place where this message stands."""
    here = inbox.c.reply_thread == message.thread
    if message.thread:  # A thread may hang from a question or a reply of the conversation above.
        here |= (inbox.c.message_id == message.thread) | (inbox.c.reply_id == message.thread)
    else:
        here &= answers.c.created_at > time.time() - _DIRECT_MESSAGES_FADE_AFTER
    rows = db.execute(
        select(inbox.c.message_id, *answers.c["question", "status", "text", "passages"])
        .join(answers, answers.c.id == inbox.c.answer_id)
        .where(inbox.c.platform == message.platform, inbox.c.reply_channel == message.channel, here)
        .order_by(inbox.c.id.desc())
        .limit(_TURNS)
    ).all()
    return [
        Exchange(
            row.message_id,
            row.question,
            row.text
            if row.status == "answered" and may_see(db, row.passages, audience, sources)
            else "",
        )
        for row in reversed(rows)
    ]


def may_see(
    db: Connection, used: Sequence[dict[str, Any]], audience: Audience, sources: Sequence[str]
) -> bool:
    """True if every document that an answer used still exists, and this audience may read it."""
    keys = {(each["source"], each["document"]) for each in used}
    found = db.scalars(
        select(rules.c.layers)
        .join(documents, documents.c.rule_id == rules.c.id)
        .where(
            tuple_(documents.c.source, documents.c.id).in_(keys),
            documents.c.source.in_(set(sources) - state.get(db).withheld),
        )
    ).all()
    return len(found) == len(keys) and all(
        access.allows(access.load_rule(layers), audience) for layers in found
    )
