"""The permissions that a wiki reported at its last sweep, and the people that they name."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

from sqlalchemy import Connection, delete, func, select, update

from knowledge import access
from knowledge.access import Rule
from knowledge.catalog import events, upsert
from knowledge.catalog.tables import accounts, grants, sources


@dataclass(frozen=True, slots=True)
class Grant:
    """Who may read one document, as its wiki reports it."""

    rule: Rule
    doubt: str = ""
    """What could not be read or understood, and so grants nothing."""


@dataclass(frozen=True)
class Account:
    """One person's account in a wiki, with the principals that it holds."""

    id: str
    name: str
    email: str | None
    """None where the wiki hides it."""
    principals: tuple[str, ...]

    def __post_init__(self) -> None:
        """People are matched by their addresses, in whatever letter case a wiki writes them."""
        object.__setattr__(self, "email", self.email and self.email.lower())
        object.__setattr__(self, "principals", tuple(map(access.in_one_case, self.principals)))


def stored(db: Connection, source: str, ids: Sequence[str]) -> dict[str, Grant]:
    """By id, the grants of those of these documents that have one."""
    grant = cache(lambda layers, doubt: Grant(access.load_rule(layers), doubt))
    these = select(grants).where(grants.c.source == source, grants.c.document.in_(ids))
    return {row.document: grant(row.layers, row.doubt) for row in db.execute(these).all()}


def ids_after(db: Connection, source: str, last: str | None) -> list[str]:
    """The next 500 of the source's documents that have a grant, for `all_ids`."""
    these = select(grants.c.document).where(grants.c.source == source)
    if last is not None:
        these = these.where(grants.c.document > last)
    return list(db.scalars(these.order_by(grants.c.document).limit(500)))


def put(db: Connection, source: str, changed: Mapping[str, Grant | None]) -> None:
    """Store documents' grants.

    None takes a document's grant away. The caller works out the rules again.
    """
    rows = [
        {"source": source, "document": key, "layers": access.dump_rule(g.rule), "doubt": g.doubt}
        for key, g in changed.items()
        if g
    ]
    upsert(db, grants, rows)
    if gone := [key for key, grant in changed.items() if not grant]:
        db.execute(delete(grants).where(grants.c.source == source, grants.c.document.in_(gone)))


def stored_accounts(db: Connection, source: str) -> dict[str, Account]:
    rows = db.execute(select(accounts).where(accounts.c.source == source))
    return {row.id: _account(row) for row in rows}


def put_accounts(db: Connection, source: str, people: Sequence[Account]) -> None:
    upsert(db, accounts, [{"source": source, **asdict(each)} for each in people])


def drop_accounts(db: Connection, source: str, ids: Sequence[str]) -> None:
    db.execute(delete(accounts).where(accounts.c.source == source, accounts.c.id.in_(ids)))


def record_success(db: Connection, source: str, valid_for: float) -> None:
    this = update(sources).where(sources.c.name == source)
    db.execute(this.values(withhold_at=time.time() + valid_for, sweep_error=None))


def last_success(db: Connection, source: str, valid_for: float) -> float:
    """When all of the source's permissions were last read. 0 if they never were."""
    until = db.scalar(select(sources.c.withhold_at).where(sources.c.name == source))
    return float(until - valid_for) if until else 0.0


def record_failure(db: Connection, source: str, error: str) -> None:
    """Note that a sweep failed. The admins are told of the first failure in a row."""
    if not db.scalar(select(sources.c.sweep_error).where(sources.c.name == source)):
        events.add(db, "sweep_failing", source, error=error)
    db.execute(update(sources).where(sources.c.name == source).values(sweep_error=error))


def accounts_of(db: Connection, email: str, ids: Collection[str]) -> list[tuple[str, Account]]:
    """The accounts with this address or one of these ids, each with its source's name.

    A source whose permissions are too old to trust gives none.
    """
    trusted = select(sources.c.name).where(sources.c.withhold_at > time.time())
    wanted = (accounts.c.email == email) | accounts.c.id.in_(ids), accounts.c.source.in_(trusted)
    return [(row.source, _account(row)) for row in db.execute(select(accounts).where(*wanted))]


def _account(row: Any) -> Account:
    return Account(row.id, row.name, row.email, tuple(row.principals))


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
