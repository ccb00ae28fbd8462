"""Keep who is in a channel between questions, until an event says that it has changed.

A platform allows too few look-ups for one at every question. Each replica keeps its own in memory,
so the catalog holds no roster and no address, and only passes on which of them are out of date.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from sqlalchemy import Connection

from bot.store import Store, chat_changes
from knowledge.catalog import state

T = TypeVar("T")

BELIEVED_FOR = 60
"""In case an event is lost."""


class Changes:
    """One platform's events about people and channels, whichever replica they have reached."""

    def __init__(self, store: Store, platform: str, forget: Callable[[str], None]) -> None:
        """`forget` is given the id of each that has changed."""
        self._store, self._prefix, self._forget = store, f"{platform}:", forget
        self._key = f"events from {platform}"
        self._last = 0
        self.heard: frozenset[str] = frozenset()
        """The kinds of event that have ever come. Nothing else shows that an app is sent them."""

    async def tell(self, kind: str, subject: str) -> None:
        """Once this returns, the change counts at every replica's next question."""

        def note(db: Connection) -> None:
            chat_changes.note(db, self._prefix + subject)
            if kind not in (heard := state.value(db, self._key) or []):
                state.put(db, self._key, [*heard, kind])

        await self._store.write(note)

    async def catch_up(self) -> None:
        def read(db: Connection) -> tuple[dict[int, str], list[str] | None]:
            changed = chat_changes.after(db, self._last)
            is_news = changed or not self._last
            return changed, state.value(db, self._key) if is_news else None

        changed, heard = await self._store.read(read)
        self.heard = self.heard.union(heard or ())
        for number, subject in sorted(changed.items()):
            if number > self._last and subject.startswith(self._prefix):
                self._forget(subject.removeprefix(self._prefix))
        self._last = max([self._last, *changed])


class Kept(Generic[T]):
    """What was looked up, by id. Questions that need the same at once share one look-up."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[float, asyncio.Task[T]]] = {}

    async def get(self, key: str, look_up: Callable[[], Coroutine[Any, Any, T]]) -> T:
        now = time.monotonic()
        while self._known and now - next(iter(self._known.values()))[0] > BELIEVED_FOR:
            del self._known[next(iter(self._known))]
        if key not in self._known:
            self._known[key] = entry = now, asyncio.create_task(look_up())
            entry[1].add_done_callback(lambda task: self._drop_if_failed(key, task))
        return await asyncio.shield(self._known[key][1])

    def forget(self, key: str) -> None:
        self._known.pop(key, None)

    def clear(self) -> None:
        self._known.clear()

    def _drop_if_failed(self, key: str, task: asyncio.Task[T]) -> None:
        has_failed = task.cancelled() or task.exception()
        if has_failed and key in self._known and self._known[key][1] is task:
            del self._known[key]
