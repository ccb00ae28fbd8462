"""What one sync did."""

from dataclasses import dataclass, field

from knowledge.catalog.coverage import Shortfall
from knowledge.catalog.sources import Failure


@dataclass
class SyncReport:
    """How many documents a sync added, changed and removed, and what failed."""

    added: int = 0
    changed: int = 0
    removed: int = 0
    unchanged: int = 0
    held: int = 0
    """Documents that are no longer cited, and whose removal waits to be confirmed."""
    withheld: int = 0
    """Documents that may have left a restriction, and wait for an admin to confirm them."""
    failures: dict[str, Failure] = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)
    """By extension, how many files are of a kind that is not read."""
    shortfalls: list[Shortfall] = field(default_factory=list)
    """Those of the documents that it fetched which gave no text, or not all of it."""
    error: str | None = None
    """Why the sync stopped early, if it did. What it had done by then stays done."""
    plan: list[tuple[str, str]] = field(default_factory=list)
    """From a dry run: what would happen, and to which path or id."""
    embedding: dict[str, int] = field(default_factory=dict)
    """From a dry run: the passages that it would embed, and in how many calls."""

    @property
    def counts(self) -> dict[str, int]:
        return {
            "added": self.added,
            "changed": self.changed,
            "removed": self.removed,
            "unchanged": self.unchanged,
            "failed": len(self.failures),
            **({"held": self.held} if self.held else {}),
            **({"withheld": self.withheld} if self.withheld else {}),
        }
