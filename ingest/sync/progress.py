"""Tell how far a sync has come, and how long it has left."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

_TOO_SOON = 5  # In seconds. A sync that is over by then needs no forecast.


Progress = Callable[[str, int, int | None], None]
"""Told what is happening, how many documents are done, and of how many."""


class Forecast(str):
    """A `Progress` text that says how long is left, as in "indexing, about 3 minutes left"."""


def quietly(_doing: str, _done: int, _total: int | None) -> None:
    """Show no progress."""


@dataclass
class Pace:
    """Forecasts how long a sync will still take, from its speed so far."""

    total: int
    """The documents that have to be read."""
    started: float = field(default_factory=time.monotonic)

    def time_left(self, done: int) -> str | None:
        """As in "about 3 minutes left". None while it is too soon to say, and at the end."""
        elapsed = time.monotonic() - self.started
        if elapsed < _TOO_SOON or not 0 < done < self.total:
            return None
        minutes = math.ceil(elapsed / done * (self.total - done) / 60)
        if minutes == 1:
            return "under a minute left"
        if minutes < 100:
            return f"about {minutes} minutes left"
        return f"about {round(minutes / 60)} hours left"
