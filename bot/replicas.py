"""Keep a second `serve` away from stores that only one can use."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from filelock import FileLock, Timeout

from bot.app import App
from knowledge.catalog import leases
from knowledge.errors import SettingsError

PRESENCE = "serve"
"""What the name of each replica's lease starts with."""


@asynccontextmanager
async def presence(app: App) -> AsyncIterator[None]:
    catalog = app.catalog
    embedded = {
        "the catalog is a SQLite file (set DATABASE_URL)": catalog.file is not None,
        "the index is embedded in one process (set QDRANT_URL)": "QDRANT_URL"
        not in app.environment,
    }
    reasons = " and ".join(reason for reason, holds in embedded.items() if holds)
    refusal = SettingsError(
        f"Another `serve` is running, and there can be only one while {reasons}."
    )
    patience = time.monotonic() + leases.SECONDS + 2  # One that crashed elsewhere lapses by then.

    def on_wait() -> None:
        if time.monotonic() > patience:
            raise refusal

    async with AsyncExitStack() as held:
        if reasons:
            lock = FileLock(app.settings.data_dir / "serve.lock", thread_local=False)
            try:
                await asyncio.to_thread(lock.acquire, timeout=1)
            except Timeout:
                raise refusal from None
            held.callback(lock.release)
            while not catalog.file and await catalog.read(leases.any_held, PRESENCE):
                on_wait()
                await asyncio.sleep(0.25)
        name = PRESENCE if reasons and not catalog.file else f"{PRESENCE} {leases.new_holder()}"
        await held.enter_async_context(leases.hold(catalog, name, on_wait))
        yield
