"""Fill a catalog from a backup."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import delete, select

from bot.store import BOTH_LOCKS, tables
from bot.store.inbox import OPEN
from bot.store.tables import answers, inbox, replies
from knowledge.catalog import Catalog, copy_sqlite, revision_of
from knowledge.catalog import tables as corpus
from knowledge.catalog.copying import continue_counting, copy_rows, is_whole
from knowledge.catalog.tables import documents
from knowledge.errors import UsageError


def restore(file: Path, catalog: Catalog, *, replace: bool) -> None:
    """Restore in one transaction, after migrating a copy of the backup if it is old.

    Questions that were waiting have had their replies since, and are left out.
    """
    with tempfile.TemporaryDirectory() as folder:
        try:
            copy_sqlite(file, draft := Path(folder) / "backup")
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
                for part in (corpus.metadata, tables.metadata):
                    for table in part.sorted_tables:
                        if table.name != "leases":
                            target.execute(delete(table))
                    copy_rows(part, source, target)
                    continue_counting(target, part)
                waiting = select(inbox.c.id).where(inbox.c.state.in_(OPEN))
                target.execute(delete(replies).where(replies.c.job.in_(waiting)))
                target.execute(delete(inbox).where(inbox.c.state.in_(OPEN)))
