"""A website or an intranet, by its sitemap or by following its links."""

import asyncio
import html
import mimetypes
import re
import zlib
from collections.abc import AsyncIterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
from protego import Protego
from pydantic import Field

from ingest.formats import files, isolated
from ingest.formats.html.stand_ins import SIGN_IN_ADDRESS
from ingest.sources.http import (
    USER_AGENT,
    Client,
    RemoteSettings,
    Response,
    WebAddress,
    for_one_document,
)
from ingest.sources.page_cache import CachedPage, PageCache
from ingest.sources.protocols import Entry, Gone, Skipped, SourceContext, Unlisted
from knowledge.document import Document
from knowledge.errors import DocumentError, GoneError, HttpError, SourceError
from knowledge.text.markup import plain

_REDIRECTS = 10
_SITEMAPS = 500
_LONGEST_DELAY = 30
_NO_PAGE = re.compile(
    r"\.(png|jpe?g|gif|svg|webp|ico|css|js|json|xml|zip|gz|exe|dmg|mp[34]|mov|woff2?)$"
    r"|/_sources/.*\.txt$",  # Sphinx's copy of each page.
    re.I,
)
_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_SHARED_BY_A_COPY = 0.9  # Of its words.


class _SignInError(DocumentError):
    """The site served a sign-in page."""


@dataclass(frozen=True)
class _Pointer:
    """A page that leads to another address. What becomes of it depends on what is found there."""

    url: str
    target: str
    own_entry: Entry | None = None
    """If it has text of its own, and only names the other as its canonical address."""


class WebsiteSettings(RemoteSettings):
    """The settings of a source with `type = "website"`."""

    sitemap: WebAddress | None = None
    max_pages: int = Field(10_000, ge=1)
    token_env: str | None = None

    @property
    def root(self) -> str:
        """The folder that it stays in. That is /docs/, both for /docs and for /docs/index.html."""
        return re.sub(r"/[^/]*\.\w+$", "", httpx.URL(self.url).path).rstrip("/") + "/"

    @property
    def reads_from(self) -> tuple[str, ...]:
        return httpx.URL(self.url).netloc.decode(), *filter(None, self.root.split("/"))

    def spellings(self, pattern: str) -> tuple[str, ...]:
        """A path starts below `url`, but a pattern may start at the host."""
        return pattern, f"/{pattern.lstrip('/')}".removeprefix(self.root)

    def open(self, context: SourceContext) -> "Website":
        return Website(self, context)


class Website:
    """Crawls the pages and files under one address."""

    def __init__(self, settings: WebsiteSettings, context: SourceContext) -> None:
        self._name = context.name
        self._settings = settings
        token = settings.token_env and context.secret(settings.token_env)
        self._http = Client(
            settings, context, {"Authorization": f"Bearer {token}"} if token else None
        )
        self._cache = PageCache(context.folder / settings.origin, context.purged)
        self._start = httpx.URL(settings.url).copy_with(fragment=None)
        self._root = settings.root
        self._robots = Protego.parse("")
        self._pace = asyncio.Lock()
        self._seen: set[str] = set()
        self._excluded: set[str] = set()
        self._skipped: list[Skipped] = []
        self._sign_ins: set[str] = set()
        """The addresses that show a sign-in page, or lead to one."""

    async def list(self) -> AsyncIterator[Entry | Unlisted | Gone | Skipped]:
        await self._read_robots()
        waiting = [*await self._from_sitemaps()] if self._settings.sitemap else [str(self._start)]
        visits, is_whole = 0, True
        pages: set[str] = set()
        pointers: list[_Pointer] = []
        while waiting := [url for url in dict.fromkeys(waiting) if url not in self._seen]:
            if (room := self._settings.max_pages - visits) <= 0:
                yield Unlisted(
                    "the rest", f"the site has more than `max_pages`, {visits:,}", prefix=""
                )
                is_whole = False
                break
            level, waiting = waiting[:room], waiting[room:]
            self._seen.update(level)
            visits += len(level)
            for found, links in await self._http.each(self._visit, level):
                waiting += () if self._settings.sitemap else links
                if isinstance(found, _Pointer):
                    pointers.append(found)
                    continue
                if not isinstance(found, Gone):
                    pages.add(found.id if isinstance(found, Entry) else found.name)
                is_whole &= not isinstance(found, Unlisted) or found.prefix != ""
                yield found
        for settled in await self._settled(pointers, pages):
            yield settled
        for each in self._skipped:
            yield each
        for url in self._excluded:  # Never fetched. The sync notices if one moves out.
            yield Entry(url, "", self._path(url))
        if is_whole:
            await self._cache.keep_only(self._seen)

    async def fetch(self, entry: Entry) -> Document:
        """A listing has mostly cached the page. If not, it is read now."""
        if not (cached := await self._cache.get(entry.id)):
            with for_one_document():
                reply = await self._get(entry.id)
            cached = None if "Location" in reply.headers else await self._read(entry.id, reply)
            if not cached or cached.page.moved_to:
                raise GoneError("it is gone")
        return cached.document(self._name, entry.id)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _settled(
        self, pointers: Sequence[_Pointer], pages: Set[str]
    ) -> Sequence[Entry | Unlisted | Gone]:
        """Decide on the pages that lead elsewhere, now that all the others are known."""
        walled = [
            each.url for each in pointers if each.target in self._sign_ins and not each.own_entry
        ]
        lost = {url for url in walled if await self._cache.get(url)}
        readable = len(pages) + sum(bool(each.own_entry) for each in pointers)
        if str(self._start) in self._sign_ins or len(lost) > readable or (walled and not readable):
            raise SourceError(
                "The site shows its login page in place of its pages, so nothing was changed. "
                "Check that `token_env` names a token that has not expired, or `exclude` the "
                "pages that are no longer open."
            )
        if not readable:
            raise SourceError("The site gave no page. Check `url`, robots.txt and any login.")

        async def settle(page: _Pointer) -> Entry | Unlisted | Gone:
            if page.url in lost and self._settings.token_env:
                return Unlisted(page.url, "the site shows its login page in its place")
            is_a_copy = page.target in pages and await self._repeats(page.url, page.target)
            return Gone(page.url) if is_a_copy or not page.own_entry else page.own_entry

        return [await settle(each) for each in pointers]

    async def _repeats(self, url: str, original: str) -> bool:
        """Some sites give their home page as the canonical address of every page."""
        both = await self._cache.get(url), await self._cache.get(original)
        own, other = (set(plain(each.page.markdown).split()) if each else set() for each in both)
        has_own_figures = any(map(str.isdigit, "".join(own - other)))
        return len(own & other) >= len(own) * _SHARED_BY_A_COPY and not has_own_figures

    async def _visit(self, url: str) -> tuple[Entry | Unlisted | Gone | _Pointer, tuple[str, ...]]:
        """What is at the address, and the addresses that it leads to."""
        hops, known = [url], url
        for _ in range(_REDIRECTS):
            if old := await self._cache.get(url):
                known = url
            notes = old.notes if old and old.is_read_as_now else {}
            try:
                reply = await self._get(url, headers={_VALIDATORS[k]: v for k, v in notes.items()})
                if (location := reply.headers.get("Location")) is None:
                    new = old if reply.status == 304 else await self._read(url, reply)
                    if not (new and (location := new.page.moved_to)):
                        return self._listed(url, new), self._links(new)
            except _SignInError:
                self._sign_ins.update(hops)
                self._skipped.append(Skipped(self._path(url), "sign-in pages"))
                break
            except HttpError as error:
                if url == str(self._start):
                    raise
                # With a token, a refusal may only mean that it has expired. Without, it is meant.
                is_closed = error.status in (401, 403) and not (old and self._settings.token_env)
                if error.status in (404, 410) or is_closed:
                    return Gone(url), ()
                # Pages that only it links to may still exist. Without its links, any page may.
                gap = Unlisted(url, f"the site answered {error.status}", None if old else "")
                return gap, self._links(old)
            except DocumentError as error:
                return Unlisted(url, str(error)), self._links(old)
            target = self._inside(location, url)
            # An address outside the site is never fetched, so only its spelling can tell.
            if not target and SIGN_IN_ADDRESS.search(location.partition("?")[0]):
                self._sign_ins.update([*hops, location])
            hops.append(url := target or location)
            if not target or target in self._seen:
                break
            self._seen.add(target)
        if url in self._sign_ins or url in self._seen:  # The pages behind a sign-in are counted.
            return _Pointer(known, url), self._links(await self._cache.get(known))
        return _Pointer(known, url), ()

    def _listed(self, url: str, cached: CachedPage | None) -> Entry | Gone | _Pointer:
        if not cached or cached.page.is_noindex:
            return Gone(url)
        entry = cached.entry(url, self._path(url))
        main = self._inside(cached.page.canonical or re.sub(r"/index\.html?$", "/", url), url)
        return _Pointer(url, main, entry) if main and main != url else entry

    async def _read(self, url: str, reply: Response) -> CachedPage | None:
        kind, _, charset = reply.headers.get("Content-Type", "").lower().partition(";")
        name = self._path(url).rstrip("/") or "index"
        if "html" in kind or not files.is_supported(name):
            name += ".html" if "html" in kind else mimetypes.guess_extension(kind.strip()) or ""
        if "noindex" in reply.headers.get("X-Robots-Tag", ""):
            return None
        if not files.is_supported(name):
            self._skipped.append(Skipped(name))
            return None
        body = reply.body
        if files.is_text(name) and (named := re.search(r"charset=\W?([\w-]+)", charset)):
            with suppress(LookupError, UnicodeError):
                body = body if named[1] == "iso-8859-1" else body.decode(named[1]).encode()
        page = await isolated.parse(name, body, url)
        if page.is_sign_in:
            raise _SignInError("the site shows its login page in its place")
        if page.moved_to and self._inside(page.moved_to, url) != url:
            return CachedPage(page, url)
        page = replace(page, moved_to="")  # It only reloads itself.
        with suppress(KeyError, ValueError):
            modified = parsedate_to_datetime(reply.headers["Last-Modified"]).timestamp()
            page = replace(page, updated_at=page.updated_at or modified)
        given = {key: reply.headers.get(key, "") for key in _VALIDATORS}
        cached = CachedPage(
            page, url, {key: tag for key, tag in given.items() if tag and tag.isascii()}
        )
        await self._cache.put(url, cached)
        return cached

    async def _get(self, url: str, **options: Any) -> Response:
        if delay := self._robots.crawl_delay(USER_AGENT):
            async with self._pace:
                await asyncio.sleep(min(delay, _LONGEST_DELAY))
        return await self._http.request(url, follow_redirects=False, **options)

    async def _get_on_this_host(self, url: str) -> bytes:
        for _ in range(_REDIRECTS):
            if httpx.URL(url).netloc != self._start.netloc:
                break
            reply = await self._get(url)
            if "Location" not in reply.headers:
                return reply.body
            url = str(httpx.URL(url).join(reply.headers["Location"]))
        raise HttpError(f"A sitemap must be on {self._start.host}, and not redirect away.", 404)

    async def _read_robots(self) -> None:
        """A robots.txt that is missing allows everything. One that fails allows nothing."""
        try:
            text = await self._get_on_this_host(str(self._start.join("/robots.txt")))
            self._robots = Protego.parse(text.decode("utf-8-sig", errors="replace"))
        except HttpError as error:
            if error.status >= 500:
                raise
        if not self._settings.sitemap and not self._robots.can_fetch(str(self._start), USER_AGENT):
            raise SourceError(f"robots.txt forbids {USER_AGENT} to read {self._start}.")

    async def _from_sitemaps(self) -> Sequence[str]:
        sitemaps, pages = [str(self._settings.sitemap)], []
        for sitemap in sitemaps:
            body = await self._get_on_this_host(sitemap)
            if body.startswith(b"\x1f\x8b"):
                body = zlib.decompressobj(wbits=31).decompress(body, files.MAX_BYTES)
            text = body.decode(errors="replace")
            if len(sitemaps) > _SITEMAPS or not re.search(r"</(urlset|sitemapindex)>", text):
                raise SourceError(f"{sitemap} is not a whole sitemap.")
            found = map(html.unescape, re.findall(r"<loc>\s*(?:<!\[CDATA\[)?([^<\s\]]+)", text))
            if "<sitemapindex" in text:
                sitemaps += [each for each in found if each not in sitemaps]
            else:
                pages += [url for each in found if (url := self._inside(each, sitemap))]
        return pages

    def _links(self, cached: CachedPage | None) -> tuple[str, ...]:
        if not cached:
            return ()
        links = filter(None, {*cached.page.links, cached.page.canonical})
        return tuple(sorted(filter(None, (self._inside(link, cached.url) for link in links))))

    def _inside(self, link: str, base: str) -> str | None:
        """The link's one spelling, if it may be read."""
        try:
            url = httpx.URL(base).join(link).copy_with(fragment=None)
        except (httpx.InvalidURL, ValueError):
            return None
        for name in [name for name in url.params if name.startswith("utm_")]:
            url = url.copy_remove_param(name)
        start = self._start
        is_here = (
            url.netloc == start.netloc
            and url.scheme in (start.scheme, "https")
            and not url.userinfo
        )
        is_under = f"{url.path}/".startswith(self._root) and ".." not in re.split(
            r"[/\\]", url.path
        )
        if not (is_here and is_under) or _NO_PAGE.search(url.path):
            return None
        if self._settings.excludes(self._path(str(url))):
            self._excluded.add(str(url))
            return None
        return str(url) if self._robots.can_fetch(str(url), USER_AGENT) else None

    def _path(self, url: str) -> str:
        return httpx.URL(url).path[len(self._root) :].replace("\0", "")
