"""Which index is in use, and the generation that dates every cache entry."""

import time
import uuid
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, or_, select

from knowledge.catalog import upsert
from knowledge.catalog.tables import sources, state

SLACK_TOKENS = "slack tokens"
"""The key of the only secret in the catalog. It goes into no backup, and outlasts a restore."""

_ALL = select(state).where(
    or_(*(state.c.key == key for key in ("generation", "collection", "spare")))
)
_ONE = select(state.c.value).where(state.c.key == bindparam("key"))
_SOME = select(state).where(state.c.key.in_(bindparam("keys", expanding=True)))
_SOURCES = select(sources.c.name, sources.c.withhold_at)


@dataclass(frozen=True)
class Collection:
    """One build of the index, and the embedder whose vectors it holds."""

    name: str
    embedder: str
    identity: str

    @classmethod
    def new(cls, embedder: str, identity: str) -> "Collection":
        return cls(f"footnote_{uuid.uuid4().hex[:12]}", embedder, identity)


@dataclass(frozen=True)
class State:
    """What every search must know first: the index in use, and which sources can be trusted."""

    generation: str
    collection: Collection | None
    spare: str | None
    """A collection that a reindex began or replaced, and that is yet to be dropped."""
    sources: frozenset[str]
    """All that the catalog knows, including any that have left the settings."""
    withheld: frozenset[str]
    """The sources whose permissions are too old to trust."""


def get(db: Connection) -> State:
    values: dict[str, Any] = {row.key: row.value for row in db.execute(_ALL).all()}
    collection = Collection(**values["collection"]) if "collection" in values else None
    ends = {row.name: row.withhold_at for row in db.execute(_SOURCES)}
    withheld = frozenset(
        name for name, end in ends.items() if end is not None and end < time.time()
    )
    return State(
        values.get("generation", ""),
        collection,
        values.get("spare") or None,
        frozenset(ends),
        withheld,
    )


def next_generation(db: Connection) -> None:
    put(db, "generation", uuid.uuid4().hex)


def use(db: Connection, collection: Collection) -> None:
    previous = get(db).collection
    set_spare(db, previous.name if previous else None)
    put(db, "collection", asdict(collection))
    next_generation(db)


def use_first(db: Connection, collection: Collection) -> Collection:
    """Put this collection in use, unless one is already. Return the one that is in use.

    Two sources may start on an empty catalog at once.
    """
    if current := get(db).collection:
        return current
    use(db, collection)
    return collection


def set_spare(db: Connection, name: str | None) -> None:
    put(db, "spare", name or "")


def value(db: Connection, key: str) -> Any:
    return db.scalar(_ONE, {"key": key})


def values(db: Connection, *keys: str) -> dict[str, Any]:
    """As `value` for several keys. Those that are not set are left out."""
    return {key: found for key, found in db.execute(_SOME, {"keys": keys}).all()}  # noqa: C416


def put(db: Connection, key: str, value: object) -> None:
    upsert(db, state, [{"key": key, "value": value}])
