"""The bot's own tables: the inbox, replies, answers, feedback, reviews and sessions.

They stand in the catalog's database, so that one backup holds everything. Each module here has
plain functions over a connection, and `Store` runs one of them in a transaction.
"""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from knowledge.catalog import CORPUS_LOCK, Catalog

P = ParamSpec("P")
T = TypeVar("T")

_LOCK = CORPUS_LOCK + 1
BOTH_LOCKS = (CORPUS_LOCK, _LOCK)
"""In this order, so that whoever waits for a sync does not hold up the inbox meanwhile."""


class Store:
    """Reads and writes the bot's tables. On PostgreSQL, its writes never wait for a sync's."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.read = catalog.read

    async def write(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Writers take turns across all processes, so a query may read and then act on that."""
        return await self.catalog.write_under((_LOCK,), lambda db: query(db, *args, **kwargs))

    async def write_with_corpus(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """For a query that changes the corpus too, as a purge does."""
        return await self.catalog.write_under(BOTH_LOCKS, lambda db: query(db, *args, **kwargs))

    async def write_unlocked(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """For a query that locks its own rows, so that replicas need not take turns."""
        return await self.catalog.write_under((), lambda db: query(db, *args, **kwargs))
