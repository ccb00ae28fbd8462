"""The catalog: the one store whose word counts.

Each sibling module holds plain functions over a connection. `Catalog` runs one of them in a
thread, in a transaction of its own, so that no transaction spans an `await`.
"""

import asyncio
import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import URL, Connection, Table, create_engine, event, exc, inspect, make_url, text

from knowledge.errors import SettingsError, StoreError

P = ParamSpec("P")
T = TypeVar("T")

REVISIONS = tuple(f"{number:04}" for number in range(1, 19))
REVISION = REVISIONS[-1]
WATCH_EVERY = 0.25
"""Within so many seconds, a process notices that another has written."""
_BUSY_SECONDS = 20
_THREADS = 4
_COPIES_KEPT_FOR = 7 * 86400  # Long enough to go back to the release before.
CORPUS_LOCK = 0x466F6F74
"""On PostgreSQL, the lock that every writer of the corpus takes. The number itself is arbitrary."""
_POSTGRES = {
    "connect_timeout": 5,
    "tcp_user_timeout": 15_000,
    "keepalives_idle": 10,
    "prepare_threshold": None,  # A pooler may hand each transaction another connection.
}
_LIMITS = f"SET LOCAL lock_timeout = '{_BUSY_SECONDS}s'; SET LOCAL statement_timeout = '10min'"
_SNAPSHOT = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
# A replica that freezes while it writes must not hold up the others for long.
_WRITING = f"{_LIMITS}; SET LOCAL idle_in_transaction_session_timeout = '{_BUSY_SECONDS * 3}s'"
# By the start of SQLite's name for the error, or of PostgreSQL's code.
_REMEDIES: dict[tuple[str, ...], str] = {
    ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM"): (
        "Make the data folder, and every file in it, writable for this user."
    ),
    ("SQLITE_FULL", "SQLITE_IOERR", "53100"): "Its disk may be full. Free some room there.",
    ("SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001", "XX002"): (
        "It is damaged. Stop the bot and run `footnote restore BACKUP --replace`. With no backup, "
        "move the data folder aside and run `footnote sync`. That forgets the stored answers, and "
        "which pages were purged or withheld, so check `restrict` and `exclude` first."
    ),
}


class Catalog:
    """The database, in SQLite or PostgreSQL. It runs queries off the event loop."""

    def __init__(self, where: str | Path, *, migrate: bool = True) -> None:
        """Open the database at this address or SQLite file, and bring its tables up to date."""
        try:
            if isinstance(where, Path):
                address = URL.create("sqlite", database=str(where))
            else:
                address = make_url(where.replace("postgres://", "postgresql://", 1))
            self._sqlite = address.get_backend_name() == "sqlite"
            if address.drivername == "postgresql":
                address = address.set(drivername="postgresql+psycopg")
            self._engine = create_engine(
                address,
                connect_args={"timeout": _BUSY_SECONDS} if self._sqlite else _POSTGRES,
                pool_pre_ping=not self._sqlite,
                pool_size=_THREADS * 2,
                hide_parameters=True,
            )
        except (exc.ArgumentError, ValueError) as error:
            raise SettingsError("DATABASE_URL is not a SQLite or PostgreSQL address.") from error
        except ImportError as error:
            raise SettingsError(
                "DATABASE_URL needs a driver. Install Footnote with its `postgres` extra."
            ) from error
        if self._sqlite:
            event.listen(self._engine, "connect", _configure_sqlite)
        self._readers = ThreadPoolExecutor(_THREADS, thread_name_prefix="catalog-read")
        self._writers: defaultdict[tuple[int, ...], ThreadPoolExecutor] = defaultdict(
            partial(ThreadPoolExecutor, 1, thread_name_prefix="catalog-write")
        )
        self.address = address
        self.file = Path(address.database or "") if self._sqlite else None
        self.write_failed_at = -math.inf
        """By the monotonic clock."""
        self._mark: object = None
        self._marked_at = self._written_at = -math.inf
        if migrate:
            self.migrate()
            self.delete_old_copies()

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `query(db, …)` in a thread, in a transaction of its own."""

        def run() -> T:
            with self.transaction(writes=False) as db:
                return query(db, *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    async def write(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Write to the corpus. Writers take turns, so a query may read and then act on that."""
        return await self.write_under((CORPUS_LOCK,), lambda db: query(db, *args, **kwargs))

    async def write_under(self, locks: tuple[int, ...], query: Callable[[Connection], T]) -> T:
        """Write while holding these locks, across all processes.

        On PostgreSQL, writers that share no lock do not wait for each other. SQLite has a single
        lock, so there all writers stand in one queue, and each transaction must be short.
        """

        def run() -> T:
            with self.transaction(writes=True, locks=locks) as db:
                return query(db)

        thread = self._writers[() if self._sqlite else locks]
        return await asyncio.get_running_loop().run_in_executor(thread, run)

    @contextmanager
    def transaction(
        self, *, writes: bool, is_snapshot: bool = False, locks: tuple[int, ...] = (CORPUS_LOCK,)
    ) -> Iterator[Connection]:
        """Open a transaction in this thread. A failure of the database becomes a StoreError."""
        try:
            with self._engine.begin() as db:
                if self._sqlite:
                    db.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
                elif writes:
                    locking = (f"SELECT pg_advisory_xact_lock({each})" for each in locks)
                    db.exec_driver_sql("; ".join([_WRITING, *locking]))
                else:
                    db.exec_driver_sql(_SNAPSHOT if is_snapshot else _LIMITS)
                yield db
        except (exc.DBAPIError, exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            where = self._engine.url.database
            if writes:
                self.write_failed_at = time.monotonic()
            raise StoreError(
                f"The catalog ({where}) could not be used: {cause}.{_remedy(error)}"
            ) from error

    async def written_at(self) -> float:
        """When this process last noticed a write by anyone, by the monotonic clock."""
        if (now := time.monotonic()) - self._marked_at >= WATCH_EVERY:
            self._marked_at = now
            mark = await asyncio.get_running_loop().run_in_executor(self._readers, self._read_mark)
            if mark != self._mark:
                self._mark, self._written_at = mark, time.monotonic()
        return self._written_at

    def _read_mark(self) -> object:
        """A value that changes at every write. PostgreSQL's NOTIFY would not pass a pooler."""
        try:
            if self.file:
                log = Path(f"{self.file}-wal").stat()
                return log.st_mtime_ns, log.st_size
            with self.transaction(writes=False) as db:
                return db.scalar(text("SELECT pg_current_snapshot()::text"))
        except (OSError, StoreError):
            return object()

    async def scrub(self) -> None:
        """Empty SQLite's write-ahead log, where deleted text would linger."""

        def checkpoint() -> None:
            with suppress(exc.DBAPIError), self._engine.connect() as db:
                db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

        if self._sqlite:
            await asyncio.get_running_loop().run_in_executor(self._writers[()], checkpoint)

    def close(self) -> None:
        for threads in (self._readers, *self._writers.values()):
            threads.shutdown()
        self._engine.dispose()

    def migrate(self, *, keep_a_copy: bool = True) -> None:
        """Bring the tables up to date.

        If several processes try, one does it and the others wait.
        """
        with self.transaction(writes=False) as db:
            if revision_of(db) == REVISION:
                return
        from knowledge.catalog import migrations  # Alembic is slow to import, and seldom needed.

        with self.transaction(writes=True) as db:
            if (found := revision_of(db)) == REVISION:
                return
            if found and self.file and keep_a_copy:
                copy = self.file.with_name(f"{self.file.name}.before-{REVISION}")
                try:
                    copy_sqlite(self.file, copy)
                except (OSError, sqlite3.Error) as error:
                    raise StoreError(
                        f"{copy} could not be written, so the catalog was not upgraded: {error}."
                    ) from error
            migrations.upgrade(db, REVISION)

    @property
    def old_copies(self) -> list[Path]:
        """The copies of the SQLite file from before a migration, and any that was damaged."""
        file = self.file
        patterns = (f"{file.name}.before-*", f"damaged-{file.name}*") if file else ()
        return sorted(copy for each in patterns if file for copy in file.parent.glob(each))

    def delete_old_copies(self, age: float = _COPIES_KEPT_FOR) -> list[str]:
        """They hold all that has been erased since. Return the names of those that were deleted."""
        deleted = []
        for copy in self.old_copies:
            with suppress(OSError):  # Another process may be doing the same.
                if copy.stat().st_mtime <= time.time() - age:
                    copy.unlink()
                    deleted.append(copy.name)
        return deleted


def _remedy(error: Exception) -> str:
    cause = getattr(error, "orig", None)
    name = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None) or ""
    return next((f" {what}" for names, what in _REMEDIES.items() if name.startswith(names)), "")


def revision_of(db: Connection) -> str | None:
    """The version of the catalog's format. None for an empty database."""
    if not inspect(db).has_table("alembic_version"):
        return None
    found: str | None = db.scalar(text("SELECT version_num FROM alembic_version"))
    if found and found not in REVISIONS:
        raise StoreError("The catalog was written by a newer Footnote. Upgrade this one.")
    return found


def copy_sqlite(source: Path, target: Path) -> None:
    """Copy a SQLite database to a single file, which only its owner can read."""
    target.unlink(missing_ok=True)
    target.touch(0o600)
    with (
        closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=ro", uri=True)) as old,
        closing(sqlite3.connect(target)) as new,
    ):
        old.backup(new)
        new.execute("PRAGMA journal_mode = DELETE")


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `transaction` says BEGIN itself.
    for _ in range(_BUSY_SECONDS * 20):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:  # This one statement ignores the busy timeout.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.05)
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA secure_delete = ON")


def upsert(db: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Insert rows, and overwrite the given columns of those that exist."""
    if not rows:
        return
    insert = import_module(f"sqlalchemy.dialects.{db.dialect.name}").insert(table)
    keys = table.primary_key.columns.keys()
    changes = {name: insert.excluded[name] for name in rows[0] if name not in keys}
    if changes:
        db.execute(insert.on_conflict_do_update(index_elements=keys, set_=changes), rows)
    else:
        db.execute(insert.on_conflict_do_nothing(), rows)


def batches(items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    """Cut a list into parts, since a statement can take only so many parameters."""
    return (items[start : start + size] for start in range(0, len(items), size))


async def all_ids(
    catalog: Catalog, ids_after: Callable[[Connection, str, str | None], list[str]], source: str
) -> AsyncIterator[list[str]]:
    """Page through a source's ids, so that they are never all in memory."""
    last = None
    while ids := await catalog.read(ids_after, source, last):
        yield ids
        last = ids[-1]
