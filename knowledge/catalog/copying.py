"""Copy a catalog's rows, to a backup in SQLite or between two kinds of database."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, MetaData, func, insert, select

from knowledge import scratch
from knowledge.catalog import Catalog, copy_sqlite, migrations, revision_of, state
from knowledge.errors import StoreError, UsageError

_ROWS = 1000
_FLEETING = ("leases", "sessions", "look_ups", "chat_changes", "alembic_version")


def back_up(catalog: Catalog, file: Path) -> None:
    """Write a snapshot of the catalog to a file, which appears whole or not at all.

    The snapshot keeps the catalog's format, even if that is an old one.
    """
    try:
        with scratch.folder(file.parent) as folder:
            draft = folder / "backup"
            with catalog.transaction(writes=False, is_snapshot=True) as source:
                if not (revision := revision_of(source)):
                    raise UsageError("The catalog is empty, so there is nothing to back up.")
                if catalog.file:
                    copy_sqlite(catalog.file, draft)
                else:
                    with closing(Catalog(folder / "rows", migrate=False)) as copy:
                        with copy.transaction(writes=True) as target:
                            migrations.upgrade(target, revision)
                            (tables := MetaData()).reflect(target)
                            copy_rows(tables, source, target)
                        copy_sqlite(folder / "rows", draft)
            with closing(sqlite3.connect(draft, isolation_level=None)) as db:
                db.execute("PRAGMA secure_delete = ON")
                db.execute("DELETE FROM state WHERE key = ?", [state.SLACK_TOKENS])
            draft.replace(file)
    except (OSError, sqlite3.Error) as error:
        raise StoreError(f"The backup {file} could not be written: {error}.") from error


def is_whole(file: Path) -> bool:
    with closing(sqlite3.connect(file)) as db:
        try:
            return bool(db.execute("PRAGMA quick_check").fetchone()[0] == "ok")
        except sqlite3.DatabaseError as error:  # One that is only busy is not damaged.
            return error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def copy_rows(tables: MetaData, source: Connection, target: Connection) -> None:
    for table in tables.sorted_tables:
        if table.name not in _FLEETING:
            rows = source.execute(select(table), execution_options={"yield_per": _ROWS})
            for batch in rows.mappings().partitions():
                target.execute(insert(table), [dict(row) for row in batch])


def continue_counting(db: Connection, tables: MetaData) -> None:
    """After a copy, move PostgreSQL's sequences past the ids that were copied."""
    for table in tables.sorted_tables if db.dialect.name == "postgresql" else ():
        if (key := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, key.name)
            db.execute(select(func.setval(sequence, func.coalesce(func.max(key), 0) + 1, False)))
