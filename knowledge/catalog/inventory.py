"""A source's documents, listed for one reader: who may read each, and how it was read."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, select

from knowledge import access
from knowledge.access import Reader, Rule
from knowledge.catalog import departures, rules
from knowledge.catalog import documents as stored
from knowledge.catalog.tables import documents, passages
from knowledge.catalog.tables import rules as rules_table
from knowledge.document import FROM_A_SCAN
from knowledge.text import keywords


@dataclass(frozen=True)
class Entry:
    """One document of the list."""

    id: str
    title: str
    path: str
    updated_at: float | None
    rule: Rule
    passages: int
    has_scans: bool
    unread: list[str]


def readable_ids(db: Connection, source: str, rule_ids: Collection[str], words: str) -> list[str]:
    """Those under these rules whose title or path holds the words, in the order of their paths."""
    shown = rules.policy_of(db, source).for_its_readers
    rows = db.execute(
        select(*documents.c["id", "rule_id", "title", "path"])
        .where(documents.c.source == source)
        .order_by(documents.c.path, documents.c.id)
    )
    return [
        row.id
        for row in rows
        if row.rule_id in rule_ids and keywords.holds(f"{row.title} {shown(row.path)}", words)
    ]


def entries(db: Connection, source: str, ids: Collection[str]) -> list[Entry]:
    """Nothing is checked for any reader."""
    places: dict[str, list[list[str]]] = {key: [] for key in ids}
    its = passages.c.source == source, passages.c.document.in_(ids)
    for key, headings in db.execute(select(*passages.c["document", "headings"]).where(*its)):
        places[key].append(headings)
    rows = db.execute(
        select(*documents.c["id", "title", "path", "updated_at", "unread"], rules_table.c.layers)
        .join(rules_table, rules_table.c.id == documents.c.rule_id)
        .where(documents.c.source == source, documents.c.id.in_(ids))
        .order_by(documents.c.path, documents.c.id)
    )
    policy = rules.policy_of(db, source)
    return [
        Entry(
            row.id,
            row.title,
            policy.for_its_readers(row.path),
            row.updated_at,
            access.load_rule(row.layers),
            len(places[row.id]),
            any(each.endswith(FROM_A_SCAN) for headings in places[row.id] for each in headings),
            row.unread or [],
        )
        for row in rows
    ]


def missing_paths(db: Connection, source: str, reader: Reader) -> list[str]:
    """Of the documents that have left the source and are held, those that the reader could read.

    Today's settings may no longer name their old paths, so their last rules must hold as well.
    """
    paths = stored.paths(db, source, missing=True)
    now, then = rules.for_paths(db, source, paths), departures.last_rules(db, source)
    policy = rules.policy_of(db, source)
    return sorted(
        policy.for_its_readers(paths[key][0])
        for key in paths.keys() & then.keys()
        if all(access.allows(each[key], (reader,)) for each in (now, then))
    )
