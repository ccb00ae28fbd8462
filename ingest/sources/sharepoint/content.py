"""Find the published pages and files of the sites and OneDrives that the settings name."""

from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

from ingest.formats import files, timestamp
from ingest.sources.protocols import Entry, Skipped, Unlisted
from ingest.sources.sharepoint.api import Api
from ingest.sources.sharepoint.settings import SharePointOptions
from ingest.sources.sharepoint.versions import Versions, is_published, major_of, was_never_published
from knowledge.document import digest
from knowledge.errors import HttpError

Found = Entry | Skipped | Unlisted

_ITEM = (
    "id,name,eTag,size,file,folder,root,deleted,parentReference,webUrl,lastModifiedDateTime,"
    "sharepointIds,publication,shared"
)
_WHERE_PERMISSIONS_START = "hierarchicalsharing"
_HOLD_LIBRARY = "/preservationholdlibrary"  # Its address is the same in every language.
_DRAFTS, _UNPROVEN = "drafts", "with permissions of their own"
_ADVICE = {
    403: "the app may not read it. That takes Sites.Read.All, or Sites.Selected on that site",
    404: "it was not found",
    423: "it is locked",
}


@dataclass(frozen=True)
class Content:
    """A page or a file: what `fetch` needs of it, and where its permissions are."""

    route: str
    name: str
    url: str
    edited_at: float | None
    site_url: str
    page_id: str = ""
    size: int = 0
    list_id: str = ""
    list_items: tuple[str, ...] = ()
    """Of a file, its own id in its library's list and then those of the folders above it."""
    routes: tuple[str, ...] = ()
    """The addresses of the same in Graph."""
    owner: str = ""
    """Of a file in a OneDrive, that person's address."""

    @property
    def library(self) -> str:
        """Of a file, its library's address in the REST API."""
        return f"{self.site_url}/_api/web/lists(guid'{self.list_id}')"


@dataclass(frozen=True)
class Finder:
    """Every id starts with that of its site or OneDrive, so one that fails deletes nothing."""

    settings: SharePointOptions
    api: Api
    versions: Versions

    async def everything(self) -> AsyncIterator[Found]:
        places = [(each, self._site_at) for each in self.settings.sites]
        for name, read in (*places, *((each, self._onedrive) for each in self.settings.onedrives)):
            prefix = f"{digest(name.rstrip('/').lower())[:8]}/"
            async for found in _or_unlisted(read(name, prefix), name, prefix):
                yield found

    async def _site_at(self, url: str, prefix: str) -> AsyncIterator[Found]:
        waiting, libraries = [await self._site_named(url)], list[Any]()
        while waiting:
            site = self._site(waiting.pop(0), url, prefix, waiting, libraries)
            async for found in _or_unlisted(site, f"A part of {url}", prefix):
                yield found
        if self.settings.libraries and not any(map(self._is_wanted, libraries)):
            names = ", ".join(dict.fromkeys(f'"{each["name"]}"' for each in libraries)) or "none"
            yield Unlisted(url, f"it has none of the `libraries`, but {names}", f"{prefix}none/")

    async def _site_named(self, url: str) -> Any:
        parts = urlsplit(url)
        path = quote(unquote(parts.path).rstrip("/"))
        return await self.api.get(f"/sites/{parts.hostname}{f':{path}' if path else ''}")

    async def _site(
        self, site: Any, top: str, prefix: str, subsites: list[Any], libraries: list[Any]
    ) -> AsyncIterator[Found]:
        """One site's own content. Its `subsites` and `libraries` are added to those lists."""
        folder = unquote(urlsplit(site["webUrl"]).path).strip("/").removeprefix("sites/") or "root"
        libraries += (drives := await self.api.every(f"/sites/{site['id']}/drives"))
        for drive in filter(self._is_wanted, drives):
            library, its_prefix = self._library(drive, folder, prefix), f"{prefix}{drive['id']}/"
            async for found in _or_unlisted(library, f"A library of {top}", its_prefix):
                yield found
        if self.settings.full_control:
            its_prefix = f"{prefix}{digest('/sites/' + site['id'])[:8]}/"
            pages = self._pages(site, folder, its_prefix)
            async for found in _or_unlisted(pages, f"The pages of {top}", its_prefix):
                yield found
            subsites += await self._subsites(site)

    async def _pages(self, site: Any, folder: str, prefix: str) -> AsyncIterator[Found]:
        route, url = f"/sites/{site['id']}", site["webUrl"]
        try:
            pages = await self.api.every(f"{route}/pages/microsoft.graph.sitePage")
        except HttpError as error:
            if error.status != 404:  # A classic site has no library of pages.
                raise
            return
        has_drafts = bool(pages) and await self.versions.pages_have_drafts(url, pages[0]["id"])
        for page in pages:
            yield _page(page, route, url, f"{folder}/Site Pages", prefix, has_drafts=has_drafts)

    async def _subsites(self, site: Any) -> list[Any]:
        """Graph may refuse to list them where there are many."""
        try:
            return await self.api.every(f"/sites/{site['id']}/sites")
        except HttpError as error:
            if error.status not in (403, 404):
                raise
        webs = await self.api.rest_list(f"{site['webUrl']}/_api/web/webs?$select=Url")
        return [await self._site_named(each["Url"]) for each in webs]

    def _is_wanted(self, library: Any) -> bool:
        """Its name is in the site's language, so the end of its address counts too."""
        wanted = {each.casefold() for each in self.settings.libraries}
        names = library["name"], unquote(library["webUrl"]).rstrip("/").rpartition("/")[2]
        return not wanted or not wanted.isdisjoint(each.casefold() for each in names)

    async def _onedrive(self, person: str, prefix: str) -> AsyncIterator[Found]:
        drive = await self.api.get(f"/users/{quote(person, safe='@')}/drive")
        async for found in self._library(drive, person, prefix):
            if isinstance(found, Entry):
                found = replace(found, details=replace(found.details, owner=person))
            yield found

    async def _library(self, drive: Any, folder: str, prefix: str) -> AsyncIterator[Found]:
        """The Preservation Hold Library keeps deleted files and old versions, and is left out."""
        if drive["webUrl"].rstrip("/").lower().endswith(_HOLD_LIBRARY):
            return
        items = await self._items(drive["id"])
        # An app that only reads may find `shared` on no item, or on all. So REST is asked too.
        marks_sharing = not self.settings.full_control and any(
            "shared" not in each and "root" not in each for each in items.values()
        )
        for item in (each for each in items.values() if "file" in each):
            *line, top = _line(item, items)
            path = "/".join([folder, drive["name"], *(each["name"] for each in reversed(line))])
            if "root" not in top:  # A folder above it was deleted while the library was listed.
                continue
            if was_never_published(item.get("publication")):
                yield Skipped(path, _DRAFTS)
            elif marks_sharing and any("shared" in each for each in line):
                yield Skipped(path, _UNPROVEN)
            elif not files.is_supported(item["name"]):
                yield Skipped(path)
            else:
                yield _file(line, drive["id"], path, prefix)

    async def _items(self, drive: str) -> dict[str, Any]:
        """An item may come twice, and the later counts. If the listing expires, it starts anew."""
        route = f"/drives/{drive}/root/delta?$select={_ITEM}&$top=1000"
        prefer = "" if self.settings.full_control else _WHERE_PERMISSIONS_START
        try:
            listed = await self.api.every(route, prefer=prefer)
        except HttpError as error:
            if error.status != 410:
                raise
            listed = await self.api.every(route, prefer=prefer)
        latest = {each["id"]: each for each in listed}
        return {key: each for key, each in latest.items() if "deleted" not in each}


async def _or_unlisted(part: AsyncIterator[Found], name: str, prefix: str) -> AsyncIterator[Found]:
    try:
        async for found in part:
            yield found
    except HttpError as error:
        if error.status not in _ADVICE:
            raise
        yield Unlisted(name, _ADVICE[error.status], prefix)


def _line(item: Any, items: Mapping[str, Any]) -> Iterator[Any]:
    """The item, and then each folder above it. The listing gives no paths."""
    for _ in items:
        yield item
        if "root" in item or not (item := items.get(item.get("parentReference", {}).get("id"))):
            return


def _file(line: list[Any], drive: str, path: str, prefix: str) -> Entry:
    item, ids = line[0], line[0].get("sharepointIds", {})
    content = Content(
        f"/drives/{drive}/items/{item['id']}",
        item["name"],
        item["webUrl"],
        timestamp(item.get("lastModifiedDateTime")),
        ids.get("siteUrl", ""),
        size=item.get("size", 0),
        list_id=ids.get("listId", ""),
        routes=tuple(f"/drives/{drive}/items/{each['id']}" for each in line),
        list_items=tuple(str(each.get("sharepointIds", {}).get("listItemId", "")) for each in line),
    )
    return Entry(
        f"{prefix}{drive}/{item['id']}",
        digest(item["eTag"], path, content.url),
        path,
        details=content,
    )


def _page(
    page: Any, site: str, site_url: str, folder: str, prefix: str, *, has_drafts: bool
) -> Entry | Skipped:
    """Graph gives only a page's newest text, so under a draft the stored copy must stand in.

    It does for as long as the page's major version, which is then all that the entry goes by.
    """
    path, state = f"{folder}/{page['name']}", page.get("publishingState")
    major = major_of(state) if has_drafts else None
    if not (major or is_published(state)):
        return Skipped(path, _DRAFTS)
    content = Content(
        f"{site}/pages/{page['id']}/microsoft.graph.sitePage",
        page.get("title") or files.name_as_title(page["name"]),
        urljoin(f"{site_url}/", page["webUrl"]),
        timestamp(page.get("lastModifiedDateTime")),
        site_url,
        page_id=page["id"],
    )
    version = digest(major, content.url) if major else digest(page.get("eTag"), content)
    return Entry(f"{prefix}{page['id']}", version, path, details=content)
