"""Confluence as a source: pages, blog posts and attachments, chosen by space."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace

from ingest.formats import Page, files, isolated, storage
from ingest.sources import Entry, SourceContext, document_of
from ingest.sources.confluence.api import Item, user_of
from ingest.sources.confluence.cloud import Cloud
from ingest.sources.confluence.datacenter import DataCenter
from ingest.sources.confluence.permissions import Permissions
from ingest.sources.confluence.settings import ConfluenceSettings
from ingest.sources.http import for_one_document
from knowledge.access import Rule
from knowledge.catalog.grants import Account
from knowledge.document import Document, digest
from knowledge.errors import GoneError, HttpError


class Confluence:
    def __init__(self, settings: ConfluenceSettings, context: SourceContext) -> None:
        self._name = context.name
        self._settings = settings
        self._api = (Cloud if settings.is_cloud else DataCenter)(settings, context)
        self._items: dict[str, Item] = {}
        self._rules: dict[tuple[str, str], Rule] = {}
        self._names = {"": ""}

    async def list(self) -> AsyncIterator[Entry | Account]:
        """Versions are compared, never times, so no time zone can hide an edit."""
        api, settings = self._api, self._settings
        await api.sign_in()
        for space in settings.spaces:
            self._items |= {item.id: item async for item in api.items(space)}
        skipped = await api.labelled(settings.skip_labels) if settings.skip_labels else set()
        wanted = {key: item for key, item in self._items.items() if key not in skipped}
        permissions = Permissions(self._name, api, self._items)
        grants = await permissions.grants(wanted.values())
        if settings.attachments:
            async for file in api.attachments(dict(wanted)):
                if file.parent and files.is_supported(file.title) and file.id not in skipped:
                    wanted[file.id] = self._items[file.id] = file
                    grants[file.id] = grants[file.parent[1]]
        self._rules = {(item.space, item.title): grants[key].rule for key, item in wanted.items()}
        for key, item in wanted.items():
            path = permissions.path(item)
            yield Entry(key, digest(item.version, item.link, item.title), path, grants[key])
        async for account in permissions.accounts():
            yield account

    async def fetch(self, entry: Entry) -> Document:
        item = self._items[entry.id]
        with for_one_document():
            page = await (self._attachment if item.kind == "attachment" else self._page)(item)
            page = replace(page, author=await self._name_of(item.owner))
        return document_of(
            page, self._name, item.id, self._settings.site + item.link, item.edited_at
        )

    async def aclose(self) -> None:
        await self._api.http.aclose()

    async def _page(self, item: Item) -> Page:
        content = await self._api.body(item)
        if content["status"] != "current":  # A trashed page still answers 200.
            raise GoneError("it is gone")
        text = content["body"]["storage"]["value"]
        files.check_length(text)
        names = {each: await self._name_of(each) for each in storage.mentioned(text)}
        settings, own = self._settings, self._rules[item.space, item.title]

        def is_secret(space: str, title: str) -> bool:
            """True if some reader of this page may be barred from that one."""
            other = self._rules.get((space, title), own)
            return not other or not other <= own

        setting = storage.Setting(
            settings.site, item.space, item.title, item.id, settings.is_cloud, names, is_secret
        )
        return Page(await asyncio.to_thread(storage.to_markdown, text, setting), item.title)

    async def _attachment(self, item: Item) -> Page:
        files.check_size(item.size)
        reply = await self._api.http.request(self._api.base + self._api.download_route(item))
        return replace(await isolated.parse(item.title, reply.body), title=item.title)

    async def _name_of(self, account: str) -> str:
        if account not in self._names:
            try:
                self._names[account] = user_of(await self._api.user(account)).name
            except HttpError:
                self._names[account] = ""
        return self._names[account]
