"""One module or folder for each file format, each turning bytes into Markdown."""

from dataclasses import dataclass
from datetime import UTC, datetime

WIKILINK = "wikilink:"
"""The scheme of a link that was written as [[Page]]. Only a source knows where it leads."""


@dataclass(frozen=True)
class Page:
    """A parsed file. What it does not say about itself is left empty."""

    markdown: str
    title: str = ""
    author: str = ""
    updated_at: float | None = None
    links: tuple[str, ...] = ()
    """Of a web page, all that a crawler may follow, those in its navigation included."""
    is_deprecated: bool = False
    labels: tuple[str, ...] = ()
    """What it is known by beside its title."""
    is_noindex: bool = False
    """A web page asks to be left out."""
    unread: tuple[str, ...] = ()
    """Names each part that a person would see, and that could not be read."""
    review_at: float | None = None
    addresses: tuple[str, ...] = ()


def timestamp(written: object) -> float | None:
    """Read an ISO date or time. One without a zone is taken as UTC."""
    try:
        moment = datetime.fromisoformat(str(written).strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (OverflowError, ValueError):
        return None
