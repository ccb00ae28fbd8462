"""DokuWiki as a source, through its XML-RPC API."""

import asyncio
import base64
import re
import xmlrpc.client
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar
from urllib.parse import quote
from xml.parsers.expat import ExpatError

from pydantic import Field

from ingest.formats import Page, files
from ingest.sources.documents import document_of
from ingest.sources.dokuwiki.access_list import AccessList, User
from ingest.sources.dokuwiki.conf import Conf
from ingest.sources.filing import is_in_an_archive
from ingest.sources.http import Client, RemoteSettings, for_one_document
from ingest.sources.once import Once
from ingest.sources.protocols import Entry, Skipped, SourceContext
from ingest.sources.settings import CompanySettings, group_principal
from knowledge import access
from knowledge.catalog.grants import Account, Grant
from knowledge.document import Document, digest
from knowledge.errors import GoneError, HttpError, SourceError
from knowledge.settings import LocalPath
from knowledge.text.markup import blocks, heading_words

_DEEPEST = 100
_READING = 3
"""Raise it when what is left out of pages changes. Stored pages are then read again."""
# The tags of plugins that show words to some readers only, and put no mark around those words.
_FOR_SOME_READERS = re.compile(
    r"[<\[]/(ifauth|isauth|showif|nodisp)\b|<if\s[^<>]*\b(user|group|nsread|nsedit|ip)\b", re.I
)
_WITHHELD = "words that are withheld, since a tag such as ifauth shows some to only a few readers"
_PLUGINS_BLOCK = "a plugin's block of the class {}, which `keep_blocks` does not name"
_NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_SET_UP = "Turn on `remote` in its settings, and name the account in `remoteuser`."
_REFUSED = (
    "DokuWiki refused {}. Check {}. If the wiki's setting `useacl` is off, nobody can log in and "
    "every page is open: then leave `user` out."
)
_ODD_NAMES = "some user's login or group has more than A to Z, digits and . _ - in it"
_ODD_PATTERN = (
    "the wiki's setting `hidepages` was not understood. Write it as one quoted pattern, with no "
    "\\p{…} or [[:class:]] in it"
)


class DokuWikiSettings(CompanySettings, RemoteSettings):
    """The settings of a source with `type = "dokuwiki"`."""

    shapes_documents: ClassVar[set[str]] = {"keep_blocks"}
    if_nothing_is_company_wide: ClassVar[str] = (
        'If every colleague may have an account in the group "user", set company_groups = ["user"]'
    )

    conf: LocalPath
    user: str | None = None
    """With none, it reads as a visitor, so all that it finds is open to anyone."""
    password_env: str = "DOKUWIKI_PASSWORD"
    keep_blocks: tuple[Annotated[str, Field(pattern=r"^[A-Za-z_][\w-]*$")], ...] = ()
    """The HTML classes of plugins' blocks that hold nothing but the page's own words."""

    @property
    def location(self) -> str:
        return self.url.rstrip("/").removesuffix("/doku.php")

    def open(self, context: SourceContext) -> "DokuWiki":
        return DokuWiki(self, context)


class DokuWiki:
    """Reads pages as the wiki renders them. The readers of each kind of page are a group."""

    def __init__(self, settings: DokuWikiSettings, context: SourceContext) -> None:
        self._name, self._settings = context.name, settings
        self._password = password = context.secret(settings.password_env) if settings.user else ""
        basic = base64.b64encode(f"{settings.user}:{password}".encode()).decode()
        signed = {"Authorization": f"Basic {basic}"} if settings.user else {}
        headers = {**signed, "Content-Type": "text/xml"}
        self._http = Client(settings, context, headers, [password])
        self._conf = Once(lambda: asyncio.to_thread(Conf.read, settings.conf))
        self._access = Once(self._read_access_list)
        self._grants: dict[str, Grant] = {}
        self._held: defaultdict[User, list[str]] = defaultdict(list)

    async def list(self) -> AsyncIterator[Entry | Skipped]:
        """With a wrong password, the wiki may answer as it would to a stranger."""
        user = self._settings.user
        if user and not await self._call("dokuwiki.login", user, self._password):
            raise SourceError(_REFUSED.format(user, self._settings.password_env))
        hidden = (await self._conf()).hidden_pages
        # With no depth, releases since 2024 list from the search index, which may lack pages.
        for page in await self._call("dokuwiki.getPagelist", "", {"hash": True, "depth": _DEEPEST}):
            key = str(page["id"])
            path, version = key.replace(":", "/"), digest(page["hash"], page["rev"], _READING)
            if hidden and hidden.search(f":{key}"):
                yield Skipped(path, "hidden pages")
            else:
                yield Entry(key, version, path, details=page["rev"])

    async def fetch(self, entry: Entry) -> Document:
        """A page with text for some readers only is stored empty, in place of any older copy."""
        from ingest.sources.dokuwiki import own_words

        url = f"{self._settings.location}/doku.php?id={quote(entry.id, safe=':')}"
        with for_one_document():
            if not (rendered := await self._call("wiki.getPageHTML", entry.id)):
                raise GoneError("it is gone")
            source = await self._call("wiki.getPage", entry.id)
            if _FOR_SOME_READERS.search(source):
                markdown, unread = "", [_WITHHELD]
            else:
                files.check_length(rendered)
                markdown, left_out = await asyncio.to_thread(
                    own_words.to_markdown,
                    rendered,
                    source,
                    entry.id,
                    url,
                    self._settings.keep_blocks,
                )
                unread = [_PLUGINS_BLOCK.format(each) for each in left_out]
        headings = (heading_words(each.text) for each in blocks(markdown[:5000]) if each.level)
        title = next(headings, "") or files.name_as_title(f"{entry.path}.txt")
        page = Page(
            markdown, title, is_deprecated=is_in_an_archive(entry.path), unread=tuple(unread)
        )
        return document_of(page, self._name, entry.id, url, entry.details)

    async def grants(self, entries: Sequence[Entry]) -> Mapping[str, Grant]:
        if not (await self._conf()).hidden_pages:
            return {each.id: Grant(access.rule(), _ODD_PATTERN) for each in entries}
        if not self._settings.user:
            return {each.id: Grant(access.rule([access.ANYONE])) for each in entries}
        known = await self._access()
        return await asyncio.to_thread(lambda: {e.id: self._grant(known, e.id) for e in entries})

    async def accounts(self) -> AsyncIterator[Account]:
        for user, held in self._held.items():
            yield Account(user.login, user.name, user.email or None, tuple(sorted(held)))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _read_access_list(self) -> AccessList:
        return await asyncio.to_thread(AccessList.read, self._settings.conf, await self._conf())

    def _grant(self, known: AccessList, page: str) -> Grant:
        if (kind := known.kind_of(page)) in self._grants:
            return self._grants[kind]
        readers = [each for each in known.users if known.may_read(each, page)]
        layer = [group_principal(self._name, kind)]
        for each in readers:
            self._held[each] += layer
        newcomer = User("a.newcomer", self._settings.company_groups)
        if known.may_read(User(), page):
            layer.append(access.ANYONE)
        elif (
            newcomer.groups and known.may_read(newcomer, page) and len(readers) == len(known.users)
        ):
            layer.append(access.EVERYONE)  # Even one user who is barred is a colleague.
        doubt = "" if all(each.is_understood for each in known.users) else _ODD_NAMES
        return self._grants.setdefault(kind, Grant(access.rule(layer), doubt))

    async def _call(self, method: str, *arguments: Any) -> Any:
        url = f"{self._settings.location}/lib/exe/xmlrpc.php"
        try:
            reply = await self._http.request(
                url, content=xmlrpc.client.dumps(arguments, method).encode()
            )
            return (
                await asyncio.to_thread(xmlrpc.client.loads, _NOT_IN_XML.sub(b" ", reply.body))
            )[0][0]
        except xmlrpc.client.Fault as fault:
            status = 403 if fault.faultCode > 0 else 401  # Those above 0 are about one page.
            raise HttpError(
                f"DokuWiki refused {method} ({fault.faultCode}). {_SET_UP}", status
            ) from None
        except (ExpatError, xmlrpc.client.ResponseError):
            raise HttpError(
                f"DokuWiki's API did not answer. Is `url` right? {_SET_UP}", 502
            ) from None
        except HttpError as error:
            if error.status not in (401, 403):
                raise
            raise HttpError(f"{error} {_SET_UP}", error.status) from None
