"""Google's token endpoint, Drive v3 and the Directory, as their discovery documents describe them.

Where Google's behaviour is unverified, it takes the one that would over-share: a file inside a
folder with limited access lists everyone from above.
"""

import hashlib
import itertools
import json
import re
from collections import Counter
from dataclasses import dataclass, field

import jwt
from aiohttp import web

from tests.fakes.keys import as_pem, private_key
from tests.fakes.loopback import Loopback

ACCOUNT, ADMIN = "footnote@project.iam.gserviceaccount.com", "admin@example.com"
GOOGLE = "application/vnd.google-apps."
FOLDER, DOC = f"{GOOGLE}folder", f"{GOOGLE}document"
_SCOPES = "https://www.googleapis.com/auth/"
_UNITS = {"get": 5, "list": 100, "download": 200}


def user(name, role="reader", **more):
    return {"type": "user", "role": role, "emailAddress": f"{name}@example.com", **more}


def group(name, **more):
    return {**user(name, **more), "type": "group"}


def domain(name="example.com", *, found=True):
    return {"type": "domain", "role": "reader", "domain": name, "allowFileDiscovery": found}


@dataclass(eq=False)
class File:
    id: str
    name: str
    kind: str
    parent: "File | None"
    content: bytes | dict = b""
    """For one of Google's own kinds, by the type that it can be exported as."""
    grants: list = field(default_factory=list)
    is_drive: bool = False
    is_limited: bool = False
    """For a drive, that it is only for its members."""
    is_internal: bool = False
    """For a drive, that it is only for the organisation. Outsiders stay in its permissions."""
    is_trashed: bool = False
    is_hidden: bool = False
    """The account can see neither it nor that it is something's parent."""
    is_only_viewed: bool = False
    is_closed: bool = False
    """A folder with limited access that the account can see, and not open."""
    edits: int = 0

    @property
    def line(self):
        return [self, *(self.parent.line if self.parent else ())]

    def write(self, text):
        self.content, self.edits = {"text/markdown": text.encode()}, self.edits + 1

    def comment(self, *comments):
        """As text, each leaves a mark where it is anchored, and follows the Doc under that mark."""
        marks = [f"[{letter}]" for letter, _ in zip("abcdefgh", comments, strict=False)]
        lines = [self.content["text/markdown"].decode() + "".join(marks)]
        lines += [mark + each for mark, each in zip(marks, comments, strict=True)]
        self.content["text/plain"] = "\n".join(lines).replace("\n", "\r\n").encode("utf-8-sig")


class RefusalError(Exception):
    pass


class FakeDrive(Loopback):
    def __init__(self):
        super().__init__()
        self.files, self.groups, self.users = {}, {}, {}
        self.page_size, self.is_incomplete = 1000, False
        self.delegated = {ADMIN: "admin.directory"}
        """By the person whom it may act as, what the scopes must start with."""
        self.requests, self.units = Counter(), 0
        self._numbers = itertools.count(1)

    def settings(self, folder, **more):
        key = {"client_email": ACCOUNT, "token_uri": f"{self.url}/token"}
        (file := folder / "key.json").write_text(
            json.dumps(key | {"private_key": as_pem(private_key())})
        )
        addresses = {
            "url": f"{self.url}/drive/v3",
            "directory_url": f"{self.url}/admin/directory/v1",
        }
        return {"type": "drive", "key_file": str(file), "admin": ADMIN, **addresses, **more}

    def add(self, name, parent=None, *grants, kind=FOLDER, **facts):
        made = File(f"id{next(self._numbers)}", name, kind, parent, grants=list(grants), **facts)
        self.files[made.id] = made
        return made

    def doc(self, name, parent, *grants, text="Some words.", **facts):
        (made := self.add(name, parent, *grants, kind=DOC, **facts)).write(text)
        return made

    async def handle(self, request):
        path, query = request.path, request.query
        call = re.sub(r"id\d+|[\w.-]+@[\w.-]+", "*", path.partition("/v")[2][2:] or "token")
        call = "link" if path.startswith("/feeds/") else call
        call += "?media" * (query.get("alt") == "media")
        self.requests[call] += 1
        try:
            if isinstance(fault := await self.fault(call), web.Response):
                return fault
            if fault:
                raise RefusalError(*fault)
            if call == "token":
                return self._token(await request.post())
            subject, _, scopes = request.headers.get("Authorization", "")[7:].partition("|")
            if subject not in (ACCOUNT, *self.delegated):
                raise RefusalError(401, "authError")
            key = path.split("/")[4] if path.startswith("/drive/v3/") and "*" in call else ""
            if call == "link":
                found = self.files[query["id"]].content[query["type"]]
            elif path.startswith("/admin/"):
                found = self._directory(subject, scopes, path.split("/")[4:], query)
            else:
                found = self._drive(scopes, call, key, query)
        except RefusalError as error:
            status, reason = error.args
            errors = [{"domain": "global", "reason": reason, "message": "Refused"}]
            body = {"error": {"code": status, "message": "Refused", "errors": errors}}
            return web.json_response(body, status=status)
        if isinstance(found, bytes):
            return web.Response(body=found)
        return web.json_response(
            _only(found, _fields(query["fields"])) if "fields" in query else found
        )

    def _token(self, form):
        assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
        audience = "https://oauth2.googleapis.com/token"
        claims = jwt.decode(
            form["assertion"], private_key().public_key(), ["RS256"], audience=audience, leeway=60
        )
        subject, scopes = claims.get("sub", claims["iss"]), claims["scope"].replace(_SCOPES, "")
        allowed = "" if subject == ACCOUNT else self.delegated.get(subject, "nothing")
        if not all(each.startswith(allowed) for each in scopes.split()):
            said = {"error": "unauthorized_client", "error_description": "Client is unauthorized"}
            return web.json_response(said, status=401)
        return web.json_response({"access_token": f"{subject}|{scopes}", "expires_in": 3600})

    def _drive(self, scopes, call, key, query):
        if "drive.readonly" not in scopes:
            raise RefusalError(403, "insufficientPermissions")
        is_a_list, is_content = (
            call.endswith(("files", "permissions")),
            call.endswith(("media", "export")),
        )
        self.units += _UNITS["list" if is_a_list else "download" if is_content else "get"]
        if call == "files":
            return self._list(query)
        file = self.files.get(key)
        is_flagged = query.get("supportsAllDrives") == "true" or call in (
            "drives/*",
            "files/*/export",
        )
        if not file or file.is_hidden or (file.line[-1].is_drive and not is_flagged):
            raise RefusalError(404, "notFound")
        match call:
            case "drives/*" if file.is_drive:
                limits = {"driveMembersOnly": file.is_limited, "domainUsersOnly": file.is_internal}
                return {"name": file.name, "restrictions": limits}
            case "files/*":
                return self._described(file)
            case "files/*/permissions" if not file.is_only_viewed:
                return self._page("permissions", self._permissions(file), query, 100)
            case "files/*?media" if not file.kind.startswith(GOOGLE):
                return file.content
            case "files/*/export" if query["mimeType"] in file.content:
                if len(data := file.content[query["mimeType"]]) > 10 * 2**20:
                    raise RefusalError(403, "exportSizeLimitExceeded")
                return data
        raise RefusalError(
            *((404, "notFound") if call == "drives/*" else (403, "cannotExportFile"))
        )

    def _list(self, query):
        """Shared drives are left out unless both flags ask for them, and the bin is left in."""
        parent, drive = re.search(r"'(\w+)' in parents", query["q"]), query.get("driveId")
        assert bool(drive) == (query.get("corpora") == "drive")
        if drive and self.files[drive].is_hidden:
            raise RefusalError(403, "teamDriveMembershipRequired")
        with_drives = (
            query.get("supportsAllDrives") == query.get("includeItemsFromAllDrives") == "true"
        )
        found = [
            each
            for each in list(self.files.values())
            if each.parent and not each.is_hidden and (not parent or each.parent.id == parent[1])
            if (
                with_drives and drive in (None, each.line[-1].id)
                if each.line[-1].is_drive
                else not drive
            )
            if not any(at.is_closed for at in each.line[1:])
            if "trashed=false" not in query["q"] or not any(at.is_trashed for at in each.line)
        ]
        page = self._page("files", found, query, 100 if "permissions(" in query["fields"] else 1000)
        return page | {
            "files": [*map(self._described, page["files"])],
            "incompleteSearch": self.is_incomplete,
        }

    def _described(self, file):
        facts = {
            "id": file.id,
            "name": file.name,
            "mimeType": file.kind,
            "modifiedTime": f"2026-01-01T00:00:{file.edits % 60:02}.000Z",
            "webViewLink": f"https://docs.google.com/d/{file.id}/edit",
            "trashed": file.is_trashed,
            "inheritedPermissionsDisabled": file.is_limited,
            "capabilities": {"canShare": not file.is_only_viewed, "canDownload": True},
        }
        facts["capabilities"]["canListChildren"] = file.kind == FOLDER and not file.is_closed
        if isinstance(file.content, dict):
            link = f"{self.url}/feeds/export?id={file.id}&type="
            facts["exportLinks"] = {kind: link + kind for kind in file.content}
        if file.parent and not file.parent.is_hidden:
            facts["parents"] = [file.parent.id]
        if not file.kind.startswith(GOOGLE):
            facts |= {
                "size": str(len(file.content)),
                "md5Checksum": hashlib.md5(file.content).hexdigest(),
            }
        if (top := file.line[-1]).is_drive:
            return facts | {"driveId": top.id, "hasAugmentedPermissions": bool(file.grants)}
        return facts if file.is_only_viewed else facts | {"permissions": self._permissions(file)}

    def _permissions(self, file):
        found = []
        for at in file.line:
            for each in at.grants:
                is_barred = (
                    file.is_limited
                    and at is not file
                    and each["role"] not in ("owner", "organizer")
                )
                details = {"permissionDetails": [{"inherited": at is not file}]}
                found.append(
                    {"id": each.get("emailAddress"), **each, **details}
                    | ({"view": "metadata"} if is_barred else {})
                )
        return found

    def _directory(self, subject, scopes, steps, query):
        needed = "user" if steps == ["users"] else "group.member"
        if subject != ADMIN or f"admin.directory.{needed}.readonly" not in scopes:
            raise RefusalError(403, "forbidden")
        if steps == ["users"]:
            assert query["customer"] == "my_customer"
            users = [
                {"primaryEmail": f"{name}@example.com", **facts}
                for name, facts in self.users.items()
            ]
            return self._page("users", users, query, 500)
        name, _, host = steps[1].partition("@")
        if host != "example.com" or name not in self.groups:
            raise RefusalError(404, "notFound")
        is_deep = query.get("includeDerivedMembership") == "true"
        members = [
            {"type": "CUSTOMER", "id": "C01"}
            if each == "*"
            else {
                "email": each if "@" in each else f"{each}@example.com",
                "type": "GROUP" if each in self.groups else "USER",
            }
            for each in sorted(self.members_of(name) if is_deep else self.groups[name])
        ]
        return {
            key: each for key, each in self._page("members", members, query, 200).items() if each
        }

    def members_of(self, name):
        return set(self.groups[name]).union(
            *(self.members_of(e) for e in self.groups[name] if e in self.groups)
        )

    def _page(self, key, items, query, most):
        start = int(query.get("pageToken", 0))
        end = start + min(
            int(query.get("pageSize") or query.get("maxResults") or 100), most, self.page_size
        )
        return {key: items[start:end]} | ({"nextPageToken": str(end)} if end < len(items) else {})


def _fields(text):
    """Such as "a,b(c)", as a tree."""
    stack, last = [{}], None
    for token in re.findall(r"\w+|[()]", text):
        if token == "(":
            stack.append(stack[-1][last])
        elif token == ")":
            stack.pop()
        else:
            stack[-1][last := token] = {}
    return stack[0]


def _only(value, fields):
    """Google sends only what is asked for."""
    if isinstance(value, list):
        return [_only(each, fields) for each in value]
    if not fields:
        return value
    return {name: _only(value[name], inner) for name, inner in fields.items() if name in value}
