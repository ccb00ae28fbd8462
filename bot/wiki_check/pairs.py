"""Compare each new or changed passage with its nearest on other pages, by their stored vectors."""

import asyncio
from collections.abc import Mapping, Sequence

import numpy as np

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
_NEIGHBOURS, _LEAST_COSINE = 16, 0.35
_ROWS, _COLUMNS = 512, 8192  # Of the passages that are compared at once.
_COPY_COSINE, _COPY_WORDS, _SHORTEST_COPY = 0.8, 0.85, 8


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
                findings.embedded, embedder, parts[-1].ids[-1] if parts else "", _COLUMNS
            )
        ).ids:
            parts.append(part)
        count = await _compare(services, parts, since)
        await services.store.write(findings.drop_outdated)
        await lease.write(state.put, _CHECKED, [embedder, latest])
    return count


async def _compare(services: AdminServices, parts: Sequence[Embedded], since: float) -> int:
    catalog, count = services.base.catalog, 0
    situation, ids = await services.people.situation(None), [key for e in parts for key in e.ids]
    every_rule = await catalog.read(rules.by_id)
    for part in parts:
        changed = np.flatnonzero(part.stored_at > since)
        for start in range(0, len(changed), _ROWS):
            rows = changed[start : start + _ROWS]
            nearest = await asyncio.to_thread(_nearest, part, rows, parts)
            near = {
                part.ids[row]: [(ids[at], c) for at, c in own]
                for row, own in zip(rows, nearest, strict=True)
            }
            wanted = list({*near, *(key for own in near.values() for key, _ in own)})
            hits = await catalog.read(passages.readable, wanted, every_rule, services.sources.names)
            found, differences = await asyncio.to_thread(_pairs, near, hits, situation)
            if differences and (embedder := services.answerer.screen.embedder):
                entailment = services.answerer.parts.entailment
                found += await judge.conflicts_among(differences, embedder, entailment)
            found.sort(key=lambda each: each.likeness)  # Of two passages, the surest is kept.
            await services.store.write(findings.add, list({e[:3]: e for e in found}.values()))
            count += len(rows)
    return count


def _nearest(
    own: Embedded, rows: np.ndarray, parts: Sequence[Embedded]
) -> list[list[tuple[int, float]]]:
    """For each row, its neighbours' positions among all the parts, with their cosines."""
    asked, positions, cosines, offset = own.vectors[rows].astype(np.float32), [], [], 0
    for part in parts:
        alike = asked @ part.vectors.astype(np.float32).T
        alike[own.pages[rows, None] == part.pages] = -1
        best = np.argpartition(alike, -min(_NEIGHBOURS, len(part.ids)))[:, -_NEIGHBOURS:]
        positions.append(best + offset)
        cosines.append(np.take_along_axis(alike, best, 1))
        offset += len(part.ids)
    return [
        [
            (int(at[n]), float(alike[n]))
            for n in np.argsort(alike)[-_NEIGHBOURS:]
            if alike[n] > _LEAST_COSINE
        ]
        for at, alike in zip(np.hstack(positions), np.hstack(cosines), strict=True)
    ]


def _pairs(
    near: Mapping[str, Sequence[tuple[str, float]]], hits: Mapping[str, Hit], situation: Situation
) -> tuple[list[Pair], list[Difference]]:
    """The copies, and the statements that may conflict."""
    cosines = {(min(key, e), max(key, e)): cosine for key in near for e, cosine in near[key]}
    copies, differences = [], list[Difference]()
    for (first, second), cosine in cosines.items():
        if (one := hits.get(first)) and (other := hits.get(second)):
            differences += conflicts.between(one, other, situation)
            if cosine > _COPY_COSINE and _have_the_same_words(one, other):
                copies.append(Pair(first, second, "copy"))
    return copies, differences


def _have_the_same_words(one: Hit, other: Hit) -> bool:
    own, theirs = (set(keywords.terms(each.passage.text)) for each in (one, other))
    return len(own & theirs) >= max(_COPY_WORDS * len(own | theirs), _SHORTEST_COPY)
