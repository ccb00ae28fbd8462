"""How long to wait for a chat model's first words, so that one that hangs costs an asker little."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator

from knowledge.models.chat import ChatEvent

_UNLOADED_AFTER = 300  # Seconds. Ollama unloads a model that has been idle for so long.
_COLD, _WARM = 1 / 2, 1 / 4  # Of the time that the whole reply may take.
_REMEMBERED = 20


class Patience:
    """Learns how soon one model begins to write."""

    def __init__(self) -> None:
        self._delays: deque[float] = deque(maxlen=_REMEMBERED)
        self._heard_at = -math.inf
        self._awaited: set[asyncio.Task[ChatEvent | None]] = set()

    def limit(self, seconds: float) -> float:
        """When the first words are overdue, of a reply that may take `seconds`."""
        may_be_loading = time.monotonic() - self._heard_at > _UNLOADED_AFTER
        usual = seconds * (_COLD if may_be_loading else _WARM)
        return max(usual, 2 * max(self._delays, default=0))

    async def unless_overdue(
        self, reply: AsyncIterator[ChatEvent], seconds: float
    ) -> AsyncIterator[ChatEvent]:
        """Pass a reply on. Raise TimeoutError if its first words are overdue.

        They are then still awaited in the background, so that a slow model gets longer next time.
        """
        first = asyncio.create_task(self._first_of(reply, seconds))
        self._awaited.add(first)
        first.add_done_callback(self._forget)
        if event := await asyncio.wait_for(asyncio.shield(first), self.limit(seconds)):
            yield event
        async for event in reply:
            yield event

    async def _first_of(self, reply: AsyncIterator[ChatEvent], seconds: float) -> ChatEvent | None:
        started = time.monotonic()
        async with asyncio.timeout(seconds):
            event = await anext(reply, None)
        self._heard_at = time.monotonic()
        self._delays.append(self._heard_at - started)
        return event

    def _forget(self, task: asyncio.Task[ChatEvent | None]) -> None:
        self._awaited.discard(task)
        if not task.cancelled():
            task.exception()  # The caller has been told, or has stopped waiting.
