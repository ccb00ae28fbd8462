"""Confluence Data Center."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from ingest.sources.confluence.api import (
    SEARCH,
    Ancestor,
    ConfluenceApi,
    Grantee,
    Item,
    account_of,
    item_of,
    pages_in,
)
from knowledge.errors import HttpError, SourceError


class DataCenter(ConfluenceApi):
    """The API of Confluence Data Center."""

    async def items(self, space: str) -> AsyncIterator[Item]:
        try:  # A search in a space that the token cannot see would just be empty.
            await self.get(f"/rest/api/space/{quote(space)}")
        except HttpError as error:
            if error.status in (403, 404):
                raise SourceError(
                    f"Confluence does not show this token the space {space}."
                ) from None
            raise
        async for row in self.rows(SEARCH, cql=pages_in(space), expand="version,ancestors"):
            if row.get("status", "current") == "current":
                yield item_of(row, space, _parent(row))

    def download_route(self, attachment: Item) -> str:
        return attachment.download

    async def body(self, item: Item) -> Any:
        return await self.get(f"/rest/api/content/{item.id}", expand="body.storage")

    async def ancestor(self, kind: str, key: str) -> Ancestor:
        row = await self.get(f"/rest/api/content/{key}", expand="ancestors")
        return Ancestor(row["title"], _parent(row))

    async def space_readers(self, space: str) -> Sequence[Grantee]:
        try:
            rows = await self.get(f"/rest/api/space/{quote(space)}/permissions")
        except HttpError as error:
            if error.status != 404:
                raise
            return await self._space_readers_before_9_1(space)
        return [
            _subject(row["subject"])
            for row in rows
            if (row["operation"]["operationKey"], row["operation"]["targetType"])
            == ("read", "space")
        ]

    async def _space_readers_before_9_1(self, space: str) -> Sequence[Grantee]:
        call = {"jsonrpc": "2.0", "id": 1, "method": "getSpacePermissionSets", "params": [space]}
        try:
            reply = await self.http.json(
                f"{self.base}/rpc/json-rpc/confluenceservice-v2", json=call
            )
        except HttpError as error:  # Here 401 means that the remote API is off.
            status = 403 if error.status == 401 else error.status
            raise HttpError("Confluence's remote API refused.", status, error.explanation) from None
        readers = []
        for each in reply["result"]:
            for row in each["spacePermissions"] if each["type"] == "VIEWSPACE" else ():
                if row.get("userName"):
                    user = await self.get("/rest/api/user", username=row["userName"])
                    readers.append(Grantee("user", account_of(user)))
                else:
                    group = row.get("groupName")
                    readers.append(
                        _subject({"type": "group" if group else "anonymous", "name": group})
                    )
        return readers

    async def group_name(self, group: Grantee) -> str:
        return group.id

    def members(self, group: Grantee) -> AsyncIterator[Any]:
        return self.rows(
            f"/rest/api/group/{quote(group.name, safe='')}/member", by_offset=True, limit=200
        )

    async def user(self, account: str) -> Any:
        return await self.get("/rest/api/user", key=account, expand="status")

    async def user_with_address(self, account: str) -> Any:
        """Some versions give the address only in the profile that their mobile app reads."""
        user = await self.user(account)
        if not user.get("email") and user.get("username"):
            with suppress(HttpError):
                route = f"/rest/mobile/1.0/profile/{quote(user['username'], safe='')}"
                user["email"] = (await self.get(route)).get("email")
        return user


def _subject(named: Mapping[str, Any]) -> Grantee:
    match named.get("type"):
        case "user":
            return Grantee("user", account_of(named))
        case "group":
            return Grantee("group", named["name"], named["name"])
        case "anonymous":  # Whether the site itself lets anonymous readers in cannot be seen.
            return Grantee("class", "anonymous", "anonymous")
    return Grantee("unknown", str(named.get("type")))


def _parent(row: Mapping[str, Any]) -> tuple[str, str] | None:
    return ("page", str(row["ancestors"][-1]["id"])) if row["ancestors"] else None
