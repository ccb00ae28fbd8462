"""A made-up wiki of any size, written straight into the catalog and the index."""

import random
from collections.abc import Iterator

import numpy as np

from bot.app import App
from knowledge.catalog import documents, state
from knowledge.catalog.documents import Revision
from knowledge.document import Document, Passage, digest
from knowledge.index import Point
from knowledge.text import keywords

PASSAGES_EACH, DIMENSIONS = 10, 384
_TOPICS = np.random.default_rng(0).normal(size=(500, DIMENSIONS))


def words(chance: random.Random, count: int) -> str:
    """A few are in most passages and most are rare, as in real text."""
    return " ".join(
        f"w{int(chance.paretovariate(0.3)) % 30_000:03}".translate(_LETTERS) for _ in range(count)
    )


_LETTERS = str.maketrans("0123456789", "bcdfghkmpr")


def vectors(chance: np.random.Generator, count: int) -> list[list[float]]:
    """In clusters, as real ones are."""
    rows = _TOPICS[chance.integers(len(_TOPICS), size=count)] + chance.normal(
        size=(count, DIMENSIONS)
    )
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).tolist()


def text_of(key: str, n: int, edition: int = 0) -> str:
    return words(random.Random(f"{key} {n} {edition}"), 40)


def pages(source: str, count: int, edition: int = 0) -> Iterator[list[Passage]]:
    """The passages of a hundred pages at a time."""
    for start in range(0, count, 100):
        yield [
            Passage(digest(key, n, edition), source, key, "", (), "", text_of(key, n, edition))
            for key in map(str, range(start, start + 100))
            for n in range(PASSAGES_EACH)
        ]


def points(cut: list[Passage], ruled: dict[str, str], chance: np.random.Generator) -> list[Point]:
    return [
        Point(
            each.id,
            each.source,
            each.document,
            ruled[each.document],
            vector,
            keywords.for_passage(each.text),
        )
        for each, vector in zip(cut, vectors(chance, len(cut)), strict=True)
    ]


async def fill(app: App, source: str, count: int) -> None:
    collection = await app.catalog.write(state.use_first, await app.base.new_collection())
    chance = np.random.default_rng(0)
    for cut in pages(source, count):
        ids = sorted({each.document for each in cut})
        revisions = [Revision(Document(source, key, "", ""), "", "", "") for key in ids]
        await app.catalog.write(documents.replace, source, revisions, cut)
        ruled = await app.catalog.read(documents.rule_ids, source, ids)
        app.base.index.upsert(collection.name, points(cut, ruled, chance), DIMENSIONS)
    await app.base.wait_until_tidy()
