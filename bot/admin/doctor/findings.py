"""What a check gives back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from bot.app import App

Level = Literal["ok", "warning", "failed"]
Outcome = tuple[Level, str]
Check = Callable[[App], Awaitable[Outcome | list[Outcome]]]


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Level
    text: str
