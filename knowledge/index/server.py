"""The index on a Qdrant server or cluster, over REST."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from knowledge.errors import IndexMissingError, StoreError
from knowledge.index import DENSE, FILTERED_FIELDS, KEYWORDS, Point, Probe, QdrantSettings, hybrid

_TIMEOUT = 10
_QUANTIZATION: dict[str, models.QuantizationConfig | None] = {
    "none": None,
    "scalar": models.ScalarQuantization(
        scalar=models.ScalarQuantizationConfig(type=models.ScalarType.INT8, always_ram=True)
    ),
    "binary": models.BinaryQuantization(binary=models.BinaryQuantizationConfig(always_ram=True)),
}


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnexpectedResponse as error:
        if error.status_code == 404:
            raise IndexMissingError from error
        advice = " Check QDRANT_API_KEY." if error.status_code in (401, 403) else ""
        raise StoreError(f"Qdrant answered {error.status_code}.{advice}") from error
    except (ApiException, QdrantException) as error:
        raise StoreError("Qdrant could not be reached. Check it and QDRANT_URL.") from error


class ServerIndex:
    def __init__(
        self, url: str, key: str | None = None, settings: QdrantSettings | None = None
    ) -> None:
        self._settings = settings or QdrantSettings()
        # Its version check would call the server from here, and start-up must not wait on it.
        self._client = QdrantClient(url, api_key=key, timeout=_TIMEOUT, check_compatibility=False)

    def upsert(self, collection: str, points: Sequence[Point]) -> None:
        if not points:
            return
        batch = [
            models.PointStruct(
                id=_uuid(point.id),
                vector={DENSE: point.dense, KEYWORDS: _sparse(point.keywords)},
                payload=point.payload,
            )
            for point in points
        ]
        with suppress(IndexMissingError), _explained():
            self._client.upsert(collection, batch)
            return
        with _explained():
            self._create(collection, len(points[0].dense))
            self._client.upsert(collection, batch)

    def prune(
        self, collection: str, source: str, documents: Sequence[str] | None, keep: Sequence[str]
    ) -> None:
        must: list[models.Condition] = [_any_of("source", [source])]
        if documents is not None:
            must.append(_any_of("document", documents))
        kept = models.HasIdCondition(has_id=[_uuid(each) for each in keep])
        with suppress(IndexMissingError), _explained():
            self._client.delete(collection, models.Filter(must=must, must_not=[kept]))

    def search(self, collection: str, probe: Probe) -> list[tuple[str, float]]:
        allowed = models.Filter(
            must=[_any_of(*each) for each in probe.requirements.items()],
            must_not=[_any_of(*each) for each in probe.exclusions.items()] or None,
        )

        def half(name: str, limit: int, among: list[models.Prefetch] | None) -> models.Prefetch:
            vector = probe.dense if name == DENSE else _sparse(probe.keywords)
            return models.Prefetch(
                query=vector, using=name, prefetch=among, filter=allowed, limit=limit
            )

        prefetches = hybrid(probe, half)
        if not prefetches:
            return []
        scores = probe.scores
        total = models.FormulaQuery(formula=models.SumExpression(sum=[*scores]), defaults=scores)
        with _explained():
            found = self._client.query_points(
                collection, total, prefetch=prefetches, limit=probe.limit, with_payload=False
            )
        return [(uuid.UUID(str(point.id)).hex, point.score) for point in found.points]

    def count(self, collection: str, source: str) -> int:
        with suppress(IndexMissingError), _explained():
            of_source = models.Filter(must=[_any_of("source", [source])])
            return self._client.count(collection, of_source).count
        return 0

    def tidy(self, collection: str) -> bool:
        """The server does that itself."""
        return False

    def drop(self, collection: str) -> None:
        with suppress(IndexMissingError), _explained():
            self._client.delete_collection(collection)

    def close(self) -> None:
        self._client.close()

    def _create(self, collection: str, dimensions: int) -> None:
        settings = self._settings
        dense = models.VectorParams(
            size=dimensions, distance=models.Distance.DOT, on_disk=settings.on_disk
        )
        sparse = models.SparseVectorParams(
            modifier=models.Modifier.IDF, index=models.SparseIndexParams(on_disk=settings.on_disk)
        )
        try:
            self._client.create_collection(
                collection,
                {DENSE: dense},
                {KEYWORDS: sparse},
                shard_number=settings.shards,
                replication_factor=settings.replication,
                quantization_config=_QUANTIZATION[settings.quantization],
            )
        except UnexpectedResponse as error:
            if error.status_code != 409:  # Another source's sync came first.
                raise
        for field in FILTERED_FIELDS:
            self._client.create_payload_index(collection, field, models.PayloadSchemaType.KEYWORD)


def _uuid(passage_id: str) -> str:
    return str(uuid.UUID(passage_id))


def _sparse(weights: Mapping[int, float]) -> models.SparseVector:
    return models.SparseVector(indices=list(weights), values=list(weights.values()))


def _any_of(field: str, values: Sequence[str]) -> models.FieldCondition:
    return models.FieldCondition(key=field, match=models.MatchAny(any=list(values)))
