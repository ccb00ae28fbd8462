"""The stored questions that an admin may see.

One that was asked in private is among them only if its asker agreed, or a crowd has asked it.
"""

from collections.abc import Iterator

from sqlalchemy import Connection, case, func, select

from bot.store import answers as stored
from bot.store.answers import StoredAnswer
from bot.store.feedback import VOTES
from bot.store.tables import answers, feedback
from knowledge.catalog import batches

CROWD = 3

# One person may have two ids, or an address on some questions only. So the lower count holds.
_ASKERS, _PERSONS = (func.count(answers.c[name].distinct()) for name in ("asker", "person"))
PEOPLE = case((_ASKERS < _PERSONS, _ASKERS), else_=_PERSONS)


def may_show(db: Connection, record: StoredAnswer) -> bool:
    if record.privacy != "private":
        return True
    return (db.scalar(select(PEOPLE).where(answers.c.wording == record.wording)) or 0) >= CROWD


def latest(db: Connection, count: int, among: int = 500) -> list[StoredAnswer]:
    rows = db.execute(select(answers).order_by(answers.c.created_at.desc()).limit(among)).all()
    return [each for each in stored.from_rows(db, rows) if may_show(db, each)][:count]


def voted(db: Connection) -> list[tuple[StoredAnswer, int, int]]:
    """The answers that have votes, oldest first, each with its votes for and against."""
    votes = [func.count(case((feedback.c.kind == kind, 1))) for kind in VOTES]
    counts = select(feedback.c.answer, *votes).where(feedback.c.kind.in_(VOTES))
    tally = {row[0]: (row[1], row[2]) for row in db.execute(counts.group_by(feedback.c.answer))}

    def records() -> Iterator[StoredAnswer]:
        for batch in batches(list(tally)):
            rows = db.execute(select(answers).where(answers.c.id.in_(batch))).all()
            yield from (each for each in stored.from_rows(db, rows) if may_show(db, each))

    return [(each, *tally[each.id]) for each in sorted(records(), key=lambda r: r.created_at)]
