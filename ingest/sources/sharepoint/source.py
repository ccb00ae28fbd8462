"""SharePoint and OneDrive as a source."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import replace
from html import escape
from typing import Any

from ingest.formats import Page, files, isolated
from ingest.sources.documents import document_of
from ingest.sources.filing import is_in_an_archive
from ingest.sources.http import for_one_document
from ingest.sources.protocols import Entry, SourceContext
from ingest.sources.sharepoint.api import Api
from ingest.sources.sharepoint.content import Content, Finder, Found
from ingest.sources.sharepoint.people import People
from ingest.sources.sharepoint.permissions import Permissions
from ingest.sources.sharepoint.settings import SharePointOptions
from ingest.sources.sharepoint.versions import Versions, is_published
from knowledge.catalog.grants import Account, Grant
from knowledge.document import Document
from knowledge.errors import GoneError


class SharePointSettings(SharePointOptions):
    """The kind `sharepoint`."""

    def open(self, context: SourceContext) -> "SharePoint":
        return SharePoint(self, context)


class SharePoint:
    """Lists each library anew at each sync, since a folder's move or sharing changes no file."""

    def __init__(self, settings: SharePointOptions, context: SourceContext) -> None:
        self._name, self._settings, self._api = context.name, settings, Api(settings, context)
        self._people = People(self._name, self._api, settings.company_groups)
        self._permissions = Permissions(self._name, settings, self._api, self._people)
        self._versions = Versions(self._api)

    def list(self) -> AsyncIterator[Found]:
        return Finder(self._settings, self._api, self._versions).everything()

    async def fetch(self, entry: Entry) -> Document:
        content: Content = entry.details
        with for_one_document():
            page = await (self._page if content.page_id else self._file)(content)
        page = replace(page, is_deprecated=page.is_deprecated or is_in_an_archive(entry.path))
        return document_of(page, self._name, entry.id, content.url, content.edited_at)

    async def grants(self, entries: Sequence[Entry]) -> Mapping[str, Grant]:
        found = await self._api.http.each(self._permissions.grant, [e.details for e in entries])
        return {entry.id: grant for entry, grant in zip(entries, found, strict=True)}

    async def accounts(self) -> AsyncIterator[Account]:
        for account in await self._people.accounts() if self._settings.full_control else ():
            yield account

    async def aclose(self) -> None:
        await self._api.http.aclose()

    async def _file(self, content: Content) -> Page:
        """Its state is read after its bytes, so that a draft saved meanwhile is noticed."""
        files.check_size(content.size)
        route = content.route
        data = await self._api.download(f"{route}/content")
        state = (await self._api.get(f"{route}?$select=publication")).get("publication")
        if not (version := await self._versions.for_readers(route, state, content.library)):
            raise GoneError("it is a draft")
        if version != route:
            data = await self._api.download(f"{version}/content")
        return await isolated.parse(content.name, data)

    async def _page(self, content: Content) -> Page:
        from ingest.formats import html

        page = await self._api.get(f"{content.route}?$expand=canvasLayout")
        if not is_published(page.get("publishingState")):
            raise GoneError("it is a draft")
        text = "".join(_as_html(page.get("canvasLayout") or {}))
        files.check_length(text)
        return Page(await asyncio.to_thread(html.to_markdown, text, content.url), content.name)


def _as_html(layout: Any) -> Iterator[str]:
    sections = layout.get("horizontalSections") or ()
    columns = [column for each in sections for column in each.get("columns") or ()]
    for column in (*columns, layout.get("verticalSection") or {}):
        for part in column.get("webparts") or ():
            yield part.get("innerHtml") or ""
            processed = (part.get("data") or {}).get("serverProcessedContent") or {}
            for each in processed.get("searchablePlainTexts") or ():
                yield f"<p>{escape(each.get('value') or '')}</p>"
