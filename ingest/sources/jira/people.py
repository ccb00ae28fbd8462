"""Jira's accounts, as the groups that permissions name give them."""

import string
from collections import defaultdict
from typing import Any

from ingest.sources.doubt import Inquiry, Named
from ingest.sources.jira.api import Api
from ingest.sources.settings import account_principal, group_principal
from knowledge.catalog.grants import Account
from knowledge.errors import HttpError

_NO_MEMBERS = "a group's members could not be read. That takes the permission Administer Jira"


class People:
    """Whoever may use Jira at all is in a product's group, and so is found."""

    def __init__(self, source: str, api: Api) -> None:
        self._source, self._api = source, api
        self._groups = Inquiry(self._read_group, _NO_MEMBERS)
        self._users: dict[str, Any] = {}
        self._held: defaultdict[str, set[str]] = defaultdict(set)

    def person(self, user: Any) -> set[str]:
        """Data Center names a user by a key in some places, and by a name in others."""
        kinds = ["accountId"] if self._api.is_cloud else ["key", "name"]
        named = [f"{kind}:{user[kind]}" for kind in kinds if (user or {}).get(kind)]
        return {account_principal(self._source, each) for each in named}

    async def group(self, name: str, key: str | None = None) -> Named:
        """Its principal, and any doubt about its members. Only Cloud gives a group an id."""
        return {group_principal(self._source, name)}, await self._groups.doubt_about((name, key))

    async def find(self, email: str) -> str | None:
        """The id of the one account that a search for this address gives.

        Jira also matches the start of a name, which people choose themselves, and the start of a
        longer address. On Data Center, the login must be the address, or its first half.
        """
        match await self._search(email):
            case [user] if not user.get("emailAddress") and "@" not in user.get("displayName", ""):
                if not self._api.is_cloud:
                    is_theirs = user["name"].lower() in (email, email.partition("@")[0])
                    key = str(user["key"]) if is_theirs else None
                else:
                    key = str(user["accountId"]) if user.get("accountType") == "atlassian" else None
                return key if key and not await self._is_only_its_start(email) else None
        return None

    async def _is_only_its_start(self, email: str) -> bool:
        """As ana@example.co is of ana@example.com. Some sites match only a whole address."""
        if not await self._search(email[:-1]):
            return False
        longer = (email + each for each in f".{string.ascii_lowercase}")
        return any(await self._api.http.each(self._search, longer))

    async def _search(self, text: str) -> Any:
        asked = {"query" if self._api.is_cloud else "username": text}
        return await self._api.get("user/search", **asked, maxResults=2)

    def accounts(self) -> list[Account]:
        return [
            Account(
                key,
                user.get("displayName", ""),
                user.get("emailAddress") or None,
                tuple(sorted(self._held[key] | self.person(user))),
            )
            for key, user in self._users.items()
        ]

    async def _read_group(self, group: tuple[str, str | None]) -> None:
        name, key = group
        which = {"groupId": key} if key else {"groupname": name}
        try:
            members = [
                each
                async for each in self._api.each("group/member", "values", **which, maxResults=50)
            ]
        except HttpError as error:
            if error.status != 404:  # A deleted group stays in the schemes.
                raise
            members = []
        for user in members:
            if user.get("active") and user.get("accountType", "atlassian") == "atlassian":
                self._users[own := user.get("accountId") or user["key"]] = user
                self._held[own].add(group_principal(self._source, name))
