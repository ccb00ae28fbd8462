"""A MediaWiki, public or private, through its Action API."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any, Self

from pydantic import model_validator

from ingest.formats import Page, timestamp
from ingest.sources.documents import document_of
from ingest.sources.http import Client, RemoteSettings, for_one_document
from ingest.sources.once import Once
from ingest.sources.protocols import Entry, SourceContext
from knowledge.document import Document
from knowledge.errors import HttpError, SourceError
from knowledge.explanation import explanation

_NOT_CONTENT = ".mw-editsection, .toc, .navbox, .noprint, sup.reference, .mw-cite-backlink"
_AS_STATUS = {
    "nosuchpageid": 404,
    "missingtitle": 404,
    "readapidenied": 401,
    "assertuserfailed": 401,
}


class MediaWikiSettings(RemoteSettings):
    """The settings of a source with `type = "mediawiki"`."""

    namespaces: tuple[int, ...] = (0,)
    user: str | None = None
    password_env: str | None = None
    max_lag: int = 5

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if bool(self.user) != bool(self.password_env):
            raise ValueError("give both `user` and `password_env`, or neither")
        return self

    def open(self, context: SourceContext) -> "MediaWiki":
        return MediaWiki(self, context)


class MediaWiki:
    """Reads a MediaWiki's pages, as the wiki itself renders them."""

    def __init__(self, settings: MediaWikiSettings, context: SourceContext) -> None:
        self._name = context.name
        self._settings = settings
        self._password = settings.password_env and context.secret(settings.password_env)
        self._http = Client(settings, context, secrets=[self._password])
        self._always = {"format": "json", "formatversion": 2, "maxlag": settings.max_lag}
        self._logged_in = Once(self._log_in)

    async def list(self) -> AsyncIterator[Entry]:
        await self._logged_in()
        for namespace in self._settings.namespaces:
            async for page in self._pages(namespace):
                key, edit = str(page["pageid"]), page["revisions"][0]
                details = page["fullurl"], edit.get("user", ""), timestamp(edit["timestamp"])
                # An edit to a template changes the text, and moves only `touched`.
                version = f"{page['lastrevid']}:{page['touched']}"
                yield Entry(key, version, page["title"], details=details)

    async def fetch(self, entry: Entry) -> Document:
        url, author, edited = entry.details
        await self._logged_in()
        with for_one_document():
            plain = dict.fromkeys(("disableeditsection", "disabletoc", "disablelimitreport"), 1)
            parsed = await self._call(action="parse", pageid=entry.id, prop="text", **plain)
            markdown = await asyncio.to_thread(_markdown, parsed["parse"]["text"], url)
        return document_of(Page(markdown, entry.path, author), self._name, entry.id, url, edited)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _pages(self, namespace: int) -> AsyncIterator[Any]:
        """A page's properties may be spread over several replies, until `batchcomplete`."""
        batch: dict[int, dict[str, Any]] = {}
        place: dict[str, Any] = {}
        while True:
            reply = await self._call(
                action="query",
                generator="allpages",
                gapnamespace=namespace,
                gapfilterredir="nonredirects",
                gaplimit="max",
                prop="info|revisions",
                inprop="url",
                rvprop="user|timestamp",
                **place,
            )
            for page in reply.get("query", {}).get("pages", ()):
                batch.setdefault(page["pageid"], {}).update(page)
            while reply.get("batchcomplete") and batch:
                yield batch.popitem()[1]
            if reply.get("continue") == place or not (
                "continue" in reply or reply.get("batchcomplete")
            ):
                raise SourceError("MediaWiki's list of pages did not come to an end.")
            if not (place := reply.get("continue", {})):
                return

    async def _log_in(self) -> None:
        if not self._password:
            return
        tokens = (await self._call(action="query", meta="tokens", type="login"))["query"]["tokens"]
        form = {
            "lgname": self._settings.user,
            "lgpassword": self._password,
            "lgtoken": tokens["logintoken"],
        }
        reply = await self._http.json(
            self._settings.url, data={"action": "login", **self._always, **form}
        )
        if (login := reply.get("login", {})).get("result") != "Success":
            said = explanation(login.get("reason") or reply, secrets=[self._password])
            raise SourceError(
                f"MediaWiki refused {self._settings.user}. Check {self._settings.password_env}, "
                f"which must be a bot password.{said}"
            )
        self._always["assert"] = "user"  # A lost session must fail, and not list fewer pages.

    async def _call(self, **parameters: Any) -> Any:
        reply = await self._http.json(self._settings.url, {**self._always, **parameters})
        if code := reply.get("error", {}).get("code"):
            advice = " The wiki is private: check `user` and `password_env`."
            status = _AS_STATUS.get(code, 400)
            message = f"MediaWiki answered {code}.{advice if status == 401 else ''}"
            raise HttpError(message, status, explanation(reply, secrets=[self._password]))
        return reply


def _markdown(text: str, url: str) -> str:
    from ingest.formats import html

    # A red link leads to an editor, and to no page.
    return html.to_markdown(text, url, without=_NOT_CONTENT, dead_links="a.new")
