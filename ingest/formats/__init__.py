"""One module per file format, each turning bytes into Markdown."""

from dataclasses import dataclass
from datetime import UTC, datetime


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


def timestamp(written: object) -> float | None:
    """Read an ISO date or time. One without a zone is taken as UTC."""
    try:
        moment = datetime.fromisoformat(str(written).strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:
        return None
