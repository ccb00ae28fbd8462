"""The settings that every kind of source has."""

import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self
from urllib.parse import quote

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from ingest.formats import files
from ingest.sources import timetable
from ingest.sources.doubt import Named, together
from ingest.sources.protocols import Source, SourceContext
from knowledge.access import (
    EVERYONE,
    Inner,
    Policy,
    Principal,
    is_under,
    path_matches,
    person_or_group,
    rule,
)
from knowledge.catalog.grants import Grant
from knowledge.catalog.policies import Configured
from knowledge.document import digest
from knowledge.settings import Duration, SettingsTable

_NO_BEARING_ON_PAGES = {"every", "cron", "timezone", "experts", "concurrency", "webhook_secret_env"}


def _has_a_place_for_the_path(url: str) -> str:
    if "{path}" not in url and "{page}" not in url:
        raise ValueError("it must hold {path}, or {page} for the path without its extension")
    return url


UrlTemplate = Annotated[str, AfterValidator(_has_a_place_for_the_path)]


def filled_in(template: str, path: str) -> str:
    """Site generators serve a README or an index as its folder."""
    page = path.rpartition(".")[0]
    folder, slash, name = page.rpartition("/")
    if name.lower() in ("index", "_index", "readme") and files.is_text(path):
        template = template.replace("{page}/", "{page}")
        page = f"{folder}{slash}{'index' if '{page}.htm' in template else ''}"
        page = path.rpartition(".")[0] if re.search(r"\{page\}\.(?!htm)", template) else page
    return template.replace("{path}", quote(path)).replace("{page}", quote(page))


def _can_be_matched(pattern: str) -> str:
    try:
        path_matches("page", pattern)
    except Exception as error:  # Its libraries have several errors for a pattern that is too large.
        raise ValueError(f'the pattern "{pattern}" cannot be used: {error}') from error
    return pattern


Pattern = Annotated[str, Field(min_length=1), AfterValidator(_can_be_matched)]


def _expert(text: str, info: ValidationInfo) -> str:
    """Whoever loads the settings may know of more ways to name a person, such as a chat's ids."""
    check: Callable[[str], str] = (info.context or {}).get("someone", person_or_group)
    return check(text)


Expert = Annotated[str, AfterValidator(_expert)]


class Restriction(SettingsTable):
    """A `restrict` table: narrower readers for the paths that match a pattern."""

    path: Pattern
    readers: tuple[Principal, ...]


class SourceSettings(SettingsTable):
    """A [sources.NAME] table. Each kind of source subclasses this, and adds its own keys.

    A subclass must define `location` and `open`. docs/adding-a-source.md has an example.
    """

    shapes_documents: ClassVar[Set[str]] = frozenset()
    """The settings, beside its location, whose change means that every document is read again."""
    is_chat: ClassVar[bool] = False
    """Its documents are conversations, and its source `LooksUp` those that events name."""
    search_may_lag: ClassVar[bool] = False
    """A listing may miss a document, so its source `LooksUp` each before that is removed."""
    finds_accounts: ClassVar[bool] = False
    """Its service may hide people's addresses, and its source `FindsAccounts` by one."""

    type: str
    readers: tuple[Principal, ...]
    restrict: tuple[Restriction, ...] = ()
    exclude: tuple[Pattern, ...] = ()
    every: Duration = 900
    cron: str | None = None
    timezone: str = "UTC"
    external_models: bool = True
    webhook_secret_env: str | None = None
    experts: tuple[Expert, ...] = ()
    concurrency: int = Field(4, ge=1, le=32)
    _others: Mapping[str, "SourceSettings"] = {}

    @model_validator(mode="before")
    @classmethod
    def _explain_missing_readers(cls, given: Any) -> Any:
        if (
            isinstance(given, dict)
            and cls.model_fields["readers"].is_required()
            and not given.keys() & {"readers", "reader"}
        ):
            raise ValueError(
                'it reports no permissions, so say who may read it: readers = ["everyone"]'
            )
        return given

    @model_validator(mode="after")
    def _check_the_schedule(self) -> Self:
        if self.cron is not None:
            if "every" in self.model_fields_set:
                raise ValueError("give either `every` or `cron`, not both")
            timetable.next_time(self.cron, self.timezone, datetime.now(UTC))
        return self

    def spellings(self, pattern: str) -> tuple[str, ...]:
        """The patterns that its author may have meant. All of them apply."""
        return (pattern,)

    def covers(self, pattern: str, path: str) -> bool:
        return any(path_matches(path, each) for each in self.spellings(pattern))

    @property
    def exclusions(self) -> list[str]:
        """The patterns of `exclude`, in all their spellings."""
        return [spelling for each in self.exclude for spelling in self.spellings(each)]

    def excludes(self, path: str) -> bool:
        return any(path_matches(path, pattern) for pattern in self.exclusions)

    def is_open_to_all_its_readers(self, path: str) -> bool:
        """False if a restriction or another source covers the path. No link may then name it."""
        is_restricted = any(self.covers(each.path, path) for each in self.restrict)
        return not is_restricted and not any(is_under(path, each.folder) for each in self._inner())

    def idle_restrictions(self, paths: Collection[str]) -> list[str]:
        """A warning for each restriction that covers less than it seems to."""
        warnings = []
        for each in self.restrict:
            inside = [inner for inner in self._inner() if self.covers(each.path, inner.folder)]
            warnings += [
                f'The restriction "{each.path}" does not hold for {inner.folder}, which the source '
                f"{inner.source} reads. Set that source's own `readers`."
                for inner in inside
                if each.readers and not {*inner.readers} <= {*each.readers}
            ]
            if paths and not inside and not any(self.covers(each.path, path) for path in paths):
                warnings.append(
                    f'The restriction "{each.path}" matches no document. Is it misspelt?'
                )
        return warnings

    def policy(self, name: str) -> Policy:
        """What these settings say about who may read the documents."""
        return Policy(
            self.readers,
            self._patterns,
            mirrors=self.sweeps is not None,
            external_models=self.external_models,
            inner=self._inner(),
        )

    @property
    def _patterns(self) -> tuple[tuple[str, tuple[str, ...]], ...]:
        return tuple(
            (spelling, each.readers)
            for each in self.restrict
            for spelling in dict.fromkeys(self.spellings(each.path))
        )

    def in_catalog(self, name: str) -> Configured:
        """What the catalog records of these settings."""
        policy = self.policy(name)
        written = self.model_dump_json(exclude=_NO_BEARING_ON_PAGES)
        return Configured(policy, self.origin, digest(written, policy, self.leaves_out))

    def among(self, others: Mapping[str, "SourceSettings"]) -> Self:
        """A copy that leaves to the other sources whatever they read inside it."""
        copy = self.model_copy()
        copy._others = others
        return copy

    @property
    def other_sources(self) -> Collection[str]:
        return self._others.keys()

    def _inner(self) -> tuple[Inner, ...]:
        top, start = "/".join(self.reads_from), len(self.paths_start_at)
        return tuple(
            Inner("/".join(other.reads_from[start:]), name, other.readers, other._patterns)
            for name, other in sorted(self._others.items())
            if len(other.reads_from) > len(self.reads_from) > 0
            and is_under("/".join(other.reads_from), top)
        )

    @property
    def reads_from(self) -> tuple[str, ...]:
        """The steps down to its top folder, from the root of a disk or a site. Empty for a wiki."""
        return ()

    @property
    def paths_start_at(self) -> tuple[str, ...]:
        return self.reads_from

    @property
    def leaves_out(self) -> tuple[str, ...]:
        """The ids of pages that it must not read, with all that is under them."""
        return ()

    @property
    def has_links(self) -> bool:
        """True if its citations lead to an address that a colleague can open."""
        return True

    @property
    def cautions(self) -> list[str]:
        """What `doctor` says of these settings, whatever it finds in the source."""
        return []

    @property
    def sweeps(self) -> tuple[float, float] | None:
        """For a source that reports permissions: how often to read them, and how long they last."""
        return None

    @cached_property
    def origin(self) -> str:
        """A digest of the place that it reads. Documents of another origin are not shown."""
        return digest(self.type, self.location)[:12]

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the settings whose change means that all is fetched again."""
        own = self.model_dump_json(include={*self.shapes_documents}, exclude_defaults=True)
        return digest(self.origin, own)[:12]

    @property
    @abstractmethod
    def location(self) -> str:
        """The folder or address that it reads."""

    @abstractmethod
    def open(self, context: SourceContext) -> Source:
        """Make the source, for one sync or sweep. This must not block."""


class MirrorSettings(SourceSettings):
    """The settings of a kind that reports its documents' permissions, which then hold as well."""

    if_nothing_is_company_wide: ClassVar[str] = ""
    """What `doctor` then advises, for a kind where that need be no fault."""

    readers: tuple[Principal, ...] = (EVERYONE,)
    sweep_every: Duration = 600
    withhold_after: Duration = 24 * 3600

    @property
    def sweeps(self) -> tuple[float, float]:
        return self.sweep_every, self.withhold_after


class CompanySettings(MirrorSettings):
    """The settings of such a kind, where some of the service's groups may be the whole company."""

    hides_folders: ClassVar[bool] = False
    """As in `Policy`."""

    company_groups: tuple[str, ...] = ()

    @property
    def whole_company(self) -> tuple[str, ...]:
        """Those of the `company_groups` that count. A kind may know that one holds fewer people."""
        return self.company_groups

    def policy(self, name: str) -> Policy:
        company = tuple(group_principal(name, group) for group in self.whole_company)
        return replace(super().policy(name), company=company, hides_folders=self.hides_folders)

    def grant(self, name: str, layers: Iterable[Sequence[Named]]) -> Grant:
        """The grant for whoever is named in each layer.

        A layer of all staff and a few editors becomes one of all staff: few rules search faster.
        """
        company = {EVERYONE, *(group_principal(name, each) for each in self.whole_company)}
        whole, is_for_staff = list(map(together, layers)), self.readers == (EVERYONE,)
        readers = ({EVERYONE} if is_for_staff and each & company else each for each, _ in whole)
        return Grant(rule(*readers), together(whole)[1])


def group_principal(source: str, name: str) -> str:
    return f"group:{source}/{name}".lower()


def account_principal(source: str, account: str) -> str:
    """The principal that stands for one account.

    An account is a group of one, so that a hidden or changed address alters no rule.
    """
    return f"group:{source}~{account}"
