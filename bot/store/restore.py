"""Fill a catalog from a backup."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, delete, select

from bot.store import BOTH_LOCKS, erasure, forgetting, tables
from bot.store.inbox import OPEN
from bot.store.tables import answers, inbox, replies
from knowledge import scratch
from knowledge.catalog import (
    Catalog,
    copy_sqlite,
    departures,
    purges,
    rereads,
    retirements,
    revision_of,
    rules,
    sources,
    speakers,
    state,
    upsert,
    verified,
)
from knowledge.catalog import tables as corpus
from knowledge.catalog.copying import continue_counting, copy_rows, is_whole
from knowledge.catalog.later_readers import LaterReaders
from knowledge.catalog.retirements import Retired
from knowledge.catalog.tables import documents
from knowledge.document import PageKey
from knowledge.errors import UsageError


def restore(file: Path, catalog: Catalog, *, replace: bool) -> None:
    """Restore in one transaction, after migrating a copy of the backup if it is old.

    Questions that were waiting have had their replies since, and are left out. So is whatever the
    catalog had purged, forgotten, retired or withheld, and no page gains readers that it had lost.
    """
    with scratch.folder() as folder:
        try:
            copy_sqlite(file, draft := folder / "backup")
        except (OSError, sqlite3.Error) as error:
            raise UsageError(f"{file} is not a backup that can be read ({error}).") from error
        with closing(Catalog(draft, migrate=False)) as backup:
            with backup.transaction(writes=False) as source:
                if not is_whole(draft) or not revision_of(source):
                    raise UsageError(f"{file} is damaged, or is not a backup of Footnote.")
            backup.migrate(keep_a_copy=False)
            with (
                backup.transaction(writes=False) as source,
                catalog.transaction(writes=True, locks=BOTH_LOCKS) as target,
            ):
                if not replace and any(
                    target.execute(select(t).limit(1)).first() for t in (documents, answers)
                ):
                    raise UsageError("The catalog is not empty. To overwrite it, add --replace.")
                decided, readers = _Decisions.of(target), LaterReaders.of(target)
                threads, tokens = _threads(target), state.values(target, state.SLACK_TOKENS)
                for part in (corpus.metadata, tables.metadata):
                    for table in part.sorted_tables:
                        if table.name != "leases":
                            target.execute(delete(table))
                    copy_rows(part, source, target)
                    continue_counting(target, part)
                waiting = select(inbox.c.id).where(inbox.c.state.in_(OPEN))
                target.execute(delete(replies).where(replies.c.job.in_(waiting)))
                target.execute(delete(inbox).where(inbox.c.state.in_(OPEN)))
                readers.narrow(target)
                # Chat tells of an edit only once, so no sync would find those since the backup.
                rereads.ask_for(target, [page for page, _ in _threads(target) - threads])
                decided.make_again(target)
                for key, value in tokens.items():
                    state.put(target, key, value)


def _threads(db: Connection) -> set[tuple[PageKey, float | None]]:
    """The stored threads of chat sources, each with the time at which it was last read."""
    stored = select(*documents.c["source", "id", "stored_at"]).where(documents.c.is_conversation)
    return {((row.source, row.id), row.stored_at) for row in db.execute(stored)}


@dataclass(frozen=True)
class _Decisions:
    """What the catalog had been told to leave out. A backup may be from before that."""

    purged: dict[PageKey, list[str]]
    earlier_places: dict[PageKey, set[PageKey]]
    """Of each purged page. The backup may have it in one of them."""
    retired: Retired
    forgotten: dict[str, float]
    last_verified: int
    moves: dict[Table, list[dict[str, Any]]]
    """What is known of pages that have moved, so that the next sync withholds them again."""

    @classmethod
    def of(cls, db: Connection) -> "_Decisions":
        moves = {
            table: [dict(row) for row in db.execute(select(table)).mappings()]
            for table in (corpus.departures, corpus.withheld, corpus.excluded_pages)
        }
        purged = purges.barred(db)
        places = departures.earlier_places(db, purged)
        retired, forgotten = retirements.load(db), speakers.barred(db)
        return cls(purged, places, retired, forgotten, verified.last_id(db), moves)

    def make_again(self, db: Connection) -> None:
        for table, rows in self.moves.items():
            upsert(db, table, rows)
        for page, names in self.purged.items():
            for place in (*self.earlier_places[page], page):
                erasure.purge(db, place)
            purges.bar(db, {page: names})
        for page, replacement in self.retired.items():
            retirements.retire(db, page, replacement)
        verified.never_reuse_ids_up_to(db, self.last_verified)
        forgetting.forget_again(db, self.forgotten)
        for source in sources.names(db):
            rules.refresh(db, source)
