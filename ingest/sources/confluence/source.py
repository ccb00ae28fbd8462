"""Confluence as a source: pages, blog posts and attachments, chosen by space."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ingest.formats import Page, files, isolated, storage
from ingest.sources.confluence.api import Item, user_of
from ingest.sources.confluence.cloud import Cloud
from ingest.sources.confluence.datacenter import DataCenter
from ingest.sources.confluence.permissions import Permissions
from ingest.sources.confluence.settings import ConfluenceOptions
from ingest.sources.documents import document_of
from ingest.sources.http import for_one_document
from ingest.sources.once import Once
from ingest.sources.protocols import Entry, Skipped, SourceContext
from knowledge.access import Rule
from knowledge.catalog.grants import Account, Grant
from knowledge.document import Document, digest
from knowledge.errors import GoneError, HttpError


class ConfluenceSettings(ConfluenceOptions):
    """The kind `confluence`."""

    def open(self, context: SourceContext) -> "Confluence":
        return Confluence(self, context)


@dataclass(frozen=True)
class _Survey:
    """All the content of the spaces. Restrictions are inherited, so no page can be judged alone."""

    items: Mapping[str, Item]
    grants: Mapping[str, Grant]
    permissions: Permissions
    skipped: Sequence[Skipped]

    @cached_property
    def rules(self) -> dict[tuple[str, str], Rule]:
        """By space and title, which is how one page names another."""
        return {(item.space, item.title): self.grants[key].rule for key, item in self.items.items()}


class Confluence:
    """A source that reports permissions. It signs in, and surveys the spaces, on first need."""

    def __init__(self, settings: ConfluenceOptions, context: SourceContext) -> None:
        self._name = context.name
        self._settings = settings
        self._api = (Cloud if settings.is_cloud else DataCenter)(settings, context)
        self._signed_in = Once(self._api.sign_in)
        self._survey = Once(self._take_survey)
        self._names = {"": ""}

    async def list(self) -> AsyncIterator[Entry | Skipped]:
        """Versions are compared, never times, so no time zone can hide an edit."""
        survey = await self._survey()
        for key, item in survey.items.items():
            version = digest(item.version, item.link, item.title)
            yield Entry(key, version, survey.permissions.path(item), details=item)
        for each in survey.skipped:
            yield each

    async def grants(self, entries: Sequence[Entry]) -> Mapping[str, Grant]:
        known = (await self._survey()).grants
        return {each.id: known[each.id] for each in entries if each.id in known}

    async def accounts(self) -> AsyncIterator[Account]:
        async for account in (await self._survey()).permissions.accounts():
            yield account

    async def fetch(self, entry: Entry) -> Document:
        item: Item = entry.details
        await self._signed_in()
        with for_one_document():
            page = await (self._attachment if item.kind == "attachment" else self._page)(item)
            page = replace(page, author=await self._name_of(item.owner))
        return document_of(
            page, self._name, item.id, self._settings.site + item.link, item.edited_at
        )

    async def aclose(self) -> None:
        await self._api.http.aclose()

    async def _take_survey(self) -> _Survey:
        api, settings = self._api, self._settings
        await self._signed_in()
        items = {item.id: item for space in settings.spaces async for item in api.items(space)}
        skipped = await api.labelled(settings.skip_labels) if settings.skip_labels else set()
        wanted = {key: item for key, item in items.items() if key not in skipped}
        permissions = Permissions(self._name, api, items)
        grants = await permissions.grants(wanted.values())
        unreadable = []
        if settings.attachments:
            async for file in api.attachments(dict(wanted)):
                if not file.parent or file.id in skipped:
                    continue
                if files.is_supported(file.title):
                    wanted[file.id], grants[file.id] = file, grants[file.parent[1]]
                else:
                    page = permissions.path(items[file.parent[1]])
                    unreadable.append(Skipped(f"{page}/{file.title}"))
        return _Survey(wanted, grants, permissions, unreadable)

    async def _page(self, item: Item) -> Page:
        content = await self._api.body(item)
        if content["status"] != "current":  # A trashed page still answers 200.
            raise GoneError("it is gone")
        text = content["body"]["storage"]["value"]
        files.check_length(text)
        names = {each: await self._name_of(each) for each in storage.mentioned(text)}
        # Only a page that includes another needs to know who may read that one.
        rules = (await self._survey()).rules if "include" in text else {}
        settings, own = self._settings, rules.get((item.space, item.title), frozenset())

        def is_secret(space: str, title: str) -> bool:
            """True if some reader of this page may be barred from that one."""
            other = rules.get((space, title), own)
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
