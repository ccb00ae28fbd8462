"""Google Drive as a source: Docs, Sheets, Slides and ordinary files."""

import asyncio
import mimetypes
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ingest.formats import Page, files, isolated, timestamp
from ingest.sources.documents import document_of
from ingest.sources.drive.api import ALL_DRIVES, Api
from ingest.sources.drive.people import People
from ingest.sources.drive.permissions import Permissions
from ingest.sources.drive.settings import DriveOptions
from ingest.sources.drive.tree import FOLDER, Item, Tree
from ingest.sources.filing import is_in_an_archive
from ingest.sources.http import for_one_document
from ingest.sources.once import Once
from ingest.sources.protocols import Entry, Skipped, SourceContext, Unlisted
from knowledge.catalog.grants import Account, Grant
from knowledge.document import Document, digest
from knowledge.errors import FormatError, HttpError

_GOOGLE = "application/vnd.google-apps."
_OFFICE = "application/vnd.openxmlformats-officedocument."
# Each is tried in turn, since pictures may make the first too large. CSV would hold only
# a spreadsheet's first sheet.
_EXPORTS = {
    f"{_GOOGLE}document": {".md": "text/markdown", ".txt": "text/plain"},
    f"{_GOOGLE}spreadsheet": {".xlsx": f"{_OFFICE}spreadsheetml.sheet"},
    f"{_GOOGLE}presentation": {
        ".pptx": f"{_OFFICE}presentationml.presentation",
        ".txt": "text/plain",
    },
}
_PICTURE = re.compile(rb"^\[image\d+\]: <?data:.*$|!\[[^\[\]]*\]\[image\d+\]", re.M)
_FIRST_COMMENT = re.compile(rb"^\[a\]", re.M)
_COMMENT_MARK = re.compile(rb"\[[a-z]{1,2}\]")
_CLOSED = (
    "it is a folder with limited access, which the account may not open. Add the account to it, "
    "or put its path into `exclude`"
)
_EXPORT_READING = 2
"""Raise it when something more is cut from exports. Stored Docs and decks are then read again."""


class DriveSettings(DriveOptions):
    """The kind `drive`."""

    def open(self, context: SourceContext) -> "Drive":
        return Drive(self, context)


@dataclass(frozen=True)
class _File:
    """What `fetch` needs of a file."""

    name: str
    kind: str
    size: int
    url: str
    edited_at: float | None
    owner: str

    @classmethod
    def of(cls, item: Item) -> "_File":
        name, kind = item["name"], item["mimeType"]
        if kind not in _EXPORTS and not files.is_supported(name):  # Drive needs no extension.
            name += mimetypes.guess_extension(kind) or "" if not files.suffix(name) else ""
        url = item.get("webViewLink") or f"https://drive.google.com/open?id={item['id']}"
        owner = next((each.get("emailAddress", "") for each in item.get("owners", ())), "")
        return cls(
            name, kind, int(item.get("size", 0)), url, timestamp(item.get("modifiedTime")), owner
        )


class Drive:
    """Lists everything at each sync, since Drive's feed of changes may miss a folder's sharing."""

    def __init__(self, settings: DriveOptions, context: SourceContext) -> None:
        self._name, self._api = context.name, Api(settings, context)
        self._settings, self._tree = settings, Tree(self._api)
        self._listed = Once(lambda: self._tree.read(settings.drives, settings.folders))
        self._people = People(self._name, self._api, may_list_users=bool(settings.admin))
        self._permissions = Permissions(self._name, settings, self._tree, self._people)

    async def list(self) -> AsyncIterator[Entry | Skipped | Unlisted]:
        """A shortcut is left out. Its target is read where it stands, with its own readers."""
        await self._listed()
        for part in self._tree.unlisted:
            yield part
        for folder in self._tree.closed_folders:
            if not self._settings.excludes(f"{self._tree.path(folder)}/any file"):
                yield Unlisted(folder.get("webViewLink") or folder["id"], _CLOSED, prefix="")
        for key, item in self._tree.items.items():
            if item["mimeType"] in (FOLDER, f"{_GOOGLE}shortcut"):
                continue
            file, path = _File.of(item), self._tree.path(item)
            if file.kind.startswith(_GOOGLE) and file.kind not in _EXPORTS:
                yield Skipped(f"{path}.{file.kind.removeprefix(_GOOGLE)}")
            elif file.kind in _EXPORTS or files.is_supported(file.name):
                may_be_text = ".txt" in _EXPORTS.get(file.kind, ())
                content = _EXPORT_READING if may_be_text else item.get("md5Checksum")
                yield Entry(key, digest(file, content, is_in_an_archive(path)), path, details=file)
            else:
                yield Skipped(path)

    async def fetch(self, entry: Entry) -> Document:
        """Its folders' names do not label it, since its readers may not see those folders."""
        file: _File = entry.details
        with for_one_document():
            page = await (self._export if file.kind in _EXPORTS else self._download)(entry.id, file)
        is_old = page.is_deprecated or is_in_an_archive(entry.path)
        page = replace(page, author=file.owner or page.author, is_deprecated=is_old)
        return document_of(page, self._name, entry.id, file.url, file.edited_at)

    async def grants(self, entries: Sequence[Entry]) -> Mapping[str, Grant]:
        await self._listed()
        items = [self._tree.items[each.id] for each in entries if each.id in self._tree.items]
        found = await self._api.http.each(self._permissions.grant, items)
        return {item["id"]: grant for item, grant in zip(items, found, strict=True)}

    async def accounts(self) -> AsyncIterator[Account]:
        for account in await self._people.accounts():
            yield account

    async def aclose(self) -> None:
        await self._api.http.aclose()

    async def _download(self, key: str, file: _File) -> Page:
        files.check_size(file.size)
        data = await self._api.download(f"files/{key}", alt="media", **ALL_DRIVES)
        return await isolated.parse(file.name, data)

    async def _export(self, key: str, file: _File) -> Page:
        failure: Exception = FormatError("Google does not let it be exported")
        for extension, kind in _EXPORTS[file.kind].items():
            try:
                data = await asyncio.to_thread(
                    _cleaned, await self._exported_as(key, kind), extension
                )
                return replace(await isolated.parse(f"export{extension}", data), title=file.name)
            except FormatError as error:
                failure = failure if isinstance(failure, HttpError) else error
            except HttpError as error:
                if error.code == "cannotExportFile":
                    break
                if not _may_be_too_large(error):
                    raise
                failure = error
        raise failure

    async def _exported_as(self, key: str, kind: str) -> bytes:
        """The API exports about 10 MB. The file's own links give more."""
        try:
            return await self._api.download(f"files/{key}/export", mimeType=kind)
        except HttpError as error:
            if not _may_be_too_large(error):
                raise
            found = await self._api.get(f"files/{key}", fields="exportLinks", **ALL_DRIVES)
            if data := await self._api.download_link(found.get("exportLinks", {}).get(kind, "")):
                return data
            if error.status == 500:  # That may also pass.
                raise
        raise FormatError("it is larger than the 10 MB that Google's API exports")


def _may_be_too_large(error: HttpError) -> bool:
    return error.code == "exportSizeLimitExceeded" or error.status == 500


def _cleaned(export: bytes, extension: str) -> bytes:
    """An export without its pictures, and without its comments, which Viewers are not shown.

    In text, each comment leaves a mark such as "[a]", and follows the Doc under that mark. It may
    have many lines, so everything from the first one on is cut. Markdown is not known to hold
    comments, so there a line is taken for one only if its mark also stands further up.
    """
    if extension not in (".md", ".txt"):
        return export
    export = _PICTURE.sub(b"", export)
    start = export.find(b"[a]") + 1 if extension == ".md" else 0
    comments = _FIRST_COMMENT.search(export, start)
    return _COMMENT_MARK.sub(b"", export[: comments.start()]) if comments else export
