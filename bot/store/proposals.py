"""Answers that wait for an expert to look at them and save them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, delete, select, update

from bot.store.tables import proposals
from knowledge import access
from knowledge.access import Rule
from knowledge.catalog import upsert
from knowledge.document import PageKey

State = Literal["open", "assigned", "sent", "closed"]
"""An `assigned` one is yet to be sent to its person. A `closed` one keeps no words."""


@dataclass(frozen=True)
class Proposal:
    """A question and an answer, either of which may still be empty."""

    id: str
    sender: str
    """Who made it, as "platform:id". Empty for the shell."""
    channel: str
    question: str
    text: str
    readers: Rule
    """Those of the place that it came from."""
    pages: list[PageKey] = field(default_factory=list)
    """Those that its text was made from."""
    invited: list[str] = field(default_factory=list)
    """Who was asked to save it, as the settings name people. They need not be experts."""
    miss: str | None = None
    """The stored answer whose asker has seen the text already."""
    state: State = "open"
    created_at: float = field(default_factory=time.time)


def put(db: Connection, proposal: Proposal) -> None:
    upsert(db, proposals, [{**vars(proposal), "readers": access.dump_rule(proposal.readers)}])


def load(db: Connection, key: str) -> Proposal | None:
    return next(iter(_where(db, proposals.c.id == key)), None)


def assigned(db: Connection) -> list[Proposal]:
    return _where(db, proposals.c.state == "assigned")


def close(db: Connection, key: str) -> None:
    closed = {"state": "closed", "question": "", "text": "", "pages": [], "invited": []}
    db.execute(update(proposals).where(proposals.c.id == key).values(**closed, readers="[]"))


def erase_if(db: Connection, condition: Callable[[Proposal], bool]) -> None:
    for each in filter(condition, _where(db)):
        db.execute(delete(proposals).where(proposals.c.id == each.id))


def _where(db: Connection, *conditions: ColumnElement[bool]) -> list[Proposal]:
    found = []
    for row in db.execute(select(proposals).where(*conditions)):
        typed: dict[str, Any] = {
            "readers": access.load_rule(row.readers),
            "pages": list(map(tuple, row.pages)),
        }
        found.append(Proposal(**row._asdict() | typed))
    return found
