"""Whom SharePoint's login names stand for: people, Entra groups and a site's own groups."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from ingest.sources.doubt import Inquiry, Named
from ingest.sources.settings import account_principal, group_principal
from ingest.sources.sharepoint.api import Api
from ingest.sources.sharepoint.settings import ALL_USERS
from knowledge.catalog.grants import Account
from knowledge.document import digest
from knowledge.errors import HttpError, SourceError

_PERSON = "i:0#.f|membership|"
_GROUP = re.compile(r"c:0(?:t\.c\|tenant|o\.c\|federateddirectoryclaimprovider)\|([\w-]+)")
_EVERYONE = re.compile(r"c:0-\.f\|rolemanager\|spo-grid-all-users/.*|c:0\(\.s\|true")
_USER = "id,displayName,mail,userPrincipalName,userType,accountEnabled"
_NO_MEMBERS = "a group's members could not be read. That takes GroupMember.Read.All"
_NO_SITE_GROUP = "a site group's members could not be read"


class People:
    """Remembers each group that it was asked about, so that it can name the accounts afterwards."""

    def __init__(self, source: str, api: Api, company_groups: Collection[str]) -> None:
        self._source, self._api = source, api
        self._company = {each.lower() for each in company_groups}
        self._groups = Inquiry(self._read_group, _NO_MEMBERS)
        self._site_groups = Inquiry(self._read_site_group, _NO_SITE_GROUP)
        self._held: defaultdict[str, set[str]] = defaultdict(set)
        """By a user's id or sign-in name."""

    async def named_by(self, login: str) -> Named:
        """The principals for a login name, and any doubt. An unknown claim grants nothing."""
        login = login.lower()
        if login.startswith(_PERSON):
            return {self.person(login.removeprefix(_PERSON))}, ""
        if _EVERYONE.fullmatch(login):
            return {group_principal(self._source, ALL_USERS)}, ""
        return (
            await self.entra_group(found[1]) if (found := _GROUP.fullmatch(login)) else (set(), "")
        )

    def person(self, name: str) -> str:
        """The principal for a user's id or sign-in name, which need not be their address."""
        return account_principal(self._source, name.lower())

    async def entra_group(self, key: str) -> Named:
        key = key.lower()
        doubt = "" if key in self._company else await self._groups.doubt_about(key)
        return {group_principal(self._source, key)}, doubt

    async def site_group(self, site: str, number: int) -> Named:
        """Its people hold its principal. The groups inside it stand beside that."""
        if doubt := await self._site_groups.doubt_about((site, number)):
            return set(), doubt
        return await self._site_groups((site, number))

    async def accounts(self) -> list[Account]:
        try:
            users = await self._api.every(f"/users?$top=999&$select={_USER}")
        except HttpError as error:
            if error.status != 403:
                raise
            raise SourceError(
                "The app may not list the tenant's people. Give it User.Read.All."
            ) from None
        return [self._account(each) for each in users if each.get("accountEnabled")]

    def _account(self, user: Any) -> Account:
        names = user["id"].lower(), user["userPrincipalName"].lower()
        held = set(map(self.person, names)).union(*(self._held.get(each, ()) for each in names))
        if user.get("userType") == "Member" and "#ext#" not in names[1]:
            held.add(group_principal(self._source, ALL_USERS))
        return Account(
            user["id"], user.get("displayName") or "", user.get("mail"), tuple(sorted(held))
        )

    async def _read_group(self, key: str) -> None:
        """A key that ends in "_o" means only the owners. A deleted group stays assigned."""
        which = "owners" if key.endswith("_o") else "transitiveMembers"
        route = f"/groups/{key.removesuffix('_o')}/{which}"
        try:
            members = await self._api.every(f"{route}?$top=999&$select=id")
        except HttpError as error:
            if error.status != 404:
                raise
            members = []
        for each in members:
            if each.get("@odata.type") == "#microsoft.graph.user":
                self._held[each["id"].lower()].add(group_principal(self._source, key))

    async def _read_site_group(self, group: tuple[str, int]) -> Named:
        """Every site has groups of the same names and numbers, so its address is in the key."""
        site, number = group
        own = group_principal(self._source, f"{digest(site.lower())[:12]}/{number}")
        principals, doubt = {own}, ""
        for member in await self._api.every(f"{site}/_api/web/sitegroups/getbyid({number})/users"):
            if (login := member["LoginName"].lower()).startswith(_PERSON):
                self._held[login.removeprefix(_PERSON)].add(own)
            else:
                inside, its_doubt = await self.named_by(login)
                principals, doubt = principals | inside, doubt or its_doubt
        return principals, doubt
