"""The directory: people's attributes, and their principals from it, the settings and the wikis."""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from bot import attributes
from ingest.formats import csv
from knowledge import access
from knowledge.access import Reader
from knowledge.catalog import Catalog, grants
from knowledge.catalog.grants import Account
from knowledge.document import digest
from knowledge.errors import DocumentError, SettingsError
from knowledge.text.cases import Vocabulary

_COLUMNS = ("email", "account", "groups", "slack_id")
_SEPARATOR = "|"
_ADDRESS = re.compile(r"[^@\s,;|\"<>]+@[^@\s,;|\"<>]+")


@dataclass
class Directory:
    """The directory file and [groups], together. Addresses are in lower case."""

    groups: dict[str, set[str]] = field(default_factory=dict)
    accounts: dict[str, set[str]] = field(default_factory=dict)
    """By address, the wiki accounts that hide it, each as SOURCE/ID or as an id alone."""
    emails: dict[str, str] = field(default_factory=dict)
    """By Slack id."""
    attributes_stamp: str = ""
    """Changes whenever anyone's attributes do."""

    def __post_init__(self) -> None:
        # No fields, since those are stored in the catalog, where `forget` could not erase them.
        self.attributes: dict[str, dict[str, str]] = {}
        """By address, from the further columns."""
        self.vocabulary = Vocabulary()
        """The company's teams, offices and other cases."""

    @classmethod
    def load(
        cls, file: Path | None, groups: Mapping[str, Iterable[str]], named: Iterable[str] = ()
    ) -> "Directory":
        """Read the directory file, if there is one, and add the groups of the settings.

        `named` are the groups that the settings grant something to.
        """
        records = _records(file) if file else []
        _check_separators(file, records, {*groups, *named})
        directory = cls({name: set(people) for name, people in groups.items()})
        for _, row in records:
            email = row["email"].lower()
            if accounts := _listed(row.get("account")):
                directory.accounts.setdefault(email, set()).update(accounts)
            directory.emails.update(dict.fromkeys(_listed(row.get("slack_id")), email))
            for name in _listed(row.get("groups")):
                directory.groups.setdefault(name.removeprefix("group:"), set()).add(email)
            further = {name: cell for name, cell in row.items() if name not in _COLUMNS}
            if own := attributes.cleaned(further, email):
                directory.attributes.setdefault(email, {}).update(own)
        directory.attributes_stamp = digest(directory.attributes) if directory.attributes else ""
        directory.vocabulary = Vocabulary.of(directory.attributes.values())
        return directory

    def has_group(self, principal: str) -> bool:
        return principal.casefold() in self._members

    def members(self, principal: str) -> Set[str]:
        """The addresses in a group that is written as "group:NAME"."""
        return self._members.get(principal.casefold(), frozenset())

    @cached_property
    def _members(self) -> Mapping[str, Set[str]]:
        found: dict[str, set[str]] = {}
        for name, emails in self.groups.items():
            found.setdefault(f"group:{name}".casefold(), set()).update(emails)
        return found

    async def reader(
        self,
        catalog: Catalog,
        wikis: Mapping[str, str],
        email: str | None,
        *,
        member: bool,
        find: Callable[[str, set[str]], Awaitable[set[str]]] | None = None,
    ) -> Reader:
        """`wikis` holds the sources that report permissions, each with its origin.

        `find` looks for the person's accounts in those wikis where none is known.
        """
        own = access.reader(email, member=member, groups=self.groups)
        if not email or not wikis:
            return own
        email = email.strip().lower()
        named = self.accounts.get(email, set())
        ids = {*named, *(each.partition("/")[2] for each in named)}
        found = await catalog.read(grants.accounts_of, email, ids)
        found = [(source, account) for source, account in found if source in wikis]

        def is_theirs(source: str, account: Account) -> bool:
            if account.email == email or f"{source}/{account.id}" in named:
                return True
            if len({*wikis.values()}) == 1:
                return account.id in named
            # Another wiki may give the same id to someone else.
            hiding = {wikis[name] for name, a in found if a.id == account.id and not a.email}
            return account.id in named and hiding == {wikis[source]}

        theirs = [(source, each) for source, each in found if is_theirs(source, each)]
        if find and (more := await find(email, wikis.keys() - {source for source, _ in theirs})):
            found = await catalog.read(
                grants.accounts_of, email, [e.partition("/")[2] for e in more]
            )
            theirs += [(source, each) for source, each in found if f"{source}/{each.id}" in more]
        return own.union(*(each.principals for _, each in theirs))


def _records(file: Path) -> list[csv.Record]:
    """A slip here gives one person another's rights, so whatever is doubtful is refused."""
    try:
        records = csv.records(
            file.read_bytes(), lambda names: "email" in names and _says_something(names)
        )
    except (OSError, DocumentError) as error:
        cause = getattr(error, "strerror", error)
        raise SettingsError(f"The directory {file} cannot be read ({cause}).") from error
    if records is None:
        known = ", ".join((*_COLUMNS[1:], *attributes.STANDARD))
        raise SettingsError(f"{file} needs a header: email, and any of {known}.")
    claimed: dict[tuple[str, str], dict[str, csv.Record]] = {}
    for record in records:
        where, row = f"{file}, line {record.line}", record.cells
        for name, cell in row.items():
            # A note may have several lines, but not ones that hold another person's row.
            if "\n" in cell and (name in _COLUMNS or {"@", '"'} & {*cell.partition("\n")[2]}):
                raise SettingsError(
                    f"{where} opens a quote that runs into the next line. Close it."
                )
        if not _ADDRESS.fullmatch(row["email"]):
            raise SettingsError(f"{where} needs exactly one address under `email`.")
        for column in ("slack_id", "account"):
            for key in _listed(row.get(column)):
                source, _, own = key.rpartition("/")
                # An id without its source may be that of any source.
                claims = claimed.setdefault((column, own), {})
                claims.setdefault(source, record)
                rivals = [
                    each for at, each in claims.items() if at == source or not (at and source)
                ]
                others = (r for r in rivals if r.cells["email"].lower() != row["email"].lower())
                if first := next(others, None):
                    raise SettingsError(
                        f"{where} repeats the {column} {key}, which line {first.line} gives to "
                        "someone else."
                    )
    return records


def _check_separators(file: Path | None, records: list[csv.Record], named: Set[str]) -> None:
    """ "hr, staff" may be two groups or one. To guess would let in too many people, or too few."""

    def groups_in(record: csv.Record) -> list[str]:
        return [e.removeprefix("group:").casefold() for e in _listed(record.cells.get("groups"))]

    meant = {each.casefold() for each in named}
    known = meant.union(*map(groups_in, records))
    for record in records:
        for name in set(groups_in(record)) - meant:
            parts = {each.strip().removeprefix("group:") for each in re.split("[,;]", name)}
            words = set(re.findall(r"[\w-]+", name))
            if (parts - {name}) & known or (words and words <= meant):
                raise SettingsError(
                    f'{file}, line {record.line}, has "{record.cells["groups"]}" under `groups`. '
                    f'Separate groups with "{_SEPARATOR}". If it is one group, add it to [groups].'
                )


def _says_something(columns: Set[str]) -> bool:
    return any(e in _COLUMNS[1:] or attributes.name_for(e) in attributes.STANDARD for e in columns)


def _listed(cell: str | None) -> list[str]:
    return [each for part in (cell or "").split(_SEPARATOR) if (each := part.strip())]
