"""Notion's API: pages, blocks and databases."""

import uuid

from aiohttp import web

from tests.fakes.loopback import Loopback

TOKEN = "ntn_test"
LONG_AGO = "2026-01-01T09:00:00.000Z"


def rich(text):
    return [{"plain_text": text, "href": None, "annotations": {"code": False}}]


class FakeNotion(Loopback):
    def __init__(self):
        super().__init__()
        self.objects, self.children, self.requests = {}, {}, []
        self.most_rows = 10_000
        self.wikis = set()
        """Databases whose queries return the pages nested under their rows too."""

    def block(self, parent, kind, text="", key=None, **body):
        key = key or str(uuid.uuid4())
        self.children[parent].append(
            {"id": key, "type": kind, kind: {"rich_text": rich(text), **body}}
        )
        self.children.setdefault(key, [])
        return key

    def page(self, title, parent=None, **properties):
        key = self._new("page", parent)
        self.objects[key] |= {
            "properties": {"Name": {"type": "title", "title": rich(title)}, **properties},
            "created_by": {"id": "u1"},
            "created_time": f"2026-01-01T09:{len(self.objects):02}:00.000Z",
            "url": f"https://app.notion.com/p/{key.replace('-', '')}",
        }
        return key

    def database(self, title, parent=None):
        key = self._new("database", parent)
        self.objects[key] |= {"title": rich(title), "data_sources": [{"id": key}]}
        return key

    def _new(self, kind, parent):
        key = str(uuid.uuid4())
        is_row = self.objects.get(parent, {}).get("object") == "database"
        above = "data_source_id" if is_row else "page_id" if parent in self.objects else "block_id"
        self.objects[key] = {
            "object": kind,
            "id": key,
            "last_edited_time": LONG_AGO,
            "parent": {"type": above, above: parent},
        }
        self.children[key] = []
        if parent and not is_row:
            self.block(parent, f"child_{kind}", key=key)
        return key

    def _above(self, key):
        if parent := self.objects.get(key, {}).get("parent"):
            return parent[parent["type"]]
        return next(up for up, blocks in self.children.items() if key in (b["id"] for b in blocks))

    def _ancestors(self, key):
        return [above, *self._ancestors(above)] if (above := self._above(key)) else []

    async def handle(self, request):
        self.requests.append(request.path)
        _, _, route, key, *rest = request.path.split("/")
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return _error(401, "unauthorized")
        if "Notion-Version" not in request.headers:
            return _error(400, "missing_version")
        if route == "users":
            return web.json_response({"name": "Ana"})
        key = str(uuid.UUID(key))
        if (fault := await self.fault(key)) is not None:
            return fault
        if key not in (self.children if route == "blocks" else self.objects):
            return _error(404, "object_not_found")
        if route == "blocks" and not rest:
            above = self._above(key)
            kind = "page_id" if above in self.objects else "block_id"
            return web.json_response({"id": key, "parent": {"type": kind, kind: above}})
        if route == "blocks":
            blocks = [
                {**each, "has_children": bool(self.children.get(each["id"]))}
                for each in self.children[key]
            ]
            return _list(blocks, request.query)
        if route == "data_sources":
            query = await request.json()
            since = query.get("filter", {}).get("created_time", {}).get("on_or_after", "")
            rows = [
                each
                for each in self.objects.values()
                if each["parent"].get("data_source_id") == key
                or (key in self.wikis and key in self._ancestors(each["id"]))
            ]
            rows = [each for each in rows if each["created_time"] >= since]
            status = {"type": "incomplete" if len(rows) > self.most_rows else "complete"}
            return _list(rows[: self.most_rows], query, request_status=status)
        if f"{self.objects[key]['object']}s" != route:
            return _error(400, "validation_error")
        return web.json_response(self.objects[key])


def _error(status, code):
    message = {401: "API token is invalid."}.get(status, "Make sure that it is shared.")
    return web.json_response({"object": "error", "code": code, "message": message}, status=status)


def _list(items, query, **more):
    start = int(query.get("start_cursor", 0))
    end = start + 2
    has_more = end < len(items)
    return web.json_response(
        {
            "results": items[start:end],
            "has_more": has_more,
            "next_cursor": str(end) if has_more else None,
            **more,
        }
    )
