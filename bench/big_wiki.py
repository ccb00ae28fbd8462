"""A made-up kind of source, which lists 100,000 documents and who may read them at no cost."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ingest.sources.api import (
    Account,
    Document,
    Entry,
    Grant,
    LocalPath,
    MirrorSettings,
    SourceContext,
    rule,
)

DOCUMENTS, _PEOPLE, _GROUPS = 100_000, 1000, 100


class BigWikiSettings(MirrorSettings):
    edition_file: LocalPath
    """Writing another word to this file gives every document other readers."""

    @property
    def location(self) -> str:
        return str(self.edition_file)

    def open(self, context: SourceContext) -> "BigWiki":
        return BigWiki(context.name, self.edition_file.read_text())


@dataclass
class BigWiki:
    name: str
    edition: str

    async def list(self) -> AsyncIterator[Entry]:
        for key in map(str, range(DOCUMENTS)):
            yield Entry(key, "", key)

    async def fetch(self, entry: Entry) -> Document:
        return Document(self.name, entry.id, entry.id, "")

    async def grants(self, entries: Sequence[Entry]) -> Mapping[str, Grant]:
        return {each.id: Grant(rule([self._group(int(each.id))])) for each in entries}

    async def accounts(self) -> AsyncIterator[Account]:
        for n in range(_PEOPLE):
            yield Account(str(n), f"p{n}", f"p{n}@example.com", (self._group(n),))

    async def aclose(self) -> None:
        pass

    def _group(self, n: int) -> str:
        return f"group:{self.name}/{self.edition}-{n % _GROUPS}"


def install(folder: Path) -> None:
    """Offer it as the type "big", to any process that has this folder on its path."""
    (package := folder / "big_wiki-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: big-wiki\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        f"[footnote.sources]\nbig = {__name__}:BigWikiSettings\n"
    )
