"""Confluence Cloud or Data Center, with the traps of each."""

import base64
import re
from dataclasses import dataclass, field
from urllib.parse import urlencode

from aiohttp import web

from tests.fakes.loopback import Loopback

TOKEN, USER = "wiki-t0ken", "bot@example.com"
STAFF, LICENSED = "staff", "ALL_LICENSED_USERS"


@dataclass
class Content:
    id: str
    title: str
    body: str | bytes
    space: str = "HR"
    kind: str = "page"
    parent: str | None = None
    status: str = "current"
    version: int = 1
    labels: tuple = ()
    readers: set = field(default_factory=set)
    """Its own restriction: names of groups, and "~name" for people."""
    hidden: bool = False
    """The token may not open it."""


class FakeConfluence(Loopback):
    def __init__(self, deployment="cloud"):
        super().__init__()
        self.cloud = deployment == "cloud"
        self.contents = {}
        self.spaces = {"HR": {STAFF}}
        self.groups = {STAFF: {"ana", "bo", "cy"}, "hr": {"ana"}}
        self.hidden_emails, self.deactivated = set(), set()
        self.is_admin = True
        self.scoped_token = self.throttles = self.pages_by_token = self.before_9_1 = False
        self.most_rows = 250
        self.lacks_scope = self.hides_emails_from_rest = False
        self.unsearchable = set()
        """The ids of pages that its search has not indexed yet."""
        self.requests = []

    def settings(self, more=f'company_groups = ["{STAFF}"]'):
        how = (
            f'deployment = "cloud"\nuser = "{USER}"\ngateway_url = "{self.url}/gateway"'
            if self.cloud
            else ""
        )
        spaces = str(list(self.spaces)).replace("'", '"')
        where = f'url = "{self.url}/wiki"\nspaces = {spaces}'
        return f'\n[sources.wiki]\ntype = "confluence"\n{where}\n{how}\n{more}\n'

    def add(self, title, body="", **facts):
        key = f"{'att' * (facts.get('kind') == 'attachment')}{len(self.contents) + 100}"
        self.contents[key] = Content(key, title, body, **facts)
        return self.contents[key]

    def ancestry(self, content):
        return (
            [*self.ancestry(self.contents[content.parent]), content]
            if content.parent
            else [content]
        )

    def count(self, pattern):
        return sum(bool(re.search(pattern, each)) for each in self.requests)

    async def handle(self, request):
        self.requests.append(request.path_qs)
        if request.path == "/_edge/tenant_info":
            return web.json_response({"cloudId": "c1"})
        if request.path.startswith("/media/"):
            return web.Response(body=self.contents[request.path[7:]].body)
        if self.throttles and len(self.requests) % 3 == 0:
            return web.Response(status=429, headers={"Retry-After": "0"})
        gateway, _, route = request.path.partition("/wiki")
        if gateway != "/gateway/ex/confluence/c1" * self.scoped_token:
            return web.Response(status=401)
        basic = f"Basic {base64.b64encode(f'{USER}:{TOKEN}'.encode()).decode()}"
        if request.headers.get("Authorization") != (basic if self.cloud else f"Bearer {TOKEN}"):
            return web.json_response({"type": "anonymous", "results": []})
        if self.lacks_scope:
            said = {"code": 401, "message": "Unauthorized; scope does not match"}
            return web.json_response(said, status=401)
        for pattern in list(self.faults):
            if re.search(pattern, route) and (fault := await self.fault(pattern)) is not None:
                return fault
        for pattern, answer in self._routes():
            if match := re.fullmatch(pattern, route):
                body = await request.json() if request.can_read_body else None
                return web.json_response(answer(*match.groups(), {**request.query, **(body or {})}))
        return web.Response(status=410 if self.cloud else 404)

    def _routes(self):
        yield "/rest/api/user/current", lambda _: self._user("bot")
        yield (
            "/rest/api/user",
            lambda q: self._user(
                (q.get("accountId") or q.get("key") or q["username"]).removeprefix("id-"),
                whole=True,
            ),
        )
        yield "/rest/api/content/search", self._search
        yield r"/rest/api/content/(\w+)/restriction/byOperation/read", self._restriction
        if self.cloud:
            yield (
                "/api/v2/spaces",
                lambda q: self._paged([{"id": f"9{key}", "key": key} for key in self.spaces], q),
            )
            yield (
                r"/api/v2/spaces/9(\w+)/(page|blogpost)s",
                lambda space, kind, q: self._listed(kind, q, space),
            )
            yield "/api/v2/attachments", lambda q: self._listed("attachment", q)
            yield (
                r"/api/v2/spaces/9(\w+)/permissions",
                lambda space, q: self._paged(self._permissions(space), q),
            )
            yield r"/api/v2/(?:page|blogpost|folder)s/(\w+)", self._one
            yield r"/rest/api/content/\w+/child/attachment/(\w+)/download", self._download
            yield r"/rest/api/content/(\w+)/permission/check", self._check
            yield "/rest/api/group", self._groups
            yield "/rest/api/group/by-id", lambda q: {"name": q["id"].removeprefix("g-")}
            yield "/rest/api/group/g-(.+)/membersByGroupId", self._members
        else:
            yield (
                r"/rest/api/space/(\w+)",
                lambda space, _: {} if space in self.spaces else _refuse(web.HTTPNotFound),
            )
            yield (
                r"/rest/api/space/(\w+)/permissions",
                lambda space, _: (
                    _refuse(web.HTTPNotFound) if self.before_9_1 else self._permissions(space)
                ),
            )
            yield "/rpc/json-rpc/confluenceservice-v2", self._permission_sets
            yield r"/rest/api/content/(\w+)", self._one
            yield r"/download/attachments/(\w+)", self._download
            yield "/rest/api/group/(.+)/member", self._members
            yield r"/rest/mobile/1.0/profile/(\w+)", self._mobile_profile

    def _row(self, content, *, v1=False):
        parent = self.contents.get(content.parent)
        row = {
            "id": content.id,
            "title": content.title,
            "status": content.status,
            "_links": {
                "webui": f"/spaces/{content.space}/pages/{content.id}",
                "download": f"/download/attachments/{content.id}",
            },
        }
        if self.cloud and not v1:
            above = "pageId" if content.kind == "attachment" else "parentId"
            version = {"number": content.version, "createdAt": "2026-12-01T08:00:00.000Z"}
            return {
                **row,
                "version": version,
                "ownerId": "id-ana",
                above: content.parent,
                "parentType": parent and parent.kind,
            }
        # The wiki stands at UTC-8, and its clock has not moved since the last sync.
        version = {
            "number": content.version,
            "when": "2026-12-01T00:00:00.000-08:00",
            "by": self._user("ana"),
        }
        ancestors = [{"id": each.id} for each in self.ancestry(content)[:-1]]
        return {
            **row,
            "type": content.kind,
            "version": version,
            "ancestors": ancestors,
            "container": {"id": content.parent},
        }

    def _visible(self, kinds, spaces, statuses=("current",)):
        return [
            each
            for each in self.contents.values()
            if each.kind in kinds
            and each.space in spaces
            and each.status in statuses
            and not each.hidden
        ]

    def _listed(self, kind, query, space=None):
        statuses = [query["status"]] if "status" in query else ["current", "archived"]
        return self._paged(
            self._visible([kind], [space] if space else self.spaces, statuses), query, self._row
        )

    def _search(self, query):
        named = re.findall(r'"([^"]+)"', query["cql"])
        kinds = re.findall("page|blogpost|attachment", query["cql"]) or [
            "page",
            "blogpost",
            "attachment",
        ]
        rows = [
            each
            for each in self._visible(kinds, named)
            if each.id not in self.unsearchable
            and ("label" not in query["cql"] or set(each.labels) & set(named))
        ]
        expand = query.get("expand", "")
        if "ancestors.restrictions" in expand:
            raise web.HTTPNotFound
        if "restrictions.read.restrictions.user" not in expand:
            return self._paged(rows, query, lambda each: self._row(each, v1=True))

        def with_restrictions(content):
            read = self._restriction(content.id, {"start": 0, "limit": 200})
            return {**self._row(content, v1=True), "restrictions": {"read": read}}

        return self._paged(
            rows, {**query, "limit": min(int(query["limit"]), 50)}, with_restrictions
        )

    def _paged(self, rows, query, shown=lambda row: row):
        if int(query.get("limit", 25)) > 250:
            raise web.HTTPBadRequest
        by_cursor = self.cloud or self.pages_by_token
        start = int(query.get("cursor" if by_cursor else "start", 0))
        end = start + min(int(query.get("limit", 25)), self.most_rows)
        # Data Center's link names too small a start once it has capped a page.
        place = {"cursor": end} if by_cursor else {"start": max(start + 1, end - 3)}
        links = {"next": f"/wrong/base?{urlencode({**query, **place})}"} if end < len(rows) else {}
        return {"results": list(map(shown, rows[start:end])), "_links": links}

    def _content(self, key):
        if key not in self.contents or self.contents[key].hidden:
            raise web.HTTPNotFound
        return self.contents[key]

    def _one(self, key, query):
        wants_body = query.get("body-format") == "storage" or "body.storage" in query.get(
            "expand", ""
        )
        content = self._content(key)
        return self._row(content) | (
            {"body": {"storage": {"value": content.body}}} if wants_body else {}
        )

    def _download(self, key, _):
        raise web.HTTPFound(f"{self.url}/media/{key}")

    def _user(self, name, *, whole=False):
        user = {
            "type": "known",
            "accountId" if self.cloud else "userKey": f"id-{name}",
            "displayName": name.title(),
        }
        if not self.cloud:
            user["username"] = name
        is_told = self.cloud or (whole and not self.hides_emails_from_rest)
        if is_told and name not in self.hidden_emails:
            user["email"] = f"{name.title()}@Example.com"
        return user | ({"accountStatus": "inactive"} if name in self.deactivated else {})

    def _mobile_profile(self, name, _):
        return {} if name in self.hidden_emails else {"email": f"{name}@example.com"}

    def _groups(self, query):
        start, limit = int(query.get("start", 0)), min(int(query["limit"]), self.most_rows)
        rows = [{"id": f"g-{name}", "name": name} for name in self.groups]
        return {"results": rows[start : start + limit], "limit": limit}

    def _restriction(self, key, query):
        content = self._content(key)
        named = (
            [] if content.kind == "folder" else sorted(content.readers)
        )  # A folder's is not told.
        start, limit = int(query["start"]), min(int(query["limit"]), self.most_rows)
        users = [self._user(each[1:]) for each in named if each[0] == "~"]
        groups = [
            {"name": each} | ({"id": f"g-{each}"} if self.cloud else {})
            for each in named
            if each[0] != "~"
        ]
        lists = {"user": users, "group": groups}
        return {
            "restrictions": {
                kind: {"results": rows[start : start + limit], "limit": limit}
                for kind, rows in lists.items()
            }
        }

    def _permissions(self, space):
        if not self.is_admin:
            raise web.HTTPForbidden if self.cloud else web.HTTPInternalServerError
        rows = []
        for operation, names in (("read", sorted(self.spaces[space])), ("export", ["exporters"])):
            for name in names:
                kind = {"~": "user", "?": "role", "A": "access-class"}.get(name[0], "group")
                key = {"user": f"id-{name[1:]}", "group": f"g-{name}"}.get(kind, name)
                rows.append(
                    {
                        "principal": {"type": kind, "id": key},
                        "operation": {"key": operation, "targetType": "space"},
                    }
                    if self.cloud
                    else {
                        "subject": {"type": kind, "name": name, "userKey": key},
                        "operation": {"operationKey": operation, "targetType": "space"},
                    }
                )
        return rows

    def _permission_sets(self, call):
        names = self.spaces[call["params"][0]]
        rows = [{"userName": each[1:]} if each[0] == "~" else {"groupName": each} for each in names]
        return {"result": [{"type": "VIEWSPACE", "spacePermissions": rows}]}

    def _members(self, group, query):
        start, limit = int(query.get("start", 0)), min(int(query["limit"]), self.most_rows)
        names = sorted(self.groups.get(group, ()))[start : start + limit]
        return {"results": list(map(self._user, names)), "limit": limit}

    def _check(self, key, asked):
        if not self.is_admin:
            raise web.HTTPForbidden
        name = asked["subject"]["identifier"].partition("-")[2]
        if name.startswith("gone"):
            raise web.HTTPNotFound
        held = {name, LICENSED}
        if asked["subject"]["type"] == "user":
            held = {
                LICENSED,
                f"~{name}",
                *(group for group, members in self.groups.items() if name in members),
            }
        layers = [each.readers for each in self.ancestry(self.contents[key]) if each.readers]
        return {
            "hasPermission": all(
                held & layer for layer in [self.spaces[self.contents[key].space], *layers]
            )
        }


def _refuse(error):
    raise error
