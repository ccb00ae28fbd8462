"""The index on Qdrant Edge, in this process: one shard, in a folder, for each collection."""

import shutil
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import structlog

from knowledge.errors import IndexDamagedError, IndexMissingError, StoreError
from knowledge.index import DENSE, Point, Probe, hybrid
from knowledge.index.shard import Wear, create, edge, load

log = structlog.get_logger()

_POINTS_PER_CALL = 64  # Edge holds the GIL while it writes, and Slack must be acknowledged.
_MOST_MISSED = 500  # Calls that are kept for a rebuild. Past that, it waits for a quieter time.
_REBUILD_TIMEOUT = 6 * 3600
_AFTER_A_FAILED_REBUILD = 3600


@dataclass
class _Rebuild:
    collection: str
    missed: list[tuple[Any, int]] = field(default_factory=list)
    """The updates since its copy was taken, each with its number of new points."""
    process: subprocess.Popen[bytes] | None = None
    is_abandoned: bool = False

    def abandon(self) -> None:
        self.is_abandoned, self.missed = True, []
        if self.process:
            self.process.kill()


class EmbeddedIndex:
    """`Index` on Qdrant Edge. Only one process may have it open: see `SharedIndex`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._shards: dict[str, Any] = {}
        self._wear: dict[str, Wear] = {}
        self._lock = threading.RLock()
        self._writing = threading.RLock()
        """Taken before `_lock`. With it alone a shard can be copied, while searches go on."""
        self._closed = False
        self._rebuild: _Rebuild | None = None
        self._rebuilder = threading.Thread()
        self._no_rebuild_until = 0.0
        for left in folder.glob("*.work-*"):  # By a process that was killed.
            shutil.rmtree(left, ignore_errors=True)

    def upsert(self, collection: str, points: Sequence[Point], dimensions: int) -> None:
        for start in range(0, len(points), _POINTS_PER_CALL):
            batch = [
                edge.Point(point.id, point.vectors(_sparse), point.payload)
                for point in points[start : start + _POINTS_PER_CALL]
            ]
            with self._writing, self._shard(collection, dimensions):
                self._update(collection, edge.UpdateOperation.upsert_points(batch), len(batch))

    def prune(
        self, collection: str, source: str, documents: Sequence[str] | None, keep: Sequence[str]
    ) -> None:
        must = [_any_of("source", [source])]
        if documents is not None:
            must.append(_any_of("document", documents))
        strays = edge.Filter(must=must, must_not=[edge.HasIdCondition(set(keep))])
        with self._writing, self._shard(collection) as shard:
            if shard:
                self._update(collection, edge.UpdateOperation.delete_points_by_filter(strays), 0)

    def search(self, collection: str, probe: Probe) -> list[tuple[str, float]]:
        with self._shard(collection) as shard:
            found = shard and _query(shard, probe)
        if found is None:
            raise IndexMissingError
        return [(uuid.UUID(str(point.id)).hex, point.score) for point in found]

    def count(self, collection: str, source: str) -> int:
        request = edge.CountRequest(filter=edge.Filter(must=[_any_of("source", [source])]))
        with self._shard(collection) as shard:
            return int(shard.count(request)) if shard else 0

    def tidy(self, collection: str) -> bool:
        with self._shard(collection) as shard:
            is_free = shard and not self._rebuild and time.monotonic() > self._no_rebuild_until
            if is_free and self._wear[collection].calls_for_a_rebuild(shard.info().points_count):
                self._rebuild = _Rebuild(collection)
                self._rebuilder = threading.Thread(target=self._run, args=[self._rebuild])
                self._rebuilder.start()
            return self._rebuild is not None

    def drop(self, collection: str) -> None:
        with self._writing, self._lock:
            if self._rebuild and self._rebuild.collection == collection:
                self._rebuild.abandon()
            self._unload(collection)
            for path in (self._folder / collection, self._folder / f"{collection}.old"):
                shutil.rmtree(path, ignore_errors=True)

    def close(self) -> None:
        with self._writing, self._lock:
            self._closed = True
            if self._rebuild:
                self._rebuild.abandon()
            for collection in list(self._shards):
                self._unload(collection)
        if self._rebuilder.is_alive():
            self._rebuilder.join()

    def _update(self, collection: str, operation: Any, added: int) -> None:
        self._shards[collection].update(operation)
        if added:
            self._wear[collection].written += added
            self._wear[collection].save(self._folder / collection)
        rebuild = self._rebuild
        if rebuild and rebuild.collection == collection and rebuild.process:
            rebuild.missed.append((operation, added))
            if len(rebuild.missed) > _MOST_MISSED:
                rebuild.abandon()

    def _run(self, rebuild: _Rebuild) -> None:
        """Searches and writes go on meanwhile. The new shard gets the writes that it missed."""
        name = rebuild.collection
        path, work = self._folder / name, self._folder / f"{name}.work-{uuid.uuid4().hex[:8]}"
        command = [sys.executable, "-m", "knowledge.index.shard", f"{work}/copy", f"{work}/new"]
        try:
            with self._writing:
                with self._shard(name) as shard:
                    if not shard or rebuild.is_abandoned:
                        return
                    shard.flush()
                shutil.copytree(path, work / "copy", ignore=shutil.ignore_patterns("wal"))
                rebuild.process = subprocess.Popen(
                    command,
                    cwd=Path(__file__).parents[2],
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
            if rebuild.process.wait(_REBUILD_TIMEOUT) and not rebuild.is_abandoned:
                raise StoreError(f"Its process ended with {rebuild.process.returncode}.")
            with self._lock:
                if not rebuild.is_abandoned:
                    self._switch(rebuild, work / "new")
        except (OSError, StoreError, subprocess.TimeoutExpired) as error:
            if not self._closed:
                log.warning("the index could not be compacted. Is the disk full?", cause=str(error))
            self._no_rebuild_until = time.monotonic() + _AFTER_A_FAILED_REBUILD
            rebuild.abandon()
        finally:
            shutil.rmtree(work, ignore_errors=True)
            self._rebuild = None

    def _switch(self, rebuild: _Rebuild, new: Path) -> None:
        path, missed = self._folder / rebuild.collection, rebuild.missed
        rebuild.process = None
        self._unload(path.name)
        path.rename(old := path.with_suffix(".old"))
        try:
            new.rename(path)
            self._open(path)
            with self._shard(path.name):
                for operation, added in missed:
                    self._update(path.name, operation, added)
            old.rename(new)  # It is deleted with the rest, once searches can go on.
        except Exception as error:
            self._unload(path.name)  # The next call finds the old one, and goes back to it.
            raise StoreError(f"The new shard failed: {error}") from error

    def _unload(self, collection: str) -> None:
        try:
            if shard := self._shards.pop(collection, None):
                shard.close()
        except Exception as error:  # It flushes. What it could not is still in its log.
            log.warning("the index did not close cleanly", cause=str(error))

    @contextmanager
    def _shard(self, collection: str, dimensions: int | None = None) -> Iterator[Any]:
        """Give the shard, or None. With `dimensions`, make a missing one."""
        path = self._folder / collection
        with self._lock:
            if self._closed:
                raise StoreError("The index is closed.")
            try:
                if not path.exists():  # Someone may have deleted it while it was open.
                    self._unload(collection)
                if collection not in self._shards:
                    self._load(path, dimensions)
                yield self._shards.get(collection)
            except (KeyboardInterrupt, StoreError, SystemExit):
                raise
            except BaseException as error:  # Edge raises nothing more exact, and may panic.
                kind = StoreError if collection in self._shards else IndexDamagedError
                raise kind(
                    f"The index in {path} failed: {error}. `footnote reindex` rebuilds it."
                ) from error

    def _load(self, path: Path, dimensions: int | None) -> None:
        if (old := path.with_suffix(".old")).exists():  # A switch was cut.
            shutil.rmtree(path, ignore_errors=True)
            old.rename(path)
        if dimensions and not path.exists():  # Built aside, so that a crash leaves no half.
            create(draft := path.with_suffix(f".work-{uuid.uuid4().hex[:8]}"), dimensions).close()
            draft.rename(path)
        if path.exists():
            self._open(path)

    def _open(self, path: Path) -> None:
        shard = self._shards[path.name] = load(path)
        self._wear[path.name] = Wear.of(path, shard.info().points_count)


def _query(shard: Any, probe: Probe) -> Any:
    """A filter of 2,000 rules takes 7 ms at each use, so each half is filtered just once."""
    allowed = edge.Filter(
        must=[_any_of(*each) for each in probe.requirements.items()],
        must_not=[_any_of(*each) for each in probe.exclusions.items()] or None,
    )

    def half(name: str, limit: int, among: list[Any] | None) -> Any:
        if name == DENSE:
            query = edge.Query.Nearest(probe.dense, using=name)
            return edge.Prefetch(limit, query, among, filter=None if among else allowed)
        query = edge.Query.Nearest(_sparse(probe.keywords), using=name)
        best = shard.query(edge.QueryRequest(limit, query=query, filter=allowed))
        these = edge.Filter(must=[edge.HasIdCondition({point.id for point in best})])
        return edge.Prefetch(limit, query, filter=these)

    prefetches, scores = hybrid(probe, half), probe.scores
    total = edge.Formula(edge.Expression.Sum([*map(edge.Expression.Variable, scores)]), scores)
    request = edge.QueryRequest(probe.limit, query=total, prefetches=prefetches)
    return shard.query(request) if prefetches else []


def _sparse(weights: Mapping[int, float]) -> Any:
    return edge.SparseVector(list(weights), list(weights.values()))


def _any_of(field: str, values: Sequence[str]) -> Any:
    return edge.FieldCondition(field, match=edge.MatchAny(list(values)))
