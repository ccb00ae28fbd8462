"""Documents on which the index may disagree with the catalog."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, delete, select

from knowledge.catalog import state, upsert
from knowledge.catalog.tables import dirty, documents


def mark(db: Connection, source: str, ids: Iterable[str]) -> None:
    upsert(db, dirty, [{"source": source, "document": each} for each in ids])


def of(db: Connection, source: str) -> list[str]:
    return list(db.scalars(select(dirty.c.document).where(dirty.c.source == source)))


def sources(db: Connection) -> set[str]:
    return set(db.scalars(select(dirty.c.source).distinct()))


def clear(db: Connection, source: str, indexed_rules: Mapping[str, str | None]) -> None:
    """Mark documents as indexed, except any whose rule has changed again meanwhile."""
    rows = db.execute(
        select(documents.c.id, documents.c.rule_id).where(
            documents.c.source == source, documents.c.id.in_(indexed_rules)
        )
    )
    current = {row.id: row.rule_id for row in rows}
    clean = [key for key, rule_id in indexed_rules.items() if current.get(key) == rule_id]
    db.execute(delete(dirty).where(dirty.c.source == source, dirty.c.document.in_(clean)))
    state.next_generation(db)
