"""Pages that may have slipped out of a restriction, and so wait for an admin to confirm them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, select

from knowledge import access
from knowledge.access import Rule
from knowledge.catalog import batches, upsert
from knowledge.catalog.tables import documents, withheld


@dataclass(frozen=True)
class Suspicion:
    """Why one page is withheld. It is recorded before the page is fetched, and may outlast it."""

    path: str
    rule: Rule
    """The restrictions that it may belong under. Once its own rule is as narrow, it is shown."""


def of(db: Connection, source: str, ids: Sequence[str] | None = None) -> dict[str, Suspicion]:
    own = select(withheld).where(withheld.c.source == source)
    queries = (
        [own] if ids is None else [own.where(withheld.c.document.in_(b)) for b in batches(ids)]
    )
    return {
        row.document: Suspicion(row.path, access.load_rule(row.layers))
        for query in queries
        for row in db.execute(query)
    }


def add(db: Connection, source: str, suspicions: Mapping[str, Suspicion]) -> None:
    rows = [
        {"source": source, "document": key, "path": why.path, "layers": access.dump_rule(why.rule)}
        for key, why in suspicions.items()
    ]
    upsert(db, withheld, rows)


def drop(db: Connection, source: str, ids: Sequence[str]) -> None:
    for batch in batches(ids):
        these = withheld.c.source == source, withheld.c.document.in_(batch)
        db.execute(delete(withheld).where(*these))


def paths(db: Connection, source: str) -> list[str]:
    """The paths of the stored pages that nobody sees until an admin confirms them."""
    same = (documents.c.source == withheld.c.source) & (documents.c.id == withheld.c.document)
    hidden = documents.c.rule_id == access.rule_id(access.rule()), ~documents.c.held
    these = (
        select(documents.c.path).join(withheld, same).where(withheld.c.source == source, *hidden)
    )
    return sorted(db.scalars(these))
