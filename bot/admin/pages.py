"""Find the pages that a person means by an id, an address or a title."""

from collections.abc import Iterable
from urllib.parse import unquote

from knowledge.catalog import Catalog, documents
from knowledge.document import PageKey, names_of
from knowledge.errors import UsageError
from knowledge.text.markup import LINK


def spellings(name: str) -> tuple[str, ...]:
    if link := LINK.fullmatch(name):  # A chat may show a pasted address as its page's title.
        name = link["url"]
    bare = name.strip('"“”')
    return name, name.casefold(), unquote(name.partition("#")[0]), bare, bare.casefold()


class PageNames:
    """Looks up stored pages by whatever a person calls them."""

    def __init__(self, pages: Iterable[tuple[str, str, str, str]]) -> None:
        self.keys: dict[str, list[PageKey]] = {}
        for source, key, title, url in pages:
            for name in names_of(source, key, title, url):
                self.keys.setdefault(name, []).append((source, key))

    @classmethod
    async def of(cls, catalog: Catalog, sources: Iterable[str]) -> "PageNames":
        return cls(await catalog.read(documents.names, list(sources)))

    def one(self, name: str) -> PageKey:
        found = self.find(name)
        if len(found) != 1:
            problem = f"{len(found)} indexed pages go" if found else "No indexed page goes"
            raise UsageError(f"{problem} by that name. Give its address, or SOURCE:ID.")
        return found[0]

    def find(self, name: str) -> list[PageKey]:
        return next(filter(None, map(self.keys.get, spellings(name))), [])

    def every(self, name: str) -> list[PageKey]:
        """The pages of that name in any of its spellings, where `find` takes the closest."""
        return [page for each in spellings(name) for page in self.keys.get(each, ())]
