"""A folder of files, or a zip file of one."""

import asyncio
import os
import stat
import zlib
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import islice, starmap
from pathlib import Path
from typing import ClassVar
from zipfile import ZipInfo

from ingest.formats import Page, files
from ingest.sources import codeowners, wikilinks
from ingest.sources.aliases import Aliases
from ingest.sources.archive import Archive
from ingest.sources.codeowners import CodeOwners
from ingest.sources.dates import Dates, repository_of
from ingest.sources.documents import document_of
from ingest.sources.exports import Export
from ingest.sources.once import Once
from ingest.sources.protocols import Entry, Gone, Skipped, SourceContext, Unlisted
from ingest.sources.settings import SourceSettings, UrlTemplate, filled_in
from ingest.sources.wikilinks import Targets
from knowledge.access import EVERYONE, Principal
from knowledge.document import Document
from knowledge.errors import DocumentError, SourceError
from knowledge.settings import LocalPath

_ENTRIES_PER_STEP = 500
_BYTES_IN_A_FINGERPRINT = 4096


class FolderSettings(SourceSettings):
    """The settings of a source with `type = "folder"`."""

    shapes_documents: ClassVar[set[str]] = {"url"}

    type: str = "folder"
    path: LocalPath
    url: UrlTemplate | None = None
    readers: tuple[Principal, ...] = (EVERYONE,)

    @property
    def location(self) -> str:
        return str(self.path)

    @property
    def reads_from(self) -> tuple[str, ...]:
        return self.path.parts

    @property
    def has_links(self) -> bool:
        return self.url is not None

    def open(self, context: SourceContext) -> "Folder | ZippedFolder":
        return (ZippedFolder if is_a_zip_file(self.path) else Folder)(context.name, self)

    def url_of(self, name: str) -> str:
        return filled_in(self.url, name) if self.url else (self.path / name).as_uri()


def is_a_zip_file(path: Path) -> bool:
    return files.suffix(path.name) == ".zip" and os.path.isfile(path)  # noqa: PTH113 (never raises)


class Folder:
    """Reads the files in a folder and in all folders under it."""

    def __init__(self, name: str, settings: FolderSettings) -> None:
        self._name = name
        self._settings = settings
        self._root = settings.path
        self._export = Export(self._names_in, lambda name: self._read(name)[0])
        self._survey = Once(lambda: asyncio.to_thread(self._take_survey))

    async def list(self) -> AsyncIterator[Entry | Unlisted | Gone | Skipped]:
        found = (
            _in_its_export(each, self._export, self._settings) if isinstance(each, Entry) else each
            for each in self._all()
        )
        try:
            while batch := await asyncio.to_thread(tuple, islice(found, _ENTRIES_PER_STEP)):
                for each in batch:
                    yield each
        except OSError as error:
            raise SourceError(
                f"The folder {self._root} cannot be read ({error.strerror}). Check its `path`."
            ) from error

    async def fetch(self, entry: Entry) -> Document:
        data, facts = await asyncio.to_thread(self._read, entry.id)
        page = await self._export.read(entry.id, data)
        dates, targets = await self._survey()
        page = _with_wikilinks(page, entry.id, targets, self._settings)
        page = replace(page, author=page.author or entry.details or "")
        edited = page.updated_at or await asyncio.to_thread(dates.of, entry.id, data, facts)
        return document_of(page, self._name, entry.id, self._settings.url_of(entry.id), edited)

    async def aclose(self) -> None:
        """Nothing to close."""

    def _all(self) -> Iterator[Entry | Unlisted | Gone | Skipped]:
        """A link may stand anywhere. So if there are any, linked files are listed once more."""
        links: dict[str, str] = {}
        owners_of = self._code_owners()

        def owned(entry: Entry) -> Entry:
            owners = owners_of(entry.id)
            return (
                replace(entry, version=f"{entry.version}:{owners}", details=owners)
                if owners
                else entry
            )

        for each in self._walk(self._root, "", links):
            yield owned(each) if isinstance(each, Entry) else each
        aliases = Aliases(links.items())
        for each in self._walk(self._root, "", {}) if links else ():
            if isinstance(each, Entry):
                real = os.path.relpath(os.path.realpath(self._root / each.id), self._root)
                if others := tuple(path for path in aliases.of(real) if path != each.path):
                    yield replace(owned(each), aliases=others)

    def _code_owners(self) -> Callable[[str], str]:
        root = repository_of(self._root) or self._root
        for place in codeowners.PLACES:
            with suppress(OSError):
                owners = CodeOwners((root / place).read_bytes())
                return lambda name: owners.of(str(self._root.relative_to(root) / name))
        return lambda _: ""

    def _take_survey(self) -> tuple[Dates, Targets]:
        """A file's date and its links depend on the other files."""
        modified: dict[str, float] = {}
        with suppress(OSError):
            for each in self._walk(self._root, "", {}):
                if isinstance(each, Entry | Skipped) and not self._settings.excludes(each.path):
                    with suppress(OSError):
                        modified[each.path] = (self._root / each.path).stat().st_mtime
        linkable = filter(self._settings.is_open_to_all_its_readers, modified)
        return Dates(self._root, modified.values()), Targets(linkable)

    def _walk(
        self, folder: Path, prefix: str, links: dict[str, str]
    ) -> Iterator[Entry | Unlisted | Gone | Skipped]:
        """List a folder. Note in `links`, by path, where each link inside the source leads."""
        for file in sorted(folder.iterdir()):
            name = prefix + os.fsencode(file.name).decode(errors="replace")
            if file.name.startswith((".", "~$")):
                continue
            self._note_link(file, name, links)
            if self._settings.excludes(name):
                yield Gone(name)
                yield from self._excluded(file, name, links)
                continue
            try:
                if self._is_alias(file):
                    continue
                if not (file.is_dir() or files.is_supported(name)):
                    yield Skipped(name)
                    continue
                if file.is_dir():
                    name += "/"
                if file.is_symlink() and not file.resolve().is_relative_to(self._root):
                    yield Unlisted(name, "it is a link that leads out of the folder")
                elif file.is_dir():
                    yield from self._walk(file, name, links)
                elif name.endswith(file.name):
                    yield _entry(file, name)
                else:
                    yield Unlisted(name, "its name is not valid UTF-8")
            except (OSError, RuntimeError) as error:  # The latter is a loop of links.
                yield Unlisted(name, f"it cannot be read ({getattr(error, 'strerror', error)})")

    def _note_link(self, file: Path, name: str, links: dict[str, str]) -> None:
        if os.path.islink(file):  # noqa: PTH114 (this one never raises)
            target = Path(os.path.realpath(file))
            if target.is_relative_to(self._root):
                links[name] = str(target.relative_to(self._root))

    def _excluded(self, file: Path, name: str, links: dict[str, str]) -> Iterator[Entry]:
        """The sync never fetches these. It needs their names, to notice if one moves out."""
        with suppress(OSError):
            if file.is_symlink() or not name.endswith(file.name):
                return
            if file.is_dir():
                for each in sorted(file.glob("[!.]*")):
                    inner = os.fsencode(each.name).decode(errors="replace")
                    self._note_link(each, f"{name}/{inner}", links)
                    yield from self._excluded(each, f"{name}/{inner}", links)
            elif files.is_supported(name) and self._settings.excludes(name):
                yield _entry(file, name)

    def _is_alias(self, file: Path) -> bool:
        """A link to what is indexed under its own name would get round that name's restriction.

        Links into a hidden folder are followed: that is how Kubernetes mounts files.
        """
        if not file.is_symlink() or not file.exists():
            return False
        target = file.resolve()
        inside = target.is_relative_to(self._root)
        return inside and not str(target.relative_to(self._root)).startswith("..")

    def _names_in(self, folder: str) -> Collection[str]:
        return [each.name for each in (self._root / folder).iterdir()]

    def _read(self, name: str) -> tuple[bytes, os.stat_result]:
        file = self._root / name
        try:
            if not file.is_file():
                raise DocumentError("it is not an ordinary file")
            facts = file.stat()
            files.check_size(facts.st_size)
            return file.read_bytes(), facts
        except OSError as error:
            raise DocumentError(f"it cannot be read ({error.strerror})") from error


class ZippedFolder:
    """Reads the files in a zip file. None has a date of its own: all bear that of the export."""

    def __init__(self, name: str, settings: FolderSettings) -> None:
        self._name = name
        self._settings = settings
        self._closing = ExitStack()
        self._opened = Once(lambda: asyncio.to_thread(self._open))

    async def list(self) -> AsyncIterator[Entry | Gone | Skipped]:
        archive, export, _ = await self._opened()

        def listed(path: str, facts: ZipInfo) -> Entry | Gone | Skipped:
            if not files.is_supported(path):
                return Skipped(path)
            content = f"{facts.file_size}:{facts.CRC}"
            entry = Entry(path, f"{content}:{facts.date_time}", path, fingerprint=content)
            return _in_its_export(entry, export, self._settings)

        for each in await asyncio.to_thread(tuple, starmap(listed, archive.contents())):
            yield each

    async def fetch(self, entry: Entry) -> Document:
        archive, export, targets = await self._opened()
        data = await asyncio.to_thread(archive.read, entry.id)
        page = await export.read(entry.id, data)
        page = _with_wikilinks(page, entry.id, targets, self._settings)
        url = self._settings.url_of(entry.id)
        return document_of(page, self._name, entry.id, url, page.updated_at)

    async def aclose(self) -> None:
        self._closing.close()

    def _open(self) -> tuple[Archive, Export, Targets]:
        archive, settings = Archive(self._settings.path), self._settings
        self._closing.callback(archive.close)
        paths = (path for path, _ in archive.contents() if not settings.excludes(path))
        targets = Targets(filter(settings.is_open_to_all_its_readers, paths))
        return archive, Export(archive.names_in, archive.read), targets


def _in_its_export(entry: Entry, export: Export, settings: FolderSettings) -> Entry | Gone:
    aliases = export.aliases(entry.id)
    # The sync never fetches an excluded entry, but notices if it moves out.
    if excluded := next(filter(settings.excludes, (entry.path, *aliases)), None):
        return replace(entry, path=excluded)
    if export.is_clutter(entry.id):
        return Gone(entry.id)
    return replace(entry, aliases=(*entry.aliases, *aliases)) if aliases else entry


def _with_wikilinks(page: Page, path: str, targets: Targets, settings: FolderSettings) -> Page:
    def address_of(name: str) -> str:
        return settings.url_of(found) if (found := targets.find(name, path)) else ""

    return wikilinks.resolved(page, address_of)


def _entry(file: Path, name: str) -> Entry:
    facts = file.stat()
    opening = b""
    with suppress(OSError):  # The fetch reports it.
        if stat.S_ISREG(facts.st_mode):
            with file.open("rb") as content:
                opening = content.read(_BYTES_IN_A_FINGERPRINT)
    # A copy can keep the size and the modification time, but not the change time.
    version = f"{facts.st_size}:{facts.st_mtime_ns}:{facts.st_ctime_ns}"
    return Entry(name, version, name, fingerprint=f"{facts.st_size}:{zlib.crc32(opening)}")
