"""The second hop: follow the page graph from the best passages, and from titles in the question.

Every page on the way has passed the audience's check, so a hidden one is no result and no bridge.
The numbers were tuned on the multihop set, under the condition that no other set loses.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from knowledge.catalog import graph as stored
from knowledge.document import Hit, PageKey
from knowledge.search.query import best_first, best_of_each_page
from knowledge.search.retrieve import Retriever
from knowledge.search.snapshot import Snapshot
from knowledge.text import graph, keywords
from knowledge.text.graph import Kind

_SEEDS = 4
_FLOOR_AT = 10
_TRIED = 12
_MOST_ADDED = 5
_HUB = 12  # A page that so many refer to counts for half.
_NAMED, _HOP = 0.95, 0.8  # What a page keeps of the best score, or of that which led to it.
_KINDS: dict[Kind, float] = {"link": 1.0, "title": 1.0, "word": 0.6, "parent": 0.3}


@dataclass(frozen=True)
class _Lead:
    weight: float
    seed: Hit


async def follow(retriever: Retriever, question: str, hits: Sequence[Hit]) -> list[Hit]:
    """Add passages from the pages that the best hits refer to.

    Scores count from that of the tenth page, so that a hop displaces only weak results.
    """
    snapshot, pages = retriever.snapshot, best_of_each_page(hits)
    floor = pages[:_FLOOR_AT][-1].score if len(pages) > _SEEDS else 0.0
    named = await snapshot.catalog.read(_named, snapshot, question)
    lifted = [
        replace(hit, score=floor + (pages[0].score - floor) * _NAMED * named[hit.page])
        for hit in await retriever.best_of_pages(question, list(named))
    ]
    hits = _merged(hits, lifted)
    seeds = best_of_each_page(hits)[:_SEEDS]
    leads = await snapshot.catalog.read(_leads, snapshot, seeds, floor)
    reached = []
    for seed in seeds:
        residue = residue_of(question, seed)
        targets = [page for page, lead in leads.items() if lead.seed is seed]
        for hit in await retriever.best_of_pages(residue or question, targets):
            score = floor + leads[hit.page].weight * _HOP
            reached.append(replace(hit, score=score, via=seed.passage.id))
    return _merged(hits, best_first(reached)[:_MOST_ADDED])


def residue_of(question: str, seed: Hit) -> str:
    """The words of the question that the passage leaves open."""
    held = set(keywords.terms(seed.passage.search_text))
    return " ".join(word for word in keywords.words(question) if keywords.stem(word) not in held)


def _merged(hits: Sequence[Hit], more: Sequence[Hit]) -> list[Hit]:
    merged = {hit.passage.id: hit for hit in hits}
    for hit in more:
        old = merged.get(hit.passage.id, hit)
        merged[hit.passage.id] = replace(old, score=max(old.score, hit.score), via=hit.via)
    return best_first(merged.values())


def _targets(db: Connection, snapshot: Snapshot, keys: set[int]) -> dict[int, dict[PageKey, float]]:
    """By name, its pages, each with how surely a use of that name leads there."""
    bearers = stored.bearers(db, keys, snapshot.rule_ids, snapshot.sources)
    popularity = stored.popularity(db, bearers)
    return {
        key: dict.fromkeys(pages, len(pages) ** -0.5 / (1 + (popularity.get(key, 0) / _HUB) ** 2))
        for key, pages in bearers.items()
    }


def _named(db: Connection, snapshot: Snapshot, question: str) -> dict[PageKey, float]:
    phrases = {graph.key(each): each for each in graph.phrases(question)}
    targets = _targets(db, snapshot, set(phrases))
    found = graph.Titles(phrases[key] for key in targets).in_text(question)
    return {
        page: weight * _KINDS[kind]
        for name, kind in found
        for page, weight in targets[graph.key(name)].items()
    }


def _leads(
    db: Connection, snapshot: Snapshot, seeds: Sequence[Hit], floor: float
) -> dict[PageKey, _Lead]:
    by_page = {seed.page: seed for seed in seeds}
    edges = stored.leaving(db, by_page)
    targets = _targets(db, snapshot, {edge.name for edge in edges})
    leads: dict[PageKey, _Lead] = {}
    for edge in edges:
        seed = by_page[edge.page]
        weight = (seed.score - floor) * _KINDS[edge.kind]
        for page, share in targets.get(edge.name, {}).items():
            if page != edge.page and weight * share > (leads[page].weight if page in leads else 0):
                leads[page] = _Lead(weight * share, seed)
    return dict(sorted(leads.items(), key=lambda pair: -pair[1].weight)[:_TRIED])
