"""Who may read each page: its space, and every ancestor's restriction, and its own."""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ingest.sources.confluence.api import Ancestor, ConfluenceApi, Grantee, Item
from ingest.sources.confluence.folders import FolderCheck
from ingest.sources.confluence.people import ConfluencePeople
from ingest.sources.doubt import DoubtError, or_doubt
from knowledge import access
from knowledge.catalog.grants import Account, Grant

_MAX_DEPTH = 200
_Layer = frozenset[Grantee]
_UNRESTRICTED: _Layer = frozenset()  # One for all: an empty set takes 200 bytes.


@dataclass(frozen=True, slots=True)
class _Standing:
    """What holds for one piece of content, and so for all that is under it."""

    layers: frozenset[_Layer] = frozenset()
    doubt: str = ""
    """Why nobody may read it."""
    folders: tuple[str, ...] = ()
    """The folders and the like, at or above it, whose effect the wiki has not yet confirmed."""
    partial_doubt: str = ""
    """Why some readers may be left out."""

    @property
    def named(self) -> frozenset[Grantee]:
        return frozenset().union(*self.layers)


class Permissions:
    """Works out the grants and the paths for one listing of a wiki."""

    def __init__(self, source: str, api: ConfluenceApi, items: Mapping[str, Item]) -> None:
        self._api = api
        self._people = ConfluencePeople(source, api)
        self._folder_check = FolderCheck(api, self._people, api.settings.policy(source))
        self._tree: dict[str, Item | Ancestor] = dict(items)
        self._own: dict[str, _Layer | str] = {}
        self._standings: dict[str, _Standing] = {}
        self._confirmations: dict[_Standing, _Standing] = {}
        self._named: set[Grantee] = set()

    async def grants(self, wanted: Iterable[Item]) -> dict[str, Grant]:
        wanted = list(wanted)
        spaces = {space: await self._space(space) for space in {item.space for item in wanted}}
        for space in spaces:
            for key, named in (await self._api.restrictions(space)).items():
                self._own[key] = frozenset(named) or _UNRESTRICTED
        await self._api.http.each(self._restriction, (item.id for item in wanted))
        standings = {
            item.id: await self._standing(item.kind, item.id, spaces[item.space], ())
            for item in wanted
        }
        distinct = set(standings.values())
        self._named = {each for standing in distinct for each in standing.named}
        await self._people.learn(self._named)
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

    def accounts(self) -> AsyncIterator[Account]:
        """Everyone whom those grants name, by themselves or through a group."""
        return self._people.accounts(self._named)

    async def _space(self, space: str) -> _Standing:
        if not self._api.settings.space_permissions:
            return _Standing()
        doubt = f"reading the permissions of space {space} takes a space administrator's token"
        try:
            return _Standing(
                frozenset({frozenset(await or_doubt(self._api.space_readers(space), doubt))})
            )
        except DoubtError as error:
            return _Standing(doubt=str(error))

    async def _restriction(self, key: str) -> _Layer | str:
        if key not in self._own:
            try:
                doubt = "its own or an ancestor's restriction could not be read"
                named = await or_doubt(self._api.restriction(key), doubt)
                self._own[key] = frozenset(named) or _UNRESTRICTED
            except DoubtError as error:
                self._own[key] = str(error)
        return self._own[key]

    async def _standing(
        self, kind: str, key: str, space: _Standing, below: Sequence[str]
    ) -> _Standing:
        if key not in self._standings:
            try:
                self._standings[key] = await self._work_out(kind, key, space, below)
            except DoubtError as error:
                self._standings[key] = _Standing(doubt=str(error))
        return self._standings[key]

    async def _work_out(
        self, kind: str, key: str, space: _Standing, below: Sequence[str]
    ) -> _Standing:
        if key in below or len(below) > _MAX_DEPTH:
            raise DoubtError("its ancestors form a loop")
        if key not in self._tree:
            doubt = "an ancestor could not be read"
            self._tree[key] = await or_doubt(self._api.ancestor(kind, key), doubt)
        parent = self._tree[key].parent
        above = await self._standing(*parent, space, (*below, key)) if parent else space
        if above.doubt:
            return above
        if kind not in ("page", "blogpost"):
            return replace(above, folders=(*above.folders, key))
        if isinstance(own := await self._restriction(key), str):
            raise DoubtError(own)
        standing = replace(above, layers=above.layers | {own}) if own else above
        if not standing.folders:
            return standing
        # Pages in one folder that have the same restriction have the same readers.
        if standing not in self._confirmations:
            try:
                self._confirmations[standing] = await self._confirmed(key, standing)
            except DoubtError as error:
                self._confirmations[standing] = _Standing(doubt=str(error))
        return self._confirmations[standing]

    async def _confirmed(self, page: str, standing: _Standing) -> _Standing:
        """One more layer: those whom the wiki itself says may read the page."""
        check, doubt = self._folder_check, standing.partial_doubt
        if not (passed := await check.whole_company(page, standing.named)):
            told = [await self._restriction(folder) for folder in standing.folders]
            known = {each for each in told if each and not isinstance(each, str)}
            standing = replace(standing, layers=standing.layers | known)
            passed = await check.each_reader(page, standing.named)
            doubt = doubt or check.doubt_about(standing.named)
        return _Standing(standing.layers | {passed}, partial_doubt=doubt)

    def _grant(self, standing: _Standing) -> Grant:
        if standing.doubt:
            return Grant(access.rule(), standing.doubt)
        doubt = max([standing.partial_doubt, *map(self._people.doubt_about, standing.named)])
        layers = [
            {name for each in layer for name in self._people.principals(each)}
            for layer in standing.layers
        ]
        return Grant(access.rule(*layers or [{access.ANYONE}]), doubt)
