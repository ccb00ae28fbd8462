"""What a source must do, what it may add, and the values that it hands over."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from knowledge.access import Paths
from knowledge.catalog.grants import Account, Grant
from knowledge.document import Document
from knowledge.errors import SourceError


@dataclass(frozen=True, slots=True)
class Entry:
    """One document in a listing: enough to tell whether it has changed, and to fetch it."""

    id: str
    """Unique within the source, and the same for as long as the document exists."""
    version: str
    """Any text that changes whenever the document may have."""
    path: str
    """What `restrict` and `exclude` patterns are matched against."""
    aliases: tuple[str, ...] = ()
    """The paths of links to it. A restriction on one of them covers the document."""
    details: Any = None
    """Whatever else `fetch` needs. It must be something that can be pickled."""
    fingerprint: str = ""
    """For a kind whose ids are paths: any text that a file keeps when it is only renamed."""

    @property
    def paths(self) -> Paths:
        return self.path, *self.aliases


@dataclass(frozen=True)
class Unlisted:
    """A part of the source that could not be listed. Its stored documents are kept."""

    name: str
    reason: str
    prefix: str | None = None
    """What the ids in it start with, if not with its name."""


@dataclass(frozen=True)
class Gone:
    """A document that is known to be deleted or excluded, even if it lies in an unlisted part."""

    id: str


@dataclass(frozen=True)
class Skipped:
    """A file of a kind that is not read. Admins are told how many there are of each kind."""

    path: str
    kind: str = ""
    """To follow their number, as "drafts" does. By default, the file's extension."""


@dataclass(frozen=True)
class SourceContext:
    """What a source is given when it is opened."""

    name: str
    """As in [sources.NAME]."""
    environment: Mapping[str, str]
    folder: Path
    """Where it may keep files between syncs. Losing those must cost only time."""
    purged: frozenset[str] = frozenset()
    """The documents of which it may keep no copy."""
    forgotten: Mapping[str, float] = field(default_factory=dict)
    """For chat: by pseudonym, the time up to which a person's messages must be left out."""

    def secret(self, variable: str) -> str:
        """The value of a variable of the environment or `.env`. Raise if it is not set."""
        if variable not in self.environment:
            raise SourceError(f"{variable} is not set. Put it in the environment or in .env.")
        return self.environment[variable]


class Source(Protocol):
    """Lists and fetches documents. It is opened anew for each sync and each sweep."""

    def list(self) -> AsyncIterator[Entry | Unlisted | Gone | Skipped]:
        """Yield every document, cheaply. A later entry replaces an earlier one of the same id.

        Whatever is not listed is deleted. So raise SourceError, rather than end early.
        """

    async def fetch(self, entry: Entry) -> Document:
        """Read one document, from its entry alone: `list` may never have run on this object.

        Raise DocumentError if just this one cannot be had. Several fetches run at once.
        """

    async def aclose(self) -> None:
        """Close its connections."""


@runtime_checkable
class ChangeFeed(Protocol):
    """For a source that can say what has changed, so that most syncs need no full listing."""

    async def cursor(self) -> str:
        """Any text that stands for this moment."""

    def changes(self, cursor: str) -> AsyncIterator[Entry | Gone]:
        """Yield each document that has changed, moved or gone since then, as it is now.

        Raise CursorExpiredError if the service no longer knows. A full listing follows.
        """


@runtime_checkable
class LooksUp(Protocol):
    """For a source that is asked about single documents: see `is_chat` and `search_may_lag`."""

    def look_up(self, ids: Sequence[str]) -> AsyncIterator[Entry | Gone | Unlisted]:
        """Yield each of these documents as `list` would now, or as unlisted if that fails."""


@runtime_checkable
class ReportsPermissions(Protocol):
    """For a source that knows who may read each document. Its settings are `MirrorSettings`."""

    async def grants(self, entries: Sequence[Entry]) -> Mapping[str, Grant]:
        """By id, who may read each of these documents. Nobody may read one that is left out."""

    def accounts(self) -> AsyncIterator[Account]:
        """Yield the people whom the grants name, each with the principals that they hold."""


class FindsAccounts(Protocol):
    """For a source whose service hides addresses, but can be searched for one."""

    async def account_of(self, email: str) -> str | None:
        """The id of the account with this address. None in any doubt."""


@dataclass(frozen=True)
class Webhook:
    """A request that asks for a sync. Nothing in it is believed until it has been checked."""

    headers: Mapping[str, str]
    """Their names are in lower case."""
    body: bytes
    secret: str | None
    """The value of the variable that `webhook_secret_env` names, if it is set."""


@dataclass(frozen=True)
class OfferedSecret:
    """A secret that a service sends once, when its webhook is set up. It is kept for an admin."""

    value: str


@runtime_checkable
class ChecksWebhooks(Protocol):
    """For the settings class of a kind whose webhooks carry none of the usual signatures."""

    def check_webhook(self, webhook: Webhook) -> bool | OfferedSecret:
        """True if it really comes from the service. It runs in a thread."""
