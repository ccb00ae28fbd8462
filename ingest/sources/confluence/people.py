"""The groups and accounts that permissions name, and the principals that stand for them."""

from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import suppress
from dataclasses import replace

from ingest.sources.confluence.api import ConfluenceApi, Grantee, User, user_of
from ingest.sources.doubt import DoubtError, or_doubt
from ingest.sources.settings import account_principal, group_principal
from knowledge.catalog.grants import Account


class ConfluencePeople:
    """Finds the users and groups that one listing's permissions name. Each is asked for once."""

    def __init__(self, source: str, api: ConfluenceApi) -> None:
        self._source = source
        self._api = api
        self._groups: dict[str, Grantee] = {}
        self._doubts: dict[str, str] = {}
        self._groups_of: defaultdict[str, set[str]] = defaultdict(set)
        self._users: dict[str, User] = {}

    async def learn(self, subjects: Iterable[Grantee]) -> None:
        """Find the names and members of the groups among them."""
        new = {
            each.id: each
            for each in sorted(subjects, key=lambda each: each.name)  # One with a name wins.
            if each.kind == "group" and each.id not in self._groups
        }
        await self._api.http.each(self._learn_group, new.values())

    def principals(self, subject: Grantee) -> set[str]:
        if subject.kind == "user":
            return {account_principal(self._source, subject.id)} if subject.id else set()
        if subject.kind == "unknown":
            return set()
        return {group_principal(self._source, self.name_of(subject))}

    def name_of(self, group: Grantee) -> str:
        return self._groups.get(group.id, group).name or group.id

    def doubt_about(self, subject: Grantee) -> str:
        """Why some members of a group, or a user, are left out. Empty if nobody is."""
        if subject.kind == "unknown":
            return f'a permission is of the unknown kind "{subject.id}"'
        return self._doubts.get(subject.id, "") if subject.kind == "group" else ""

    def is_in_any(self, user: Grantee, groups: Iterable[Grantee]) -> bool:
        return any(group.id in self._groups_of.get(user.id, ()) for group in groups)

    async def accounts(self, subjects: Collection[Grantee]) -> AsyncIterator[Account]:
        """The users among these, and the members of every group that was learnt."""
        named = {each.id for each in subjects if each.kind == "user" and each.id}
        named |= self._groups_of.keys()
        lacking = [
            key
            for key in named
            if key not in self._users
            or (not self._api.settings.is_cloud and not self._users[key].email)
        ]
        await self._api.http.each(self._look_up, lacking)
        for key in sorted(named):
            user = self._users.get(key) or User(key, "", None)
            if user.is_active:
                groups = (self._groups[each] for each in self._groups_of.get(key, ()))
                held = sorted({name for group in groups for name in self.principals(group)})
                yield Account(
                    key, user.name, user.email, (account_principal(self._source, key), *held)
                )

    async def _learn_group(self, group: Grantee) -> None:
        async def members() -> list[User]:
            return [user_of(row) async for row in self._api.members(group)]

        with suppress(DoubtError):  # Its id will do, though settings must then use that too.
            group = replace(
                group, name=group.name or await or_doubt(self._api.group_name(group), "")
            )
        self._groups[group.id] = group
        try:
            for user in await or_doubt(members(), "the token may not list a group's members"):
                self._users[user.id] = user
                self._groups_of[user.id].add(group.id)
        except DoubtError as error:
            self._doubts[group.id] = str(error)

    async def _look_up(self, account: str) -> None:
        with suppress(DoubtError):
            self._users[account] = user_of(await or_doubt(self._api.user_with_address(account), ""))
