"""What Cloud and Data Center share: signing in, paging, restrictions and people."""

import base64
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

import structlog

from ingest.formats import timestamp
from ingest.sources.confluence.settings import ConfluenceOptions
from ingest.sources.http import Client
from ingest.sources.protocols import SourceContext
from knowledge.errors import HttpError, SourceError

log = structlog.get_logger()

PAGE_SIZE = 250
SEARCH = "/rest/api/content/search"
# Never those of ancestors: one draft among them fails the whole page of results (CONFCLOUD-77618).
_OWN_RESTRICTIONS = "restrictions.read.restrictions.user,restrictions.read.restrictions.group"
_SMALLEST_PAGE = 25
_BARREN_PAGES = 20


@dataclass(frozen=True, slots=True)
class Item:
    """A page, a blog post or an attachment, as a listing gives it."""

    kind: str
    id: str
    title: str
    space: str
    version: str
    edited_at: float | None
    owner: str
    link: str
    parent: tuple[str, str] | None
    """The kind and id of what it stands under, or is attached to."""
    download: str = ""
    size: int = 0


@dataclass(frozen=True)
class Ancestor:
    """Something that stands above a page: its title, and what stands above it in turn."""

    title: str
    parent: tuple[str, str] | None


@dataclass(frozen=True)
class Grantee:
    """Someone whom a permission names. A "class" is all users of some sort."""

    kind: Literal["user", "group", "class", "unknown"]
    id: str
    name: str = ""


@dataclass(frozen=True)
class User:
    """A Confluence account."""

    id: str
    name: str
    email: str | None
    is_active: bool = True


class ConfluenceApi(ABC):
    """The requests that a sync makes. `Cloud` and `DataCenter` fill in what differs."""

    def __init__(self, settings: ConfluenceOptions, context: SourceContext) -> None:
        token = context.secret(settings.token_env)
        basic = base64.b64encode(f"{settings.user}:{token}".encode()).decode()
        authorization = f"Basic {basic}" if settings.user else f"Bearer {token}"
        self.http = Client(settings, context, {"Authorization": authorization}, [token])
        self.settings = settings
        self.base = settings.site

    @abstractmethod
    def items(self, space: str) -> AsyncIterator[Item]:
        """The space's current pages and blog posts."""

    @abstractmethod
    def download_route(self, attachment: Item) -> str: ...

    @abstractmethod
    async def body(self, item: Item) -> Any:
        """The content's JSON, with its status and its storage format."""

    @abstractmethod
    async def ancestor(self, kind: str, key: str) -> Ancestor:
        """Look up an ancestor that no listing held, such as a folder or a draft."""

    @abstractmethod
    async def space_readers(self, space: str) -> Sequence[Grantee]: ...

    @abstractmethod
    async def group_name(self, group: Grantee) -> str: ...

    @abstractmethod
    def members(self, group: Grantee) -> AsyncIterator[Any]: ...

    @abstractmethod
    async def user(self, account: str) -> Any: ...

    async def user_with_address(self, account: str) -> Any:
        """As `user`, at the cost of more requests where those may find the address."""
        return await self.user(account)

    async def may_read(self, key: str, subject: Grantee) -> bool:
        """Ask the wiki itself whether someone may read a page. Only Cloud needs this."""
        return False

    async def groups(self) -> Sequence[Grantee]:
        """All of the site's groups."""
        rows = self.rows("/rest/api/group", by_offset=True, limit=200)
        return [_group(row) async for row in rows]

    async def sign_in(self) -> None:
        """Check the credentials.

        Confluence may take bad ones as an anonymous visit, whose shorter listing would delete
        pages.
        """
        me = await self.get("/rest/api/user/current")
        if me.get("type") == "anonymous" or not account_of(me):
            raise HttpError(
                "Confluence took the token as anonymous. Check `user` and the token.", 401
            )

    async def get(self, route: str, **params: Any) -> Any:
        return await self.http.json(self.base + route, params)

    async def labelled(self, labels: Sequence[str]) -> set[str]:
        cql = f"label in ({quoted(labels)}) and space in ({quoted(self.settings.spaces)})"
        return {row["id"] async for row in self.rows(SEARCH, cql=cql)}

    async def attachments(self, containers: Mapping[str, Item]) -> AsyncIterator[Item]:
        """Find attachments by a search, since Cloud cannot list just those of one space."""
        cql = f"space in ({quoted(self.settings.spaces)}) and type = attachment order by created"
        async for row in self.rows(SEARCH, cql=cql, expand="version,container"):
            holder = containers.get(str(row.get("container", {}).get("id")))
            if holder and row.get("status", "current") == "current":
                yield item_of(row, holder.space, (holder.kind, holder.id))

    async def restrictions(self, space: str) -> dict[str, Sequence[Grantee]]:
        """By id, as `restriction` gives them, for as many pages as a search tells in full."""
        found: dict[str, Sequence[Grantee]] = {}
        try:
            async for row in self.rows(SEARCH, cql=pages_in(space), expand=_OWN_RESTRICTIONS):
                with suppress(AttributeError, LookupError, TypeError):
                    lists = row["restrictions"]["read"]["restrictions"]
                    if not _lengths_of_full(lists):
                        found[str(row["id"])] = _subjects(lists)
        except HttpError as error:
            log.warning("restrictions are read page by page", space=space, cause=str(error))
        return found

    async def restriction(self, key: str) -> Sequence[Grantee]:
        """Whom this content's own read restriction names. Empty if it has none."""
        subjects: dict[Grantee, None] = {}
        start = 0
        while True:
            route = f"/rest/api/content/{key}/restriction/byOperation/read"
            reply = await self.get(
                route, expand="restrictions.user,restrictions.group", start=start, limit=100
            )
            before, full = len(subjects), _lengths_of_full(reply["restrictions"])
            subjects |= dict.fromkeys(_subjects(reply["restrictions"]))
            if not full or len(subjects) == before:
                return list(subjects)
            start += min(full)

    async def rows(
        self, route: str, *, by_offset: bool = False, **params: Any
    ) -> AsyncIterator[Any]:
        """Every row of a list, once. `by_offset` is for the lists that may leave out `next`."""
        query: dict[str, Any] = {"limit": PAGE_SIZE, **params}
        seen: set[str] = set()
        barren = 0
        while True:
            try:
                reply = await self.get(route, **query)
            except HttpError as error:
                if error.status < 500 or int(query["limit"]) <= _SMALLEST_PAGE:
                    raise
                query["limit"] = max(
                    int(query["limit"]) // 4, _SMALLEST_PAGE
                )  # Large pages time out.
                continue
            before = len(seen)
            for row in reply["results"]:
                if (key := str(row.get("id") or account_of(row) or row)) not in seen:
                    seen.add(key)
                    yield row
            received = int(query.get("start", 0)) + len(reply["results"])
            # Only the link's query is of use: its base may name the site, and not the gateway.
            onward = dict(parse_qsl(urlsplit(reply.get("_links", {}).get("next", "")).query))
            is_full = by_offset and len(reply["results"]) >= reply.get("limit", query["limit"])
            if not (onward or is_full) or (
                len(seen) == before
                and len(seen) >= reply.get("totalSize", 2**62)
                and "cursor" not in onward
            ):
                return
            barren = barren + 1 if len(seen) == before else 0
            if barren > _BARREN_PAGES:
                raise SourceError("One of Confluence's lists did not come to an end.")
            query |= onward
            if "cursor" not in onward:  # Data Center may put too small a start in its link.
                query["start"] = max(received, int(onward.get("start", 0)))


def _group(row: Mapping[str, Any]) -> Grantee:
    return Grantee("group", row.get("id") or row["name"], row.get("name", ""))


def _subjects(lists: Mapping[str, Any]) -> list[Grantee]:
    users = [Grantee("user", account_of(each)) for each in lists["user"]["results"]]
    return [*users, *map(_group, lists["group"]["results"])]


def _lengths_of_full(lists: Mapping[str, Any]) -> list[int]:
    """Of a restriction's two lists, those that may go on."""
    return [
        len(each["results"])
        for each in (lists["user"], lists["group"])
        if len(each["results"]) >= each.get("limit", _SMALLEST_PAGE)
    ]


def item_of(row: Any, space: str, parent: tuple[str, str] | None) -> Item:
    """Read a row of API v1."""
    edit = row["version"]
    return Item(
        kind=row["type"],
        id=str(row["id"]),
        title=row["title"],
        space=space,
        version=f"{edit['number']}:{edit.get('when')}",
        edited_at=timestamp(edit.get("when")),
        owner=account_of(edit.get("by", {})),
        link=row["_links"].get("webui", ""),
        parent=parent,
        download=row["_links"].get("download", ""),
        size=row.get("extensions", {}).get("fileSize") or 0,
    )


def pages_in(space: str) -> str:
    return f"space = {quoted([space])} and type in (page, blogpost) order by created"


def account_of(user: Mapping[str, Any]) -> str:
    return str(user.get("accountId") or user.get("userKey") or "")


def user_of(row: Mapping[str, Any]) -> User:
    is_active = (
        row.get("accountStatus", "active") == "active" and row.get("status") != "deactivated"
    )
    name = row.get("displayName") or row.get("publicName") or ""
    return User(account_of(row), name, (row.get("email") or "").strip().lower() or None, is_active)


def quoted(values: Sequence[str]) -> str:
    return ",".join('"' + each.replace("\\", "\\\\").replace('"', '\\"') + '"' for each in values)
