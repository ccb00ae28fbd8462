"""Google Workspace's people and groups, from its Directory."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from ingest.sources.doubt import Inquiry
from ingest.sources.drive.api import Api
from ingest.sources.once import Once
from ingest.sources.settings import group_principal
from knowledge.catalog.grants import Account
from knowledge.errors import HttpError, SourceError

_NO_GROUP = "a group's members could not be read. That takes `admin`, and a group of your own"
_NO_DIRECTORY = (
    "Google's Directory refused `admin`. Enable the Admin SDK API, and name someone whose admin "
    "role may read users and groups."
)
_WHOLE_ORGANISATION = "a group holds a whole organisation. If that is yours, see `company_groups`"


class People:
    """Remembers each group that it was asked about, so that it can name the accounts afterwards."""

    def __init__(self, source: str, api: Api, *, may_list_users: bool) -> None:
        self._source, self._api, self._may_list_users = source, api, may_list_users
        self.users = Once(self._read_users)
        self.organisation = Once(self._enrol_the_organisation)
        self._groups = Inquiry(self._read_group, _NO_GROUP)
        self._held: defaultdict[str, set[str]] = defaultdict(set)

    async def is_barred(self, email: str) -> bool:
        """A suspended account stays on the lists of permissions, and can open nothing."""
        user = (await self.users()).get(email, {})
        return bool(user.get("suspended") or user.get("archived"))

    async def doubt_about(self, group: str) -> str:
        """Read a group's members. Return the reason if that fails."""
        return await self._groups.doubt_about(group) or await self._groups(group)

    async def accounts(self) -> list[Account]:
        users = await self.users()
        return [
            account
            for email in sorted({*self._held, *users})
            if not await self.is_barred(email)
            for account in self._accounts_of(email, users.get(email, {}))
        ]

    def _accounts_of(self, email: str, user: Any) -> Iterator[Account]:
        """Chat may know a person by an alias, where Drive names their main address."""
        groups = tuple(sorted(self._held.get(email, ())))
        if groups:
            yield Account(email, "", email, groups)
        for alias in (*user.get("aliases", ()), *user.get("nonEditableAliases", ())):
            yield Account(alias.lower(), "", alias, (f"user:{email}", *groups))

    async def _enrol_the_organisation(self) -> str:
        """Give the Directory's own users a principal, and return it. No group has such a name."""
        principal = group_principal(self._source, "organisation")
        for email, user in (await self.users()).items():
            if not user.get("isGuestUser"):
                self._held[email].add(principal)
        return principal

    async def _read_users(self) -> dict[str, Any]:
        if not self._may_list_users:
            return {}
        own = "primaryEmail,aliases,nonEditableAliases,suspended,archived,isGuestUser"
        fields = f"nextPageToken,users({own})"
        try:
            found = await self._api.directory(
                "users", "users", customer="my_customer", maxResults=500, fields=fields
            )
        except HttpError as error:
            if error.status != 403:
                raise
            raise SourceError(f"{_NO_DIRECTORY}{error.explanation}") from None
        return {each["primaryEmail"].lower(): each for each in found}

    async def _read_group(self, group: str) -> str:
        """A member of the type CUSTOMER may stand for the whole organisation. It grants nothing."""
        route = f"groups/{quote(group, safe='@')}/members"
        members = await self._api.directory(
            route, "members", includeDerivedMembership="true", maxResults=200
        )
        for each in members:
            if each.get("type") == "USER" and each.get("status", "ACTIVE") == "ACTIVE":
                self._held[each.get("email", "").lower()].add(group_principal(self._source, group))
        self._held.pop("", None)
        if any(each.get("type") == "CUSTOMER" for each in members):
            return _WHOLE_ORGANISATION
        return ""
