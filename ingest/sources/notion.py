"""Notion's pages and database rows, under named roots.

Its search lags and leaves pages out, so this walks down from the roots. A page whose time stamp
has not moved is not read again, and the page cache remembers its children.
"""

import json
import re
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from ingest.formats import Page, notion_blocks, timestamp
from ingest.sources.http import Client, RemoteSettings, WebAddress, for_one_document
from ingest.sources.page_cache import CachedPage, PageCache
from ingest.sources.protocols import Entry, Gone, OfferedSecret, SourceContext, Unlisted, Webhook
from ingest.sources.webhooks import is_signed
from knowledge.document import Document
from knowledge.errors import GoneError, HttpError, SourceError

_VERSION = "2025-09-03"
_SETTLES_AFTER = 120  # Stamps are rounded down to the minute, so two edits can share one.
_MAX_DEPTH = 30
_CHILDREN = {"child_page": "pages", "child_database": "databases"}


def _id(given: str) -> str:
    found = re.search(r"([0-9a-f]{32})/?$", re.split("[?#]", given)[0].replace("-", "").lower())
    if not found:
        raise ValueError(f'"{given}" is not the address or id of a Notion page or database')
    return found[1]


NotionId = Annotated[str, AfterValidator(_id)]


class NotionSettings(RemoteSettings):
    """The settings of a source with `type = "notion"`."""

    url: WebAddress = "https://api.notion.com"
    roots: tuple[NotionId, ...] = Field(min_length=1)
    exclude_pages: tuple[NotionId, ...] = ()
    token_env: str = "NOTION_TOKEN"

    @property
    def location(self) -> str:
        return " ".join(sorted(self.roots))

    @property
    def leaves_out(self) -> tuple[str, ...]:
        """A page that is another source's root has that source's readers."""
        theirs = (each.roots for each in self._others.values() if isinstance(each, NotionSettings))
        inner = {root for roots in theirs for root in roots} - {*self.roots}
        return tuple(sorted({*self.exclude_pages, *inner}))

    def check_webhook(self, webhook: Webhook) -> bool | OfferedSecret:
        """Notion sends its secret once, unsigned. After that it signs as other services do."""
        if not webhook.secret:
            with suppress(LookupError, TypeError, ValueError, RecursionError):
                return OfferedSecret(str(json.loads(webhook.body)["verification_token"])[:200])
        return is_signed(webhook)

    def open(self, context: SourceContext) -> "Notion":
        return Notion(self, context)


@dataclass(frozen=True)
class _Node:
    route: str
    id: str
    above: str = ""
    """The path of its parent."""
    parents: frozenset[str] = frozenset()
    """The page and blocks, or the database and tables, that it was found in. A root has none."""
    facts: Any = field(default=None, compare=False)


_Visit = tuple[Entry | Unlisted | None, Sequence[_Node]]


class Notion:
    """Reads the pages under the roots. It must read each page to find the pages inside it."""

    def __init__(self, settings: NotionSettings, context: SourceContext) -> None:
        self._name = context.name
        self._settings = settings
        headers = {
            "Authorization": f"Bearer {context.secret(settings.token_env)}",
            "Notion-Version": _VERSION,
        }
        self._http = Client(settings, context, headers)
        self._api = f"{settings.url.rstrip('/').removesuffix('/v1')}/v1"
        self._cache = PageCache(context.folder / "pages", context.purged)
        self._seen = set(settings.leaves_out)
        self._lost: set[str] = set()
        self._names: dict[str, str] = {}

    async def list(self) -> AsyncIterator[Entry | Unlisted | Gone]:
        level: Sequence[_Node] = await self._http.each(self._root, self._settings.roots)
        is_whole = True
        while level:
            visits = await self._http.each(self._visit, level)
            level = [child for _, children in visits for child in children]
            for found in filter(None, (found for found, _ in visits)):
                is_whole &= isinstance(found, Entry)
                yield found
        # The page cache knows what lay under these, even if other parts could not be walked.
        gone = [*self._settings.leaves_out, *self._lost]
        for key in gone:
            yield Gone(key)
            cached = await self._cache.get(key)
            gone += sorted(cached.notes.keys() - {"stamp", *gone}) if cached else ()
        if is_whole:
            await self._cache.keep_only(self._seen - set(self._settings.leaves_out))

    async def fetch(self, entry: Entry) -> Document:
        """A listing has mostly cached the page. If not, it is read now."""
        if not (cached := await self._cache.get(entry.id)):
            with for_one_document():
                facts = await self._get(f"pages/{entry.id}")
                if _is_gone(facts):
                    raise GoneError("it is gone")
                cached = await self._read(entry.id, facts)
        return cached.document(self._name, entry.id)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _root(self, key: str) -> _Node:
        for route in _CHILDREN.values():
            if facts := await self._get(f"{route}/{key}"):
                return _Node(route, key, facts=facts)
        raise SourceError(f"Notion does not show the root {key}. Share it with the integration.")

    async def _visit(self, node: _Node) -> _Visit:
        try:
            facts = node.facts or await self._get(f"{node.route}/{node.id}")
            if _is_gone(facts):
                self._lost.add(node.id)
                return None, ()
            if not await self._stands_where_it_was_found(node, facts) or node.id in self._seen:
                return None, ()
            self._seen.add(node.id)
            return await (self._page if node.route == "pages" else self._database)(node, facts)
        except HttpError as error:
            if error.status == 401:
                raise
            # Nobody knows what lies under it now, so nothing may be deleted.
            return Unlisted(node.id, f"Notion answered {error.outcome}", prefix=""), ()

    async def _stands_where_it_was_found(self, node: _Node, facts: Any) -> bool:
        """A page may have moved. And a wiki's query returns its nested pages too, at any depth.

        Those are read only through their own parents, whose exclusions and paths they inherit.
        """
        for _ in range(_MAX_DEPTH):
            kind = facts["parent"]["type"]
            parent = str(facts["parent"].get(kind)).replace("-", "")
            if not node.parents or parent in node.parents:
                return True
            if kind != "block_id" or not (facts := await self._get(f"blocks/{parent}")):
                break
        return False

    async def _read(self, key: str, facts: Any) -> CachedPage:
        """The page from the cache, or from Notion if its time stamp or properties have moved."""
        edited, heading = facts["last_edited_time"], notion_blocks.properties(facts)
        stamp, cached = f"{edited} {heading}", await self._cache.get(key)
        if cached and cached.is_read_as_now and cached.notes.get("stamp") == stamp:
            return cached
        has_settled = time.time() > (timestamp(edited) or 0) + _SETTLES_AFTER
        children: dict[str, str] = {}
        blocks = await self._blocks(key, (key,), children)
        markdown = f"{heading}\n\n{notion_blocks.to_markdown(blocks)}".strip()
        author = await self._name_of(facts["created_by"]["id"])
        page = Page(markdown, notion_blocks.title_of(facts), author, timestamp(edited))
        cached = CachedPage(page, facts["url"], {"stamp": stamp if has_settled else "", **children})
        await self._cache.put(key, cached)
        return cached

    async def _page(self, node: _Node, facts: Any) -> _Visit:
        cached = await self._read(node.id, facts)
        path = f"{node.above}{notion_blocks.title_of(facts)}"
        found = ((key, *note.split()) for key, note in cached.notes.items() if key != "stamp")
        nodes = [
            _Node(route, key, f"{path}/", frozenset(parents)) for key, route, *parents in found
        ]
        return cached.entry(node.id, path), nodes

    async def _blocks(
        self, key: str, within: tuple[str, ...], children: dict[str, str]
    ) -> Sequence[Any]:
        """Pages and databases among them are noted in `children`, as documents of their own."""
        try:
            blocks = [block async for block in self._results(f"blocks/{key}/children")]
        except HttpError as error:
            if (
                error.status in (400, 404) and len(within) > 1
            ):  # Unshared, or of a kind with no API.
                return []
            raise
        for block in blocks:
            own = block["id"].replace("-", "")
            # A synced copy shows another page's text, and that page has readers of its own.
            is_copy = (block.get("synced_block") or {}).get("synced_from")
            if route := _CHILDREN.get(block["type"]):
                children[own] = " ".join((route, *within))
            elif (
                block.get("has_children")
                and not is_copy
                and own not in within
                and len(within) < _MAX_DEPTH
            ):
                block["children"] = await self._blocks(own, (*within, own), children)
        return blocks

    async def _database(self, node: _Node, facts: Any) -> _Visit:
        above = f"{node.above}{notion_blocks.words(facts['title'])}/"
        tables = facts.get("data_sources", ())
        own = frozenset({node.id, *(_id(table["id"]) for table in tables)})
        nodes = []
        for table in tables:
            async for row in self._rows(table["id"]):
                if row["object"] == "page":
                    nodes.append(_Node("pages", _id(row["id"]), above, own, row))
                else:  # A database inside a wiki.
                    nodes.append(_Node("databases", _id(row["parent"]["database_id"]), above, own))
        await self._cache.put(node.id, CachedPage(Page(""), "", {each.id: "" for each in nodes}))
        return None, nodes

    async def _rows(self, table: str) -> AsyncIterator[Any]:
        """A query ends at 10,000 rows. The next one goes on from the last row's time."""
        query: dict[str, Any] = {"sorts": [{"timestamp": "created_time", "direction": "ascending"}]}
        while True:
            status: dict[str, Any] = {}
            latest = None
            async for row in self._results(f"data_sources/{table}/query", query, status):
                latest = row["created_time"]
                yield row
            if status.get("type") != "incomplete":
                return
            onwards = {"timestamp": "created_time", "created_time": {"on_or_after": latest}}
            if onwards == query.get("filter"):
                raise SourceError("A Notion database has too many rows made in one minute.")
            query["filter"] = onwards

    async def _results(
        self, route: str, query: Any = None, status: Any = None
    ) -> AsyncIterator[Any]:
        place: dict[str, Any] = {"page_size": 100}
        url = f"{self._api}/{route}"
        while True:
            reply = await (
                self._http.json(url, json=query | place) if query else self._http.json(url, place)
            )
            for result in reply["results"]:
                yield result
            if status is not None:
                status.update(reply.get("request_status") or {})
            if not reply["has_more"]:
                return
            if reply["next_cursor"] in (None, place.get("start_cursor")):
                raise SourceError("One of Notion's lists did not come to an end.")
            place["start_cursor"] = reply["next_cursor"]

    async def _name_of(self, user: str) -> str:
        if user not in self._names:
            self._names[user] = (await self._get(f"users/{user}", also_missing=403) or {}).get(
                "name"
            ) or ""
        return self._names[user]

    async def _get(self, route: str, also_missing: int = 400) -> Any:
        """None for what is gone or unshared. Asked for as the wrong kind, an id gives 400."""
        try:
            return await self._http.json(f"{self._api}/{route}")
        except HttpError as error:
            if error.status in (404, also_missing):
                return None
            raise


def _is_gone(facts: Any) -> bool:
    return not facts or any(map(facts.get, ("in_trash", "is_archived", "archived")))
