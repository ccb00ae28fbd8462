"""Who may read each file. Whatever Drive does not clearly grant is denied."""

import time
from collections.abc import Sequence
from typing import Any

from ingest.formats import timestamp
from ingest.sources.doubt import DoubtError, Inquiry, Named, together
from ingest.sources.drive.api import ALL_DRIVES
from ingest.sources.drive.people import People
from ingest.sources.drive.settings import DriveOptions
from ingest.sources.drive.tree import PERMISSION, Item, Tree
from ingest.sources.settings import group_principal
from knowledge import access
from knowledge.catalog.grants import Grant

Permission = dict[str, Any]

_READING_ROLES = ("owner", "organizer", "fileOrganizer", "writer", "commenter", "reader")
_UNREADABLE = "the account may not see who can open it. Make it an Editor, or a Content manager"
_FROM_ABOVE = "it is shared through a folder further up, which the account cannot see"
_BY_LINK = (
    "the company can open it only by its link. To let everyone find such files, set "
    "company_links = true"
)
_UNSEEN_DRIVE = (
    "its shared drive may bar people outside the organisation, so they are left out. Make the "
    "account a member of that drive"
)
_NO_DIRECTORY = (
    "its shared drive is only for the organisation. Set `admin`, or else only addresses in "
    "`company_domains` count as that"
)


class Permissions:
    """A file's own list is one layer, and each folder above it with limited access is another.

    A shared drive that is only for its members, or only for the organisation, adds one too.
    """

    def __init__(self, source: str, settings: DriveOptions, tree: Tree, people: People) -> None:
        self._source, self._settings, self._tree, self._people = source, settings, tree, people
        self._lists = Inquiry(self._read, _UNREADABLE)
        self._domains = {each.lower() for each in settings.company_domains}
        self._company = {each.lower() for each in settings.company_groups}

    async def grant(self, item: Item) -> Grant:
        line = [item, *self._tree.ancestors(item)]
        # In a shared drive, a file with no permissions of its own has just those of its folder.
        own = next((each for each in line if not _only_inherits(each)), line[-1])
        limited = [each for each in line[1:] if each.get("inheritedPermissionsDisabled")]
        drive = self._tree.drive_of(item)
        if drive and drive not in line and drive["inheritedPermissionsDisabled"]:
            limited.append(drive)
        try:
            lists = [await self._list_of(each) for each in (own, *limited)]
            unproven = await self._unproven(line)
        except DoubtError as error:
            return Grant(access.rule(), str(error))
        layers: list[list[Named]] = []
        for permissions in lists:
            counted = [e for e in permissions if _is_direct(e) or _grantee(e) not in unproven]
            named = [await self._named(each) for each in counted if self._opens_it(each)]
            layers.append([*named, (set(), _FROM_ABOVE if unproven else "")])
        if item.get("driveId") and (not drive or drive["domainUsersOnly"]):
            insiders = await self._insiders([together(each)[0] for each in layers])
            layers.append([insiders, (set(), "" if drive else _UNSEEN_DRIVE)])
        return self._settings.grant(self._source, layers)

    async def _insiders(self, layers: Sequence[set[str]]) -> Named:
        """The layer that bars outsiders, whom Drive goes on listing in a file's other `layers`."""
        company = {group_principal(self._source, each) for each in self._company}
        company |= {access.EVERYONE, access.ANYONE} if self._domains else set()
        if all(each & company for each in layers):
            return {access.EVERYONE}, ""
        if self._settings.admin:
            return {await self._people.organisation()}, ""
        people = {name for layer in layers for name in layer if name.startswith("user:")}
        insiders = {each for each in people if each.rpartition("@")[2] in self._domains}
        return insiders, "" if insiders == people else _NO_DIRECTORY

    async def _unproven(self, line: Sequence[Item]) -> set[tuple[str, str]]:
        """Those who inherit from above the highest folder that can be seen.

        A folder up there may have limited access, and Drive may still list those whom it bars.
        None bars a shared drive's Managers.
        """
        top = line[-1]
        if top.get("driveId") in (top["id"], *top.get("parents", ())) or (
            top["id"] not in self._tree.items and not top.get("parents") and not top.get("driveId")
        ):
            return set()
        inherited = (each for each in await self._list_of(top) if not _is_direct(each))
        return {_grantee(each) for each in inherited if each.get("role") != "organizer"}

    def _opens_it(self, permission: Permission) -> bool:
        """One that would expire while this sweep is still trusted is left out already."""
        expires, trusted_until = (
            permission.get("expirationTime"),
            time.time() + self._settings.withhold_after,
        )
        if expires and (timestamp(expires) or 0) < trusted_until:
            return False
        if permission["type"] == "anyone" and _is_by_link(permission):
            return False
        is_void = permission.get("deleted") or permission.get("view")
        return permission.get("role") in _READING_ROLES and not is_void

    async def _named(self, permission: Permission) -> Named:
        match _grantee(permission):
            case "anyone", _:
                return {access.ANYONE}, ""
            case "domain", domain if domain in self._domains:
                is_hidden = _is_by_link(permission) and not self._settings.company_links
                return (set(), _BY_LINK) if is_hidden else ({access.EVERYONE}, "")
            case "domain", domain:
                return set(), f"it is shared with {domain}, which is not in `company_domains`"
            case "user", email if email and not await self._people.is_barred(email):
                return {f"user:{email}"}, ""
            case "group", email if email:
                doubt = "" if email in self._company else await self._people.doubt_about(email)
                return {group_principal(self._source, email)}, doubt
        return set(), ""

    async def _list_of(self, item: Item) -> Sequence[Permission]:
        if "permissions" in item:
            return list(item["permissions"])
        # In a shared drive, a member who may not share can still see who has access.
        if item.get("capabilities", {}).get("canShare") is False and not item.get("driveId"):
            raise DoubtError(_UNREADABLE)
        return await self._lists(item["id"])

    async def _read(self, key: str) -> list[Permission]:
        fields, route = f"nextPageToken,permissions({PERMISSION})", f"files/{key}/permissions"
        pages = self._tree.api.pages(route, pageSize=100, fields=fields, **ALL_DRIVES)
        return [each async for page in pages for each in page["permissions"]]


def _only_inherits(item: Item) -> bool:
    is_limited = item.get("inheritedPermissionsDisabled")
    return item.get("hasAugmentedPermissions") is False and not is_limited


def _grantee(permission: Permission) -> tuple[str, str]:
    name = permission.get("emailAddress") or permission.get("domain") or ""
    return permission["type"], name.lower()


def _is_by_link(permission: Permission) -> bool:
    return permission.get("allowFileDiscovery") is not True


def _is_direct(permission: Permission) -> bool:
    details = permission.get("permissionDetails") or [{}]
    return not all(each.get("inherited") for each in details)
