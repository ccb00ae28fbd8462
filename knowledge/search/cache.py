"""A cache, in this process or in Redis. It never fails: at worst it has forgotten."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

import structlog

from knowledge.errors import SettingsError

log = structlog.get_logger()

_LIFETIME = 24 * 3600
_MEMORY_BYTES = 32 * 2**20
REDIS_WAIT = 0.25  # For a question. The call itself goes on, since it may be connecting.
_REDIS_TIMEOUT = 5
_REDIS_REST = 10


class Cache(Protocol):
    """Keeps bytes under a key for a while. It may forget them at any time."""

    async def get(self, key: str) -> bytes | None: ...

    async def put(self, key: str, value: bytes) -> None: ...

    async def close(self) -> None: ...


class MemoryCache:
    """A cache in this process. When it is full, it drops what was used least recently."""

    def __init__(self, max_bytes: int = _MEMORY_BYTES) -> None:
        self._entries: OrderedDict[str, bytes] = OrderedDict()
        self._free = max_bytes

    async def get(self, key: str) -> bytes | None:
        if key in self._entries:
            self._entries.move_to_end(key)
        return self._entries.get(key)

    async def put(self, key: str, value: bytes) -> None:
        if key in self._entries:
            self._free += len(key) + len(self._entries.pop(key))
        self._entries[key] = value
        self._free -= len(key) + len(value)
        while self._free < 0:
            self._free += sum(map(len, self._entries.popitem(last=False)))

    async def close(self) -> None:
        """Nothing to close."""


class RedisCache:
    """A cache in Redis, which replicas share.

    After a failure it is left alone for a while, so that no question waits on it twice.
    """

    def __init__(self, url: str, ca_file: str | None = None) -> None:
        """`ca_file` holds authorities to trust beside the system's."""
        from redis.asyncio import Redis

        self._url = url
        self._options: dict[str, Any] = (
            {"ssl_ca_certs": ca_file} if url.startswith("rediss:") else {}
        )
        try:
            self._redis: Any = Redis.from_url(url, **self._options)
        except ValueError as error:
            raise SettingsError(
                "REDIS_URL must start with redis://, rediss:// or unix://"
            ) from error
        self._resting_until = 0.0
        self._late: set[asyncio.Task[Any]] = set()
        self.problem: str | None = None
        """Why the last call failed, if it did."""

    async def get(self, key: str) -> bytes | None:
        found = await self._try(lambda: self._redis.get(f"footnote:{key}"))
        return found if isinstance(found, bytes) else None

    async def put(self, key: str, value: bytes) -> None:
        await self._try(partial(self._set, key, value))

    async def check(self) -> float | None:
        """Connect, and return the seconds that a call then takes. None if it fails."""
        for key in "abca":  # In a cluster, these lie on different nodes.
            started = time.monotonic()
            await self._call(partial(self._set, f"check {key}", b""))
            if self.problem:
                return None
        return time.monotonic() - started

    async def close(self) -> None:
        for task in self._late:
            task.cancel()
        with suppress(TimeoutError):
            async with asyncio.timeout(REDIS_WAIT):
                await self._call(self._redis.aclose)

    async def _set(self, key: str, value: bytes) -> None:
        await self._redis.set(f"footnote:{key}", value, ex=_LIFETIME)

    async def _try(self, call: Callable[[], Any]) -> Any:
        """With TLS and a password, connecting takes five round trips or more."""
        if self._late or time.monotonic() < self._resting_until:
            return None
        task = asyncio.create_task(self._call(call))
        if (await asyncio.wait([task], timeout=REDIS_WAIT))[0]:
            return task.result()
        self._late.add(task)
        task.add_done_callback(self._late.discard)
        return None

    async def _call(self, call: Callable[[], Any]) -> Any:
        from redis.exceptions import RedisClusterException, RedisError

        try:
            async with asyncio.timeout(_REDIS_TIMEOUT):
                self.problem = None
                return await self._on_any_node(call)
        except (RedisClusterException, RedisError, OSError) as error:
            self.problem = str(error) or "no answer in time"
            self._resting_until = time.monotonic() + _REDIS_REST
            log.warning("Redis is unavailable, so nothing is cached", cause=self.problem)
            return None

    async def _on_any_node(self, call: Callable[[], Any]) -> Any:
        """A node of a cluster looks like any server, until it is asked for another node's key."""
        from redis.asyncio import RedisCluster
        from redis.exceptions import MovedError

        asked = self._redis
        try:
            return await call()
        except MovedError:
            if self._redis is asked:
                self._redis = RedisCluster.from_url(self._url, **self._options)
                await asked.aclose()
            return await call()


def as_key(question: str) -> str:
    """Questions that differ only in their capitals and spaces share an entry."""
    return " ".join(question.casefold().split())
