"""How the files of an export from Notion or Confluence belong together."""

import asyncio
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from ingest.formats import Page, files, isolated
from ingest.sources.filing import filed_at
from knowledge.errors import DocumentError
from knowledge.text.markup import LINK, plain

_ATTACHMENT = re.compile(r"(?P<space>(?:.*/)?)attachments/(?P<page>\d+)/\d+\.\w+")
_PAGE_ID = re.compile(r"(?:.*_)?(\d+)\.html")
_DECORATION = re.compile(r"(?:^|/)images/(?:icons|thumbnails)/.*\.(?:png|jpe?g)$")
_DATABASE = re.compile(r"(.* [0-9a-f]{32})(_all)?\.csv")
# Notion writes a relation as "Title (Title%20ID.md)".
_RELATION = re.compile(r" \([^\s()]{0,500}[0-9a-f]{32}(?:\.(?:md|csv|html)|\?pvs=\d+)\)")
# It leaves the line breaks in a table's cell as they are, which ends the row in Markdown.
_ROW_OF_SEVERAL_LINES = re.compile(
    rb"(?m)^\|.*[^|\s]\r?\n(?:(?!\|).*[^|\s]\r?\n|\r?\n){0,20}(?!\|).*\|(?=\r?$)"
)


class Export:
    """Some files, which may or may not be such an export."""

    def __init__(
        self, names_in: Callable[[str], Collection[str]], bytes_of: Callable[[str], bytes]
    ) -> None:
        """These give the names in a folder, and a file's content. They may block."""
        self._bytes_of = bytes_of
        self._names_in = lru_cache(100)(lambda folder: frozenset(names_in(folder)))
        self._pages_in = lru_cache(100)(self._pages_by_id)

    def is_clutter(self, path: str) -> bool:
        """True for an icon, and for one view of a database whose rows are all in another file."""
        folder, name = posixpath.split(path)
        database = _DATABASE.fullmatch(name)
        is_a_view = (
            database and not database[2] and f"{database[1]}_all.csv" in self._names_in(folder)
        )
        return bool(is_a_view or _DECORATION.search(path))

    def aliases(self, path: str) -> tuple[str, ...]:
        """A restriction holds if it leaves out the ids, or names the page of an attachment."""
        paths = [path, *filter(None, [self._page_of(path)])]
        return tuple(sorted({*paths, *map(files.without_ids, paths)} - {path}))

    async def read(self, path: str, data: bytes) -> Page:
        """Parse a file, and label it by its place."""
        if files.is_markdown(path) and files.without_ids(path) != path:
            data = await asyncio.to_thread(_ROW_OF_SEVERAL_LINES.sub, _on_one_line, data)
        page = await isolated.parse(path, data)
        with suppress(DocumentError, OSError):  # That page's own fetch reports it.
            if _ATTACHMENT.fullmatch(path) and (
                owner := await asyncio.to_thread(self._page_of, path)
            ):
                content = await asyncio.to_thread(self._bytes_of, owner)
                return _attached(page, path, await isolated.parse(owner, content))
        if files.without_ids(path) != path:
            page = replace(page, markdown=_RELATION.sub("", page.markdown))
        if (database := _DATABASE.fullmatch(path)) and database[2]:  # Links lead to its view.
            page = replace(page, addresses=(f"{database[1]}.csv",))
        return filed_at(page, path)

    def _page_of(self, path: str) -> str | None:
        """The page that a file is attached to."""
        found = _ATTACHMENT.fullmatch(path)
        return self._pages_in(found["space"]).get(found["page"]) if found else None

    def _pages_by_id(self, space: str) -> dict[str, str]:
        pages = map(_PAGE_ID.fullmatch, self._names_in(space.rstrip("/")))
        return {each[1]: space + each[0] for each in pages if each}


def _on_one_line(row: re.Match[bytes]) -> bytes:
    return b"<br>".join(row[0].splitlines())


def _attached(file: Page, path: str, owner: Page) -> Page:
    """Confluence names an attachment by its id. Its page lists it under its real name."""
    links = [(each["url"], plain(each[0])) for each in LINK.finditer(owner.markdown)]
    names, mentions = dict(links), Counter(url for url, _ in links)
    link = next((each for each in names if f"/{path}".endswith(f"/{each}")), "")
    # Each version is listed under the same name, but the page's text links only to the latest.
    is_old = any(names[e] == names.get(link) and mentions[e] > mentions[link] for e in names)
    name = names.get(link, path).replace("/", " ")
    if file.title == files.name_as_title(path):
        file = replace(file, title=files.name_as_title(name))
    file = replace(file, ancestors=(*owner.ancestors, owner.title), is_deprecated=is_old)
    return filed_at(file, name if link else "")
