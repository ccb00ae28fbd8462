"""The addresses of the pages. Each starts with the path under which a proxy serves them."""

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlencode, urljoin, urlsplit

from bot.web.markdown import outside
from knowledge.document import Hit

_LOCAL = re.compile(r"/(?![/\\])[!-~]{0,3000}")


def local(path: str, otherwise: str) -> str:
    """A path that the browser sent, unless to go there could lead off these pages."""
    steps = re.split(r"[/\\]", unquote(path.partition("?")[0]))
    return path if _LOCAL.fullmatch(path) and ".." not in steps else otherwise


@dataclass(frozen=True)
class Addresses:
    """Makes addresses for the templates, where it is called `to`."""

    root: str

    def __call__(self, path: str, **query: object) -> str:
        """Parameters that are None or empty are left out."""
        given = urlencode({name: each for name, each in query.items() if each not in (None, "")})
        return f"{self.root}{path}?{given}" if given else f"{self.root}{path}"

    def source(self, name: str, **query: object) -> str:
        return self(f"/sources/{quote(name)}", **query)

    def stored(self, source: str, key: str, **query: object) -> str:
        """The page as Footnote has stored it."""
        return self("/page", source=source, id=key, **query)

    def marked(self, hit: Hit) -> str:
        return f"{self.stored(*hit.page, passage=hit.passage.id)}#cited"

    def cited(self, hit: Hit) -> str:
        """Where a citation leads: to the wiki, or else to the stored page."""
        return outside(hit.url) or self.marked(hit)

    def linked_from(self, hit: Hit, link: str) -> str:
        """Where a link in a passage leads. Empty if it cannot be followed."""
        with suppress(ValueError):
            target = urljoin(hit.url, link)
            if hit.url.startswith("file:") and target.startswith("file:"):
                # A folder with no `url`. Its ids are paths, and so tell the other page's id.
                source, key = hit.page
                here, there = (unquote(urlsplit(each).path) for each in (hit.url, target))
                steps = posixpath.relpath(there, posixpath.dirname(here))
                other = posixpath.normpath(posixpath.join(posixpath.dirname(key), steps))
                return "" if other.startswith("..") else self.stored(source, other)
            return outside(target)
        return ""
