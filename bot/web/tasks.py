"""Work that goes on after the request that began it, as when the browser is closed."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

import structlog

from knowledge.errors import FootnoteError

log = structlog.get_logger()

T = TypeVar("T")


class Tasks:
    """Holds such work until it is done, or the server stops."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        self._running.add(task := asyncio.create_task(work))
        task.add_done_callback(self._finished)
        return task

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, FootnoteError):
            log.warning("work for a web page failed", cause=str(error))
        elif error:
            log.error("work for a web page crashed", exc_info=error)
