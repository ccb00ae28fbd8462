"""Jira as a source: each issue with the comments that all its readers can see."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from functools import partial
from html import escape
from typing import Any

from ingest.formats import Page, files, timestamp
from ingest.sources.documents import document_of
from ingest.sources.http import for_one_document
from ingest.sources.jira.api import LISTED, Api
from ingest.sources.jira.people import People
from ingest.sources.jira.permissions import Permissions
from ingest.sources.jira.settings import RESOLVED, JiraOptions
from ingest.sources.once import Once, OncePer
from ingest.sources.protocols import Entry, Gone, SourceContext, Unlisted
from knowledge.catalog.grants import Account, Grant
from knowledge.document import Document, digest
from knowledge.errors import HttpError

_NOT_FOUND = "the project was not found, or the token's account may not browse it"
_LONGEST_LAG = 3600
_STRUCK_KEY = re.compile(r"<del>([A-Z]\w*-\d+)</del>")  # So Jira shows that an issue is resolved.
_OF_OTHER_ISSUES = ".jira-issue-macro .summary, .jira-issue-macro .aui-lozenge"


class JiraSettings(JiraOptions):
    """The kind `jira`."""

    def open(self, context: SourceContext) -> "Jira":
        return Jira(self, context)


class Jira:
    """Lists every issue at each sync. Jira has no feed of changes."""

    def __init__(self, settings: JiraOptions, context: SourceContext) -> None:
        self._name, self._settings = context.name, settings
        self._api = api = Api(settings, context)
        self._signed_in = Once(partial(api.get, "myself"))
        self._project: OncePer[str, Any] = OncePer(lambda key: api.get(f"project/{key}"))
        self._people = People(self._name, api)
        self._permissions = Permissions(self._name, settings, api, self._people)

    async def list(self) -> AsyncIterator[Entry | Unlisted]:
        await self._signed_in()
        for key in self._settings.projects:
            try:
                await self._project(key)
                async for issue in self._api.search(self._settings.narrowed(f'project = "{key}"')):
                    yield _entry(issue)
            except HttpError as error:
                if error.status not in (400, 403, 404):
                    raise
                refused = f"Jira answered {error.outcome}" if error.status == 400 else _NOT_FOUND
                yield Unlisted(key, refused, prefix="")  # An issue's id names no project.

    async def look_up(self, ids: Sequence[str]) -> AsyncIterator[Entry | Gone]:
        await self._signed_in()
        for key, issue in zip(ids, await self._api.http.each(self._if_wanted, ids), strict=True):
            yield _entry(issue) if issue else Gone(key)

    async def fetch(self, entry: Entry) -> Document:
        from ingest.formats import html

        await self._signed_in()
        with for_one_document():
            wanted = "summary,description,resolution,project,updated"
            issue = await self._api.get(f"issue/{entry.id}", fields=wanted, expand="renderedFields")
            fields, url = issue["fields"], f"{self._settings.location}/browse/{issue['key']}"
            parts = [issue["renderedFields"].get("description") or ""]
            if resolution := fields.get("resolution"):
                parts.append(f"<p>Resolution: {escape(resolution['name'])}.</p>")
            if comments := await self._open_comments(issue):
                parts += ["<h2>Comments</h2>", *(f"<div>{each}</div>" for each in comments)]
            files.check_length(text := _STRUCK_KEY.sub(r"\1", "".join(parts)))
            markdown = await asyncio.to_thread(
                html.to_markdown, text, url, without=_OF_OTHER_ISSUES
            )
        page = Page(markdown, fields["summary"], labels=(issue["key"],))
        return document_of(page, self._name, entry.id, url, timestamp(fields["updated"]))

    async def grants(self, entries: Sequence[Entry]) -> Mapping[str, Grant]:
        return {each.id: await self._permissions.grant(each.id, each.details) for each in entries}

    async def accounts(self) -> AsyncIterator[Account]:
        for account in self._people.accounts():
            yield account

    async def account_of(self, email: str) -> str | None:
        return await self._people.find(email)

    async def aclose(self) -> None:
        await self._api.http.aclose()

    async def _if_wanted(self, key: str) -> Any:
        """The issue, if a search should have found it. Only Jira can judge a `jql` of your own."""
        try:
            issue = await self._api.get(f"issue/{key}", fields=LISTED)
        except HttpError as error:
            if error.status not in (403, 404):
                raise
            return None
        fields, jql = issue["fields"], self._settings.jql.strip()
        if fields["project"]["key"].upper() not in map(str.upper, self._settings.projects):
            return None
        if jql in (RESOLVED, ""):
            category = (fields.get("status") or {}).get("statusCategory") or {}
            is_resolved = fields.get("resolution") or category.get("key") == "done"
            return issue if is_resolved or not jql else None
        if (timestamp(fields["updated"]) or 0) > time.time() - _LONGEST_LAG:
            return issue
        found = [each async for each in self._api.search(self._settings.narrowed(f"id = {key}"))]
        return next(iter(found), None)

    async def _open_comments(self, issue: Any) -> Sequence[str]:
        """As HTML. Those for some readers only, and a service desk's internal notes, stay out."""
        listed = self._api.each(
            f"issue/{issue['id']}/comment", "comments", expand="renderedBody", maxResults=100
        )
        found = [
            each
            async for each in listed
            if not each.get("visibility") and each.get("jsdPublic") is not False
        ]
        project = await self._project(issue["fields"]["project"]["key"])
        if found and project.get("projectTypeKey") not in ("software", "business"):
            public = await self._public_on_the_desk(issue, found)
            found = [each for each in found if str(each["id"]) in public]
        return [each["renderedBody"] for each in found]

    async def _public_on_the_desk(self, issue: Any, comments: Sequence[Any]) -> set[str]:
        """The ids of the comments that are known not to be internal."""
        if self._api.is_cloud:
            return {str(each["id"]) for each in comments if each.get("jsdPublic")}
        listed = self._api.each(f"/rest/servicedeskapi/request/{issue['key']}/comment", "values")
        try:
            return {str(each["id"]) async for each in listed if each.get("public") is True}
        except HttpError as error:
            if error.status not in (403, 404):
                raise
            return set()


def _entry(issue: Any) -> Entry:
    """An issue keeps its id when it moves, and gets another key."""
    fields = issue["fields"]
    path = f"{fields['project']['key']}/{issue['key']}"
    return Entry(issue["id"], digest(fields["updated"], issue["key"]), path, details=fields)
