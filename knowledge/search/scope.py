"""Where one question may look, and the check that every hit must pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from knowledge.access import Audience, Rulebook
from knowledge.catalog import Catalog, passages, rules, state
from knowledge.catalog.state import Collection
from knowledge.document import Hit
from knowledge.errors import NothingIndexedError

Scored = tuple[str, float, float, str]
"""A passage's id, and its hit's `score`, `relevance` and `via`."""


@dataclass(frozen=True)
class Scope:
    """The sources and the rules that one audience may search, as the catalog has them now."""

    catalog: Catalog
    collection: Collection
    generation: str
    rule_ids: frozenset[str]
    sources: tuple[str, ...]
    other_sources: tuple[str, ...]

    def readable(self, db: Connection, ids: Sequence[str]) -> dict[str, Hit]:
        """By id, those of the passages that still exist and that the audience may read."""
        return passages.readable(db, ids, self.rule_ids, self.sources)

    async def checked(self, scores: Sequence[Scored]) -> list[Hit]:
        """Turn ids from the index or the cache into hits, leaving out what the catalog denies."""
        readable = await self.catalog.read(self.readable, [key for key, *_ in scores])
        return [
            readable[key].scored(score, relevance, via)
            for key, score, relevance, via in scores
            if key in readable
        ]


class Scopes:
    """Works out an audience's scope. It keeps the present generation's rules in memory."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._latest = "", Rulebook({})
        """A generation with its rules. Threads replace the pair as one."""

    def rules_for(self, audience: Audience) -> frozenset[str]:
        """The ids of the rules that the audience passed, as of the last search.

        They may be out of date, so they may guide what is tried and never what is shown.
        """
        return self._latest[1].allowed(audience)

    async def of(self, audience: Audience, sources: Sequence[str]) -> Scope:
        return await self._catalog.read(self.read, audience, sources)

    def read(self, db: Connection, audience: Audience, sources: Sequence[str]) -> Scope:
        """As `of`, inside a transaction that goes on to use the scope."""
        now = state.get(db)
        if not now.collection:
            raise NothingIndexedError
        generation, rulebook = self._latest
        if generation != now.generation:
            found = rules.by_id(db)
            if found.keys() != rulebook.keys:  # A key is a digest of its rule.
                rulebook = Rulebook(found)
            self._latest = now.generation, rulebook
        trusted = tuple(sorted(set(sources) - now.withheld))
        others = tuple(sorted(now.sources - set(trusted)))
        passed = rulebook.allowed(audience)
        return Scope(self._catalog, now.collection, now.generation, passed, trusted, others)
