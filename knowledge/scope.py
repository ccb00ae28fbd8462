"""Where one question may look, and the check that every hit must pass."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from knowledge.access import Audience, Rulebook
from knowledge.catalog import Catalog, passages, rules, state
from knowledge.catalog.state import Collection
from knowledge.document import Hit
from knowledge.errors import NothingIndexedError

Scored = tuple[str, float, float, str]
"""A passage's id, and its hit's `score`, `relevance` and `via`."""


@dataclass(frozen=True)
class Scope:
    catalog: Catalog
    collection: Collection
    generation: str
    rule_ids: frozenset[str]
    sources: tuple[str, ...]
    other_sources: tuple[str, ...]

    async def checked(self, scores: Sequence[Scored]) -> list[Hit]:
        """Neither the index nor the cache is believed until the catalog agrees."""
        ids = [key for key, *_ in scores]
        readable = await self.catalog.read(passages.readable, ids, self.rule_ids, self.sources)
        return [
            readable[key].scored(score, relevance, via)
            for key, score, relevance, via in scores
            if key in readable
        ]


@dataclass
class Scopes:
    """It keeps the rules of the present generation in memory."""

    catalog: Catalog
    _generation: str = ""
    _rules: Rulebook = field(default_factory=lambda: Rulebook({}))

    def rules_for(self, audience: Audience) -> frozenset[str]:
        """As of the last search. It may guide what is tried, and never what is shown."""
        return self._rules.allowed(audience)

    async def of(self, audience: Audience, sources: Sequence[str]) -> Scope:
        now = await self.catalog.read(state.get)
        if not now.collection:
            raise NothingIndexedError
        if self._generation != now.generation:
            found = await self.catalog.read(rules.by_id)
            if found.keys() != self._rules.keys:  # A key is a digest of its rule.
                self._rules = await asyncio.to_thread(Rulebook, found)
            self._generation = now.generation
        passed = self.rules_for(audience)
        trusted = tuple(sorted(set(sources) - now.withheld))
        others = tuple(sorted(now.sources - set(trusted)))
        return Scope(self.catalog, now.collection, now.generation, passed, trusted, others)
