"""Who may read a page inside a folder.

The wiki may not report a folder's restriction. So it is asked for its verdict on the whole company,
and only if that is no, on each reader in turn.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from ingest.sources.confluence.api import ConfluenceApi, Grantee
from ingest.sources.confluence.people import ConfluencePeople
from ingest.sources.confluence.settings import LICENSED_USERS
from ingest.sources.doubt import DoubtError, or_doubt
from knowledge.access import ANYONE, Policy

_NEEDS_AN_ADMIN = "it is in a folder, and checking that takes a Confluence administrator's token"
_NO_STAND_IN = (
    "it is in a folder, and Confluence cannot be asked about all licensed users at once. "
    "Add a group that holds the whole company to `company_groups`"
)


class FolderCheck:
    """Asks Confluence who may read a page, where a folder above it may hide a restriction."""

    def __init__(self, api: ConfluenceApi, people: ConfluencePeople, policy: Policy) -> None:
        self._api = api
        self._people = people
        self._policy = policy
        self._stand_ins: Sequence[Grantee] | None = None
        self._verdicts: dict[tuple[str, str], bool] = {}

    async def whole_company(self, page: str, named: Collection[Grantee]) -> frozenset[Grantee]:
        """Those of `named` that let every reader of the source in, if they may read the page."""
        if ANYONE in self._policy.readers:  # Guests are no part of the company.
            return frozenset()
        for group in filter(self._is_company, await self._groups(named)):
            if await self._passing(page, [group]):
                return self._with_their_class([group], named)
        if any(map(self._is_company, _licensed(named))):
            for group in filter(self._gives_a_licence, await self._groups(named)):
                if await self._passing(page, [group]):
                    return self._with_their_class([group], named)
        return frozenset()

    async def each_reader(self, page: str, named: Collection[Grantee]) -> frozenset[Grantee]:
        """Those of `named` who may read the page, leaving out the members of groups that may."""
        groups = await self._passing(page, await self._groups(named))
        users = [
            each
            for each in named
            if each.kind == "user" and not self._people.is_in_any(each, groups)
        ]
        return self._with_their_class([*groups, *await self._passing(page, users)], named)

    def doubt_about(self, named: Collection[Grantee]) -> str:
        """Why some readers may have been left out. Call `each_reader` first."""
        return _NO_STAND_IN if _licensed(named) and not self._stand_ins else ""

    async def _groups(self, named: Collection[Grantee]) -> list[Grantee]:
        """A class of users cannot be asked about, so groups stand in for all licensed users."""
        groups = {each.id: each for each in named if each.kind == "group"}
        if _licensed(named):
            if self._stand_ins is None:
                self._stand_ins = ()
                with suppress(DoubtError):
                    self._stand_ins = [
                        each
                        for each in await or_doubt(self._api.groups(), "")
                        if self._is_company(each) or self._gives_a_licence(each)
                    ]
            groups |= {each.id: each for each in self._stand_ins}
        await self._people.learn(groups.values())
        return [groups[key] for key in sorted(groups)]

    async def _passing(self, page: str, subjects: Iterable[Grantee]) -> list[Grantee]:
        async def may_read(subject: Grantee) -> bool:
            if (key := (page, subject.id)) not in self._verdicts:
                verdict = self._api.may_read(page, subject)
                self._verdicts[key] = await or_doubt(verdict, _NEEDS_AN_ADMIN)
            return self._verdicts[key]

        subjects = list(subjects)
        verdicts = await self._api.http.each(may_read, subjects)
        return [each for each, may in zip(subjects, verdicts, strict=True) if may]

    def _with_their_class(
        self, passed: Sequence[Grantee], named: Collection[Grantee]
    ) -> frozenset[Grantee]:
        is_open_to_all = any(map(self._gives_a_licence, passed))
        return frozenset([*passed, *(_licensed(named) if is_open_to_all else ())])

    def _is_company(self, subject: Grantee) -> bool:
        return not self._people.principals(subject).isdisjoint(self._policy.company)

    def _gives_a_licence(self, subject: Grantee) -> bool:
        names = self._api.settings.licence_groups
        return subject.kind == "group" and self._people.name_of(subject) in names


def _licensed(named: Collection[Grantee]) -> list[Grantee]:
    return [each for each in named if each.kind == "class" and each.id == LICENSED_USERS]
