"""Bring the page graph in step with the documents. It calls no model."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from knowledge.base import KnowledgeBase
from knowledge.catalog import graph as stored
from knowledge.catalog import leases, passages, rules, state
from knowledge.catalog.graph import Edge
from knowledge.document import PageKey, Passage
from knowledge.index import Probe
from knowledge.text import graph, keywords

_BATCH = 100
_MOST_SOUGHT = 200  # With more new titles than this, one pass over all passages is quicker.
_MENTIONS = 300  # A title that more passages hold is a hub, or an everyday word.


async def link(base: KnowledgeBase) -> None:
    """Bring the page graph up to date with the documents that have changed."""
    catalog = base.catalog
    if not any([await catalog.read(stored.pending, n, 1) for n in (stored.UNNAMED, stored.NAMED)]):
        return
    async with leases.hold(catalog, "link") as lease:
        while await lease.write(stored.name, _BATCH):
            pass
        if new := await catalog.read(stored.titles, only_new=True):
            await lease.write(stored.announce, await _pages_naming(base, new))
        known = await asyncio.to_thread(graph.Titles, await catalog.read(stored.titles))
        while rows := await catalog.read(stored.pending, stored.NAMED, _BATCH):
            cut = await catalog.read(_passages, rows)
            await lease.write(stored.link, rows, await asyncio.to_thread(_edges, rows, cut, known))


async def _pages_naming(base: KnowledgeBase, titles: set[str]) -> set[PageKey] | None:
    """The keyword index finds the older pages that name a new title. None stands for all."""
    catalog = base.catalog
    now = await catalog.read(state.get)
    if (
        len(titles) > _MOST_SOUGHT
        or not now.collection
        or not await catalog.read(stored.has_linked)
    ):
        return None
    found: set[PageKey] = set()
    rule_ids = await catalog.read(rules.by_id)
    for title in titles:
        probe = Probe(None, keywords.for_query((title, 1.0)), list(rule_ids), _MENTIONS)
        scores = await asyncio.to_thread(base.index.search, now.collection.name, probe)
        hits = await catalog.read(
            passages.readable, [key for key, _ in scores], rule_ids, now.sources
        )
        found |= await asyncio.to_thread(_naming, title, [hit.passage for hit in hits.values()])
    return found


def _naming(title: str, cut: Sequence[Passage]) -> set[PageKey]:
    sought = graph.Titles([title])
    return {(each.source, each.document) for each in cut if any(sought.in_text(each.text))}


def _passages(db: Connection, rows: Sequence[Any]) -> list[Passage]:
    return [
        passage
        for source in {row.source for row in rows}
        for passage in passages.of_documents(db, source, [r.id for r in rows if r.source == source])
    ]


def _edges(
    rows: Sequence[Any], cut: Sequence[Passage], known: graph.Titles
) -> dict[PageKey, list[Edge]]:
    pages = {(row.source, row.id): row for row in rows}
    found: dict[PageKey, list[Edge]] = defaultdict(list)
    for page, row in pages.items():
        if above := graph.parent(row.source, row.path):
            found[page].append(Edge(page, "", graph.key(above), "parent"))
    for passage in cut:
        row = pages[page := (passage.source, passage.document)]
        own = graph.titles(row.title) | graph.places(row.source, row.url, row.path)
        for name, kind in graph.edges(passage, row.url, known).items():
            if name not in own:
                found[page].append(Edge(page, passage.id, graph.key(name), kind))
    return found
