"""The page graph: each document's names, and the edges from its passages to names."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from knowledge.catalog import batches, state
from knowledge.catalog.tables import documents, edges, names
from knowledge.document import PageKey
from knowledge.text import graph
from knowledge.text.graph import Kind

UNNAMED, NAMED, LINKED = range(3)
"""How far a document has come. Every new version starts again."""

_OWNER = (documents.c.source == names.c.source) & (documents.c.id == names.c.document)


@dataclass(frozen=True)
class Edge:
    """A reference from a passage to the name of another page."""

    page: PageKey
    passage: str
    """Empty for the edge to a parent."""
    name: int
    kind: Kind


def pending(db: Connection, stage: int, limit: int) -> Sequence[Any]:
    columns = documents.c["source", "id", "version", "title", "url", "path"]
    return db.execute(select(*columns).where(documents.c.linked == stage).limit(limit)).all()


def name(db: Connection, limit: int) -> bool:
    """Record the names of documents that are new or changed. Return True if there were any."""
    for row in (rows := pending(db, UNNAMED, limit)):
        own = names.c.source == row.source, names.c.document == row.id
        titles = {graph.key(each): each for each in graph.titles(row.title)}
        places = dict.fromkeys(map(graph.key, graph.places(row.source, row.url, row.path)))
        had = set(db.scalars(select(names.c.name).where(*own)))
        db.execute(delete(names).where(*own, names.c.name.in_(had - {*titles, *places})))
        page = {"source": row.source, "document": row.id}
        fresh = [
            {**page, "name": key, "title": title, "is_new": title is not None}
            for key, title in {**places, **titles}.items()
            if key not in had
        ]
        if fresh:
            db.execute(insert(names), fresh)
        db.execute(update(documents).where(*_this(row)).values(linked=NAMED))
    return bool(rows)


def titles(db: Connection, *, only_new: bool = False) -> set[str]:
    wanted = names.c.is_new if only_new else names.c.title.is_not(None)
    return set(db.scalars(select(names.c.title).where(wanted)))


def has_linked(db: Connection) -> bool:
    return bool(pending(db, LINKED, 1))


def announce(db: Connection, naming: Collection[PageKey] | None) -> None:
    """Have the pages that name a new title, or else all pages, linked again."""
    again = update(documents).where(documents.c.linked == LINKED).values(linked=NAMED)
    if naming is None:
        db.execute(again)
    for source, key in naming or ():
        db.execute(again.where(documents.c.source == source, documents.c.id == key))
    db.execute(update(names).where(names.c.is_new).values(is_new=False))


def link(db: Connection, rows: Sequence[Any], found: Mapping[PageKey, Sequence[Edge]]) -> None:
    """Store the edges that were found in some documents.

    `rows` are from `pending`. A document that has changed since is left for the next round.
    """
    for row in rows:
        same = *_this(row), documents.c.version == row.version, documents.c.linked == NAMED
        if db.execute(update(documents).where(*same).values(linked=LINKED)).rowcount:
            db.execute(
                delete(edges).where(edges.c.source == row.source, edges.c.document == row.id)
            )
            page = {"source": row.source, "document": row.id}
            if own := found.get((row.source, row.id)):
                given = [
                    {"passage": e.passage, "name": e.name, "kind": e.kind, **page} for e in own
                ]
                db.execute(insert(edges), given)
    state.next_generation(db)


def remove(db: Connection, source: str, ids: Sequence[str]) -> None:
    for table in (names, edges):
        db.execute(delete(table).where(table.c.source == source, table.c.document.in_(ids)))


def leaving(db: Connection, pages: Collection[PageKey]) -> list[Edge]:
    """The edges that start at these pages."""
    return [
        Edge(page, row.passage, row.name, row.kind)
        for page in pages
        for row in db.execute(
            select(edges).where(edges.c.source == page[0], edges.c.document == page[1])
        )
    ]


def bearers(
    db: Connection, keys: Collection[int], rule_ids: Collection[str], sources: Collection[str]
) -> dict[int, list[PageKey]]:
    """The pages that go by each name, as far as these readers can know."""
    found = defaultdict(list)
    for batch in batches(list(keys)):
        these = select(names, documents.c.rule_id).join(documents, _OWNER)
        for row in db.execute(these.where(names.c.name.in_(batch))):
            if row.rule_id in rule_ids and row.source in sources:
                found[row.name].append((row.source, row.document))
    return found


def popularity(db: Connection, keys: Collection[int]) -> dict[int, int]:
    """How many pages refer to each name."""
    counted = select(edges.c.name, func.count(edges.c.document.distinct())).group_by(edges.c.name)
    return {
        row[0]: row[1]
        for batch in batches(list(keys))
        for row in db.execute(counted.where(edges.c.name.in_(batch)))
    }


def _this(row: Any) -> tuple[Any, ...]:
    return documents.c.source == row.source, documents.c.id == row.id
