"""Give an address to each link that was written as [[Page]]."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote

from ingest.formats import WIKILINK, Page, files, writing
from knowledge.text.markup import LINK


def are_in(page: Page) -> bool:
    return f"]({WIKILINK}" in page.markdown


def resolved(page: Page, address_of: Callable[[str], str], *, label_first: bool = False) -> Page:
    """A link to which `address_of` gives no address is left as its words.

    Obsidian writes [[Page|label]]. With `label_first` it is [[label|Page]], as in GitHub's wikis.
    """

    def link(found: re.Match[str]) -> str:
        if not found["url"].startswith(WIKILINK):
            return found[0]
        target, has_label, other = unquote(found["url"].removeprefix(WIKILINK)).partition("|")
        label = found["label"]
        if label_first and has_label:
            target, label = other, writing.escaped(target)
        if "://" in target:
            return writing.link(label, target)
        name, _, heading = target.partition("#")
        url = address_of(name.strip()) if name.strip() else ""
        anchor = "" if heading.startswith("^") else "-".join(heading.lower().split())
        return writing.link(label, f"{url}#{anchor}" if url and anchor else url)

    return replace(page, markdown=LINK.sub(link, page.markdown)) if are_in(page) else page


class Targets:
    """Finds a file as Obsidian does: by its name, or by the end of its path."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_name[PurePosixPath(_as_linked(path)).name].append(path)

    def find(self, name: str, linked_from: str) -> str | None:
        """Of several such files, the one beside the page that links, or else the highest."""
        wanted, folder = _as_linked(name).lstrip("./"), PurePosixPath(linked_from).parent
        named = self._by_name.get(PurePosixPath(wanted).name, ())
        found = (each for each in named if f"/{_as_linked(each)}".endswith(f"/{wanted}"))
        return min(
            found, key=lambda p: (PurePosixPath(p).parent != folder, p.count("/"), p), default=None
        )


def _as_linked(path: str) -> str:
    return (path.rpartition(".")[0] if files.is_markdown(path) else path).casefold()
