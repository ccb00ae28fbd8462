"""The other paths that symbolic links give a file."""

from collections import defaultdict
from collections.abc import Iterable

from knowledge.errors import SourceError

_MOST = 1000  # Links to folders of links multiply.


class Aliases:
    """A folder's symbolic links, from which all the paths of a file can be worked out."""

    def __init__(self, links: Iterable[tuple[str, str]]) -> None:
        """Each link is its own path and its target's, both from the top of the source."""
        self._links_to: defaultdict[str, list[str]] = defaultdict(list)
        for link, target in links:
            # A link to a folder above it is a way back up, and gives no page a place.
            if target != "." and not link.startswith(f"{target}/"):
                self._links_to[target].append(link)

    def of(self, path: str) -> tuple[str, ...]:
        """Every path that leads to this one, through any chain of links."""
        if not self._links_to:
            return ()
        found: list[tuple[str, frozenset[str]]] = [(path, frozenset())]
        for known, followed in found:
            parts = known.split("/")
            for depth in range(1, len(parts) + 1):
                for link in self._links_to.get("/".join(parts[:depth]), ()):
                    if link not in followed:
                        found.append(("/".join([link, *parts[depth:]]), followed | {link}))
            if len(found) > _MOST:
                raise SourceError(
                    f"Symbolic links give one file over {_MOST:,} paths, so its restrictions "
                    "cannot be worked out. Remove the links that lead in circles."
                )
        return tuple(sorted({known for known, _ in found} - {path}))
