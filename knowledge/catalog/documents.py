"""Documents, stored whole, so that the index can be rebuilt without the wiki."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields

from sqlalchemy import ColumnElement, Connection, delete, select, update

from knowledge import access
from knowledge.catalog import batches, passages, rules, state, upsert
from knowledge.catalog.tables import documents
from knowledge.document import Document, Passage, digest


@dataclass(frozen=True)
class Revision:
    """A document as one sync saw it."""

    document: Document
    origin: str
    """Stands for the place that the source read it from."""
    version: str
    path: str
    """What `restrict` patterns are matched against."""

    @property
    def content_hash(self) -> str:
        return digest(self.document.title, self.document.markdown)


@dataclass(frozen=True, slots=True)
class Known:
    version: str
    content_hash: str
    held: bool
    """Kept, but shown to nobody, until its source lists it again or it is removed."""


def known(db: Connection, source: str) -> dict[str, Known]:
    columns = documents.c["id", "version", "content_hash", "held"]
    rows = db.execute(select(*columns).where(documents.c.source == source))
    return {row.id: Known(row.version, row.content_hash, row.held) for row in rows}


def hold(db: Connection, source: str, ids: Sequence[str], *, held: bool) -> None:
    for batch in batches(ids):
        db.execute(update(documents).where(*_these(source, batch)).values(held=held))
    if ids:
        rules.refresh(db, source)


def names(db: Connection, sources: Sequence[str]) -> list[tuple[str, str, str, str]]:
    """Each document's source, id, title and address."""
    columns = documents.c["source", "id", "title", "url"]
    rows = db.execute(select(*columns).where(documents.c.source.in_(sources)))
    return [(row.source, row.id, row.title, row.url) for row in rows]


def paths(db: Connection, source: str) -> list[str]:
    return list(db.scalars(select(documents.c.path).where(documents.c.source == source)))


def load(db: Connection, source: str, ids: Sequence[str]) -> list[Revision]:
    revisions = []
    for row in db.execute(select(documents).where(*_these(source, ids))):
        values = {field.name: getattr(row, field.name) for field in fields(Document)}
        document = Document(**{**values, "links": tuple(row.links)})
        revisions.append(Revision(document, row.origin, row.version, row.path))
    return revisions


def rule_ids(db: Connection, source: str, ids: Sequence[str]) -> dict[str, str]:
    rows = db.execute(select(documents.c.id, documents.c.rule_id).where(*_these(source, ids)))
    return {row.id: row.rule_id for row in rows}


def replace(
    db: Connection, source: str, revisions: Sequence[Revision], cut: Sequence[Passage]
) -> set[str]:
    """Swap in these documents with their passages. Return the text hashes that they had."""
    ruled = rules.for_paths(db, source, {each.document.id: each.path for each in revisions})
    rules.save(db, ruled.values())
    rows = [
        {
            **asdict(revision.document),
            "origin": revision.origin,
            "version": revision.version,
            "content_hash": revision.content_hash,
            "path": revision.path,
            "rule_id": access.rule_id(ruled[revision.document.id]),
            "held": False,
        }
        for revision in revisions
    ]
    upsert(db, documents, rows)
    state.next_generation(db)
    return passages.replace(db, source, [revision.document.id for revision in revisions], cut)


def remove(db: Connection, source: str, ids: Sequence[str]) -> set[str]:
    """Return the text hashes that they had."""
    db.execute(delete(documents).where(*_these(source, ids)))
    state.next_generation(db)
    return passages.replace(db, source, ids, [])


def _these(source: str, ids: Sequence[str]) -> tuple[ColumnElement[bool], ...]:
    return documents.c.source == source, documents.c.id.in_(ids)
