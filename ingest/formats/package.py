"""The zip files of XML in which Microsoft Office and LibreOffice save. Names ignore namespaces."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from lxml import etree

from knowledge.errors import FormatError

Element = Any  # lxml's elements have no public type.

MAX_UNPACKED_BYTES = 250 * 2**20
OLD_OFFICE = b"\xd0\xcf\x11\xe0"

_SAFELY: dict[str, Any] = {"resolve_entities": False, "remove_comments": True, "remove_pis": True}


class Package:
    """One such file, whose parts are read by name."""

    def __init__(self, data: bytes) -> None:
        if data.startswith(OLD_OFFICE):  # Office wraps an encrypted file in its old container.
            raise FormatError("it is locked with a password, or is in an old Office format")
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._names = {each.lower(): each for each in self._zip.namelist()}
        self.size = sum(each.file_size for each in self._zip.infolist())
        if self.size > MAX_UNPACKED_BYTES:
            limit = MAX_UNPACKED_BYTES // 2**20
            raise FormatError(f"it unpacks to more than the limit of {limit} MB")
        if first(self.xml("META-INF/manifest.xml"), "file-entry/encryption-data") is not None:
            raise FormatError("it is locked with a password")

    def xml(self, part: str) -> Element | None:
        if part.lower() not in self._names:
            return None
        return parsed(self._zip.read(self._names[part.lower()]))

    def stream(self, part: str, *names: str) -> Iterator[Element]:
        """The elements of these names, one by one, for a part too large to hold whole."""
        with self._zip.open(self._names[part.lower()]) as file:
            tags = [f"{{*}}{each}" for each in names]
            for _, element in etree.iterparse(file, tag=tags, **_SAFELY):
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]

    def count(self, part: str, *tags: bytes) -> int:
        """How often these tags occur, or a few times less. It is far quicker than to parse them."""
        with self._zip.open(self._names[part.lower()]) as file:
            pieces = iter(lambda: file.read(2**22), b"")
            return sum(piece.count(each) for piece in pieces for each in tags)

    def targets(self, part: str) -> dict[str, str]:
        """The parts and addresses that a part refers to, by id and also by kind."""
        folder, file = posixpath.split(part)
        found = {}
        for each in children(self.xml(f"{folder}/_rels/{file}.rels".lstrip("/")), "Relationship"):
            target = each.get("Target", "")
            if each.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join(folder, unquote(target))).lstrip("/")
            found[each.get("Id")] = found[each.get("Type", "").rpartition("/")[2]] = target
        return found

    @property
    def author(self) -> str:
        facts = self.xml("docProps/core.xml")
        creator = first(facts, "creator") if facts is not None else None
        if creator is None:
            creator = first(self.xml("meta.xml"), "meta/initial-creator")
        return "" if creator is None else (creator.text or "").strip()


def parsed(xml: bytes) -> Element:
    return etree.fromstring(xml, etree.XMLParser(**_SAFELY))


def name(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def first(element: Element | None, path: str) -> Element | None:
    """The first element at a path such as "pPr/numPr"."""
    return None if element is None else element.find(_in_any_namespace(path))


def children(element: Element | None, path: str) -> list[Element]:
    return [] if element is None else list(element.iterfind(_in_any_namespace(path)))


def descendants(element: Element | None, wanted: str) -> list[Element]:
    return [] if element is None else list(element.iter(f"{{*}}{wanted}"))


def attribute(element: Element | None, wanted: str = "val") -> str:
    """Its value, or "" if the element or the attribute is missing."""
    pairs = () if element is None else element.items()
    return next((value for key, value in pairs if key.rpartition("}")[2] == wanted), "")


def number(element: Element | None, wanted: str = "val", default: int = 0) -> int:
    written = attribute(element, wanted)
    return int(written) if written.removeprefix("-").isdecimal() else default


def is_on(element: Element | None) -> bool:
    """For a switch such as <w:strike/>, which is on unless its value says otherwise."""
    return element is not None and attribute(element) not in ("0", "false", "off", "none")


def _in_any_namespace(path: str) -> str:
    return "{*}" + path.replace("/", "/{*}")
