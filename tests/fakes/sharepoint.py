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
NO_GROUP = "00000000-0000-0000-0000-000000000000"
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
    is_checked_out: bool = False
    published: list = field(default_factory=list)
    """The texts of its earlier major versions."""
    keeps_drafts: bool = True
    needs_approval: bool = False
    tells_state: bool = True
    """Of a library: Graph gives its files a `publication`."""
    is_classic: bool = False
    """Of a site: it has no library of pages."""
    is_slow: bool = False
    """A request for its role assignments times out."""
    edits: int = 0
    links: list = field(default_factory=list)
    """What Graph lists as its permissions."""
    groups: dict = field(default_factory=dict)
    """Of a site: by number, a name and the login names in it."""
    admins: list = field(default_factory=list)
    read_security: int = 1
    lacks_its_mark: bool = False
    """Graph leaves out its `shared` facet, as it may for an app that only reads."""
    shown_as: str = ""
    """Of a library: its name in the site's language, where that differs from its address."""
    group: str = NO_GROUP
    """Of a site: its Microsoft 365 group."""
    restricted_to: list | None = None
    """Of a site: the groups of its restricted access control, which changes no assignment."""
    barrier: str = ""
    """Of a site: the mode of its information barrier."""

    @property
    def line(self):
        return [self, *(self.parent.line if self.parent else ())]

    @property
    def effective(self):
        return next(each.assigned for each in self.line if each.assigned is not None)

    def above(self, kind):
        return next(each for each in self.line if each.kind == kind)

    def write(self, text):
        if not self.is_draft:
            self.published.append(self.text)
        self.text, self.edits = text, self.edits + 1

    def draft(self, text):
        self.write(text)
        self.is_draft = True

    @property
    def state(self):
        major = len(self.published)
        if self.is_draft and not self.is_checked_out:
            return {"level": "draft", "versionId": f"{major}.1"}
        level = "checkout" if self.is_checked_out else "published"
        return {"level": level, "versionId": f"{major + 1}.0"}


class FakeSharePoint(Loopback):
    def __init__(self, folder):
        super().__init__()
        (folder / "app.pem").write_text(as_pem(private_key()) + certificate())
        (folder / "ca.pem").write_text(certificate())
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.tls.load_cert_chain(folder / "app.pem")
        self.folder, self.items, self.groups, self.owners = folder, {}, {}, {}
        self.users = {name: {} for name in ("ana", "bo", "cy")}
        self.has_full_control = self.marks_sharing = self.is_tenant_admin = True
        """An app under Sites.Selected is refused by the tenant's admin API."""
        self.distribution_lists = set()
        self.known_as = {}
        """By login name, the Entra id that the sites remember, if it is not today's holder's."""
        self._site_users = {}
        self.page_size, self.requests, self.units = 200, Counter(), 0
        self._numbers = itertools.count(1)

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
        area = "personal" if item.line[-1].name in self.users else "sites"
        return f"{self.url}/{area}/" + "/".join(each.name for each in reversed(item.line))

    async def handle(self, request):
        path = request.path
        if path.startswith(f"/{TENANT}/"):
            return await self._sign_in(request)
        if path.startswith("/download/"):
            item, major = self.items[int(path[10:])], int(request.query.get("major", 0))
            return web.Response(text=item.published[major - 1] if major else item.text)
        site, is_rest, route = path.partition("/_api/")
        route = route.removeprefix("web/") or path.removeprefix("/v1.0/")
        call = (
            re.sub(r"\d+|(?<=groups/)[a-z_-]+(?=/[tom])", "*", route)
            if ":" not in route
            else "site"
        )
        call = "_api/site" if is_rest and call == "site" else call
        self.requests[call] += 1
        self.units += (
            5 if is_rest or call.endswith("permissions") else 1 if call.endswith("content") else 2
        )
        assert request.headers["User-Agent"].startswith("NONISV|")
        if (fault := await self.fault(call)) is not None:
            return fault
        how = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if how not in ("certificate", "secret") or (is_rest and not self._may_call(call, how)):
            return web.json_response({"odata.error": {"code": "-2147024891"}}, status=401)
        numbered = [self.items.get(int(each)) for each in re.findall(r"\d+", route)]
        try:
            if call == "SPO.Tenant/sites('*')":
                found = self._site_properties(numbered[0])
            elif is_rest:
                own = next(
                    e
                    for e in self.items.values()
                    if e.kind == "site" and self.address(e) == self.url + site
                )
                found = self._rest(own, call, route, numbered, request.query)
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

    def _may_call(self, call, how):
        """REST takes only a certificate, and tells who may read something only to full control."""
        if call.startswith("SPO.Tenant"):
            return how == "certificate" and self.has_full_control and self.is_tenant_admin
        is_about_people = call.endswith(("RoleAssignments", "users"))
        return how == "certificate" and (self.has_full_control or not is_about_people)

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
                return [self._drive(each) for each in self._in(item, "library")]
            case "sites/*/pages/microsoft.graph.sitePage":
                if item.is_classic:
                    raise KeyError(route)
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
            case "drives/*/items/*/versions":
                return [{"id": item.state["versionId"]}] + [
                    {"id": f"{n}.0"} for n in range(len(item.published), 0, -1)
                ]
            case "drives/*/items/*/versions/*.*/content":
                _, number, major, _ = re.findall(r"\d+", route)
                location = f"{self.url}/download/{number}?major={major}"
                return web.Response(status=302, headers={"Location": location})
            case "drives/*/items/*/permissions":
                return item.links
            case "users":
                return [self._user(name) for name in self.users]
            case "groups/*/owners":
                return [self._user(name) for name in self.owners[route.split("/")[1]]]
            case "groups/*/members" | "groups/*/transitiveMembers":
                name, selected = route.split("/")[1], request.query["$select"].split(",")
                members = self.groups[name] if call.endswith("/members") else self.members_of(name)
                found = (self._group(e) if e in self.groups else self._user(e) for e in members)
                return [{n: e[n] for n in ("@odata.type", *selected) if n in e} for e in found]
        owner = re.fullmatch(r"users/(\w+)@example\.com/drive", route)[1]
        own = next(e for e in self.items.values() if e.kind == "library" and e.parent.name == owner)
        return self._drive(own)

    def _rest(self, site, call, route, numbered, query):
        top = site.line[-1]
        if call.endswith("RoleAssignments"):
            holder = numbered[-1] if numbered else site
            if holder.is_slow or len(holder.effective) > 100 < int(query.get("$top", 101)):
                return web.json_response({"odata.error": {"code": "-2146232060"}}, status=500)
            given = holder.effective[int(query.get("$skip", 0)) :][: int(query.get("$top", 100))]
            return [self._assignment(site, each) for each in given]
        match call:
            case "lists(guid'*')" | "GetFileById('*')/ListItemAllFields/ParentList":
                own = numbered[0] if call.startswith("lists") else site
                facts = {
                    "ReadSecurity": own.read_security,
                    "EnableMinorVersions": own.keeps_drafts,
                    "EnableModeration": own.needs_approval,
                }
                return {name: facts[name] for name in query["$select"].split(",")}
            case "webs":
                return [{"Url": self.address(each)} for each in self._in(site, "site")]
            case "lists(guid'*')/items":
                inside = (e for e in self.items.values() if numbered[0] in e.line[1:])
                return [
                    {"Id": e.number, "HasUniqueRoleAssignments": e.assigned is not None}
                    for e in inside
                ]
            case "_api/site":
                return {
                    "Id": str(top.number),
                    "Url": self.address(top),
                    "GroupId": top.group,
                    "IsRestrictedAccessControlPolicyEnforcedOnSite": top.restricted_to is not None,
                }
            case "siteusers":
                return self._users_of(top, query)
        return [self._site_user(each) for each in top.groups[int(re.search(r"\d+", route)[0])][1]]

    def _users_of(self, site, query):
        """All whom the site collection names. `AadObjectId` comes only when it is selected."""
        given = (
            e for item in self.items.values() if site in item.line for e in item.assigned or ()
        )
        logins = {each[0] if isinstance(each, tuple) else each for each in given}
        logins = logins.union(site.admins, *(inside for _, inside in site.groups.values()))
        found = []
        for login in sorted(each for each in logins if isinstance(each, str)):
            own = self.known_as.get(login, f"id-of-{login.rpartition('|')[2].partition('@')[0]}")
            ids = {"UserId": {"NameId": "10032000aa"}, "AadObjectId": own and {"NameId": own}}
            found.append(self._site_user(login) | ids | {"IsSiteAdmin": login in site.admins})
        selected = query.get("$select", "Id,LoginName,PrincipalType,IsSiteAdmin,UserId").split(",")
        found = [
            e for e in found if e["IsSiteAdmin"] or "IsSiteAdmin" not in query.get("$filter", "")
        ]
        return [{name: each[name] for name in selected} for each in found]

    def _site_user(self, login):
        number = self._site_users.setdefault(login, 100 + len(self._site_users))
        return {"Id": number, "LoginName": login, "PrincipalType": 1 if login[0] == "i" else 4}

    def _site_properties(self, site):
        return {
            "RestrictedAccessControl": site.restricted_to is not None,
            "RestrictedAccessControlGroups": [f"/Guid({e})/" for e in site.restricted_to or ()],
            "IBMode": site.barrier,
        }

    def members_of(self, name):
        """At any depth, through groups of every kind."""
        found = set(self.groups[name])
        while more := set().union(*(self.groups.get(each, ()) for each in found)) - found:
            found |= more
        return found

    def _group(self, name):
        is_for_security = name not in self.distribution_lists
        return {
            "@odata.type": "#microsoft.graph.group",
            "id": name,
            "securityEnabled": is_for_security,
        }

    def _drive(self, library):
        name = library.shown_as or library.name
        return {"id": str(library.number), "name": name, "webUrl": self.address(library)}

    def _assignment(self, site, given):
        who, mask = given if isinstance(given, tuple) else (given, READ)
        if isinstance(who, int):
            member = {"Id": who, "LoginName": site.line[-1].groups[who][0], "PrincipalType": 8}
        else:
            member = self._site_user(who)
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
        state = {"publishingState": page.state}
        return self._described(page) | state | {"name": f"{page.name}.aspx", "title": page.name}

    def _file(self, item, is_hierarchical):
        library, found = item.above("library"), self._described(item)
        ids = {"listId": str(library.number), "listItemId": str(item.number)}
        found["sharepointIds"] = ids | {"siteUrl": self.address(item.above("site"))}
        if (
            self.marks_sharing
            and not item.lacks_its_mark
            and (item.assigned is not None or item is library or not is_hierarchical)
        ):
            found["shared"] = {}
        if item is library:
            return found | {"root": {}, "folder": {}, "name": "root"}
        found |= {
            "parentReference": {"id": str(item.parent.number)},
            item.kind: {},
            "size": len(item.text),
        }
        return found | ({"publication": item.state} if library.tells_state else {})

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
