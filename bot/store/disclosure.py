"""The stored questions that an admin may see.

One that was asked in private is among them only if its asker agreed, or a crowd has asked it.
On the web pages, people also see what they asked there themselves: `own` is their id as an asker.
"""

from collections.abc import Iterator, Sequence

from sqlalchemy import ColumnElement, Connection, case, func, select

from bot.store import answers as stored
from bot.store.answers import StoredAnswer
from bot.store.feedback import VOTES
from bot.store.tables import answers, feedback
from knowledge.catalog import batches

CROWD = 3

# One person may have two ids, or an address on some questions only. So the lower count holds.
_ASKERS, _PERSONS = (func.count(answers.c[name].distinct()) for name in ("asker", "person"))
PEOPLE = case((_ASKERS < _PERSONS, _ASKERS), else_=_PERSONS)
_CROWDED = select(answers.c.wording).group_by(answers.c.wording).having(PEOPLE >= CROWD)


def is_open(own: str = "") -> ColumnElement[bool]:
    """True for a question that may be shown however few have asked it."""
    is_not_private = answers.c.privacy != "private"
    return is_not_private | (answers.c.asker == own) if own else is_not_private


def is_shown(own: str = "") -> ColumnElement[bool]:
    """As `may_show`, for a query over many questions."""
    return is_open(own) | answers.c.wording.in_(_CROWDED.correlate(None))


def may_show(db: Connection, record: StoredAnswer, own: str = "") -> bool:
    return bool(shown_of(db, [record], own))


def shown_of(db: Connection, records: Sequence[StoredAnswer], own: str = "") -> list[StoredAnswer]:
    """Those of a few questions that may be shown."""
    private = {e.id: e.wording for e in records if e.privacy == "private" and e.asker != own}
    theirs = _CROWDED.where(answers.c.wording.in_({*private.values()}))
    crowded = set(db.scalars(theirs)) if private else set()
    return [each for each in records if each.id not in private or each.wording in crowded]


def hidden(db: Connection, own: str, *these: ColumnElement[bool]) -> int:
    """How many of these questions may not be shown."""
    return db.scalar(select(func.count()).select_from(answers).where(*these, ~is_shown(own))) or 0


def voted(db: Connection, own: str = "") -> list[tuple[StoredAnswer, int, int]]:
    """The answers that have votes, oldest first, each with its votes for and against."""
    votes = [func.count(case((feedback.c.kind == kind, 1))) for kind in VOTES]
    counts = select(feedback.c.answer, *votes).where(feedback.c.kind.in_(VOTES))
    tally = {row[0]: (row[1], row[2]) for row in db.execute(counts.group_by(feedback.c.answer))}

    def records() -> Iterator[StoredAnswer]:
        for batch in batches(list(tally)):
            rows = db.execute(select(answers).where(answers.c.id.in_(batch))).all()
            yield from shown_of(db, stored.from_rows(db, rows), own)

    return [(each, *tally[each.id]) for each in sorted(records(), key=lambda r: r.created_at)]
