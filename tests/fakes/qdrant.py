"""Qdrant's REST routes in front of qdrant-client's local mode."""

import json
import re
import warnings
from collections import defaultdict

from aiohttp import web
from qdrant_client import QdrantClient, models

from tests.fakes.loopback import Loopback


class FakeQdrant(Loopback):
    def __init__(self):
        super().__init__()
        self.store = QdrantClient(":memory:")
        self.requests = []
        self.indexed = defaultdict(set)
        """By collection. As in Qdrant Cloud's strict mode, only these fields may be filtered."""

    async def handle(self, request):
        _, area, name, *rest = f"{request.path}/".replace("//", "/").split("/")
        rest = list(filter(None, rest))
        if area != "collections":
            return web.Response(status=404)
        route = (request.method, "/".join(rest))
        body = await request.json() if request.can_read_body else None
        self.requests.append((*route, body))
        if (fault := await self.fault(route[1])) is not None:
            return fault
        if self.store.collection_exists(name) == (route == ("PUT", "")):
            status, error = 404, f"Not found: Collection `{name}` doesn't exist!"
            if route == ("PUT", ""):
                status, error = 409, f"Wrong input: Collection `{name}` already exists!"
            return web.json_response({"status": {"error": error}, "time": 0}, status=status)
        if lacking := set(re.findall(r'"key": "(\w+)"', json.dumps(body))) - self.indexed[name]:
            error = f'Bad request: Index required but not found for "{min(lacking)}"'
            return web.json_response({"status": {"error": error}}, status=400)
        result = self._run(name, route, body)
        dumped = result if isinstance(result, bool) else result.model_dump(mode="json")
        return web.json_response({"result": dumped, "status": "ok", "time": 0})

    def _run(self, name, route, body):
        match route:
            case "PUT", "":
                wanted = models.CreateCollection(**body)
                return self.store.create_collection(name, wanted.vectors, wanted.sparse_vectors)
            case "DELETE", "":
                self.indexed.pop(name, None)
                return self.store.delete_collection(name)
            case "PUT", "index":
                self.indexed[name].add(body["field_name"])
                with warnings.catch_warnings(action="ignore"):  # Local mode has no payload indexes.
                    return self.store.create_payload_index(name, **body)
            case "PUT", "points":
                return self.store.upsert(name, models.PointsList(**body).points)
            case "POST", "points/delete":
                return self.store.delete(name, models.FilterSelector(**body))
            case "POST", "points/count":
                return self.store.count(name, models.CountRequest(**body).filter)
            case "POST", "points/query":
                return self.store.query_batch_points(name, [models.QueryRequest(**body)])[0]
        raise web.HTTPNotImplemented
