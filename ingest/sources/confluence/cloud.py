"""Confluence Cloud: API v2, and v1 for what v2 lacks."""

import time
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from ingest.formats import timestamp
from ingest.sources.confluence.api import Ancestor, ConfluenceApi, Grantee, Item
from knowledge.errors import HttpError, SourceError

_GATEWAY = "https://api.atlassian.com"


class Cloud(ConfluenceApi):
    """The API of Confluence Cloud."""

    async def sign_in(self) -> None:
        """Check the token. One with scopes works only through Atlassian's gateway."""
        settings = self.settings
        try:
            await super().sign_in()
        except HttpError as error:
            gateway = settings.gateway_url or (settings.is_hosted_by_atlassian and _GATEWAY)
            if error.status not in (401, 403) or not gateway:
                raise
            tenant = await self.http.json(
                f"{settings.site.removesuffix('/wiki')}/_edge/tenant_info"
            )
            self.base = f"{gateway.rstrip('/')}/ex/confluence/{tenant['cloudId']}/wiki"
            await super().sign_in()
        spaces = self.rows("/api/v2/spaces", keys=",".join(settings.spaces))
        self._spaces = {row["key"].lower(): row async for row in spaces}
        if missing := [key for key in settings.spaces if key.lower() not in self._spaces]:
            raise SourceError(f"Confluence does not show this token the space {missing[0]}.")

    async def items(self, space: str) -> AsyncIterator[Item]:
        facts = self._spaces[space.lower()]
        for kind in ("page", "blogpost") if facts.get("status") != "archived" else ():
            # Without a status, a list holds archived pages too.
            async for row in self.rows(f"/api/v2/spaces/{facts['id']}/{kind}s", status="current"):
                if row["status"] == "current":
                    yield _item(kind, row, space)

    def download_route(self, attachment: Item) -> str:
        """The API's route to the file, since the attachment's own link refuses API tokens."""
        _, holder = attachment.parent or ("", "")
        return f"/rest/api/content/{holder}/child/attachment/{attachment.id}/download"

    async def body(self, item: Item) -> Any:
        return await self.get(f"/api/v2/{item.kind}s/{item.id}", **{"body-format": "storage"})

    async def ancestor(self, kind: str, key: str) -> Ancestor:
        row = await self.get(f"/api/v2/{kind}s/{key}")
        return Ancestor(row["title"], _parent(row))

    async def space_readers(self, space: str) -> Sequence[Grantee]:
        rows = self.rows(f"/api/v2/spaces/{self._spaces[space.lower()]['id']}/permissions")
        readers = []
        async for row in rows:
            if (row["operation"]["key"], row["operation"]["targetType"]) == ("read", "space"):
                named = row.get("principal") or {}
                match str(named.get("type")).lower().replace("_", "-"):
                    case "user" | "group" as kind:
                        readers.append(Grantee("user" if kind == "user" else "group", named["id"]))
                    case "access-class":
                        readers.append(Grantee("class", named["id"], named["id"]))
                    case other:
                        readers.append(Grantee("unknown", other))
        return readers

    async def group_name(self, group: Grantee) -> str:
        return str((await self.get("/rest/api/group/by-id", id=group.id))["name"])

    def members(self, group: Grantee) -> AsyncIterator[Any]:
        return self.rows(f"/rest/api/group/{group.id}/membersByGroupId", by_offset=True, limit=200)

    async def user(self, account: str) -> Any:
        return await self.get("/rest/api/user", accountId=account)

    async def may_read(self, key: str, subject: Grantee) -> bool:
        asked = {"subject": {"type": subject.kind, "identifier": subject.id}, "operation": "read"}
        try:
            reply = await self.http.json(
                f"{self.base}/rest/api/content/{key}/permission/check", json=asked
            )
        except HttpError as error:
            if error.status in (400, 404):  # A permission may name someone who is long gone.
                return False
            raise
        return reply["hasPermission"] is True


def _parent(row: Mapping[str, Any]) -> tuple[str, str] | None:
    return (row.get("parentType") or "page", row["parentId"]) if row.get("parentId") else None


def _item(kind: str, row: Any, space: str) -> Item:
    edit = row["version"]
    # A live doc's version may not follow its edits, so it is read again every hour.
    hour = int(time.time() // 3600) if row.get("subtype") == "live" else ""
    return Item(
        kind=kind,
        id=row["id"],
        title=row["title"],
        space=space,
        version=f"{edit['number']}:{edit.get('createdAt')}:{hour}",
        edited_at=timestamp(edit.get("createdAt")),
        owner=row.get("ownerId") or row.get("authorId") or edit.get("authorId") or "",
        link=row.get("_links", {}).get("webui") or "",
        parent=_parent(row),
    )
