"""Sums over the stored answers. They hold no question and no name."""

import math
from collections import Counter
from dataclasses import dataclass, field

from sqlalchemy import Connection, Text, case, cast, func, select

from bot.store import tallies
from bot.store.feedback import VOTES
from bot.store.tables import answers, feedback, uses
from knowledge.document import PageKey


@dataclass
class DayTotals:
    """The sums over one day's answers."""

    answered: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    milliseconds: list[int] = field(default_factory=list)
    """One for each question."""


def by_day(db: Connection, since: float, until: float = math.inf) -> dict[int, DayTotals]:
    """The days that have answers. The database sums up each, since rows are slow to fetch."""
    at, days = answers.c.created_at, {}
    sums = select(
        func.count(case((answers.c.status == "answered", 1))),
        func.count(case((answers.c.cached, 1))),
        func.sum(answers.c.input_tokens),
        func.sum(answers.c.output_tokens),
        func.aggregate_strings(cast(answers.c.milliseconds, Text), " "),
    )
    while (first := db.scalar(select(func.min(at)).where(at >= since, at < until))) is not None:
        day = int(first // tallies.DAY)
        since = (day + 1) * tallies.DAY
        answered, cached, read, written, times = db.execute(
            sums.where(at >= first, at < min(since, until))
        ).one()
        if times:  # Or else they have expired just now.
            days[day] = DayTotals(answered, cached, read, written, list(map(int, times.split())))
    return days


def votes(db: Connection, since: float) -> dict[str, int]:
    asked_at = select(answers.c.created_at).where(answers.c.id == feedback.c.answer)
    counted = (
        select(feedback.c.kind, func.count())
        .where(feedback.c.kind.in_(VOTES), asked_at.scalar_subquery() >= since)
        .group_by(feedback.c.kind)
    )
    return dict.fromkeys(VOTES, 0) | {row[0]: row[1] for row in db.execute(counted)}


def citations(db: Connection, since: float, until: float = math.inf) -> Counter[PageKey]:
    """How many answers cited each page."""
    sure = select(answers.c.id).where(
        answers.c.created_at >= since, answers.c.created_at < until, answers.c.status == "answered"
    )
    counted = (
        select(
            uses.c.source,
            uses.c.document,
            func.count(case((uses.c.answer.in_(sure), uses.c.answer)).distinct()),
        )
        .where(uses.c.role == "cited")
        .group_by(uses.c.source, uses.c.document)
    )
    return Counter({(row[0], row[1]): row[2] for row in db.execute(counted) if row[2]})
