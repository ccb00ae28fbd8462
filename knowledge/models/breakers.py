"""Skip a provider that keeps failing, so that not every question waits for it."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from knowledge.errors import KeyRefusedError, ModelError, UnusableError

_STRIKES = 4  # In a row. A timeout counts twice, since it costs the most.
REST = 20


class Breakers:
    """Counts each model's failures, and rests a model that has had too many in a row."""

    def __init__(self) -> None:
        self._strikes: Counter[str] = Counter()
        self._resting_until: dict[str, float] = {}
        self.problems: dict[str, str] = {}
        """By model, why its last call failed, if it did."""
        self._refused_keys: dict[str, str] = {}

    async def check_keys(self) -> None:
        """Raise what any model has said that refused its key, and has not worked since."""
        if self._refused_keys:
            raise KeyRefusedError(" ".join(self._refused_keys.values()))

    @asynccontextmanager
    async def calling(self, model: str, seconds: float | None) -> AsyncIterator[None]:
        """Wrap a call to a model in a timeout. Raise ModelError at once if the model is resting.

        After a rest, one call tries the model while the others still skip it.
        """
        if self._strikes[model] >= _STRIKES:
            if time.monotonic() < self._resting_until[model]:
                why = self.problems.get(model, "")
                raise ModelError(f"{model} keeps failing, so it is skipped for a while. {why}")
            self._resting_until[model] = time.monotonic() + REST
        try:
            async with asyncio.timeout(seconds):
                yield
        except UnusableError:
            self._strikes.pop(model, None)
            raise
        except (ModelError, TimeoutError) as error:
            self.problems[model] = str(error) or f"{model} gave no answer in time."
            if isinstance(error, KeyRefusedError):
                self._refused_keys[model] = str(error)
            if not model.startswith("local:"):  # That one is slow only while the machine is busy.
                self._strikes[model] += 2 if isinstance(error, TimeoutError) else 1
                self._resting_until[model] = time.monotonic() + REST
            raise
        self._strikes.pop(model, None)
        self.problems.pop(model, None)
        self._refused_keys.pop(model, None)
