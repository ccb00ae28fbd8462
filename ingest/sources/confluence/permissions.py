"""Who may read each page: its space, and every ancestor's restriction, and its own.

Whatever the wiki refuses to say, or says in a way that is not understood, denies.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from ingest.sources.confluence.api import Ancestor, Api, Item, Subject, User, user_of
from ingest.sources.confluence.settings import account_principal, group_principal
from knowledge import access
from knowledge.catalog.grants import Account, Grant
from knowledge.errors import HttpError

T = TypeVar("T")

_MAX_DEPTH = 200
_Layer = frozenset[Subject]
_UNRESTRICTED: _Layer = frozenset()  # One for all: an empty set takes 200 bytes.


class _DoubtError(Exception):
    pass


@dataclass(frozen=True, slots=True)
class _Standing:
    """What holds for one piece of content, and so for all that is under it."""

    layers: frozenset[_Layer] = frozenset()
    doubt: str = ""
    unconfirmed: bool = False
    """It is, or is under, a folder or the like, whose restriction the wiki may not report."""


async def _or_doubt(call: Awaitable[T], doubt: str) -> T:
    try:
        return await call
    except HttpError as error:
        if error.status == 401:
            raise
        raise _DoubtError(f"{doubt} (HTTP {error.status})") from None
    except (AttributeError, LookupError, TypeError):
        raise _DoubtError(f"{doubt} (the reply was not understood)") from None


class Permissions:
    def __init__(self, source: str, api: Api, items: Mapping[str, Item]) -> None:
        self._source = source
        self._api = api
        self._tree: dict[str, Item | Ancestor] = dict(items)
        self._own: dict[str, _Layer | str] = {}
        self._standings: dict[str, _Standing] = {}
        self._groups: dict[str, Subject] = {}
        self._accounts: set[str] = set()
        self._group_doubts: dict[str, str] = {}
        self._members: defaultdict[str, set[str]] = defaultdict(set)
        self._users: dict[str, User] = {}

    async def grants(self, wanted: Iterable[Item]) -> dict[str, Grant]:
        wanted = list(wanted)
        await self._api.http.each(self._restriction, (item.id for item in wanted))
        spaces = {space: await self._space(space) for space in {item.space for item in wanted}}
        standings = {
            item.id: await self._standing(item.kind, item.id, spaces[item.space], ())
            for item in wanted
        }
        distinct = set(standings.values())
        await self._learn(
            {each for standing in distinct for layer in standing.layers for each in layer}
        )
        grants = {standing: self._grant(standing) for standing in distinct}
        return {key: grants[standing] for key, standing in standings.items()}

    def path(self, item: Item) -> str:
        """SPACE/Ancestor/Title, through folders and drafts too. Call `grants` first.

        An ancestor that could not be read leaves it short, and has denied the page already.
        """
        titles, parent = [item.title], item.parent
        while parent and parent[1] in self._tree and len(titles) <= _MAX_DEPTH:
            titles.append(self._tree[parent[1]].title)
            parent = self._tree[parent[1]].parent
        return "/".join([item.space, *reversed(titles)])

    async def accounts(self) -> AsyncIterator[Account]:
        """Everyone whom those grants name, by themselves or through a group."""
        named = self._accounts | self._members.keys()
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
                held = (account_principal(self._source, key), *sorted(self._members[key]))
                yield Account(key, user.name, user.email, held)

    async def _space(self, space: str) -> _Standing:
        if not self._api.settings.space_permissions:
            return _Standing()
        doubt = f"reading the permissions of space {space} takes a space administrator's token"
        try:
            return _Standing(
                frozenset({frozenset(await _or_doubt(self._api.space_readers(space), doubt))})
            )
        except _DoubtError as error:
            return _Standing(doubt=str(error))

    async def _restriction(self, key: str) -> _Layer | str:
        if key not in self._own:
            try:
                doubt = "its own or an ancestor's restriction could not be read"
                named = await _or_doubt(self._api.restriction(key), doubt)
                self._own[key] = frozenset(named) or _UNRESTRICTED
            except _DoubtError as error:
                self._own[key] = str(error)
        return self._own[key]

    async def _standing(
        self, kind: str, key: str, space: _Standing, below: Sequence[str]
    ) -> _Standing:
        if key not in self._standings:
            try:
                self._standings[key] = await self._work_out(kind, key, space, below)
            except _DoubtError as error:
                self._standings[key] = _Standing(doubt=str(error))
        return self._standings[key]

    async def _work_out(
        self, kind: str, key: str, space: _Standing, below: Sequence[str]
    ) -> _Standing:
        if key in below or len(below) > _MAX_DEPTH:
            raise _DoubtError("its ancestors form a loop")
        if key not in self._tree:
            doubt = "an ancestor could not be read"
            self._tree[key] = await _or_doubt(self._api.ancestor(kind, key), doubt)
        parent = self._tree[key].parent
        above = await self._standing(*parent, space, (*below, key)) if parent else space
        if above.doubt:
            return above
        own = await self._restriction(key)
        if kind not in ("page", "blogpost"):
            known = {own} if own and not isinstance(own, str) else set()
            return _Standing(above.layers | known, unconfirmed=True)
        if isinstance(own, str):
            raise _DoubtError(own)
        standing = replace(above, layers=above.layers | {own}) if own else above
        return await self._confirmed(key, standing) if standing.unconfirmed else standing

    async def _confirmed(self, key: str, standing: _Standing) -> _Standing:
        """One more layer: those whom the wiki itself says may read the page."""
        doubt = "it is in a folder, and checking that takes a Confluence administrator's token"
        named = [
            each for each in frozenset().union(*standing.layers) if each.kind in ("user", "group")
        ]
        verdicts = await _or_doubt(
            self._api.http.each(lambda each: self._api.may_read(key, each), named), doubt
        )
        passed = frozenset(each for each, may in zip(named, verdicts, strict=True) if may)
        return _Standing(standing.layers | {passed})

    async def _learn(self, subjects: set[Subject]) -> None:
        self._accounts = {each.id for each in subjects if each.kind == "user" and each.id}
        groups = {
            each.id: each
            for each in sorted(subjects, key=lambda each: each.name)
            if each.kind == "group"
        }
        await self._api.http.each(self._learn_group, groups.values())

    async def _learn_group(self, group: Subject) -> None:
        async def members() -> list[User]:
            return [user_of(row) async for row in self._api.members(group)]

        with suppress(_DoubtError):  # Its id will do, though settings must then use that too.
            group = replace(
                group, name=group.name or await _or_doubt(self._api.group_name(group), "")
            )
        self._groups[group.id] = group
        try:
            for user in await _or_doubt(members(), "the token may not list a group's members"):
                self._users[user.id] = user
                self._members[user.id] |= self._principals(group)
        except _DoubtError as error:
            self._group_doubts[group.id] = str(error)

    async def _look_up(self, account: str) -> None:
        with suppress(_DoubtError):
            self._users[account] = user_of(await _or_doubt(self._api.user(account), ""))

    def _grant(self, standing: _Standing) -> Grant:
        if standing.doubt:
            return Grant(access.rule(), standing.doubt)
        subjects = frozenset().union(*standing.layers)
        doubts = {self._group_doubts.get(each.id, "") for each in subjects if each.kind == "group"}
        doubts |= {
            f'a permission is of the unknown kind "{each.id}"'
            for each in subjects
            if each.kind == "unknown"
        }
        layers = [
            {name for each in layer for name in self._principals(each)} for layer in standing.layers
        ]
        return Grant(access.rule(*layers or [{access.ANYONE}]), max(doubts, default=""))

    def _principals(self, subject: Subject) -> set[str]:
        if subject.kind == "user":
            return {account_principal(self._source, subject.id)} if subject.id else set()
        named = self._groups.get(subject.id, subject)
        return (
            set()
            if subject.kind == "unknown"
            else {group_principal(self._source, named.name or named.id)}
        )
