"""What the bot needs of Slack besides plain calls: its tokens, answers to commands, and files."""

from dataclasses import dataclass
from typing import Any

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.webhook.async_client import AsyncWebhookClient

from bot.environment import Environment
from bot.platforms import downloads
from ingest.slack import BAD_TOKEN, SlackClient, SlackRefusedError
from knowledge.errors import ChatError, SettingsError, UnconfirmedError
from knowledge.explanation import explanation
from knowledge.network import Network

_TIMEOUT = 10
_FILE_HOSTS = ("files.slack.com", "files.slack-gov.com")


@dataclass(frozen=True)
class Identity:
    """Who the bot is in its workspace, and which scopes its token has."""

    user_id: str
    team: str
    team_id: str
    enterprise_id: str | None
    scopes: frozenset[str] | None


class SlackApi(SlackClient):
    """Slack's client as the bot uses it. Its failures are ChatErrors."""

    max_pages = 200

    def __init__(self, environment: Environment) -> None:
        token = environment["SLACK_BOT_TOKEN"]
        url = environment.get("SLACK_API_URL", AsyncWebClient.BASE_URL)
        super().__init__(token, url, Network(), aiohttp.ClientTimeout(_TIMEOUT))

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
        is_slacks = any(downloads.is_under(url, each) for each in _FILE_HOSTS)
        if not (is_slacks or downloads.is_at(url, self.sdk.base_url)):
            raise ChatError("The file is not on Slack's own hosts.")
        return await downloads.fetch(url, {"Authorization": f"Bearer {self.sdk.token}"}, max_bytes)

    async def identify(self) -> Identity:
        me = await self._with_token("auth.test", "SLACK_BOT_TOKEN", "xoxb-")
        listed = me.headers.get("x-oauth-scopes")
        scopes = frozenset(scope.strip() for scope in listed.split(",")) if listed else None
        return Identity(
            me["user_id"], me.get("team", ""), me["team_id"], me.get("enterprise_id"), scopes
        )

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
