"""One module per file format, each turning bytes into Markdown."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    """A parsed file. What it does not say about itself is left empty."""

    markdown: str
    title: str = ""
    author: str = ""
    updated_at: float | None = None
    labels: tuple[str, ...] = ()
