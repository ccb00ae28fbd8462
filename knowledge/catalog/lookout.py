"""Wait for work that any process may write to the catalog, without reading it all the while."""

import asyncio
import time
from contextlib import suppress

from knowledge.catalog import WATCH_EVERY, Catalog

_SHARE_OF_THE_QUIET = 1 / 4
_LONGEST_PAUSE = 60


async def until_worth_a_look(
    catalog: Catalog, every: float, wake: asyncio.Event | None = None
) -> None:
    """Pause a task that looks at the catalog `every` so many seconds while it is being written to.

    The longer nothing is written, the longer the pause, and the next write ends it. So what a write
    has made due for later, such as a retry, is late by at most a quarter of its delay.
    """
    began, wake = time.monotonic(), wake or asyncio.Event()
    step = every
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(step):
                await wake.wait()
                return
        quiet = max(began - await catalog.written_at(), 0)
        if time.monotonic() - began >= min(quiet * _SHARE_OF_THE_QUIET, _LONGEST_PAUSE):
            return
        step = min(every, WATCH_EVERY)
