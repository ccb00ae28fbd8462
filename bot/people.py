"""What a person may read: their principals from the settings, the directory and the wikis."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ingest.formats import csv
from knowledge import access
from knowledge.access import Reader
from knowledge.catalog import Catalog, grants
from knowledge.errors import DocumentError, SettingsError

_COLUMNS = ("email", "account", "groups", "slack_id")


@dataclass
class Directory:
    """The directory file and [groups], together. Addresses are in lower case."""

    groups: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    accounts: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By address, the wiki accounts that hide it."""
    emails: dict[str, str] = field(default_factory=dict)
    """By Slack id."""

    @classmethod
    def load(cls, file: Path | None, groups: Mapping[str, Iterable[str]]) -> "Directory":
        directory = cls()
        for name, people in groups.items():
            directory.groups[name].update(people)
        for row in _rows(file) if file else ():
            email = row["email"].lower()
            directory.accounts[email].update(_listed(row.get("account")))
            directory.emails.update(dict.fromkeys(_listed(row.get("slack_id")), email))
            for name in _listed(row.get("groups")):
                directory.groups[name.removeprefix("group:")].add(email)
        return directory

    async def reader(self, catalog: Catalog | None, email: str | None, *, member: bool) -> Reader:
        """The catalog is needed only where a wiki reports permissions."""
        own = access.reader(email, member=member, groups=self.groups)
        if not email or not catalog:
            return own
        email = email.strip().lower()
        return own | await catalog.read(grants.principals_of, email, self.accounts.get(email, ()))


def _rows(file: Path) -> list[dict[str, str]]:
    try:
        rows = csv.records(
            file.read_bytes(), lambda names: "email" in names and len(names & {*_COLUMNS}) > 1
        )
    except (OSError, DocumentError) as error:
        cause = getattr(error, "strerror", error)
        raise SettingsError(f"The directory {file} cannot be read ({cause}).") from error
    if rows is None:
        raise SettingsError(f"{file} needs a header: email, and any of {', '.join(_COLUMNS[1:])}.")
    for number, row in rows:
        if "@" not in row["email"]:
            raise SettingsError(f"{file}, row {number} has no address.")
    return [row for _, row in rows]


def _listed(cell: str | None) -> list[str]:
    return [each for part in re.split("[|;,]", cell or "") if (each := part.strip())]
