"""Misses, which are declined and down-voted questions, and the gaps that they are grouped into."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, bindparam, case, delete, func, insert, select, update

from bot.store import answers as stored
from bot.store import disclosure
from bot.store.answers import StoredAnswer
from bot.store.disclosure import CROWD, PEOPLE
from bot.store.tables import answers, feedback, gaps
from knowledge.models import Vector

_OPEN = answers.c.miss == "open"
_STORED = np.dtype("<f2")


@dataclass(frozen=True)
class RankedGap:
    """An open gap, with the number of people who asked."""

    id: int
    people: int
    """Those who asked in private count only where there is a crowd."""
    checked: str
    """The generation in which its questions were last tried."""
    assignee: str | None
    likely_pages: list[list[str]] | None
    """Those that probably answer it. None until they have been looked for."""


def ungrouped(db: Connection, limit: int) -> list[tuple[str, str]]:
    """The newest misses that are in no gap yet, each with its query."""
    these = select(answers.c.id, answers.c.trace).where(_OPEN, answers.c.gap.is_(None))
    rows = db.execute(these.order_by(answers.c.created_at.desc()).limit(limit))
    return [(row.id, row.trace["query"]) for row in rows]


def centres(
    db: Connection, embedder: str, *, with_dismissed: bool = True
) -> tuple[list[int], Vector]:
    """The gaps' ids, and their vectors as the rows of a matrix."""
    these = select(gaps.c.id, gaps.c.vector).where(gaps.c.embedder == embedder)
    these = these if with_dismissed else these.where(~gaps.c.is_dismissed)
    rows = db.execute(these.order_by(gaps.c.id)).all()
    flat = np.frombuffer(b"".join(row.vector for row in rows), _STORED).astype(np.float32)
    return [row.id for row in rows], flat.reshape(len(rows), -1) if rows else flat


def dismissed_queries(db: Connection) -> dict[str, int]:
    """The queries of the dismissed gaps' misses, each with its gap."""
    these = select(answers.c.trace["query"].as_string(), gaps.c.id).join(
        gaps, answers.c.gap == gaps.c.id
    )
    return {row[0]: row[1] for row in db.execute(these.where(gaps.c.is_dismissed))}


def group(
    db: Connection,
    embedder: str,
    joining: Mapping[str, int],
    founding: Sequence[tuple[Vector, Sequence[str]]],
) -> None:
    """Put some misses into gaps that exist, and found a gap for each group of the others."""
    places = dict(joining)
    for vector, members in founding:
        row = {"embedder": embedder, "vector": vector.astype(_STORED).tobytes(), "checked": ""}
        key = db.execute(insert(gaps).returning(gaps.c.id), row).scalar_one()
        places |= dict.fromkeys(members, key)
    if places:
        this = update(answers).where(answers.c.id == bindparam("key"), answers.c.gap.is_(None))
        db.execute(this, [{"key": key, "gap": gap} for key, gap in places.items()])


def has_foreign(db: Connection, embedder: str) -> bool:
    return db.scalar(select(gaps.c.id).where(gaps.c.embedder != embedder).limit(1)) is not None


def dissolve_foreign(db: Connection, embedder: str) -> None:
    """Undo the gaps that another embedder made, so that their misses are grouped again."""
    foreign = select(gaps.c.id).where(gaps.c.embedder != embedder)
    db.execute(update(answers).where(answers.c.gap.in_(foreign)).values(gap=None))
    db.execute(delete(gaps).where(gaps.c.embedder != embedder))


def ranked(
    db: Connection,
    limit: int | None,
    *,
    only_public: bool,
    dismissed: bool = False,
    own: str = "",
    skip: int = 0,
) -> list[RankedGap]:
    """The open gaps that most people asked about, or else those that were dismissed."""
    these = _ranking(only_public=only_public, dismissed=dismissed, own=own)
    return [RankedGap(*row) for row in db.execute(these.offset(skip).limit(limit))]


def ranked_and_counted(
    db: Connection, limit: int, skip: int, *, dismissed: bool, own: str
) -> tuple[list[RankedGap], int]:
    """As `ranked`, with the number of all such gaps. That is 0 if `skip` leaves none."""
    these = _ranking(only_public=False, dismissed=dismissed, own=own)
    rows = db.execute(these.add_columns(func.count().over()).offset(skip).limit(limit)).all()
    return [RankedGap(*row[:-1]) for row in rows], rows[0][-1] if rows else 0


def one(db: Connection, gap: int, own: str) -> list[RankedGap]:
    """Empty unless `ranked` lists that gap."""
    this = _ranking(only_public=False, dismissed=False, own=own).where(gaps.c.id == gap)
    return [RankedGap(*row) for row in db.execute(this)]


def _ranking(*, only_public: bool, dismissed: bool, own: str) -> "Select[*tuple[Any, ...]]":
    is_open = answers.c.privacy == "public" if only_public else disclosure.is_open(own)
    openly = func.count(case((is_open, answers.c.person)).distinct())
    people = openly if only_public else case((PEOPLE >= CROWD, PEOPLE), else_=openly)
    return (
        select(gaps.c.id, people, *gaps.c["checked", "assignee", "likely_pages"])
        .join(answers, answers.c.gap == gaps.c.id)
        .where(_OPEN, gaps.c.is_dismissed == dismissed)
        .group_by(gaps.c.id)
        .having(people > 0)
        .order_by(people.desc(), func.max(answers.c.created_at).desc(), gaps.c.id)
    )


def misses(db: Connection, gap: int, limit: int | None = 50, own: str = "") -> list[StoredAnswer]:
    """A gap's questions. Those that admins may see come first, and among them the newest."""
    order = (
        answers.c.privacy != "public",
        ~disclosure.is_open(own),
        answers.c.created_at.desc(),
    )
    these = select(answers).where(_OPEN, answers.c.gap == gap).order_by(*order).limit(limit)
    return stored.from_rows(db, db.execute(these).all())


def reasons(db: Connection, ids: Sequence[str]) -> list[tuple[str, str]]:
    """Each with the id of the answer that it was given against."""
    given = select(feedback.c.answer, feedback.c.text).where(feedback.c.answer.in_(ids))
    return [(row.answer, row.text) for row in db.execute(given.where(feedback.c.text != ""))]


def close(db: Connection, gap: int, like: StoredAnswer) -> None:
    """Close a miss, and those of the same words and the same readers."""
    same = select(answers.c.id, answers.c.audience).where(
        _OPEN, answers.c.gap == gap, answers.c.wording == like.wording
    )
    ids = [{"key": row.id} for row in db.execute(same) if row.audience == like.audience]
    if ids:
        this = update(answers).where(answers.c.id == bindparam("key"))
        db.execute(this.values(miss="closed"), ids)


def mark_checked(db: Connection, gap: int, generation: str) -> None:
    """Of two checks that overlap, the slower keeps the pages that were found after the first."""
    due = update(gaps).where(gaps.c.id == gap, gaps.c.checked != generation)
    db.execute(due.values(checked=generation, likely_pages=None))


def change(db: Connection, /, gap: int, **values: object) -> None:
    """Set `is_dismissed`, `assignee` or `likely_pages`."""
    db.execute(update(gaps).where(gaps.c.id == gap).values(**values))


def private_misses(db: Connection, own: str = "") -> int:
    """How many open misses were asked in private, by too few people for their words to be shown."""
    dismissed = select(gaps.c.id).where(gaps.c.is_dismissed)
    return disclosure.hidden(db, own, _OPEN, func.coalesce(answers.c.gap, 0).not_in(dismissed))
