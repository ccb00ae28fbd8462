"""A zip file, read as the folder that it would unpack to."""

import posixpath
import re
import shutil
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo

from ingest.formats import files
from knowledge.errors import DocumentError, SourceError

_BROKEN = (BadZipFile, EOFError, OSError, ValueError, zlib.error)
_IS_UTF8 = 0x800
_OWN_FOLDER = re.compile(r"Export-[-0-9a-f]{36}[^/]*/")  # Notion names it anew each time.
_MOST_GROWTH = 20  # A zip file is packed already, so it shrinks little inside another.


class Archive:
    """The files in one. Opening it blocks, and so does reading."""

    def __init__(self, file: Path) -> None:
        self._members: dict[str, tuple[ZipFile, ZipInfo]] = {}
        self._folders: defaultdict[str, list[str]] = defaultdict(list)
        with ExitStack() as opened:
            try:
                for part in _parts(opened.enter_context(ZipFile(file)), opened):
                    self._members |= {_path(e): (part, e) for e in part.infolist() if _is_shown(e)}
            except (*_BROKEN, RuntimeError) as error:
                raise SourceError(
                    f"{file} cannot be read as a zip file. Was it downloaded whole?"
                ) from error
            if {"entities.xml", "exportDescriptor.properties"} <= self._members.keys():
                raise SourceError(f"{file} is Confluence's backup. Export the space as HTML.")
            self.close = opened.pop_all().close
        for folder, name in map(posixpath.split, self._members):
            self._folders[folder].append(name)

    def contents(self) -> Iterator[tuple[str, ZipInfo]]:
        return ((path, facts) for path, (_, facts) in self._members.items())

    def names_in(self, folder: str) -> list[str]:
        return self._folders.get(folder, [])

    def read(self, path: str) -> bytes:
        if path not in self._members:
            raise DocumentError("it is no longer in the zip file")
        part, facts = self._members[path]
        files.check_size(facts.file_size)
        try:
            with part.open(facts) as content:
                return content.read(facts.file_size)
        except NotImplementedError as error:
            raise DocumentError("it is packed in a way that is not read") from error
        except RuntimeError as error:
            raise DocumentError("it is locked with a password") from error
        except _BROKEN as error:
            raise DocumentError("its copy in the zip file is damaged") from error


def _parts(outer: ZipFile, opened: ExitStack) -> Iterator[ZipFile]:
    """Notion hands out a zip file that holds only others: "Part-1", "Part-2" and so on."""
    inner = list(filter(_is_shown, outer.infolist()))
    if not all(files.suffix(each.filename) == ".zip" for each in inner):
        yield outer
        return
    for each in inner:
        if each.file_size > each.compress_size * _MOST_GROWTH:
            raise BadZipFile
        copy = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 (the stack closes it)
        with outer.open(each) as content:
            shutil.copyfileobj(content, copy)
        yield opened.enter_context(ZipFile(copy))


def _path(member: ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _IS_UTF8:  # macOS writes UTF-8 without saying so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    path = posixpath.normpath("/" + name.replace("\\", "/")).lstrip("/")
    return path[own.end() :] if (own := _OWN_FOLDER.match(path)) else path


def _is_shown(member: ZipInfo) -> bool:
    is_hidden = any(each.startswith((".", "~$")) for each in _path(member).split("/"))
    return not is_hidden and not member.filename.endswith(("/", "\\"))
