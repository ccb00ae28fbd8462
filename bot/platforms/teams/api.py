"""Call the Bot Connector and Graph, and say of each failure whether it may have taken effect."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import httpx
from microsoft_teams.api import ApiClient
from microsoft_teams.api.auth.cloud_environment import PUBLIC
from microsoft_teams.common.http import Client, ClientOptions

from bot.platforms import downloads
from bot.platforms.teams.registration import Registration
from bot.platforms.teams.tokens import Tokens
from bot.store import Store
from knowledge.catalog import state
from knowledge.errors import ChatError, SettingsError, UnconfirmedError
from knowledge.explanation import explanation
from knowledge.network import why_unreachable

T = TypeVar("T")

_TIMEOUT = 10
_TRY_AGAIN = (412, 429)
_SERVICE = "teams service"
_RENEW_EARLY = 300


class TeamsRefusedError(ChatError):
    """Teams refused a call, which therefore had no effect."""

    def __init__(self, what: str, refusal: httpx.Response, secret: str | None = None) -> None:
        self.status, self.said = refusal.status_code, _explanation(refusal, secret)
        super().__init__(f"Teams refused {what}: {self.status}.{self.said}")


def _explanation(refusal: httpx.Response, secret: str | None = None) -> str:
    sent = None
    with suppress(ValueError):
        sent = json.loads(refusal.request.content)
    return explanation(refusal.content, sent=sent, secrets=[secret])


class TeamsApi:
    """A client of the Bot Connector and of Graph, whose failures are ChatErrors.

    It uses the SDK's clients, and not its `App`, which takes secrets and switches from the
    environment, and may look for a managed identity.
    """

    def __init__(self, me: Registration, store: Store, http: httpx.AsyncClient) -> None:
        self.me = me
        self.tokens = Tokens(me, http)
        self._store = store
        self._http = http
        self._sdk = Client(ClientOptions(token=partial(self.token, PUBLIC.bot_scope)), _http=http)
        self._issued: dict[str, tuple[float, str]] = {}
        self._connector: ApiClient | None = None

    async def check(self) -> None:
        """Raise SettingsError if no message could be taken in, or no reply sent."""
        try:
            await self.tokens.keep_keys()
        except ChatError as error:
            raise SettingsError(f"No message from Teams can be taken. {error}") from None
        await self.sign_in()

    async def sign_in(self) -> None:
        """Ask for a new token. Raise SettingsError if the secret is wrong or has expired."""
        try:
            await self._new_token(PUBLIC.bot_scope)
        except TeamsRefusedError as error:
            if error.status in (400, 401):
                raise SettingsError(
                    "Microsoft refused TEAMS_APP_ID, TEAMS_APP_SECRET or TEAMS_TENANT_ID. "
                    f"The secret is its value, not its id, and it expires.{error.said}"
                ) from None
            raise

    async def token(self, scope: str) -> str:
        ends, token = self._issued.get(scope, (0.0, ""))
        return token if time.monotonic() < ends else await self._new_token(scope)

    async def _new_token(self, scope: str) -> str:
        given = {"client_id": self.me.app_id, "client_secret": self.me.secret, "scope": scope}
        try:
            reply = await self._http.post(
                f"{self.me.login_url}/{self.me.tenant}/oauth2/v2.0/token",
                data={"grant_type": "client_credentials", **given},
            )
            issued = reply.raise_for_status().json()
            ends = time.monotonic() + int(issued["expires_in"]) - _RENEW_EARLY
            self._issued[scope] = ends, issued["access_token"]
        except httpx.HTTPStatusError as error:
            raise TeamsRefusedError("a token", error.response, self.me.secret) from None
        except (httpx.HTTPError, LookupError, ValueError) as error:
            raise ChatError(f"Microsoft gave no token ({why_unreachable(error)}).") from None
        return self._issued[scope][1]

    async def learn_service(self, url: str) -> None:
        """Remember the address of the tenant's Connector, which only a signed activity gives."""
        if not self._connector or self._connector.service_url != url.rstrip("/"):
            await self._store.write(state.put, _SERVICE, url)
            self._connector = ApiClient(url.rstrip("/"), self._sdk)

    async def call(
        self, what: str, request: Callable[[ApiClient], Awaitable[T]], patience: float = 2
    ) -> T:
        """Make one request. `patience` is how many seconds of rate limiting to sit out."""
        if not self._connector:
            if not (url := await self._store.read(state.value, _SERVICE)):
                raise ChatError("Nobody has written to the bot in Teams yet.")
            self._connector = ApiClient(url.rstrip("/"), self._sdk)
        return await _patiently(what, partial(request, self._connector), patience)

    async def graph(self, path: str) -> Any:
        async def get() -> Any:
            token = await self.token(PUBLIC.graph_scope)
            url = f"{self.me.graph_url}/v1.0/{path}"
            reply = await self._http.get(url, headers={"Authorization": f"Bearer {token}"})
            return reply.raise_for_status().json()

        return await _patiently("a read of Graph", get, 0)

    async def download(self, url: str, max_bytes: int) -> bytes:
        """A pasted picture is on the Connector, which wants the bot's token.

        An attached file is on SharePoint, and its address alone grants access.
        """
        service = await self._store.read(state.value, _SERVICE) or ""

        async def headers_for(address: str) -> dict[str, str] | None:
            if downloads.is_at(address, service):
                return {"Authorization": f"Bearer {await self.token(PUBLIC.bot_scope)}"}
            return {} if downloads.is_under(address, "sharepoint.com") else None

        return await downloads.fetch(self.me.network, url, headers_for, max_bytes)


async def _patiently(what: str, request: Callable[[], Awaitable[T]], patience: float) -> T:
    while True:
        try:
            return await request()
        except httpx.HTTPStatusError as error:
            status, wait = error.response.status_code, error.response.headers.get("Retry-After", "")
            if status >= 500:
                said = _explanation(error.response)
                raise UnconfirmedError(f"Teams failed at {what}: {status}.{said}") from None
            patience -= (seconds := max(int(wait), 0.5) if wait.isdecimal() else 1)
            if status not in _TRY_AGAIN or patience < 0:
                raise TeamsRefusedError(what, error.response) from None
            await asyncio.sleep(seconds)
        except (httpx.HTTPError, ValueError) as error:
            raise UnconfirmedError(
                f"Teams did not answer {what} ({why_unreachable(error)})."
            ) from None


@asynccontextmanager
async def connect(me: Registration, store: Store) -> AsyncIterator[TeamsApi]:
    async with me.network.httpx_client(_TIMEOUT) as http:
        api = TeamsApi(me, store, http)
        await api.sign_in()
        yield api
