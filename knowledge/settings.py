"""The base of every table in the settings file."""

import difflib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    ValidationInfo,
    model_validator,
)

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class SettingsTable(BaseModel):
    """A table of the settings. It cannot be changed, and an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_the_nearest_key(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                meant = nearest(key, cls.model_fields)
                raise ValueError(f'unknown key "{key}". Did you mean "{meant}"?')
        return given


def nearest(word: str, known: Iterable[str]) -> str:
    return difflib.get_close_matches(word, list(known), n=1, cutoff=0)[0]


def _seconds(given: object) -> float:
    match = re.fullmatch(r"(\d{1,6})\s*([smhd])", str(given).strip())
    if not match or not int(match[1]):
        raise ValueError(f'"{given}" is not a duration. Write one like "30s", "15m", "6h" or "1d"')
    return int(match[1]) * _SECONDS[match[2]]


def written_duration(seconds: float) -> str:
    """As the settings would write it, in the largest unit that is exact."""
    unit = next(unit for unit in "dhms" if not seconds % _SECONDS[unit])
    return f"{seconds // _SECONDS[unit]:.0f}{unit}"


def beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return (folder / path.expanduser()).resolve()


Duration = Annotated[
    float, BeforeValidator(_seconds), PlainSerializer(written_duration, when_used="json")
]
"""Written with a unit, and held in seconds."""
LocalPath = Annotated[Path, AfterValidator(beside_the_file)]
"""Written relative to the settings file."""
