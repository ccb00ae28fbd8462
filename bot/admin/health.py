"""Whether this replica can take questions: for `/readyz`, the metrics, the admins and `doctor`."""

import asyncio
import shutil
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import Connection

from ingest.registry import SourceRegistry
from knowledge.base import KnowledgeBase
from knowledge.catalog import Catalog, events, passages, sources, state
from knowledge.errors import ChatError, FootnoteError, StoreError
from knowledge.models.local import LocalEmbedder

_NO_SOURCE = "-"  # Counting nothing is quick in an index of any size.
_LEAST_ROOM = 2**20
_WAIT_FOR_A_WRITE = 0.5  # A long transaction of another process is no failure until it times out.
_SHAKY_FOR = 5  # Seconds after a failed write. On a nearly full disk, small ones still succeed.
_LOOK_EVERY = 5
_TELL_AFTER = 15  # Seconds, so that a server's restart wakes nobody.
_TELL_AGAIN_AFTER = 6 * 3600

Check = Callable[[], Awaitable[object]]
"""Raises what is wrong with a service. A ChatError only means that it cannot be told just now."""


async def try_writing(catalog: Catalog) -> None:
    """Check that the catalog can be written.

    No question is answered unless it can be stored, and a full disk still lets us read.
    """
    if catalog.file:
        with suppress(OSError):
            if (await asyncio.to_thread(shutil.disk_usage, catalog.file.parent)).free < _LEAST_ROOM:
                raise StoreError(f"The disk of {catalog.file} is full. Free some room there.")
    await catalog.write(state.put, "last probe", uuid.uuid4().hex)


async def until_the_catalog_is_gone(catalog: Catalog) -> None:
    """Wait until the catalog's file is deleted.

    SQLite would go on working with the deleted file, which no other command could see.
    """

    def identity() -> int | None:
        return catalog.file.stat().st_ino if catalog.file else None

    with suppress(FileNotFoundError):
        first = await asyncio.to_thread(identity)
        while await asyncio.to_thread(identity) == first:  # noqa: ASYNC110
            await asyncio.sleep(1)


@dataclass
class Health:
    """Knows whether this replica is ready for questions, and why not if it is not."""

    base: KnowledgeBase
    registry: SourceRegistry
    answers_questions: bool
    """False for a replica that only syncs."""
    is_warm: bool = False
    is_stopping: bool = False
    platforms: dict[str, tuple[Check, float]] = field(default_factory=dict)
    """By name, the check of each chat platform, and the seconds between two of them."""
    others: dict[str, Check] = field(default_factory=dict)
    """The checks of services whose failure does not keep it from answering now."""
    problems: dict[str, str] = field(default_factory=dict)
    """By service, what is wrong with it."""
    _has_begun: bool = False
    _is_up: bool = True
    _probe: asyncio.Task[None] | None = field(default=None, repr=False)

    @property
    def services(self) -> list[str]:
        return [*self.platforms, "index", *self.others]

    async def watch(self) -> None:
        """Check each service for ever, and tell the admins of a problem that lasts."""
        own = {
            n: (e, _LOOK_EVERY) for n, e in {"index": self._try_the_index, **self.others}.items()
        }
        await asyncio.gather(*(self._watch(name, *e) for name, e in (self.platforms | own).items()))

    async def is_catalog_up(self) -> bool:
        """True if the catalog can be written. Callers that ask at once share one trial."""
        if not self._probe or self._probe.done():
            self._probe = asyncio.create_task(self._try_the_catalog())
        await asyncio.wait([self._probe], timeout=_WAIT_FOR_A_WRITE)
        return self._is_up and time.monotonic() > self.base.catalog.write_failed_at + _SHAKY_FOR

    async def status(self) -> dict[str, object]:
        """`ready` or else why not, and the services that fail. Anyone may be shown this.

        It is ready while any platform works, or one's outage would keep the other's requests away.
        """
        if self.is_stopping:
            status = "stopping"
        elif not await self.is_catalog_up() or "index" in self.problems:
            status = "unavailable"
        elif self.answers_questions and not (self.is_warm and self._has_begun):
            status = "starting"
        elif self.platforms and self.platforms.keys() <= self.problems.keys():
            status = "disconnected"
        else:
            status = "ready"
        return {"status": status, **({"failing": sorted(self.problems)} if self.problems else {})}

    async def _watch(self, service: str, check: Check, every: float) -> None:
        well_at = time.monotonic()
        while True:
            await self._look(service, check)
            if not (problem := self.problems.get(service)):
                well_at = time.monotonic()
            elif time.monotonic() - well_at > _TELL_AFTER:
                with suppress(StoreError):
                    if await self.base.catalog.read(_is_news, service):
                        await self.base.catalog.write(_tell, service, problem)
            await asyncio.sleep(every)

    async def _look(self, service: str, check: Check) -> None:
        try:
            await check()
            self.problems.pop(service, None)
        except ChatError:
            pass
        except FootnoteError as error:
            self.problems[service] = str(error)

    async def _try_the_catalog(self) -> None:
        names = self.registry.names

        def has_begun(db: Connection) -> bool:
            return passages.exist(db, names) or sources.all_tried(db, names)

        try:
            self._has_begun = self._has_begun or await self.base.catalog.read(has_begun)
            await try_writing(self.base.catalog)
            self._is_up = True
        except StoreError:
            self._is_up = False
            return
        await self._look("index", self._try_the_index)

    async def _try_the_index(self) -> None:
        if self.answers_questions and not self.is_warm:
            return
        try:
            collection = (await self.base.catalog.read(state.get)).collection
        except StoreError:  # That is the catalog's fault, and shows as such.
            return
        name = collection.name if collection else "footnote"
        await asyncio.to_thread(self.base.index.count, name, _NO_SOURCE)
        if not collection and isinstance(self.base.embedder, LocalEmbedder):
            await self.base.embedder.identity()  # Without it, no page can ever come.


def _is_news(db: Connection, service: str) -> bool:
    return time.time() - (state.value(db, f"told of {service}") or 0) > _TELL_AGAIN_AFTER


def _tell(db: Connection, service: str, problem: str) -> None:
    """Every replica may have the same problem, and one message is enough."""
    if _is_news(db, service):
        state.put(db, f"told of {service}", time.time())
        since = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())
        events.add(db, "service_failing", service, problem=problem, since=since)
