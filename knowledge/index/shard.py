"""One shard of Qdrant Edge on disk: making it, and rebuilding it in a process of its own.

Usage: python -m knowledge.index.shard COPY TARGET
"""

import json
import os
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import qdrant_edge

from knowledge.index import DENSE, FILTERED_FIELDS, KEYWORDS

edge: Any = qdrant_edge  # Its stubs refuse calls that it documents and takes.

_EXACT_UP_TO = 20_000  # Up to here a full scan takes under 10 ms, and misses nothing.
_LEAST_WASTE = 100
_WEAR = "wear.json"


@dataclass
class Wear:
    """How much a shard has changed since it was built, which says when to rebuild it.

    Edge never gives back the room of a deleted point, and scans each new one in full.
    """

    written: int = 0
    """The points that were ever put in this shard."""
    optimised: int = 0

    @classmethod
    def of(cls, path: Path, live: int) -> "Wear":
        try:
            return cls(**json.loads((path / _WEAR).read_text()))
        except (OSError, TypeError, ValueError):
            return cls(live)

    def save(self, path: Path) -> None:
        (path / _WEAR).write_text(json.dumps(asdict(self)))

    def calls_for_a_rebuild(self, live: int) -> bool:
        is_wasteful = self.written - live > max(live / 2, _LEAST_WASTE)
        return is_wasteful or self.written - self.optimised > max(_EXACT_UP_TO, live / 10) <= live


def _config(dimensions: int) -> Any:
    return edge.EdgeConfig(
        vectors={DENSE: edge.EdgeVectorParams(dimensions, edge.Distance.Dot)},
        sparse_vectors={KEYWORDS: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
        max_search_threads=1,  # More only spin, since a shard has one large segment.
    )


def _dimensions(path: Path) -> int:
    return int(json.loads((path / "edge_config.json").read_text())["vectors"][DENSE]["size"])


def load(path: Path) -> Any:
    return edge.EdgeShard.load(str(path), _config(_dimensions(path)))


def create(path: Path, dimensions: int) -> Any:
    path.mkdir(parents=True)
    shard = edge.EdgeShard.create(str(path), _config(dimensions))
    for field in FILTERED_FIELDS:
        shard.update(edge.UpdateOperation.create_field_index(field, edge.PayloadSchemaType.Keyword))
    return shard


def rebuild(copy: Path, target: Path) -> None:
    """Build a compact shard from a copy.

    `optimize` holds the GIL for minutes, so it is never called beside a listener.
    """
    parent = os.getppid()
    old, new = load(copy), create(target, _dimensions(copy))
    count, offset = 0, None
    while offset is not None or not count:
        request = edge.ScrollRequest(offset=offset, limit=2000, with_payload=True, with_vector=True)
        records, offset = old.scroll(request)
        if not records or os.getppid() != parent:
            break
        points = [edge.Point(each.id, each.vector, each.payload) for each in records]
        new.update(edge.UpdateOperation.upsert_points(points))
        count += len(points)
    if count != old.info().points_count:
        sys.exit("The copy is not whole.")
    old.close()
    if count >= _EXACT_UP_TO:
        new.optimize()
    new.close()
    Wear(count, count if count >= _EXACT_UP_TO else 0).save(target)


if __name__ == "__main__":
    os.nice(10)
    rebuild(*map(Path, sys.argv[1:]))
