"""Tell which version of a page or a file its readers get. An app is given the newest, draft or not.

Where a library keeps drafts, 2.0 is a published version, and 2.1 a draft on top of it.
"""

import re
from typing import Any

from ingest.sources.doubt import DoubtError, Inquiry
from ingest.sources.sharepoint.api import Api
from knowledge.errors import DocumentError

_UNTOLD = "SharePoint did not say whether its library keeps drafts. That takes a certificate"
_MAY_BE_WAITING = (
    "Microsoft does not say whether it has been approved. Turn on minor versions in its library"
)
_SETTINGS = "?$select=EnableMinorVersions,EnableModeration"


def is_published(state: Any) -> bool:
    """To unpublish something leaves its permissions as they were."""
    return bool(state) and state.get("level") == "published"


def was_never_published(state: Any) -> bool:
    return not is_published(state) and _number(state)[0] == 0


def major_of(state: Any) -> int | None:
    """The major version that readers get, if this state tells it."""
    major, minor = _number(state)
    return major if minor or is_published(state) else None


def _number(state: Any) -> tuple[int | None, int | None]:
    found = re.fullmatch(r"(\d+)\.(\d+)", str((state or {}).get("versionId")))
    return (int(found[1]), int(found[2])) if found else (None, None)


class Versions:
    """Asks once for each library whether it keeps drafts, or has its files approved."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._settings = Inquiry[str, Any](lambda at: api.rest_object(at + _SETTINGS), _UNTOLD)

    async def pages_have_drafts(self, site_url: str, any_page: str) -> bool:
        its_list = f"{site_url}/_api/web/GetFileById('{any_page}')/ListItemAllFields/ParentList"
        is_told = not await self._settings.doubt_about(its_list)
        return is_told and (await self._settings(its_list)).get("EnableMinorVersions") is True

    async def for_readers(self, file: str, state: Any, library: str) -> str | None:
        """The address of the version that a file's readers get. None if they get none.

        Graph gives no `state` where a library has no check-in, and sometimes where it has.
        """
        if is_published(state):
            return file
        try:
            settings = await self._settings(library)
        except DoubtError as error:
            raise DocumentError(str(error)) from None
        keeps_drafts = settings.get("EnableMinorVersions") is not False
        needs_approval = settings.get("EnableModeration") is not False
        if not (state or keeps_drafts or needs_approval):
            return file
        # With approval and no drafts, a version that waits has a whole number too.
        is_ambiguous = needs_approval and not keeps_drafts
        by_default = {"level": "unknown" if is_ambiguous else "published"}
        for age, each in enumerate(await self._api.every(f"{file}/versions")):  # Newest first.
            own = (each.get("publication") or by_default) if age or not state else state
            if each["id"].endswith(".0") and is_published(own):
                return f"{file}/versions/{each['id']}" if age else file
        if is_ambiguous and not state:
            raise DocumentError(_MAY_BE_WAITING)
        return None
