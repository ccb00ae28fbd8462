"""One read of the catalog for a question: where it may look, and the check on every hit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from sqlalchemy import Connection

from knowledge.access import COLLEAGUE, Audience, Rulebook
from knowledge.catalog import (
    Catalog,
    glossary,
    leases,
    passages,
    retirements,
    rules,
    state,
    unembedded,
    verified,
)
from knowledge.catalog.retirements import Retired
from knowledge.catalog.state import Collection
from knowledge.document import Hit, PageKey
from knowledge.errors import NothingIndexedError
from knowledge.text.glossary import Glossary

_LONGEST_PAGE = 400  # In passages.

_glossary_of = lru_cache(1)(Glossary)  # Every generation reads it again.


@dataclass(frozen=True)
class Steering:
    """What admins and experts have taught the bot, and what it has yet to learn."""

    glossary: Glossary = field(default_factory=Glossary)
    retired: Retired = field(default_factory=dict)
    has_verified_answers: bool = False
    learning: frozenset[str] = frozenset()
    """The sources that have pages which are not embedded yet."""

    @classmethod
    def read(cls, db: Connection) -> "Steering":
        return cls(
            _glossary_of(tuple(glossary.load(db))),
            retirements.load(db),
            verified.exist(db),
            unembedded.sources(db),
        )


@dataclass(frozen=True)
class Snapshot:
    """The sources and the rules that one audience may search, as the catalog had them just now."""

    catalog: Catalog
    collection: Collection
    generation: str
    rule_ids: frozenset[str]
    sources: tuple[str, ...]
    indexed: frozenset[str]
    """All sources that have anything in the index."""
    steering: Steering

    @property
    def other_sources(self) -> list[str]:
        return sorted(self.indexed.difference(self.sources))

    @property
    def is_learning(self) -> bool:
        return not self.steering.learning.isdisjoint(self.sources)

    def without(self, sources: Iterable[str]) -> "Snapshot":
        return replace(self, sources=tuple(sorted({*self.sources}.difference(sources))))

    def readable(self, db: Connection, ids: Sequence[str]) -> dict[str, Hit]:
        """By id, those of the passages that still exist and that the audience may read."""
        found = passages.readable(db, ids, self.rule_ids, self.sources)
        if retired := self.steering.retired:
            return {key: hit for key, hit in found.items() if hit.page not in retired}
        return found

    def page(self, db: Connection, page: PageKey) -> list[Hit]:
        """A page's passages in their order, up to a limit. Empty if it may not be read."""
        ids = passages.ids_of(db, page, _LONGEST_PAGE)
        readable = self.readable(db, ids)
        return [readable[key] for key in ids if key in readable]

    async def checked(self, scores: Sequence[tuple[str, float]]) -> list[Hit]:
        """Turn ids from the index or the cache into hits, leaving out what the catalog denies."""
        readable = await self.catalog.read(self.readable, [key for key, _ in scores])
        return [readable[key].scored(score) for key, score in scores if key in readable]


class Snapshots:
    """Works out an audience's snapshot. It keeps the present generation's rules in memory."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._latest = "", Rulebook({}), Steering()
        """A generation with its rules and its steering. Threads replace the three as one."""
        self.collection: Collection | None = None
        """As of the last search."""

    def rules_for(self, audience: Audience) -> frozenset[str]:
        """The ids of the rules that the audience passed, as of the last search.

        They may be out of date, so they may guide what is tried and never what is shown.
        """
        return self._latest[1].allowed(audience)

    async def of(self, audience: Audience, sources: Sequence[str]) -> Snapshot:
        return await self._catalog.read(self.read, audience, sources)

    def read(self, db: Connection, audience: Audience, sources: Sequence[str]) -> Snapshot:
        """As `of`, inside a transaction that goes on to use the snapshot."""
        now = state.get(db)
        if not now.collection:
            raise NothingIndexedError(is_syncing=leases.any_held(db, "sync "))
        self.collection = now.collection
        generation, rulebook, steering = self._latest
        if generation != now.generation:
            found = rules.by_id(db)
            if found.keys() != rulebook.keys:  # A key is a digest of its rule.
                rulebook = Rulebook(found)
            steering = Steering.read(db)
            self._latest = now.generation, rulebook, steering
        trusted = tuple(sorted(set(sources) - now.withheld))
        indexed = frozenset(now.sources)
        passed = rulebook.allowed(audience)
        if not all(reader >= COLLEAGUE for reader in audience):  # The glossary is for staff.
            steering = replace(steering, glossary=Glossary())
        return Snapshot(
            self._catalog, now.collection, now.generation, passed, trusted, indexed, steering
        )
