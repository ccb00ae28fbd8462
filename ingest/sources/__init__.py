"""Where documents come from. A source lists and fetches; `sync.py` does everything else."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Protocol

from knowledge.document import Document


@dataclass(frozen=True)
class Entry:
    id: str
    version: str
    """Changes whenever the document may have."""
    path: str
    """What `restrict` patterns are matched against."""


@dataclass(frozen=True)
class Gap:
    """A part of the source that could not be listed. Ids that start with `prefix` are kept."""

    prefix: str
    reason: str


class Source(Protocol):
    def list(self) -> AsyncIterator[Entry | Gap]:
        """Every document, cheaply. Raise SourceError rather than end early."""

    async def fetch(self, entry: Entry) -> Document:
        """Raise DocumentError if this one document cannot be had."""

    async def aclose(self) -> None: ...
