"""Microsoft Entra, Graph and SharePoint's REST API on one HTTPS port, from their documentation."""

import itertools
import re
import ssl
from collections import Counter
from dataclasses import dataclass, field

import jwt
from aiohttp import web

from tests.fakes.keys import as_pem, certificate, private_key
from tests.fakes.loopback import Loopback

TENANT, CLIENT, SECRET = "contoso", "app-id", "a-client-secret"
READ, LIMITED = "138612833", "134287360"
ALL_USERS = f"c:0-.f|rolemanager|spo-grid-all-users/{TENANT}"


def person(name):
    """A sign-in name need not be the address."""
    return f"i:0#.f|membership|{name}@contoso.onmicrosoft.com"


def entra(name):
    return f"c:0t.c|tenant|{name}"


@dataclass(eq=False)
class Item:
    """A site, a library, a folder, a file or a page."""

    number: int
    name: str
    kind: str
    parent: "Item | None"
    assigned: list | None = None
    """None if it inherits. Each is a login name or a site group's number, perhaps with a mask."""
    text: str = "Some words."
    is_draft: bool = False
    edits: int = 0
    links: list = field(default_factory=list)
    """What Graph lists as its permissions."""
    groups: dict = field(default_factory=dict)
    """Of a site: by number, a name and the login names in it."""
    admins: list = field(default_factory=list)
    read_security: int = 1

    @property
    def line(self):
        return [self, *(self.parent.line if self.parent else ())]

    @property
    def effective(self):
        return next(each.assigned for each in self.line if each.assigned is not None)

    def above(self, kind):
        return next(each for each in self.line if each.kind == kind)

    def write(self, text):
        self.text, self.edits = text, self.edits + 1


class FakeSharePoint(Loopback):
    def __init__(self, folder):
        super().__init__()
        (folder / "app.pem").write_text(as_pem(private_key()) + certificate())
        (folder / "ca.pem").write_text(certificate())
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.tls.load_cert_chain(folder / "app.pem")
        self.folder, self.items, self.groups, self.owners = folder, {}, {}, {}
        self.users = {name: {} for name in ("ana", "bo", "cy")}
        self.has_full_control = self.marks_sharing = True
        self.page_size, self.requests, self.units = 200, Counter(), 0
        self._numbers = itertools.count(1)

    @property
    def url(self):
        return f"https://127.0.0.1:{self.port}"

    def settings(self, *sites):
        return {
            "type": "sharepoint",
            "url": f"{self.url}/v1.0",
            "login_url": self.url,
            "tenant": TENANT,
            "client_id": CLIENT,
            "certificate_file": str(self.folder / "app.pem"),
            "ca_file": str(self.folder / "ca.pem"),
            "sites": [self.address(each) for each in sites],
            "units_per_minute": 10**6,
        }

    def add(self, name, kind, parent=None, assigned=None, **facts):
        made = Item(next(self._numbers), name, kind, parent, assigned, **facts)
        self.items[made.number] = made
        return made

    def address(self, item):
        return f"{self.url}/sites/" + "/".join(each.name for each in reversed(item.line))

    async def handle(self, request):
        path = request.path
        if path.startswith(f"/{TENANT}/"):
            return await self._sign_in(request)
        if path.startswith("/download/"):
            return web.Response(text=self.items[int(path[10:])].text)
        site, is_rest, route = path.partition("/_api/web/")
        route = route or path.removeprefix("/v1.0/")
        call = (
            re.sub(r"\d+|(?<=groups/)[a-z_-]+(?=/[to])", "*", route) if ":" not in route else "site"
        )
        self.requests[call] += 1
        self.units += (
            5 if is_rest or call.endswith("permissions") else 1 if call.endswith("content") else 2
        )
        assert request.headers["User-Agent"].startswith("NONISV|")
        if (fault := await self.fault(call)) is not None:
            return fault
        how = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if how not in ("certificate", "secret") or (
            is_rest and not (self.has_full_control and how == "certificate")
        ):
            return web.json_response({"odata.error": {"code": "-2147024891"}}, status=401)
        numbered = [self.items.get(int(each)) for each in re.findall(r"\d+", route)]
        try:
            if is_rest:
                own = next(
                    e
                    for e in self.items.values()
                    if e.kind == "site" and self.address(e) == self.url + site
                )
                found = self._rest(own, call, route, numbered)
            else:
                found = self._graph(request, call, route, numbered)
        except (AttributeError, KeyError, StopIteration):
            return web.json_response(
                {"error": {"code": "itemNotFound", "message": "Not found"}}, status=404
            )
        if isinstance(found, list):
            start = int(request.query.get("skip", 0))
            end, page = start + self.page_size, {"value": found[start : start + self.page_size]}
            following = str(request.url.update_query(skip=end))
            found = page | (
                {f"{'' if is_rest else '@'}odata.nextLink": following} if end < len(found) else {}
            )
        return found if isinstance(found, web.Response) else web.json_response(found)

    async def _sign_in(self, request):
        endpoint = f"{self.url}/{TENANT}/oauth2/v2.0/token"
        if request.method == "GET":
            return web.json_response(
                {
                    "authorization_endpoint": endpoint,
                    "token_endpoint": endpoint,
                    "issuer": f"{self.url}/{TENANT}/v2.0",
                }
            )
        form = await request.post()
        assert (
            form["grant_type"] == "client_credentials" and form["scope"] == f"{self.url}/.default"
        )
        if assertion := form.get("client_assertion"):
            jwt.decode(
                assertion, private_key().public_key(), ["PS256"], audience=endpoint, leeway=60
            )
        if form["client_id"] != CLIENT or not (assertion or form.get("client_secret") == SECRET):
            return web.json_response(
                {"error": "invalid_client", "error_description": "AADSTS7000215"}, status=401
            )
        return web.json_response(
            {"access_token": "certificate" if assertion else "secret", "expires_in": 3600}
        )

    def _graph(self, request, call, route, numbered):
        item = numbered[-1] if numbered else None
        match call:
            case "site":
                wanted = self.url + route.partition(":")[2]
                return self._site(next(e for e in self.items.values() if self.address(e) == wanted))
            case "sites/*/sites":
                return [self._site(each) for each in self._in(item, "site")]
            case "sites/*/drives":
                return [
                    {"id": str(each.number), "name": each.name}
                    for each in self._in(item, "library")
                ]
            case "sites/*/pages/microsoft.graph.sitePage":
                return [
                    self._page(e)
                    for e in self.items.values()
                    if e.kind == "page" and e.above("site") is item
                ]
            case "sites/*/pages/*/microsoft.graph.sitePage":
                side = {
                    "data": {
                        "serverProcessedContent": {
                            "searchablePlainTexts": [{"key": "title", "value": "A <side> note"}]
                        }
                    }
                }
                layout = {
                    "horizontalSections": [
                        {"columns": [{"webparts": [{"innerHtml": f"<p>{item.text}</p>"}]}]}
                    ],
                    "verticalSection": {"webparts": [side]},
                }
                return self._page(item) | (
                    {"canvasLayout": layout} if "$expand" in request.query else {}
                )
            case "drives/*/root/delta":
                is_hierarchical = "hierarchicalsharing" in request.headers.get("Prefer", "")
                inside = [
                    self._file(e, is_hierarchical) for e in self.items.values() if item in e.line
                ]
                selected = request.query["$select"].split(",")
                inside = [{name: e[name] for name in selected if name in e} for e in inside]
                return [
                    {"id": inside[-1]["id"], "deleted": {}},
                    *inside,
                    {"id": "old", "deleted": {}},
                ]
            case "drives/*/items/*":
                return self._file(item, False)
            case "drives/*/items/*/content":
                return web.Response(
                    status=302, headers={"Location": f"{self.url}/download/{item.number}"}
                )
            case "drives/*/items/*/permissions":
                return item.links
            case "users":
                return [self._user(name) for name in self.users]
            case "groups/*/owners":
                return [self._user(name) for name in self.owners[route.split("/")[1]]]
            case "groups/*/transitiveMembers":
                return [
                    {"@odata.type": "#microsoft.graph.group", "id": e}
                    if e in self.groups
                    else self._user(e)
                    for e in sorted(self.members_of(route.split("/")[1]))
                ]
        owner = re.fullmatch(r"users/(\w+)@example\.com/drive", route)[1]
        own = next(e for e in self.items.values() if e.kind == "library" and e.parent.name == owner)
        return {"id": str(own.number), "name": own.name}

    def _rest(self, site, call, route, numbered):
        if call.endswith("/RoleAssignments"):
            return [self._assignment(site, each) for each in numbered[-1].effective]
        match call:
            case "lists(guid'*')":
                return {"ReadSecurity": numbered[0].read_security}
            case "GetFileById('*')/ListItemAllFields/ParentList":
                return {"ReadSecurity": site.read_security}
            case "lists(guid'*')/items":
                inside = (e for e in self.items.values() if numbered[0] in e.line[1:])
                return [
                    {"Id": e.number, "HasUniqueRoleAssignments": e.assigned is not None}
                    for e in inside
                ]
            case "siteusers":
                return [{"LoginName": each, "IsSiteAdmin": True} for each in site.line[-1].admins]
        return [
            {"LoginName": each}
            for each in site.line[-1].groups[int(re.search(r"\d+", route)[0])][1]
        ]

    def members_of(self, name):
        return set(self.groups[name]).union(
            *(self.members_of(e) for e in self.groups[name] if e in self.groups)
        )

    def _assignment(self, site, given):
        who, mask = given if isinstance(given, tuple) else (given, READ)
        if isinstance(who, int):
            member = {"Id": who, "LoginName": site.line[-1].groups[who][0], "PrincipalType": 8}
        else:
            member = {"Id": 99, "LoginName": who, "PrincipalType": 1 if who.startswith("i:") else 4}
        return {
            "Member": member,
            "RoleDefinitionBindings": [
                {"Name": "Lesen", "BasePermissions": {"High": "0", "Low": mask}}
            ],
        }

    def _in(self, parent, kind):
        return [each for each in self.items.values() if each.parent is parent and each.kind == kind]

    def _site(self, site):
        return {"id": str(site.number), "webUrl": self.address(site)}

    def _page(self, page):
        state = {"publishingState": {"level": "draft" if page.is_draft else "published"}}
        return self._described(page) | state | {"name": f"{page.name}.aspx", "title": page.name}

    def _file(self, item, is_hierarchical):
        library, found = item.above("library"), self._described(item)
        ids = {"listId": str(library.number), "listItemId": str(item.number)}
        found["sharepointIds"] = ids | {"siteUrl": self.address(item.above("site"))}
        if self.marks_sharing and (
            item.assigned is not None or item is library or not is_hierarchical
        ):
            found["shared"] = {}
        if item is library:
            return found | {"root": {}, "folder": {}, "name": "root"}
        found |= {
            "parentReference": {"id": str(item.parent.number)},
            item.kind: {},
            "size": len(item.text),
        }
        return found | {"publication": {"level": "draft" if item.is_draft else "published"}}

    def _described(self, item):
        facts = {"id": str(item.number), "name": item.name, "webUrl": self.address(item)}
        return facts | {
            "eTag": f'"{item.number},{item.edits}"',
            "lastModifiedDateTime": "2026-01-02T03:04:05Z",
        }

    def _user(self, name):
        return {
            "@odata.type": "#microsoft.graph.user",
            "id": f"id-of-{name}",
            "mail": f"{name}@example.com",
            "userPrincipalName": f"{name}@contoso.onmicrosoft.com",
            "userType": "Member",
            "accountEnabled": True,
        } | self.users.get(name, {})
