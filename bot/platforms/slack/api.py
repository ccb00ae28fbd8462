"""What the bot needs of Slack besides plain calls: its tokens, answers to commands, and files."""

import time
from collections import deque
from dataclasses import dataclass
from functools import partial
from typing import Any

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.webhook.async_client import AsyncWebhookClient

from bot.environment import Environment
from bot.platforms import downloads
from ingest.slack import BAD_TOKEN, SlackClient, SlackRefusedError
from knowledge.errors import SettingsError, UnconfirmedError
from knowledge.explanation import explanation

_TIMEOUT = 10
# On Enterprise Grid, a file's address leads on to files-origin, which wants the token again.
_FILE_HOSTS = [f"{at}.{s}.com" for at in ("files", "files-origin") for s in ("slack", "slack-gov")]
_SIGNED_FILE_HOSTS = ("slack-files.com", "slack-files-gov.com")  # The address alone opens these.


@dataclass(frozen=True)
class Identity:
    """Who the bot is in its workspace, and which scopes its token has."""

    user_id: str
    team: str
    team_id: str
    enterprise_id: str | None
    scopes: frozenset[str] | None
    workspaces: tuple[str | None, ...] = (None,)
    """As `SlackClient.workspaces` gives them."""


class Allowance:
    """A share of one of Slack's limits, for calls that can be done without."""

    def __init__(self, a_minute: int) -> None:
        self._used: deque[float] = deque(maxlen=a_minute)

    @property
    def is_spent(self) -> bool:
        return len(self._used) == self._used.maxlen and time.monotonic() - self._used[0] < 60

    def use(self) -> None:
        self._used.append(time.monotonic())


class SlackApi(SlackClient):
    """Slack's client as the bot uses it. Its failures are ChatErrors."""

    max_pages = 200

    def __init__(self, environment: Environment) -> None:
        url = environment.get("SLACK_API_URL", AsyncWebClient.BASE_URL)
        limits = aiohttp.ClientTimeout(_TIMEOUT)
        super().__init__(lambda: environment["SLACK_BOT_TOKEN"], url, environment.network, limits)

    async def respond(self, url: str, message: dict[str, Any]) -> None:
        """Answer a command or a button, so that only its sender sees it."""
        webhook = AsyncWebhookClient(url, session=await self._session(), retry_handlers=[])
        try:
            response = await webhook.send_dict({**message, "response_type": "ephemeral"})
        except (aiohttp.ClientError, TimeoutError):
            raise UnconfirmedError("Slack could not be reached to answer a command.") from None
        if response.status_code != 200:
            said = explanation(response.body, sent=message)
            raise SlackRefusedError("the answer to a command", str(response.status_code), said)

    async def download(self, url: str, max_bytes: int) -> bytes:
        """A remote file's address is its app's own, and must never be sent the token."""

        async def headers_for(address: str) -> dict[str, str] | None:
            is_under = partial(downloads.is_under, address)
            if any(map(is_under, _FILE_HOSTS)) or downloads.is_at(address, self.sdk.base_url):
                return {"Authorization": f"Bearer {self._token()}"}
            return {} if any(map(is_under, _SIGNED_FILE_HOSTS)) else None

        return await downloads.fetch(self._network, url, headers_for, max_bytes)

    async def identify(self) -> Identity:
        me = await self.check_bot_token()
        listed = me.headers.get("x-oauth-scopes")
        scopes = frozenset(scope.strip() for scope in listed.split(",")) if listed else None
        team, workspaces = (me.get("team", ""), me["team_id"]), tuple(await self.workspaces(me))
        return Identity(me["user_id"], *team, me.get("enterprise_id"), scopes, workspaces)

    async def check_bot_token(self) -> Any:
        return await self._with_token("auth.test", "SLACK_BOT_TOKEN", "xoxb-")

    async def check_app_token(self, token: str) -> None:
        await self._with_token("apps.connections.open", "SLACK_APP_TOKEN", "xapp-", app_token=token)

    async def _with_token(self, method: str, variable: str, prefix: str, **arguments: str) -> Any:
        try:
            return await self.call(method, patience=30, **arguments)
        except SlackRefusedError as error:
            if error.code in (*BAD_TOKEN, "not_allowed_token_type", "missing_scope"):
                raise SettingsError(
                    f"Slack refused {variable} ({error.code}). Copy the token that starts with "
                    f"{prefix} from the app's page at https://api.slack.com/apps"
                ) from None
            raise
