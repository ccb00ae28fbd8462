"""The index on Qdrant Edge, in this process: one shard, in a folder, for each collection."""

import shutil
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import qdrant_edge

from knowledge.errors import IndexMissingError, StoreError
from knowledge.index import DENSE, FILTERED_FIELDS, KEYWORDS, Point, Probe

edge: Any = qdrant_edge  # Its stubs refuse calls that it documents and takes.

_POINTS_PER_CALL = 64  # Edge holds the GIL while it writes, and Slack must be acknowledged.


class EmbeddedIndex:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._shards: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._closed = False

    def upsert(self, collection: str, points: Sequence[Point]) -> None:
        for start in range(0, len(points), _POINTS_PER_CALL):
            batch = [
                edge.Point(
                    point.id, {DENSE: point.dense, KEYWORDS: _sparse(point.keywords)}, point.payload
                )
                for point in points[start : start + _POINTS_PER_CALL]
            ]
            with self._shard(collection, create=len(points[0].dense)) as shard:
                shard.update(edge.UpdateOperation.upsert_points(batch))

    def prune(
        self, collection: str, source: str, documents: Sequence[str] | None, keep: Sequence[str]
    ) -> None:
        must = [_any_of("source", [source])]
        if documents is not None:
            must.append(_any_of("document", documents))
        strays = edge.Filter(must=must, must_not=[edge.HasIdCondition(set(keep))])
        with self._shard(collection) as shard:
            if shard:
                shard.update(edge.UpdateOperation.delete_points_by_filter(strays))

    def search(self, collection: str, probe: Probe) -> list[tuple[str, float]]:
        allowed = edge.Filter(
            must=[_any_of(*each) for each in probe.requirements.items()],
            must_not=[_any_of(*each) for each in probe.exclusions.items()] or None,
        )

        def half(name: str, vector: object, among: list[Any] | None = None) -> Any:
            nearest = edge.Query.Nearest(vector, using=name)
            return edge.Prefetch(probe.depth * len(among or [1]), nearest, among, filter=allowed)

        prefetches = [half(KEYWORDS, _sparse(probe.keywords))] if probe.keywords else []
        if probe.dense:
            prefetches.append(half(DENSE, probe.dense, [*prefetches, half(DENSE, probe.dense)]))
        scores = probe.scores
        total = edge.Formula(edge.Expression.Sum([*map(edge.Expression.Variable, scores)]), scores)
        request = edge.QueryRequest(probe.limit, query=total, prefetches=prefetches)
        with self._shard(collection) as shard:
            found = shard and (shard.query(request) if prefetches else [])
        if found is None:
            raise IndexMissingError
        return [(uuid.UUID(str(point.id)).hex, point.score) for point in found]

    def count(self, collection: str, source: str) -> int:
        request = edge.CountRequest(filter=edge.Filter(must=[_any_of("source", [source])]))
        with self._shard(collection) as shard:
            return int(shard.count(request)) if shard else 0

    def drop(self, collection: str) -> None:
        with self._lock:
            if shard := self._shards.pop(collection, None):
                shard.close()
            shutil.rmtree(self._folder / collection, ignore_errors=True)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._shards:
                self._shards.popitem()[1].close()

    @contextmanager
    def _shard(self, collection: str, create: int | None = None) -> Iterator[Any]:
        """Give the shard, or None. With `create`, make a missing one of that many dimensions."""
        path = self._folder / collection
        with self._lock:
            if self._closed:
                raise StoreError("The index is closed.")
            try:
                if collection not in self._shards:
                    if create and not path.exists():
                        _create(path, create)
                    if path.exists():
                        self._shards[collection] = edge.EdgeShard.load(str(path))
                yield self._shards.get(collection)
            except Exception as error:  # Edge raises nothing more exact.
                raise StoreError(
                    f"The index in {path} failed: {error}. `footnote reindex` rebuilds it."
                ) from error


def _create(path: Path, dimensions: int) -> None:
    """Build it aside, so that a crash leaves no half of a shard."""
    draft = path.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    config = edge.EdgeConfig(
        vectors={DENSE: edge.EdgeVectorParams(dimensions, edge.Distance.Dot)},
        sparse_vectors={KEYWORDS: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
    )
    shard = edge.EdgeShard.create(str(draft), config)
    for field in FILTERED_FIELDS:
        shard.update(edge.UpdateOperation.create_field_index(field, edge.PayloadSchemaType.Keyword))
    shard.close()
    draft.rename(path)


def _sparse(weights: Mapping[int, float]) -> Any:
    return edge.SparseVector(list(weights), list(weights.values()))


def _any_of(field: str, values: Sequence[str]) -> Any:
    return edge.FieldCondition(field, match=edge.MatchAny(list(values)))
