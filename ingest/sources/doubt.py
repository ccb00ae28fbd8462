"""Whatever the wiki refuses to say of a permission, or says in a way not understood, denies."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from ingest.sources.once import OncePer
from knowledge.errors import HttpError, SourceError

T = TypeVar("T")
K = TypeVar("K")
Named = tuple[set[str], str]
"""Principals, and any doubt about who else should be among them."""


class DoubtError(Exception):
    """A permission could not be read or understood. `status` shows this message as the reason."""


def together(parts: Sequence[Named]) -> Named:
    doubt = min((doubt for _, doubt in parts if doubt), default="")
    return set[str]().union(*(names for names, _ in parts)), doubt


async def or_doubt(call: Awaitable[T], doubt: str) -> T:
    try:
        return await call
    except HttpError as error:
        if error.status == 401:
            raise
        # Without their ids, pages that are hidden for one reason are counted together.
        said = re.sub(r"\d{3,}", "…", error.explanation).removesuffix(".")
        raise DoubtError(f"{doubt} (HTTP {error.status}{said and f'.{said}'})") from None
    except (AttributeError, LookupError, TypeError):
        raise DoubtError(f"{doubt} (the reply was not understood)") from None


class Inquiry(Generic[K, T]):
    """One question about permissions, asked once for each key. A refusal is remembered too."""

    def __init__(self, ask: Callable[[K], Awaitable[T]], doubt: str) -> None:
        async def unless_it_is_down(key: K) -> T:
            """An outage is no refusal. It fails the sweep, so that the last one's word holds."""
            try:
                return await ask(key)
            except HttpError as error:
                raise SourceError(str(error)) if error.status >= 500 else error from None

        async def outcome(key: K) -> T | DoubtError:
            try:
                return await or_doubt(unless_it_is_down(key), doubt)
            except DoubtError as error:
                return error

        self._outcome = OncePer(outcome)

    async def __call__(self, key: K) -> T:
        """Raise DoubtError if the service refused."""
        if isinstance(found := await self._outcome(key), DoubtError):
            raise DoubtError(str(found))
        return found

    async def doubt_about(self, key: K) -> str:
        """Empty if the service answered."""
        return str(found) if isinstance(found := await self._outcome(key), DoubtError) else ""
