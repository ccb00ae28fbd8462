"""Search and filter the stored questions that an admin may see."""

from dataclasses import dataclass, fields
from itertools import islice

from sqlalchemy import ColumnElement, Connection, func, select

from bot.store import disclosure
from bot.store.tables import answers, feedback, versions
from knowledge.text import keywords

_VOTED_DOWN = answers.c.id.in_(select(feedback.c.answer).where(feedback.c.kind == "unhelpful"))
_FELL_BACK = answers.c.trace[("degraded", 0)].as_string().is_not(None)
_CORRECTED = answers.c.id.in_(select(versions.c.answer))
FILTERS: dict[str, ColumnElement[bool]] = {
    "declined": (answers.c.status == "declined") & ~answers.c.is_unsure,
    "unsure": answers.c.is_unsure,
    "down-voted": _VOTED_DOWN,
    "fell-back": _FELL_BACK,
    "corrected": _CORRECTED,
    "failed": answers.c.status == "error",
}


@dataclass(frozen=True)
class Wanted:
    """Which traces to list."""

    words: str = ""
    """Each must stand in the question. Answers are not searched, since they may not be readable."""
    only: str = ""
    """One of `FILTERS`."""
    gap: int | None = None


@dataclass(frozen=True)
class Summary:
    """One row of the list of traces."""

    id: str
    question: str
    status: str
    is_unsure: bool
    created_at: float
    milliseconds: int
    is_voted_down: bool
    fell_back: bool
    is_corrected: bool


def find(db: Connection, wanted: Wanted, own: str, skip: int, count: int) -> list[Summary]:
    """The newest first."""
    these = select(*answers.c["id", "question"]).where(disclosure.is_shown(own))
    if wanted.only:
        these = these.where(FILTERS[wanted.only])
    if wanted.gap is not None:
        these = these.where(answers.c.miss.in_(("open", "closed")), answers.c.gap == wanted.gap)
    newest = answers.c.created_at.desc()
    # Words are matched here, since SQLite ignores the case of ASCII letters alone.
    asked = db.execute(these.order_by(newest).limit(None if wanted.words else skip + count))
    fitting = (key for key, question in asked if keywords.holds(question, wanted.words))
    ids = list(islice(fitting, skip, skip + count))
    asked.close()
    columns = [answers.c[each.name] for each in fields(Summary) if each.name in answers.c]
    rows = select(
        *columns,
        _VOTED_DOWN.label("is_voted_down"),
        _FELL_BACK.label("fell_back"),
        _CORRECTED.label("is_corrected"),
    )
    found = db.execute(rows.where(answers.c.id.in_(ids)).order_by(newest))
    return [Summary(**row) for row in found.mappings()]


def fell_back_since(db: Connection, since: float) -> int:
    return db.scalar(select(func.count()).where(answers.c.created_at >= since, _FELL_BACK)) or 0
