"""What a source holds that the bot does not know: skipped files, and parts that were not read."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, exists, select

from knowledge.catalog import state
from knowledge.catalog.tables import documents, passages


@dataclass(frozen=True)
class Shortfall:
    """A stored document that gave no text, or not all of it."""

    path: str
    has_text: bool
    unread: list[str]


def skipped(db: Connection, source: str) -> dict[str, int]:
    """By extension, how many files were of a kind that is not read, when it was last listed."""
    return dict(state.value(db, f"skipped in {source}") or ())


def put_skipped(db: Connection, source: str, counts: Mapping[str, int]) -> None:
    state.put(db, f"skipped in {source}", list(counts.items()))


def shortfalls(db: Connection, source: str) -> dict[str, Shortfall]:
    """By the id of each document."""
    has_text = exists().where(passages.c.source == source, passages.c.document == documents.c.id)
    rows = db.execute(
        select(*documents.c["id", "path", "unread"], has_text.label("has_text"))
        .where(documents.c.source == source, ~documents.c.held, ~documents.c.is_conversation)
        .where(~has_text | documents.c.unread.is_not(None))
        .order_by(documents.c.id)
    )
    return {row.id: Shortfall(row.path, bool(row.has_text), row.unread or []) for row in rows}
