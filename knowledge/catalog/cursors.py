"""Where a source's change feed was last read to, and whether the next sync may go on from there."""

import time
from dataclasses import asdict, dataclass

from sqlalchemy import Connection

from knowledge.catalog import state

_FULL_LISTING_EVERY = 86400  # In case a feed has left something out.


@dataclass(frozen=True)
class Bookmark:
    """A source's cursor, with what must still hold for it to be of use."""

    cursor: str
    listed_at: float
    """When the source was last listed in full."""
    stamp: str
    """Stands for its settings. Other ones may call for other documents."""


def usable(db: Connection, name: str, stamp: str) -> Bookmark | None:
    """The source's bookmark, unless a full listing is due."""
    if not (stored := state.value(db, _key(name))):
        return None
    bookmark = Bookmark(**stored)
    is_recent = 0 <= time.time() - bookmark.listed_at < _FULL_LISTING_EVERY
    return bookmark if is_recent and bookmark.stamp == stamp else None


def put(db: Connection, name: str, bookmark: Bookmark | None) -> None:
    state.put(db, _key(name), asdict(bookmark) if bookmark else {})


def _key(name: str) -> str:
    return f"cursor of {name}"
