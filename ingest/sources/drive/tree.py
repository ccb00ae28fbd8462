"""Find every file and folder under the drives and folders that the settings name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ingest.sources.drive.api import ALL_DRIVES, Api
from ingest.sources.protocols import Unlisted
from knowledge.errors import HttpError

FOLDER = "application/vnd.google-apps.folder"
PERMISSION = (
    "type,role,emailAddress,domain,allowFileDiscovery,expirationTime,deleted,view,permissionDetails"
)
_FILE = (
    "id,name,mimeType,parents,driveId,modifiedTime,md5Checksum,size,webViewLink,"
    "inheritedPermissionsDisabled,hasAugmentedPermissions,owners(emailAddress),"
    "capabilities(canShare,canListChildren)"
)
_NOT_FOUND = "it was not found. Check its id, and share it with the account that reads it"
_DEEPEST = 200  # Drive allows 100 levels.

Item = dict[str, Any]
"""A file or a folder, as Drive describes it. A shared drive stands as a folder."""


@dataclass
class Tree:
    """What was found, together with the folders above it."""

    api: Api
    items: dict[str, Item] = field(default_factory=dict)
    above: dict[str, Item] = field(default_factory=dict)
    """The folders that hold the chosen ones, as far as the account can see them."""
    unlisted: list[Unlisted] = field(default_factory=list)

    async def read(self, drives: Sequence[str], folders: Sequence[str]) -> None:
        for key in (*drives, *folders):
            try:
                if key not in self.items:
                    await (self._read_drive if key in drives else self._read_folder)(key)
            except HttpError as error:
                if error.status not in (403, 404):
                    raise
                self._leave_out(
                    key, _NOT_FOUND if error.status == 404 else f"Google answered {error.outcome}"
                )

    @property
    def closed_folders(self) -> list[Item]:
        """Those with limited access that the account can see, but not open. They seem empty."""
        folders = (each for each in self.items.values() if each["mimeType"] == FOLDER)
        return [e for e in folders if e.get("capabilities", {}).get("canListChildren") is False]

    def ancestors(self, item: Item) -> Iterator[Item]:
        """The folders above it, the nearest first."""
        for _ in range(_DEEPEST):
            key = next(iter(item.get("parents", ())), "")
            if not (parent := self.items.get(key) or self.above.get(key)):
                return
            yield (item := parent)

    def drive_of(self, item: Item) -> Item | None:
        """The shared drive that holds it. None if there is none, or the account cannot see it."""
        key = item.get("driveId", "")
        return self.items.get(key) or self.above.get(key)

    def path(self, item: Item) -> str:
        """From the name of the chosen drive or folder down."""
        steps = [item, *(each for each in self.ancestors(item) if each["id"] in self.items)]
        return "/".join(each["name"].replace("/", "∕") for each in reversed(steps))

    async def _read_drive(self, key: str) -> None:
        drive = await self._get_drive(key)
        found = await self._list(key, _FILE, q="trashed=false", corpora="drive", driveId=key)
        self.items[key] = drive
        self.items |= {each["id"]: each for each in found}

    async def _read_folder(self, key: str) -> None:
        top = await self._get(key)
        if top["mimeType"] != FOLDER or top.get("trashed"):
            return self._leave_out(key, "it is in the bin, or is not a folder")
        if top.get("driveId") == key:
            return await self._read_drive(key)
        await self._read_above(top)
        if top.get("driveId") and not self.drive_of(top):  # A folder on the way up is out of sight.
            await self._read_above({"parents": [top["driveId"]], "driveId": top["driveId"]})
        # Outside shared drives, each file can come with its permissions.
        fields = _FILE if top.get("driveId") else f"{_FILE},permissions({PERMISSION})"

        async def inside(folder: str) -> list[Item]:
            """Only a member of a shared drive may name that drive as the place to look."""
            condition = f"'{folder}' in parents and trashed=false"
            return await self._list(key, fields, q=condition, corpora="user")

        self.items[key], waiting = top, [key]
        while waiting:
            levels = await self.api.http.each(inside, waiting)
            new = {
                each["id"]: each
                for level in levels
                for each in level
                if each["id"] not in self.items
            }
            self.items |= new
            waiting = [each["id"] for each in new.values() if each["mimeType"] == FOLDER]

    async def _read_above(self, item: Item) -> None:
        while (key := next(iter(item.get("parents", ())), None)) and key not in self.above:
            try:
                is_a_drive = key == item.get("driveId")
                item = self.above[key] = await (self._get_drive if is_a_drive else self._get)(key)
            except HttpError as error:
                if error.status not in (403, 404):
                    raise
                return

    async def _get_drive(self, key: str) -> Item:
        """One that is only for its members stands as a folder with limited access."""
        fields = "name,restrictions(driveMembersOnly,domainUsersOnly)"
        found = await self.api.get(f"drives/{key}", fields=fields)
        restrictions = found.get("restrictions", {})
        return {
            "id": key,
            "mimeType": FOLDER,
            "driveId": key,
            "name": found["name"],
            "inheritedPermissionsDisabled": restrictions.get("driveMembersOnly"),
            "domainUsersOnly": restrictions.get("domainUsersOnly"),
        }

    async def _get(self, key: str) -> Item:
        return dict(await self.api.get(f"files/{key}", fields=f"{_FILE},trashed", **ALL_DRIVES))

    async def _list(self, top: str, fields: str, **which: str) -> list[Item]:
        query = {
            **which,
            "fields": f"nextPageToken,incompleteSearch,files({fields})",
            "pageSize": 1000,
            "includeItemsFromAllDrives": "true",
            **ALL_DRIVES,
        }
        try:
            pages = [each async for each in self.api.pages("files", **query)]
        except HttpError as error:
            if error.status != 400:  # That is for a page's token that has expired.
                raise
            pages = [each async for each in self.api.pages("files", **query)]
        if any(each.get("incompleteSearch") for each in pages):
            self._leave_out(top, "Google listed only some of it")
        return [file for each in pages for file in each["files"]]

    def _leave_out(self, key: str, reason: str) -> None:
        """A file's id does not tell where it stood, so then no file is taken for deleted."""
        self.unlisted.append(Unlisted(key, reason, prefix=""))
