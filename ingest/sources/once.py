"""Work that several of a source's calls need, such as signing in, and that is done only once."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

T = TypeVar("T")
K = TypeVar("K")


class Once(Generic[T]):
    """Awaiting a call of it gives the work's result. After a failure, the next call tries again."""

    def __init__(self, work: Callable[[], Awaitable[T]]) -> None:
        self._work = work
        self._lock = asyncio.Lock()
        self._results: list[T] = []

    async def __call__(self) -> T:
        async with self._lock:
            if not self._results:
                self._results.append(await self._work())
        return self._results[0]


class OncePer(Generic[K, T]):
    """As `Once`, for each key."""

    def __init__(self, work: Callable[[K], Awaitable[T]]) -> None:
        self._work = work
        self._each: dict[K, Once[T]] = {}

    async def __call__(self, key: K) -> T:
        return await self._each.setdefault(key, Once(lambda: self._work(key)))()
