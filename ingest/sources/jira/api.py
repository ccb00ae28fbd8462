"""Jira's REST API, with the differences between Cloud and Data Center."""

import base64
from collections.abc import AsyncIterator, Mapping
from typing import Any

from ingest.sources.http import Client
from ingest.sources.jira.settings import JiraOptions
from ingest.sources.protocols import SourceContext
from knowledge.errors import HttpError, SourceError

LISTED = (
    "updated,security,issuerestriction,reporter,assignee,project,resolution,issuetype,status,parent"
)
"""These never reach a document, since `parent` holds another issue's title."""


class Api:
    """A route that starts with a slash is outside the platform's own API."""

    def __init__(self, settings: JiraOptions, context: SourceContext) -> None:
        self._settings, self.is_cloud = settings, settings.is_cloud
        token = context.secret(settings.token_env)
        basic = base64.b64encode(f"{settings.user}:{token}".encode()).decode()
        signed = {"Authorization": f"Basic {basic}" if settings.user else f"Bearer {token}"}
        self.http = Client(settings, context, {**signed, "Accept": "application/json"}, [token])
        self._site = (settings.api_url or settings.url).rstrip("/")

    async def get(self, route: str, **query: object) -> Any:
        return await self._call(route, query)

    async def post(self, route: str, body: object) -> Any:
        """For a route that only reads, and takes its question as JSON."""
        return await self._call(route, {}, json=body)

    async def _call(self, route: str, query: Mapping[str, object], **options: Any) -> Any:
        """With an expired token, many routes answer 200 as they would to a stranger."""
        area = "" if route.startswith("/") else f"/rest/api/{3 if self.is_cloud else 2}/"
        refused = HttpError(f"Jira refused the token. Check {self._settings.token_env}.", 401)
        try:
            reply = await self.http.request(f"{self._site}{area}{route}", query, **options)
        except HttpError as error:
            if error.status not in (401, 404):
                raise
            if route == "myself":
                raise refused if error.status == 401 else error from None
            # A stranger is told that an issue does not exist, and one who is no admin gets 401.
            await self.get("myself")
            raise HttpError(str(error), 403) if error.status == 401 else error from None
        if "FAILED" in (said := reply.headers.get("X-Seraph-LoginReason", "")) or "DENIED" in said:
            raise refused
        return await reply.json(self._site)

    async def each(self, route: str, key: str, **query: object) -> AsyncIterator[Any]:
        """The items of a list that is paged by number. A page may be short, and not be the last."""
        start, is_a_desks = 0, route.startswith("/rest/servicedeskapi")
        while True:
            place = {"start": start} if is_a_desks else {"startAt": start}
            page = await self.get(route, **place, **query)
            for item in page[key]:
                yield item
            start += len(page[key])
            is_last = page.get("isLast", page.get("isLastPage"))
            if start >= page["total"] if is_last is None else is_last:
                return
            if not page[key]:
                raise SourceError("Jira's pages of a list did not come to an end.")

    async def search(self, jql: str, fields: str = LISTED) -> AsyncIterator[Any]:
        query = {"jql": f"{jql} ORDER BY id ASC", "fields": fields, "maxResults": 1000}
        if not self.is_cloud:
            async for issue in self.each("search", "issues", **query):
                yield issue
            return
        place: dict[str, str] = {}
        while True:
            page = await self.get("search/jql", **query, **place)
            for issue in page["issues"]:
                yield issue
            if not (token := page.get("nextPageToken")) and page.get("isLast") is not False:
                return
            if not token or token == place.get("nextPageToken"):
                raise SourceError("Jira's pages of a search did not come to an end.")
            place = {"nextPageToken": token}
