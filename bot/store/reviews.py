"""Experts' checks of answers on sensitive subjects."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from sqlalchemy import Connection, select, update

from bot.store import corrections, replies
from bot.store.tables import reviews
from knowledge.catalog import upsert

ReviewState = Literal["consent", "waiting", "approved", "edited", "rejected"]
"""At `consent`, the asker has yet to let an expert see the question."""


@dataclass(frozen=True)
class Review:
    """How far the check of one answer has come."""

    state: ReviewState
    subject: str
    experts: list[str] = field(default_factory=list)
    """The subject's experts at the time of the question."""
    reviewer: str | None = None
    """Who approved, edited or rejected it: their address, or else "platform:id"."""


def put(db: Connection, answer_id: str, review: Review) -> None:
    upsert(db, reviews, [{"answer": answer_id, **vars(review)}])


def of(db: Connection, answer_ids: Sequence[str]) -> dict[str, Review]:
    rows = db.execute(select(reviews).where(reviews.c.answer.in_(answer_ids)))
    return {r.answer: Review(r.state, r.subject, r.experts, r.reviewer) for r in rows}


def await_experts(
    db: Connection, platform: str, answer_id: str, drafts: Sequence[tuple[str, str]]
) -> None:
    """Record where the drafts went. A correction closes them if the asker is never told."""
    this = update(reviews).where(reviews.c.answer == answer_id)
    if db.execute(this.values(state="waiting")).rowcount:
        for channel, draft_id in drafts:
            replies.add_draft(db, platform, answer_id, channel, draft_id)
        corrections.mark(db, [answer_id], urgent=False)
