"""Leases: one holder at a time for a named job, across processes."""

import asyncio
import os
import socket
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import ColumnElement, Connection, delete, select, update

from knowledge.catalog import Catalog, upsert
from knowledge.catalog.tables import leases
from knowledge.errors import LeaseLostError, StoreError

P = ParamSpec("P")
T = TypeVar("T")

SECONDS = 20


@cache
def _machine() -> str:
    """Containers may share a host name, and not their process ids."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
        return f"{socket.gethostname()}/{boot}/{Path('/proc/self/ns/pid').stat().st_ino}"
    return socket.gethostname()


def new_holder() -> str:
    return f"{_machine()} {os.getpid()} {uuid.uuid4().hex[:8]}"


def has_died(holder: str) -> bool:
    """True if the holder was a process on this machine, and is gone.

    Of a holder elsewhere nothing is known, so its lease must run out.
    """
    host, pid, _ = holder.rsplit(" ", 2)
    try:
        if host == _machine():
            os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def any_held(db: Connection, prefix: str) -> bool:
    return _any_held(db, leases.c.name.startswith(prefix))


def is_held(db: Connection, name: str) -> bool:
    return _any_held(db, leases.c.name == name)


def _any_held(db: Connection, named: ColumnElement[bool]) -> bool:
    held = named, leases.c.expires_at > time.time()
    return not all(map(has_died, db.scalars(select(leases.c.holder).where(*held))))


@dataclass(frozen=True)
class Lease:
    """One process's right to do a named job. Its writes fail once another has taken over."""

    catalog: Catalog
    name: str
    holder: str
    check: Callable[[Connection], None] = lambda _: None
    """One more condition for each write. It raises to prevent the write."""

    async def write(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Write to the catalog, in a transaction that first proves that the lease is still held."""

        def checked(db: Connection) -> T:
            self._renew(db)
            self.check(db)
            return query(db, *args, **kwargs)

        return await self.catalog.write(checked)

    def _is_free(self, db: Connection) -> bool:
        held = db.execute(select(leases).where(leases.c.name == self.name)).first()
        is_others = held and held.holder != self.holder and held.expires_at > time.time()
        return not (held and is_others) or has_died(held.holder)

    def _take(self, db: Connection) -> bool:
        if not self._is_free(db):
            return False
        db.execute(delete(leases).where(leases.c.expires_at < time.time() - 86400))
        row = {"name": self.name, "holder": self.holder, "expires_at": time.time() + SECONDS}
        upsert(db, leases, [row])
        return True

    def _renew(self, db: Connection) -> None:
        mine = update(leases).where(leases.c.name == self.name, leases.c.holder == self.holder)
        if not db.execute(mine.values(expires_at=time.time() + SECONDS)).rowcount:
            raise LeaseLostError(f'Another process took over "{self.name}", so this one stopped.')

    def _release(self, db: Connection) -> None:
        db.execute(delete(leases).where(leases.c.name == self.name, leases.c.holder == self.holder))

    async def _keep(self) -> None:
        while True:
            await asyncio.sleep(SECONDS / 4)
            with suppress(StoreError):  # The holder finds out at its next write.
                await self.catalog.write(self._renew)


@asynccontextmanager
async def hold(
    catalog: Catalog, name: str, on_wait: Callable[[], None] = lambda: None
) -> AsyncIterator[Lease]:
    """Wait for the lease, and keep it until the block ends. `on_wait` may raise, to give up."""
    lease = Lease(catalog, name, new_holder())
    keeper = None
    try:
        while not await catalog.write(lease._take):
            on_wait()
            await asyncio.sleep(0.25)
        keeper = asyncio.create_task(lease._keep())
        yield lease
    finally:
        if keeper:
            keeper.cancel()
        with suppress(StoreError):  # It runs out by itself.
            await catalog.write(lease._release)


async def lead(catalog: Catalog, name: str, work: Callable[[], Awaitable[None]]) -> None:
    """For ever: do the work while this replica holds the lease, and otherwise stand by."""
    if catalog.file:  # SQLite admits one replica, and renewing a lease would keep its disk busy.
        return await work()
    lease = Lease(catalog, name, new_holder())
    while True:
        with suppress(StoreError):
            if await catalog.read(lease._is_free) and await catalog.write(lease._take):
                working = asyncio.ensure_future(work())
                try:
                    await _while_held(lease, working)
                finally:
                    working.cancel()
                    await asyncio.gather(working, return_exceptions=True)
                    with suppress(StoreError):  # Or it would take the place of a cancellation.
                        await catalog.write(lease._release)
        await asyncio.sleep(SECONDS / 10)


async def _while_held(lease: Lease, working: asyncio.Future[None]) -> None:
    """A short outage of the catalog does not end the work."""
    renewed = time.monotonic()
    while not (await asyncio.wait([working], timeout=SECONDS / 4))[0]:
        try:
            await lease.catalog.write(lease._renew)
            renewed = time.monotonic()
        except StoreError as error:
            if isinstance(error, LeaseLostError) or time.monotonic() - renewed > SECONDS / 2:
                raise
    working.result()
