"""Pages that an admin has erased, and barred from every sync."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, delete, select, update

from knowledge.catalog import cursors, dirty, documents, vectors
from knowledge.catalog.tables import failures, purges
from knowledge.document import PageKey, digest


def purge(db: Connection, page: PageKey) -> None:
    """Erase a page from the corpus, and keep it out until `unpurge`."""
    erase(db, page)
    db.execute(update(purges).where(*_this(page)).values(removed_at=None))


def erase(db: Connection, page: PageKey) -> None:
    """Erase a page from the corpus, until its source is next read."""
    source, key = page
    dirty.mark(db, source, [key])
    vectors.drop_unused(db, documents.remove(db, source, [key]))
    db.execute(delete(failures).where(failures.c.source == source, failures.c.document == key))


def unpurge(db: Connection, page: PageKey) -> None:
    """Lift the bar. The page has not changed, so only a full listing brings it back."""
    db.execute(delete(purges).where(*_this(page)))
    cursors.put(db, page[0], None)


def gone_as(db: Connection, names: Collection[str], *, only_purged: bool) -> list[PageKey]:
    """The pages that were purged or removed, and went by one of these names."""
    wanted, these = set(map(digest, names)), select(purges)
    if only_purged:
        these = these.where(purges.c.removed_at.is_(None))
    return [(r.source, r.document) for r in db.execute(these) if wanted.intersection(r.names)]


def forget_removals(db: Connection, before: float) -> None:
    """Drop the names of pages that left their source before then. Purged ones stay barred."""
    db.execute(delete(purges).where(purges.c.removed_at < before))


def _this(page: PageKey) -> tuple[ColumnElement[bool], ...]:
    return purges.c.source == page[0], purges.c.document == page[1]
