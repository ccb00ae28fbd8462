"""The index: passages as a dense and a sparse vector. It holds no text, and can be rebuilt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar

from pydantic import Field

from knowledge.settings import SettingsTable

T = TypeVar("T")

DENSE = "dense"
KEYWORDS = "keywords"
FILTERED_FIELDS = ("rule", "source", "document")


class QdrantSettings(SettingsTable):
    """The [qdrant] table, for a server. It takes effect when a collection is made."""

    shards: int | None = Field(None, ge=1)
    replication: int | None = Field(None, ge=1)
    quantization: Literal["none", "scalar", "binary"] = "none"
    on_disk: bool = False


@dataclass(frozen=True)
class Point:
    """One passage in the index: its two vectors, and the ids that a search filters by."""

    id: str
    """The passage's id."""
    source: str
    document: str
    rule: str
    dense: list[float] | None
    """None for a passage that is not embedded."""
    keywords: dict[int, float]

    @property
    def payload(self) -> dict[str, str]:
        return {field: getattr(self, field) for field in FILTERED_FIELDS}

    def vectors(self, sparse: Callable[[dict[int, float]], T]) -> dict[str, T | list[float]]:
        """By name. `sparse` puts the keywords into a library's own form."""
        return {KEYWORDS: sparse(self.keywords), **({DENSE: self.dense} if self.dense else {})}


@dataclass(frozen=True)
class Probe:
    """One hybrid query. Only passages under one of `rules` can match.

    Qdrant adds the dense score to the BM25 score, so the length of each vector is its weight.
    What only the keywords find gets its true dense score too, whatever the embedder's scale.
    """

    dense: list[float] | None
    keywords: dict[int, float]
    rules: Sequence[str]
    limit: int
    except_sources: Sequence[str] = ()
    except_documents: Sequence[str] = ()
    only_documents: Sequence[str] = ()
    text: str = ""
    """What the vectors stand for. The index does not read it."""

    @property
    def requirements(self) -> dict[str, Sequence[str]]:
        return {
            "rule": self.rules,
            **({"document": self.only_documents} if self.only_documents else {}),
        }

    @property
    def exclusions(self) -> dict[str, Sequence[str]]:
        """The conditions that rule out sources or documents.

        Mostly none. A second condition doubles a search's time, even if all points meet it.
        """
        given = {"source": self.except_sources, "document": self.except_documents}
        return {field: values for field, values in given.items() if values}

    @property
    def depth(self) -> int:
        """How many hits each half fetches.

        It is more than are wanted, so that the best get both scores.
        """
        return self.limit * 3

    @property
    def scores(self) -> dict[str, float]:
        """Each half's score as Qdrant's formulas name it, and its value for a passage it missed."""
        return {f"$score[{n}]": 0.0 for n in range(bool(self.dense) + bool(self.keywords))}


def hybrid(probe: Probe, half: Callable[[str, int, list[T] | None], T]) -> list[T]:
    """Build the parts of a hybrid query.

    The prefetches. `half` makes one from a vector's name, a limit, and those that feed it.
    """
    found = [half(KEYWORDS, probe.depth, None)] if probe.keywords else []
    if probe.dense:
        among = [*found, half(DENSE, probe.depth, None)]
        found.append(half(DENSE, probe.depth * len(among), among))
    return found


class Index(Protocol):
    """Where passages are searched.

    Every call blocks, may be repeated safely, and reports a failure as a StoreError.
    """

    def upsert(self, collection: str, points: Sequence[Point], dimensions: int) -> None:
        """Add or replace points. The first ones create the collection, for vectors of that size."""

    def prune(
        self, collection: str, source: str, documents: Sequence[str] | None, keep: Sequence[str]
    ) -> None:
        """Delete the points of these documents, or of the whole source, except those to keep."""

    def search(self, collection: str, probe: Probe) -> list[tuple[str, float]]:
        """Passage ids with their fused scores, best first."""

    def count(self, collection: str, source: str) -> int: ...

    def tidy(self, collection: str) -> bool:
        """Start to compact it in the background, if it needs that. True while that goes on."""

    def drop(self, collection: str) -> None: ...

    def close(self) -> None: ...
