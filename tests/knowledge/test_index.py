"""One suite for every implementation of the index."""

import json
import os
import shutil
import stat
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx
import jsonschema
import pytest
from aiohttp import web

from knowledge.errors import IndexMissingError, StoreError
from knowledge.index import Point, Probe
from knowledge.index.embedded import EmbeddedIndex
from knowledge.index.server import ServerIndex
from knowledge.index.shared import SharedIndex
from knowledge.network import Network
from tests.company import SHARED
from tests.fakes.loopback import until
from tests.fakes.qdrant import FakeQdrant
from tests.fakes.website import FakeWebsite

NETWORK = Network(os.environ)

A, B, C, D = (letter * 32 for letter in "abcd")
NAME = f"test_{uuid.uuid4().hex}"
POINTS = [
    Point(A, "wiki", "one", "open", [1.0, 0.0], {1: 1.0}),
    Point(B, "wiki", "one", "open", [0.6, 0.8], {2: 1.0}),
    Point(C, "wiki", "two", "secret", [1.0, 0.0], {2: 1.0}),
    Point(D, "other", "one", "open", [0.0, 1.0], {3: 1.0}),
]


@pytest.fixture(
    params=["embedded", "forwarded", "server", pytest.param("live", marks=pytest.mark.live)]
)
def index(request, tmp_path):
    with ExitStack() as stack:
        if request.param == "embedded":
            made = EmbeddedIndex(tmp_path)
        elif request.param == "forwarded":
            deep = tmp_path / ("too-long-for-a-socket" * 6)
            stack.enter_context(closing(SharedIndex(deep))).count(NAME, "wiki")
            made = SharedIndex(deep)
        elif request.param == "server":
            made = ServerIndex(NETWORK, stack.enter_context(FakeQdrant()).url)
        else:
            url = os.environ.get("SCRATCH_QDRANT_URL") or pytest.skip(
                "it needs a Qdrant to write to"
            )
            made = ServerIndex(NETWORK, url, os.environ.get("QDRANT_API_KEY"))
        stack.enter_context(closing(made)).upsert(NAME, POINTS, 2)
        yield made
        made.drop(NAME)


def search(index, dense=(1.0, 0.0), keywords=None, rules=("open",), limit=10, **more):
    probe = Probe(dense and list(dense), keywords or {}, rules, limit, ["other"], **more)
    return dict(index.search(NAME, probe))


def test_neither_half_finds_another_rule_or_source(index):
    assert set(search(index, keywords={2: 1.0, 3: 1.0})) == {A, B}
    assert set(search(index, dense=None, keywords={2: 1.0, 3: 1.0})) == {B}
    assert search(index, keywords={2: 1.0}, rules=()) == {}


def test_passage_with_no_vector_is_found_by_its_keywords_alone(index):
    index.upsert(NAME, [Point(bare := "e" * 32, "wiki", "new", "open", None, {7: 1.0})], 2)
    assert bare not in search(index) and bare in search(index, keywords={7: 1.0})


def test_keywords_add_to_the_dense_score(index):
    assert list(search(index)) == [A, B]
    assert list(search(index, keywords={2: 1.0})) == [B, A]


def test_passage_found_only_by_keywords_keeps_its_dense_score(index):
    crowd = [Point(f"{n:032x}", "wiki", "crowd", "open", [1.0, 0.0], {9: 1.0}) for n in range(20)]
    index.upsert(NAME, crowd, 2)
    keywords_alone = search(index, dense=None, keywords={2: 1.0}, limit=1)[B]
    assert search(index, keywords={2: 1.0}, limit=1)[B] == pytest.approx(keywords_alone + 0.6)


def test_documents_can_be_left_out(index):
    assert set(search(index, rules=("open", "secret"), except_documents=["one"])) == {C}


def test_prune_deletes_only_the_strays_of_the_named_documents(index):
    index.prune(NAME, "wiki", ["one"], [B])
    assert set(search(index, rules=("open", "secret"))) == {B, C}
    index.prune(NAME, "wiki", [], [])
    assert index.count(NAME, "wiki") == 2
    index.prune(NAME, "wiki", None, [])
    assert (index.count(NAME, "wiki"), index.count(NAME, "other")) == (0, 1)


def test_upsert_replaces_a_points_rule(index):
    index.upsert(NAME, [Point(A, "wiki", "one", "secret", [1.0, 0.0], {})], 2)
    assert set(search(index)) == {B}


def test_dropped_collection_is_missing(index):
    index.drop(NAME)
    index.prune(NAME, "wiki", None, [])
    assert index.count(NAME, "wiki") == 0
    with pytest.raises(IndexMissingError):
        search(index)


def test_second_process_takes_over_when_the_owner_leaves(tmp_path):
    with closing(SharedIndex(tmp_path)) as second:
        with closing(SharedIndex(tmp_path)) as owner:
            owner.upsert(NAME, POINTS, 2)
            assert second.count(NAME, "wiki") == 3
            assert stat.S_IMODE((tmp_path / "owner.sock").stat().st_mode) == 0o600
        assert second.count(NAME, "wiki") == 3


def test_server_gets_the_field_indexes_that_an_interrupted_start_left_out():
    with FakeQdrant() as qdrant:
        qdrant.faults["index"].append(500)
        with closing(ServerIndex(NETWORK, qdrant.url)) as first, pytest.raises(StoreError):
            first.upsert(NAME, POINTS, 2)
        with closing(ServerIndex(NETWORK, qdrant.url)) as second:
            assert second.count(NAME, "wiki") == 3


def test_address_without_a_port_reaches_an_ingress(monkeypatch):
    """A test cannot listen on port 80, so what is sent there is passed on to the fake."""
    with FakeQdrant() as qdrant:
        send = httpx.HTTPTransport.handle_request

        def only_port_80(transport, request):
            if request.url.port not in (None, 80):
                raise httpx.ConnectError("Connection refused")
            request.url = request.url.copy_with(port=qdrant.port)
            return send(transport, request)

        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", only_port_80)
        with closing(ServerIndex(NETWORK, "http://127.0.0.1")) as index:
            index.upsert(NAME, POINTS, 2)
            assert set(search(index)) == {A, B}


def test_server_that_restarts_is_used_again():
    with FakeQdrant() as qdrant, closing(ServerIndex(NETWORK, qdrant.url)) as index:
        index.upsert(NAME, POINTS, 2)
        qdrant.stop()
        with pytest.raises(StoreError, match=r"could not be used.*ConnectError"):
            search(index)
        qdrant.start()
        assert set(search(index)) == {A, B}


@pytest.mark.skipif(not SHARED.exists(), reason="needs Qdrant's OpenAPI file")
def test_requests_to_the_server_follow_its_openapi_file():
    spec = json.loads((SHARED / "contracts/qdrant/openapi.json").read_text())
    with FakeQdrant() as qdrant, closing(ServerIndex(NETWORK, qdrant.url)) as index:
        index.upsert(NAME, POINTS, 2)
        search(index, keywords={2: 1.0})
        index.prune(NAME, "wiki", ["one"], [A])
        index.count(NAME, "wiki")
    assert len({route for _, route, _ in qdrant.requests}) == 6
    for method, route, body in qdrant.requests:
        operation = spec["paths"][f"/collections/{{collection_name}}/{route}".rstrip("/")][
            method.lower()
        ]
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        jsonschema.Draft7Validator({**schema, "components": spec["components"]}).validate(body)


def test_rewritten_shard_is_compacted_while_searches_and_writes_go_on(tmp_path, monkeypatch):
    copy, counted = shutil.copytree, []

    def read_and_copy(*arguments, **options):
        if not counted:
            counted.append(ThreadPoolExecutor(1).submit(index.count, NAME, "wiki").result(10))
        return copy(*arguments, **options)

    monkeypatch.setattr(shutil, "copytree", read_and_copy)

    def edition(n):
        return [
            Point(f"{n:016x}{i:016x}", "wiki", str(i), "open", [1.0] * 256, {i: 1.0})
            for i in range(300)
        ]

    def size():
        return sum(each.stat().st_blocks for each in tmp_path.rglob("*"))

    with closing(EmbeddedIndex(tmp_path)) as index:
        for n in range(6):
            index.upsert(NAME, edition(n), 256)
            index.prune(NAME, "wiki", None, [each.id for each in edition(n)])
            assert n or not index.tidy(NAME)
        before = size()
        assert index.tidy(NAME)
        until(lambda: list(tmp_path.glob("*.work-*/new")) or not index.tidy(NAME))
        assert counted == [300]
        index.upsert(NAME, edition(6)[:1], 256)
        index.prune(NAME, "wiki", ["0", "1"], [edition(6)[0].id])
        until(lambda: not index.tidy(NAME))
        assert size() < before / 2
    with closing(EmbeddedIndex(tmp_path)) as index:
        assert index.count(NAME, "wiki") == 299
        assert list(search(index, dense=None, keywords={0: 1.0, 1: 1.0})) == [edition(6)[0].id]


@pytest.mark.parametrize(
    "reply",
    [
        {"status": 404},
        {"status": 404, "text": "default backend - 404"},
        {"text": "<html>Welcome</html>", "content_type": "text/html"},
        {"text": '{"hello": "world"}', "content_type": "application/json"},
    ],
)
def test_address_that_is_no_qdrant_is_not_taken_for_an_empty_index(reply):
    with FakeWebsite() as site, closing(ServerIndex(NETWORK, site.url)) as index:
        for route in ("count", "delete"):
            site.faults[f"/collections/c/points/{route}"].append(web.Response(**reply))
        for call in (lambda: index.count("c", "wiki"), lambda: index.prune("c", "wiki", None, [])):
            with pytest.raises(StoreError, match="does not lead to a working Qdrant"):
                call()
