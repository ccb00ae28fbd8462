"""The settings that every kind of source has."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Self

from pydantic import Field, model_validator

from ingest import cron
from ingest.sources import Source
from knowledge.access import Policy, Principal
from knowledge.document import digest
from knowledge.section import Duration, Section


class Restriction(Section):
    path: str = Field(min_length=1)
    readers: tuple[Principal, ...]


class SourceSettings(Section):
    type: str
    readers: tuple[Principal, ...]
    restrict: tuple[Restriction, ...] = ()
    exclude: tuple[str, ...] = ()
    every: Duration = 900
    cron: str | None = None
    timezone: str = "UTC"

    @model_validator(mode="after")
    def _check_the_schedule(self) -> Self:
        if self.cron is not None:
            if "every" in self.model_fields_set:
                raise ValueError("give either `every` or `cron`, not both")
            cron.trigger(self.cron, self.timezone)
        return self

    @property
    def policy(self) -> Policy:
        return Policy(self.readers, tuple((each.path, each.readers) for each in self.restrict))

    @cached_property
    def origin(self) -> str:
        return digest(self.type, self.location)[:12]

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any setting that may change what a fetch returns."""
        own = self.model_dump_json(exclude=set(SourceSettings.model_fields), exclude_defaults=True)
        return digest(self.origin, own)[:12]

    @property
    @abstractmethod
    def location(self) -> str:
        """The folder or address that it reads."""

    @abstractmethod
    def open(self, name: str, environment: Mapping[str, str]) -> Source: ...
