"""Tell whether a bot is running, and keep a second one away from stores that only one can use."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection

from bot.environment import Environment
from knowledge.catalog import Catalog, leases
from knowledge.errors import SettingsError

PRESENCE = "serve"
"""What the name of each replica's lease starts with."""


def is_any_running(db: Connection, data_dir: Path) -> bool:
    """True if a bot is running on this catalog.

    On SQLite, a bot has only a lock. One that is suspended loses any lease, but keeps its lock.
    """
    if leases.any_held(db, PRESENCE):
        return True
    try:
        with _lock(data_dir, db.engine.url).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _lock(data_dir: Path, catalog: URL) -> FileLock:
    is_a_file = catalog.get_backend_name() == "sqlite"
    folder = Path(catalog.database or "").parent if is_a_file else data_dir
    return FileLock(folder / "serve.lock", thread_local=False)


def _why_alone(catalog: Catalog, environment: Environment) -> str:
    """Empty if other replicas can share its stores."""
    embedded = {
        "the catalog is a SQLite file (set DATABASE_URL)": catalog.file is not None,
        "the index is embedded in one process (set QDRANT_URL)": "QDRANT_URL" not in environment,
    }
    return " and ".join(reason for reason, holds in embedded.items() if holds)


def demand_shared_stores(catalog: Catalog, environment: Environment) -> None:
    """Replicas with disks of their own cannot see each other, so each would start by itself."""
    if reasons := _why_alone(catalog, environment):
        raise SettingsError(f"A replica needs stores that all of them share, but {reasons}.")


@asynccontextmanager
async def presence(
    catalog: Catalog, data_dir: Path, environment: Environment
) -> AsyncIterator[bool]:
    """Count as a running bot until the block ends. Gives True if it joins other replicas."""
    reasons = _why_alone(catalog, environment)
    refusal = SettingsError(
        f"Another `serve` is running, and there can be only one while {reasons}."
    )
    patience = time.monotonic() + leases.SECONDS + 2  # One that crashed elsewhere lapses by then.

    def on_wait() -> None:
        if time.monotonic() > patience:
            raise refusal

    async with AsyncExitStack() as held:
        if reasons:
            lock = _lock(data_dir, catalog.address)
            try:
                await asyncio.to_thread(lock.acquire, timeout=1)
            except Timeout:
                raise refusal from None
            held.callback(lock.release)
        if catalog.file:
            yield False
            return
        while bool(reasons) and await catalog.read(leases.any_held, PRESENCE):
            on_wait()
            await asyncio.sleep(0.25)
        name = PRESENCE if reasons else f"{PRESENCE} {leases.new_holder()}"
        has_company = not reasons and await catalog.read(leases.any_held, PRESENCE)
        await held.enter_async_context(leases.hold(catalog, name, on_wait))
        yield has_company
