"""Keep what a platform said of people for a few minutes, in memory alone."""

import time
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

import structlog

from knowledge.errors import ChatError

log = structlog.get_logger()

T = TypeVar("T")
_SECONDS = 600


class Recent(Generic[T]):
    """A failure is kept too, so that a missing permission does not cost a call every time."""

    def __init__(self, if_unknown: T) -> None:
        self._if_unknown = if_unknown
        self._known: dict[str, tuple[float, T]] = {}

    async def get(self, key: str, look_up: Callable[[], Awaitable[T]]) -> T:
        now = time.monotonic()
        while self._known and now - next(iter(self._known.values()))[0] > _SECONDS:
            del self._known[next(iter(self._known))]
        if key in self._known:
            return self._known[key][1]
        try:
            found = await look_up()
        except ChatError as error:
            log.info("a profile could not be read", cause=str(error))
            found = self._if_unknown
        self._known[key] = now, found
        return found

    def forget(self, key: str) -> None:
        self._known.pop(key, None)
