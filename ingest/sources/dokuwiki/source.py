"""DokuWiki as a source, through its XML-RPC API."""

import asyncio
import base64
import re
import xmlrpc.client
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, ClassVar
from urllib.parse import quote
from xml.parsers.expat import ExpatError

from ingest.formats import Page, files
from ingest.sources.documents import document_of
from ingest.sources.dokuwiki.access_list import AccessList, User
from ingest.sources.filing import is_in_an_archive
from ingest.sources.http import Client, RemoteSettings, for_one_document
from ingest.sources.once import Once
from ingest.sources.protocols import Entry, SourceContext
from ingest.sources.settings import CompanySettings, group_principal
from knowledge import access
from knowledge.catalog.grants import Account, Grant
from knowledge.document import Document, digest
from knowledge.errors import GoneError, HttpError, SourceError
from knowledge.settings import LocalPath
from knowledge.text.markup import blocks, heading_words

# A plugin may show other pages, with the rights of the account that reads. So a block is left out
# unless it has one of DokuWiki's own classes, or that of the plugin that only styles text.
_ITS_OWN = ".level1 .level2 .level3 .level4 .level5 .li .table .inline .no .footnotes .fn .content"
_IS_FOREIGN = "".join(f":not({each})" for each in (*_ITS_OWN.split(), ".plugin_wrap"))
_NOT_ITS_OWN = ", ".join(
    f"{block}{_IS_FOREIGN}" for block in ("div", "table", "ul[class]", '[class*="plugin_"]')
)
_NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_SET_UP = "Turn on `remote` in its settings, and name the account in `remoteuser`."
_ODD_NAMES = "some user's login or group has more than A to Z, digits and . _ - in it"


class DokuWikiSettings(CompanySettings, RemoteSettings):
    """The settings of a source with `type = "dokuwiki"`."""

    if_nothing_is_company_wide: ClassVar[str] = (
        'If every colleague may have an account in the group "user", set company_groups = ["user"]'
    )

    conf: LocalPath
    user: str
    password_env: str = "DOKUWIKI_PASSWORD"

    @property
    def location(self) -> str:
        return self.url.rstrip("/").removesuffix("/doku.php")

    def open(self, context: SourceContext) -> "DokuWiki":
        return DokuWiki(self, context)


class DokuWiki:
    """Reads pages as the wiki renders them. The readers of each kind of page are a group."""

    def __init__(self, settings: DokuWikiSettings, context: SourceContext) -> None:
        self._name, self._settings = context.name, settings
        self._password = password = context.secret(settings.password_env)
        basic = base64.b64encode(f"{settings.user}:{password}".encode()).decode()
        headers = {"Authorization": f"Basic {basic}", "Content-Type": "text/xml"}
        self._http = Client(settings, context, headers, [password])
        self._access = Once(lambda: asyncio.to_thread(AccessList.read, settings.conf))
        self._grants: dict[str, Grant] = {}
        self._held: defaultdict[User, list[str]] = defaultdict(list)

    async def list(self) -> AsyncIterator[Entry]:
        """With a wrong password, the wiki may answer as it would to a stranger."""
        if not await self._call("dokuwiki.login", self._settings.user, self._password):
            raise SourceError(
                f"DokuWiki refused {self._settings.user}. Check {self._settings.password_env}."
            )
        for page in await self._call("dokuwiki.getPagelist", "", {"hash": True}):
            key = str(page["id"])
            yield Entry(
                key,
                digest(page["hash"], page["mtime"]),
                key.replace(":", "/"),
                details=page["mtime"],
            )

    async def fetch(self, entry: Entry) -> Document:
        from ingest.formats import html

        url = f"{self._settings.location}/doku.php?id={quote(entry.id, safe=':')}"
        with for_one_document():
            if not (text := await self._call("wiki.getPageHTML", entry.id)):
                raise GoneError("it is gone")
            files.check_length(text)
            markdown = await asyncio.to_thread(
                html.to_markdown, text, url, without=_NOT_ITS_OWN, dead_links="a.wikilink2"
            )
        headings = (heading_words(each.text) for each in blocks(markdown[:5000]) if each.level)
        title = next(headings, "") or files.name_as_title(f"{entry.path}.txt")
        page = Page(markdown, title, is_deprecated=is_in_an_archive(entry.path))
        return document_of(page, self._name, entry.id, url, entry.details)

    async def grants(self, entries: Sequence[Entry]) -> Mapping[str, Grant]:
        known = await self._access()
        return await asyncio.to_thread(lambda: {e.id: self._grant(known, e.id) for e in entries})

    async def accounts(self) -> AsyncIterator[Account]:
        for user, held in self._held.items():
            yield Account(user.login, user.name, user.email or None, tuple(sorted(held)))

    async def aclose(self) -> None:
        await self._http.aclose()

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
