"""Find a colleague's account in a service that hides addresses, by searching it for theirs."""

import asyncio
import math
import time
from typing import cast

import structlog

from ingest.registry import ConfiguredSource, SourceRegistry
from ingest.sources.protocols import FindsAccounts
from knowledge.errors import SourceError

log = structlog.get_logger()

_WAIT = 3  # For a question. The search itself goes on, for the next one.
_AT_ONCE = 4
_A_MATCH_LASTS = 3600  # It says only who someone is. What they may read comes from each sweep.


class HiddenAccounts:
    """Remembers each search in memory. If a later one fails, it holds until `withhold_after`."""

    def __init__(self, sources: SourceRegistry) -> None:
        self._sources = sources
        self._found: dict[tuple[str, str], tuple[float, str | None]] = {}
        self._searches: dict[tuple[str, str], tuple[float, asyncio.Task[None]]] = {}
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def of(self, email: str, unmatched_in: set[str]) -> set[str]:
        """Their accounts in those sources, each as SOURCE/ID."""
        sources = [e for name in unmatched_in if (e := self._sources[name]).settings.finds_accounts]
        found = await asyncio.gather(*(self._in(each, email) for each in sources))
        return {f"{each.name}/{key}" for each, key in zip(sources, found, strict=True) if key}

    async def _in(self, source: ConfiguredSource, email: str) -> str | None:
        key, (every, lasts) = (source.settings.origin, email), source.settings.sweeps or (0, 0)
        every = _A_MATCH_LASTS if self._found.get(key, (0, None))[1] else every
        if key not in self._searches or time.monotonic() - self._searches[key][0] > every:
            search = asyncio.create_task(self._search(source, email))
            self._searches[key] = time.monotonic(), search
        began, search = self._searches[key]
        if not search.done():
            await asyncio.wait([search], timeout=max(began + _WAIT - time.monotonic(), 0))
        found_at, account = self._found.get(key, (-math.inf, None))
        return account if time.monotonic() - found_at < lasts else None

    async def _search(self, configured: ConfiguredSource, email: str) -> None:
        try:
            async with self._turns, configured.open() as source:
                account = await cast("FindsAccounts", source).account_of(email)
        except (SourceError, AttributeError, LookupError) as error:
            log.warning(
                "an account could not be searched for", source=configured.name, cause=str(error)
            )
        else:
            self._found[configured.settings.origin, email] = time.monotonic(), account
