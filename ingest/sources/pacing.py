"""Keep a source's requests under a rate, so that others who share the quota are left their part."""

import asyncio
import time
from collections.abc import Hashable

_booked_until: dict[Hashable, float] = {}
"""By quota. It belongs to the process, since syncs, sweeps and sources may share one quota."""


async def wait_for_a_turn(quota: Hashable, per_minute: float, cost: float = 1) -> None:
    """After a rest, half a minute's worth may go at once. So no minute has over 1.5 times it."""
    now = time.monotonic()
    _booked_until[quota] = until = max(_booked_until.get(quota, 0), now) + 60 * cost / per_minute
    await asyncio.sleep(until - 30 - now)
