"""Who may read each page and file: the nearest object with permissions of its own says."""

import time
from typing import Any

from ingest.formats import timestamp
from ingest.sources.doubt import DoubtError, Inquiry, Named
from ingest.sources.sharepoint.api import PERMISSIONS, REFUSED, REFUSED_A_READER, Api
from ingest.sources.sharepoint.content import Content
from ingest.sources.sharepoint.people import People
from ingest.sources.sharepoint.settings import SharePointOptions
from ingest.sources.sharepoint.site_policies import SitePolicies
from knowledge import access
from knowledge.catalog.grants import Grant
from knowledge.errors import HttpError

_SITE_GROUP, _VIEW_ITEMS, _ALL_ITEMS = 8, 1, 1
_TOO_SLOW = "SharePoint fails to list its permissions. Share it with groups, and with fewer people"
_NOT_THE_LIBRARYS = "it may have permissions of its own. To follow those takes `full_control`"


class Permissions:
    """Reads them from SharePoint's REST API, since Graph cannot expand a site's groups."""

    def __init__(self, source: str, settings: SharePointOptions, api: Api, people: People) -> None:
        self._source, self._settings, self._api, self._people = source, settings, api, people
        refused = REFUSED if settings.full_control else REFUSED_A_READER
        self._lists = Inquiry(api.rest_object, refused)
        self._assignments = Inquiry(self._read_assignments, refused)
        self._links = Inquiry(self._named_in_links, refused)
        self._unique = Inquiry(self._read_which_are_unique, refused)
        self._policies = SitePolicies(settings, api, people, refused)
        self._page_lists: dict[str, str] = {}

    async def grant(self, content: Content) -> Grant:
        try:
            layers = await self._layers(content)
        except DoubtError as error:
            return Grant(access.rule(), str(error))
        return self._settings.grant(self._source, layers)

    async def _layers(self, content: Content) -> list[list[Named]]:
        """Without full control, `readers` stands in for a library's own permissions.

        Not so in a OneDrive, where whatever has no permissions of its own is private.
        """
        await self._check_its_list(content)
        holder, in_graph = await self._holder(content)
        if self._settings.full_control:
            named = await self._assigned(content, holder, in_graph)
            named.append(await self._people.admins(content.site_url))
        elif holder == content.library:
            named = [({f"user:{content.owner}" if content.owner else access.ANYONE}, "")]
        else:
            raise DoubtError(_NOT_THE_LIBRARYS)
        return [named, *await self._policies.layers(content.site_url)]

    async def _check_its_list(self, content: Content) -> None:
        if not content.site_url or not (
            content.page_id or (content.list_id and all(content.list_items))
        ):
            raise DoubtError("Microsoft did not say where its permissions are")
        its_list = f"{_page(content)}/ParentList" if content.page_id else content.library
        if content.page_id:  # A site's pages are all in one list, so any page can name it.
            its_list = self._page_lists.get(content.site_url, its_list)
        facts = await self._lists(f"{its_list}?$select=ReadSecurity")
        if content.page_id:
            self._page_lists[content.site_url] = its_list
        if facts.get("ReadSecurity") != _ALL_ITEMS:
            raise DoubtError("in its library, people may read only their own items")

    async def _holder(self, content: Content) -> tuple[str, str]:
        """The address of the object whose permissions hold for it, and any that it has in Graph.

        An object that inherits answers with its parent's, so it is safe to ask any that is unknown.
        """
        if content.page_id:
            return _page(content), ""
        is_unique = await self._unique(library := content.library)
        for item, route in zip(content.list_items, content.routes, strict=True):
            if is_unique.get(item) is not False:
                return f"{library}/items({item})", route
        return library, ""

    async def _read_assignments(self, key: tuple[str, str]) -> list[Any]:
        """An object with very many may fail by itself. If the site's own fail too, it is down."""
        site, holder = key
        try:
            return await self._api.role_assignments(holder)
        except HttpError as error:
            if error.status < 500:
                raise
            await self._api.rest_object(f"{site}/_api/web/RoleAssignments?$top=1")
            raise DoubtError(_TOO_SLOW) from None

    async def _assigned(self, content: Content, holder: str, in_graph: str) -> list[Named]:
        found = []
        for each in await self._assignments((content.site_url, holder)):
            # Limited Access lacks this right. The roles' names are translated, and tell nothing.
            masks = (role["BasePermissions"]["Low"] for role in each["RoleDefinitionBindings"])
            if not any(int(mask) & _VIEW_ITEMS for mask in masks):
                continue
            if (member := each["Member"])["PrincipalType"] != _SITE_GROUP:
                found.append(await self._people.named_by(content.site_url, member))
            elif not member["LoginName"].startswith("SharingLinks."):
                found.append(await self._people.site_group(content.site_url, member["Id"]))
            elif in_graph:
                doubt = await self._links.doubt_about(in_graph)
                found.append((set() if doubt else await self._links(in_graph), doubt))
        return found

    async def _named_in_links(self, route: str) -> set[str]:
        """A link grants only to the people whom it names, and not to whoever holds it."""
        trusted_until = time.time() + self._settings.withhold_after
        return {
            self._people.person(identity["user"]["id"])
            for each in await self._api.every(f"{route}/permissions", PERMISSIONS)
            if each.get("link", {}).get("scope") == "users" and each.get("roles")
            if each["link"].get("type") != "createOnly"  # A request for files shows none.
            if _lasts(each.get("expirationDateTime"), trusted_until)
            for identity in each.get("grantedToIdentitiesV2", ())
            if identity.get("user", {}).get("id")
        }

    async def _read_which_are_unique(self, library: str) -> dict[str, Any]:
        try:
            items = await self._api.rest_list(
                f"{library}/items?$select=Id,HasUniqueRoleAssignments&$top=5000"
            )
        except HttpError as error:
            if error.status == 403:
                raise
            return {}  # Each file is then asked about by itself.
        return {str(each["Id"]): each.get("HasUniqueRoleAssignments") for each in items}


def _page(content: Content) -> str:
    return f"{content.site_url}/_api/web/GetFileById('{content.page_id}')/ListItemAllFields"


def _lasts(expires: str | None, until: float) -> bool:
    """The year 1 stands for never."""
    return not expires or expires.startswith("0001-") or (timestamp(expires) or 0) > until
