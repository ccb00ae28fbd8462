"""One module or folder for each file format, each turning bytes into Markdown."""

from dataclasses import dataclass
from datetime import UTC, datetime

from knowledge.text import days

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
    ancestors: tuple[str, ...] = ()
    """The titles of the pages above it, where its folders do not give them."""
    moved_to: str = ""
    """Where a web page sends its reader at once."""
    canonical: str = ""
    """The address that a web page gives as its main one."""
    is_sign_in: bool = False
    """A web page does little but ask who its reader is."""


def timestamp(written: object) -> float | None:
    """Read an ISO time, in UTC unless it has a zone, or any date that can mean only one day."""
    try:
        moment = datetime.fromisoformat(str(written).strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (OverflowError, ValueError):
        meant = days.meant_by(written) if written and isinstance(written, str) else []
        return meant[0].timestamp() if len(meant) == 1 else None
