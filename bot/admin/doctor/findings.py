"""What a check gives back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

Level = Literal["ok", "warning", "failed"]
Verdict = tuple[Level, str]
Examination = Callable[[], Awaitable[Verdict | list[Verdict]]]


@dataclass(frozen=True)
class Finding:
    """One line of `footnote doctor`: what was checked, how it went, and what to do."""

    subject: str
    level: Level
    text: str
