"""The permissions that a wiki reported at its last sweep, and the people that they name."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, bindparam, delete, func, select, update

from knowledge import access
from knowledge.access import Rule
from knowledge.catalog import batches, events, rules, upsert
from knowledge.catalog.tables import accounts, documents, grants, sources


@dataclass(frozen=True, slots=True)
class Grant:
    rule: Rule
    doubt: str = ""
    """What could not be read or understood, and so grants nothing."""


@dataclass(frozen=True)
class Account:
    id: str
    name: str
    email: str | None
    """None where the wiki hides it."""
    principals: tuple[str, ...]


def record_sweep(
    db: Connection,
    source: str,
    granted: Mapping[str, tuple[str, Grant]],
    people: Sequence[Account],
    valid_for: float,
) -> None:
    """`granted` has every listed document's path and grant. Any other loses its readers."""
    written = {
        rule: access.dump_rule(rule) for rule in {grant.rule for _, grant in granted.values()}
    }
    db.execute(delete(grants).where(grants.c.source == source))
    for batch in batches(list(granted)):
        rows = ((key, granted[key][1]) for key in batch)
        upsert(
            db,
            grants,
            [
                {
                    "source": source,
                    "document": key,
                    "layers": written[grant.rule],
                    "doubt": grant.doubt,
                }
                for key, grant in rows
            ],
        )
    own = documents.c.source == source
    moved = [
        {"key": row.id, "path": granted[row.id][0]}
        for row in db.execute(select(documents.c.id, documents.c.path).where(own))
        if row.id in granted and granted[row.id][0] != row.path
    ]
    if moved:
        db.execute(update(documents).where(own, documents.c.id == bindparam("key")), moved)
    rules.refresh(db, source)
    db.execute(delete(accounts).where(accounts.c.source == source))
    upsert(db, accounts, [{"source": source, **asdict(each)} for each in people])
    this = update(sources).where(sources.c.name == source)
    db.execute(this.values(withhold_at=time.time() + valid_for, sweep_error=None))


def record_failure(db: Connection, source: str, error: str) -> None:
    """The admins hear of the first failure in a row."""
    if not db.scalar(select(sources.c.sweep_error).where(sources.c.name == source)):
        events.add(db, "sweep_failing", source, error=error)
    db.execute(update(sources).where(sources.c.name == source).values(sweep_error=error))


def principals_of(db: Connection, email: str, known_as: Collection[str]) -> set[str]:
    """`known_as` holds the ids of accounts that the directory says are this person's."""
    theirs = (accounts.c.email == email) | accounts.c.id.in_(known_as)
    trusted = select(sources.c.name).where(sources.c.withhold_at > time.time())
    found = db.scalars(select(accounts.c.principals).where(theirs, accounts.c.source.in_(trusted)))
    return {each for held in found for each in held}


def emails_of(db: Connection, source: str, name: str) -> list[str]:
    """The addresses of the wiki's accounts that go by this name."""
    named = accounts.c.source == source, accounts.c.name == name, accounts.c.email.is_not(None)
    return list(db.scalars(select(accounts.c.email).where(*named))) if name else []


def doubts(db: Connection, source: str) -> dict[str, int]:
    """How many documents each doubt touches."""
    doubted = select(grants.c.doubt, func.count()).where(
        grants.c.source == source, grants.c.doubt != ""
    )
    return {row[0]: row[1] for row in db.execute(doubted.group_by(grants.c.doubt))}
