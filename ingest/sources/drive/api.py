"""Google's Drive and Directory APIs, called as a service account and within its quota."""

import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from ingest.sources.drive.settings import DriveOptions
from ingest.sources.http import Client
from ingest.sources.pacing import wait_for_a_turn
from ingest.sources.protocols import SourceContext
from knowledge.errors import HttpError, SourceError

_SCOPES = "https://www.googleapis.com/auth/"
_DRIVE_SCOPES = ("drive.readonly",)
_DIRECTORY_SCOPES = ("admin.directory.group.member.readonly", "admin.directory.user.readonly")
_GET, _LIST, _DOWNLOAD = 5, 100, 200  # In units of Drive's quota.
_LONGEST_SIGN_IN = 300
ALL_DRIVES = {"supportsAllDrives": "true"}


@dataclass
class _Signer:
    """Gets and renews the token for one API. It never looks for credentials by itself."""

    settings: DriveOptions
    http: Client
    scopes: tuple[str, ...]
    subject: str | None

    def __post_init__(self) -> None:
        self._credentials: Any = None
        self._lock = asyncio.Lock()

    async def headers(self) -> dict[str, str]:
        async with self._lock:
            if not (self._credentials and self._credentials.valid):
                await asyncio.to_thread(self._renew, asyncio.get_running_loop())
        return {"Authorization": f"Bearer {self._credentials.token}"}

    def _renew(self, loop: asyncio.AbstractEventLoop) -> None:
        """Google's library blocks. Its request goes through our client, for proxies and retries."""

        def transport(url: str, body: bytes, **_: Any) -> SimpleNamespace:
            sending = self.http.request(url, data=dict(parse_qsl(body.decode())))
            reply = asyncio.run_coroutine_threadsafe(sending, loop).result(_LONGEST_SIGN_IN)
            return SimpleNamespace(status=reply.status, headers=reply.headers, data=reply.body)

        credentials = self._credentials or self._load()
        try:
            credentials.refresh(transport)
        except HttpError as error:
            needed = " and ".join(_SCOPES + each for each in self.scopes)
            advice = f"To act as {self.subject}, it needs domain-wide delegation of {needed}."
            raise SourceError(
                f"Google refused the service account.{error.explanation} "
                + (advice if self.subject else "Check `key_file`.")
            ) from None
        except TimeoutError:
            raise SourceError("Google did not sign the service account in, in time.") from None
        self._credentials = credentials

    def _load(self) -> Any:
        try:
            from google.oauth2.service_account import Credentials
        except ImportError:
            raise SourceError("Google Drive needs an extra: pip install '.[drive]'") from None
        file, scopes = self.settings.key_file, [_SCOPES + each for each in self.scopes]
        try:
            return Credentials.from_service_account_info(  # type: ignore[no-untyped-call]
                json.loads(file.read_bytes()), scopes=scopes, subject=self.subject
            )
        except OSError as error:
            raise SourceError(f"`key_file` {file} cannot be read ({error.strerror}).") from None
        except (AttributeError, TypeError, ValueError):
            raise SourceError(f"`key_file` {file} is not a service account's JSON key.") from None


class Api:
    """Each API has a token of its own, since each may act as another person."""

    def __init__(self, settings: DriveOptions, context: SourceContext) -> None:
        self._settings = settings
        self.http = Client(settings, context)
        self._drive = _Signer(settings, self.http, _DRIVE_SCOPES, settings.user)
        self._directory = _Signer(settings, self.http, _DIRECTORY_SCOPES, settings.admin)

    async def get(self, route: str, **query: object) -> Any:
        return await self.http.json(
            *await self._to_drive(route, _GET, query), headers=await self._drive.headers()
        )

    async def download(self, route: str, **query: object) -> bytes:
        place = await self._to_drive(route, _DOWNLOAD, query)
        return (await self.http.request(*place, headers=await self._drive.headers())).body

    async def download_link(self, url: str) -> bytes | None:
        """One of a file's `exportLinks`. None unless it is Google's, and gives the file."""
        if urlsplit(url)[:2] not in (
            ("https", "docs.google.com"),
            urlsplit(self._settings.url)[:2],
        ):
            return None
        try:
            reply = await self.http.request(url, headers=await self._drive.headers())
        except HttpError as error:
            if error.status >= 500:
                raise
            return None
        is_for_signing_in = "text/html" in reply.headers.get("Content-Type", "")
        return None if is_for_signing_in else reply.body

    async def pages(self, route: str, **query: object) -> AsyncIterator[Any]:
        """The pages of one of Drive's lists."""
        token: dict[str, str] | None = {}
        while token is not None:
            place = await self._to_drive(route, _LIST, query | token)
            yield (page := await self.http.json(*place, headers=await self._drive.headers()))
            token = _next(page, token)

    async def directory(self, route: str, key: str, **query: object) -> list[Any]:
        """All of one of the Directory's lists. It leaves out the `key` of an empty one."""
        url, found = f"{self._settings.directory_url.rstrip('/')}/{route}", []
        token: dict[str, str] | None = {}
        while token is not None:
            page = await self.http.json(url, query | token, headers=await self._directory.headers())
            found += page.get(key, ())
            token = _next(page, token)
        return found

    async def _to_drive(self, route: str, units: int, query: Any) -> tuple[str, Any]:
        settings = self._settings
        quota = settings.location, settings.key_file, settings.user
        await wait_for_a_turn(quota, settings.units_per_minute, units)
        return f"{settings.location}/{route}", query


def _next(page: Any, before: dict[str, str]) -> dict[str, str] | None:
    if (token := page.get("nextPageToken")) and token == before.get("pageToken"):
        raise SourceError("Google's pages of a list did not come to an end.")
    return {"pageToken": token} if token else None
