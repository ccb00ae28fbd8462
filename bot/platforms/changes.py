"""Keep people and the members of channels between questions, until an event or age ends that.

A platform allows too few look-ups for one at every question, whatever the number of replicas. So a
replica tries its memory, then what the others have put in the catalog, and only then the platform.
"""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Generic, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import Connection

from bot.store import Store, chat_changes
from bot.store.chat_changes import EVERYTHING
from knowledge.catalog import state

T = TypeVar("T")

BELIEVED_FOR = 60
"""In case an event is lost."""


class Changes:
    """One platform's events about people and channels, whichever replica they have reached."""

    def __init__(self, store: Store, platform: str) -> None:
        self.store, self.prefix = store, f"{platform}:"
        self.has_replicas = not store.catalog.file
        self.heard: frozenset[str] = frozenset()
        """The kinds of event that have ever come. Nothing else shows that an app is sent them."""
        self.on_change: list[Callable[[str], None]] = []
        """Each is given the id of whatever has changed, or EVERYTHING."""
        self._key = f"events from {platform}"
        self._last: int | None = None

    async def tell(self, kind: str, subject: str) -> None:
        """Once this returns, the change counts at every replica's next question."""

        def note(db: Connection) -> None:
            chat_changes.note(db, self.prefix + subject)
            if kind not in (heard := state.value(db, self._key) or []):
                state.put(db, self._key, [*heard, kind])

        self._pass_on(subject)
        await self.store.write(note)
        self.heard |= {kind}

    async def catch_up(self) -> None:
        """Learn of the events that have reached other replicas, or an earlier run of this one."""
        if self._last is not None and not self.has_replicas:
            return

        def read(db: Connection) -> tuple[dict[int, str], list[str] | None]:
            changed = chat_changes.after(db, self._last or 0)
            return changed, state.value(db, self._key) if changed or self._last is None else None

        changed, heard = await self.store.read(read)
        self.heard = self.heard.union(heard or ())
        for number, subject in sorted(changed.items()):
            if number > (self._last or 0) and subject.startswith(self.prefix):
                self._pass_on(subject.removeprefix(self.prefix))
        self._last = max([self._last or 0, *changed])

    def _pass_on(self, subject: str) -> None:
        for listener in self.on_change:
            listener(subject)


class Kept(Generic[T]):
    """The results of one kind of look-up, by the id of a person or a channel."""

    def __init__(self, changes: Changes, kind: str, shape: type[T]) -> None:
        self._changes, self._kind, self._shape = changes, kind, TypeAdapter(shape)
        self._known: dict[str, tuple[float, T | None]] = {}
        """With the time at which each was asked for, or forgotten."""
        self._distrusted_until = -math.inf
        self._on_their_way: dict[str, asyncio.Future[T]] = {}
        changes.on_change.append(self.forget)

    def known(self, key: str, max_age: float = BELIEVED_FOR) -> T | None:
        at, value = self._known.get(key, (0.0, None))
        return value if at > max(time.monotonic() - max_age, self._distrusted_until) else None

    async def get(self, key: str, look_up: Callable[[], Awaitable[T]]) -> T:
        """Questions that need the same at once share one look-up."""

        async def fetch() -> T:
            await self.recall([key])
            if (value := self.known(key)) is None:
                asked_at, value = time.monotonic(), await look_up()
                await self.keep(asked_at, {key: value})
            return value

        def arrived(task: asyncio.Future[T]) -> None:
            if self._on_their_way.get(key) is task:
                del self._on_their_way[key]
            if not task.cancelled():
                task.exception()  # Whoever waits is told, and there may be nobody left.

        if (value := self.known(key)) is not None:
            return value
        if key not in self._on_their_way:
            self._on_their_way[key] = asyncio.ensure_future(fetch())
            self._on_their_way[key].add_done_callback(arrived)
        return await asyncio.shield(self._on_their_way[key])

    async def recall(self, keys: Iterable[str], max_age: float = BELIEVED_FOR) -> None:
        """Take over what other replicas have looked up, for those of the keys that need it."""
        changes, began = self._changes, time.monotonic()
        wanted = [changes.prefix + key for key in keys if self.known(key, max_age) is None]
        if not (wanted and changes.has_replicas):
            return
        rows = await changes.store.read(chat_changes.looked_up, self._kind, wanted)
        for subject, at, value in rows:
            key, age = subject.removeprefix(changes.prefix), max(time.time() - at, 0)
            if self._known.get(key, (0.0, None))[0] < began:  # No event has come meanwhile.
                self._known[key] = time.monotonic() - age, self._shape.validate_json(value)

    async def keep(self, asked_at: float, values: Mapping[str, T]) -> None:
        """A reply that was on its way when its subject changed must not undo the change."""
        changes = self._changes
        new = {k: v for k, v in values.items() if asked_at >= self._known.get(k, (0.0, None))[0]}
        self._known |= {key: (asked_at, value) for key, value in new.items()}
        if new and changes.has_replicas:
            rows = {changes.prefix + k: self._shape.dump_json(v).decode() for k, v in new.items()}
            at = time.time() - (time.monotonic() - asked_at)
            await changes.store.write(chat_changes.share, self._kind, at, rows)

    def forget(self, key: str) -> None:
        if key == EVERYTHING:
            self._distrusted_until = time.monotonic()
            self._on_their_way.clear()
        else:
            self._known[key] = time.monotonic(), None
            self._on_their_way.pop(key, None)
