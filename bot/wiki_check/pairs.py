"""Compare each new or changed passage with its nearest on other pages, by their stored vectors."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from bot.admin.services import AdminServices
from bot.store import findings
from bot.store.findings import Embedded, Pair
from bot.wiki_check import conflicts, judge
from bot.wiki_check.conflicts import Difference
from knowledge.catalog import leases, passages, rules, state, unembedded
from knowledge.document import Hit
from knowledge.search.situation import Situation
from knowledge.text import keywords

_CHECKED = "wiki checked"
_NEIGHBOURS, _LEAST_COSINE = 48, 0.35
_DIFFERING = 4  # Of a passage's neighbours that give other facts, so many are judged.
_DIMENSIONS = 192
_ROWS, _READ_AT_ONCE = 128, 8192  # In passages.
_COPY_COSINE, _COPY_WORDS, _SHORTEST_COPY = 0.8, 0.85, 8

_Near = dict[str, dict[str, float]]
"""By a passage's id, its neighbours' ids and cosines, the nearest first."""


async def is_behind(services: AdminServices) -> bool:
    """True while some pages have not been compared."""
    learning = await services.store.read(unembedded.sources)
    return bool(learning or await _due(services))


async def _due(services: AdminServices) -> tuple[str, float, float] | None:
    """The embedder, and the span in which the pages that wait were stored."""
    read = services.base.catalog.read
    collection, learning = (await read(state.get)).collection, await read(unembedded.sources)
    if not collection or learning:
        return None
    embedder, until = await read(state.value, _CHECKED) or ("", 0)
    since = until if embedder == collection.identity else 0
    latest = await read(findings.last_stored_at)
    return (collection.identity, since, latest) if latest != since else None


async def update(services: AdminServices) -> int:
    """Return how many passages had to be compared. While any page waits to be embedded, none is."""
    catalog = services.base.catalog
    if not await _due(services):
        return 0
    async with leases.hold(catalog, "check the wiki") as lease:
        if not (due := await _due(services)):  # Another process has done it meanwhile.
            return 0
        embedder, since, latest = due
        parts: list[Embedded] = []
        while (
            part := await catalog.read(
                findings.embedded, embedder, parts[-1].ids[-1] if parts else "", _READ_AT_ONCE
            )
        ).ids:
            parts.append(part)
        count = await _compare(services, parts, since)
        await services.store.write(findings.drop_outdated)
        await lease.write(state.put, _CHECKED, [embedder, latest])
    return count


async def _compare(services: AdminServices, parts: Sequence[Embedded], since: float) -> int:
    catalog, count = services.base.catalog, 0
    comparison = _Comparison(await services.people.situation(None))
    every_rule = await catalog.read(rules.by_id)
    batches = _neighbours(parts, since)
    while near := await asyncio.to_thread(next, batches, None):
        wanted = {*near, *(key for own in near.values() for key in own)} - comparison.hits.keys()
        hits = await catalog.read(passages.readable, [*wanted], every_rule, services.sources.names)
        await asyncio.to_thread(comparison.add, near, hits)
        count += len(near)
    found = list(comparison.copies)
    if comparison.differences and (embedder := services.answerer.screen.embedder):
        entailment = services.answerer.parts.entailment
        found += await judge.conflicts_among(comparison.differences, embedder, entailment)
    await services.store.write(findings.add, found)
    return count


def _neighbours(parts: Sequence[Embedded], since: float) -> Iterator[_Near]:
    """Those of the passages that have changed, for some at a time."""
    if not (ids := [key for each in parts for key in each.ids]):
        return
    pages = np.concatenate([each.pages for each in parts])
    changed = np.flatnonzero(np.concatenate([each.stored_at for each in parts]) > since)
    vectors = _shortened(parts)
    for start in range(0, len(changed), _ROWS):
        rows = changed[start : start + _ROWS]
        near: _Near = {}
        for row, cosines in zip(rows, vectors[rows] @ vectors.T, strict=True):
            close = np.flatnonzero(cosines > _LEAST_COSINE)
            close = close[pages[close] != pages[row]]
            if len(close) > _NEIGHBOURS:
                close = close[np.argpartition(cosines[close], -_NEIGHBOURS)[-_NEIGHBOURS:]]
            near[ids[row]] = {ids[at]: cosines[at] for at in close[np.argsort(-cosines[close])]}
        yield near


def _shortened(parts: Sequence[Embedded]) -> NDArray[np.float32]:
    """The vectors along their main axes alone. Neighbours stay near, at a part of the work."""
    sample = parts[0].vectors.astype(np.float32)  # Ids are hashes, so it is a fair one.
    axes = np.linalg.eigh(sample.T @ sample).eigenvectors[:, -_DIMENSIONS:]
    vectors = np.concatenate([each.vectors.astype(np.float32) @ axes for each in parts])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


class _Comparison:
    """Gathers the copies, and the statements that may conflict. It reads each passage once."""

    def __init__(self, situation: Situation) -> None:
        self.hits: dict[str, Hit] = {}
        self.copies: set[Pair] = set()
        self.differences: list[Difference] = []
        self._situation = situation
        self._statements = cache(lambda key: conflicts.statements(self.hits[key]))

    def add(self, near: _Near, hits: Mapping[str, Hit]) -> None:
        self.hits.update(hits)
        for key in near.keys() & self.hits.keys():
            others = [each for each in near[key] if each in self.hits]
            self.copies.update(
                Pair(min(key, each), max(key, each), "copy")
                for each in others
                if near[key][each] > _COPY_COSINE
                and _have_the_same_words(self.hits[key], self.hits[each])
            )
            if own := self._statements(key):
                differing = (
                    [*conflicts.between(own, self._statements(each), self._situation)]
                    for each in others
                )
                self.differences += chain(*islice(filter(None, differing), _DIFFERING))


def _have_the_same_words(one: Hit, other: Hit) -> bool:
    own, theirs = (set(keywords.terms(each.passage.text)) for each in (one, other))
    return len(own & theirs) >= max(_COPY_WORDS * len(own | theirs), _SHORTEST_COPY)
