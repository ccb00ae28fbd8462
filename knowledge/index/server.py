"""The index on a Qdrant server or cluster, over REST."""

import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx
from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import (
    ApiException,
    ResponseHandlingException,
    UnexpectedResponse,
)

from knowledge.errors import IndexMissingError, SettingsError, StoreError
from knowledge.explanation import explanation
from knowledge.index import DENSE, FILTERED_FIELDS, KEYWORDS, Point, Probe, QdrantSettings, hybrid
from knowledge.network import Network, NetworkSettingError, why_unreachable

T = TypeVar("T")

_TIMEOUT = 10
_OWN_PORT = 6333
_NO_COLLECTION = re.compile(rb'"error":\s*"Not found: Collection')  # Any server can answer 404.
_NOT_QDRANT = (
    "QDRANT_URL does not lead to a working Qdrant server: what is there answered with {}. "
    "Check its host, port and path, and NO_PROXY if there is a proxy."
)
_QUANTIZATION: dict[str, models.QuantizationConfig | None] = {
    "none": None,
    "scalar": models.ScalarQuantization(
        scalar=models.ScalarQuantizationConfig(type=models.ScalarType.INT8, always_ram=True)
    ),
    "binary": models.BinaryQuantization(binary=models.BinaryQuantizationConfig(always_ram=True)),
}


class ServerIndex:
    """`Index` on a Qdrant server."""

    def __init__(
        self,
        network: Network,
        url: str,
        key: str | None = None,
        settings: QdrantSettings | None = None,
    ) -> None:
        self._settings = settings or QdrantSettings()
        self._key = key
        # An address without a port may mean Qdrant's own, or an ingress on the usual one.
        address = urlsplit(url)
        origin = f"{address.scheme}://{address.netloc}"
        ports = (
            [address.port]
            if address.port
            else [_OWN_PORT, 443 if address.scheme == "https" else 80]
        )
        # Its version check would call the server from here, and start-up must not wait on it.
        self._all_clients = self._clients = [
            QdrantClient(
                url=url,
                port=port,
                api_key=key,
                timeout=_TIMEOUT,
                check_compatibility=False,
                **_options(network, url if address.port else f"{origin}:{port}"),
            )
            for port in ports
        ]
        self._indexed: set[str] = set()

    def upsert(self, collection: str, points: Sequence[Point], dimensions: int) -> None:
        if not points:
            return
        batch = [
            models.PointStruct(
                id=_uuid(point.id),
                vector={**point.vectors(_sparse)},
                payload=point.payload,
            )
            for point in points
        ]
        try:
            self._call(collection, lambda client: client.upsert(collection, batch))
        except IndexMissingError:
            self._call(collection, partial(self._create, collection, dimensions))
            self._indexed.discard(collection)
            self._call(collection, lambda client: client.upsert(collection, batch))
        if collection not in self._indexed:  # The process that made it may have been cut short.
            self._call(collection, partial(self._index_fields, collection))

    def prune(
        self, collection: str, source: str, documents: Sequence[str] | None, keep: Sequence[str]
    ) -> None:
        must: list[models.Condition] = [_any_of("source", [source])]
        if documents is not None:
            must.append(_any_of("document", documents))
        kept = models.HasIdCondition(has_id=[_uuid(each) for each in keep])
        strays = models.Filter(must=must, must_not=[kept])
        with suppress(IndexMissingError):
            self._call(collection, lambda client: client.delete(collection, strays))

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
        found = self._call(
            collection,
            lambda client: client.query_points(
                collection, total, prefetch=prefetches, limit=probe.limit, with_payload=False
            ),
        )
        return [(uuid.UUID(str(point.id)).hex, point.score) for point in found.points]

    def count(self, collection: str, source: str) -> int:
        of_source = models.Filter(must=[_any_of("source", [source])])
        with suppress(IndexMissingError):
            return self._call(collection, lambda client: client.count(collection, of_source)).count
        return 0

    def tidy(self, collection: str) -> bool:
        """The server does that itself."""
        return False

    def drop(self, collection: str) -> None:
        with suppress(IndexMissingError):
            self._call(collection, lambda client: client.delete_collection(collection))

    def close(self) -> None:
        for client in self._all_clients:
            client.close()

    def _call(self, collection: str, request: Callable[[QdrantClient], T]) -> T:
        try:
            try:
                return self._on_the_port_that_answers(request)
            except UnexpectedResponse as error:
                # In strict mode, as on Qdrant Cloud, a filter needs an index on its field.
                if error.status_code != 400 or b"index required" not in error.content.lower():
                    raise
                self._on_the_port_that_answers(partial(self._index_fields, collection))
                return self._on_the_port_that_answers(request)
        except UnexpectedResponse as error:
            if error.status_code == 404 and _NO_COLLECTION.search(error.content):
                raise IndexMissingError from error
            if error.status_code in (401, 403):
                advice = " Check QDRANT_API_KEY."
            elif b'"status"' in error.content:
                advice = ""
            else:
                raise StoreError(_NOT_QDRANT.format(f"status {error.status_code}")) from error
            said = explanation(error.content, secrets=[self._key])
            raise StoreError(f"Qdrant answered {error.status_code}.{advice}{said}") from error
        except (ApiException, AssertionError, QdrantException, ValueError) as error:
            failure = getattr(error, "source", error)
            if isinstance(failure, AssertionError | ValueError):  # The client could not read it.
                raise StoreError(_NOT_QDRANT.format("something else")) from error
            raise StoreError(
                f"Qdrant could not be used ({why_unreachable(failure)}). Check it and QDRANT_URL."
            ) from error

    def _on_the_port_that_answers(self, request: Callable[[QdrantClient], T]) -> T:
        *first, last = self._clients
        for client in first:
            try:
                return self._through(client, request)
            except ResponseHandlingException as error:
                if not isinstance(error.source, httpx.ConnectError | httpx.ConnectTimeout):
                    raise
        return self._through(last, request)

    def _through(self, client: QdrantClient, request: Callable[[QdrantClient], T]) -> T:
        result = request(client)
        self._clients = [client]
        return result

    def _index_fields(self, collection: str, client: QdrantClient) -> None:
        for field in FILTERED_FIELDS:
            client.create_payload_index(collection, field, models.PayloadSchemaType.KEYWORD)
        self._indexed.add(collection)

    def _create(self, collection: str, dimensions: int, client: QdrantClient) -> None:
        settings = self._settings
        dense = models.VectorParams(
            size=dimensions, distance=models.Distance.DOT, on_disk=settings.on_disk
        )
        sparse = models.SparseVectorParams(
            modifier=models.Modifier.IDF, index=models.SparseIndexParams(on_disk=settings.on_disk)
        )
        try:
            client.create_collection(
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


def _options(network: Network, url: str) -> dict[str, Any]:
    try:
        return network.httpx_options(url)
    except NetworkSettingError as error:
        raise SettingsError(f"{error}.") from None


def _uuid(passage_id: str) -> str:
    return str(uuid.UUID(passage_id))


def _sparse(weights: Mapping[int, float]) -> models.SparseVector:
    return models.SparseVector(indices=list(weights), values=list(weights.values()))


def _any_of(field: str, values: Sequence[str]) -> models.FieldCondition:
    return models.FieldCondition(key=field, match=models.MatchAny(any=list(values)))
