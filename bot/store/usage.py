"""Sums over the stored answers. They hold no question and no name."""

from collections import Counter
from dataclasses import dataclass, field

from sqlalchemy import Connection, func, select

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


def by_day(db: Connection, since: float) -> dict[int, DayTotals]:
    names = "created_at", "status", "cached", "input_tokens", "output_tokens", "milliseconds"
    days: dict[int, DayTotals] = {}
    for created_at, status, cached, read, written, milliseconds in db.execute(
        select(*answers.c[names]).where(answers.c.created_at >= since)
    ):
        day = days.get(key := tallies.day(created_at)) or days.setdefault(key, DayTotals())
        day.answered += status == "answered"
        day.cached += cached
        day.input_tokens += read
        day.output_tokens += written
        day.milliseconds.append(milliseconds)
    return days


def votes(db: Connection, since: float) -> dict[str, int]:
    counted = (
        select(feedback.c.kind, func.count())
        .join(answers, answers.c.id == feedback.c.answer)
        .where(answers.c.created_at >= since, feedback.c.kind.in_(VOTES))
        .group_by(feedback.c.kind)
    )
    return dict.fromkeys(VOTES, 0) | {row[0]: row[1] for row in db.execute(counted)}


def citations(db: Connection, since: float) -> Counter[PageKey]:
    """How many answers cited each page."""
    counted = (
        select(uses.c.source, uses.c.document, func.count(uses.c.answer.distinct()))
        .join(answers, answers.c.id == uses.c.answer)
        .where(answers.c.created_at >= since, uses.c.role == "cited")
        .where(answers.c.status == "answered")
        .group_by(uses.c.source, uses.c.document)
    )
    return Counter({(row[0], row[1]): row[2] for row in db.execute(counted)})
