"""Microsoft Graph and SharePoint's own REST API, within the app's quota."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from ingest.sources.http import Client
from ingest.sources.pacing import wait_for_a_turn
from ingest.sources.protocols import SourceContext
from ingest.sources.sharepoint.settings import SharePointOptions
from ingest.sources.sharepoint.sign_in import SignIn
from knowledge.errors import HttpError, SourceError

# In units of the quota. Microsoft states none for REST, so those are taken to be the same.
GET, LIST, PERMISSIONS = 1, 2, 5
_HEADERS = {"User-Agent": "NONISV|Footnote|Footnote/1.0", "Accept": "application/json"}
_ASSIGNMENTS = (
    "RoleAssignments?$expand=Member,RoleDefinitionBindings&$select=Member/Id,Member/LoginName,"
    "Member/PrincipalType,RoleDefinitionBindings/BasePermissions"
)
_PAGE = 100
REFUSED = (
    "its permissions could not be read. That takes Sites.FullControl.All on the SharePoint API, "
    "or Sites.Selected with fullcontrol on the site"
)
REFUSED_A_READER = (
    "SharePoint did not say whether its library or site keeps some people out. That takes a "
    "certificate, and Sites.Read.All or Sites.Selected on the SharePoint API"
)


class Api:
    """An address that starts with a slash is Graph's. Each host is sent only its own token."""

    def __init__(self, settings: SharePointOptions, context: SourceContext) -> None:
        self._settings = settings
        self._sign_in = SignIn(settings, context)
        self.http = Client(settings, context, _HEADERS)

    async def get(self, address: str, units: int = GET, prefer: str = "") -> Any:
        url, headers = await self._prepared(address, units)
        return await self.http.json(url, headers=headers | ({"Prefer": prefer} if prefer else {}))

    async def download(self, address: str) -> bytes:
        url, headers = await self._prepared(address, GET)
        return (await self.http.request(url, headers=headers)).body

    async def each(self, address: str, units: int = LIST, prefer: str = "") -> AsyncIterator[Any]:
        """The items of every page of a list."""
        while address:
            page = await self.get(address, units, prefer)
            for item in page["value"]:
                yield item
            following = page.get("@odata.nextLink") or page.get("odata.nextLink") or ""
            if following == address:
                raise SourceError("Microsoft's pages of a list did not come to an end.")
            address = following

    async def every(self, address: str, units: int = LIST, prefer: str = "") -> list[Any]:
        return [item async for item in self.each(address, units, prefer)]

    async def rest_object(self, url: str) -> Any:
        with _as_a_refusal():
            return await self.get(url)

    async def rest_list(self, url: str) -> list[Any]:
        with _as_a_refusal():
            return await self.every(url, PERMISSIONS)

    async def role_assignments(self, holder: str) -> list[Any]:
        """In pages, since a long list times out. SharePoint may give no link to the next one."""
        found: dict[int, Any] = {}
        while True:
            before = len(found)
            page = await self.rest_list(f"{holder}/{_ASSIGNMENTS}&$top={_PAGE}&$skip={before}")
            found |= {each["Member"]["Id"]: each for each in page}
            if len(page) != _PAGE or len(found) == before:
                return list(found.values())

    async def _prepared(self, address: str, units: int) -> tuple[str, dict[str, str]]:
        settings = self._settings
        url = settings.url.rstrip("/") + address if address.startswith("/") else address
        await wait_for_a_turn(
            (settings.location, settings.client_id), settings.units_per_minute, units
        )
        parts = urlsplit(url)
        return url, await self._sign_in.headers(f"{parts.scheme}://{parts.netloc}")


@contextmanager
def _as_a_refusal() -> Iterator[None]:
    """REST answers 401 for a right that the app lacks, which elsewhere means bad credentials."""
    try:
        yield
    except HttpError as error:
        raise HttpError(str(error), 403 if error.status == 401 else error.status) from None
