"""Call Slack's Web API, and say of each failure whether the call may still have taken effect."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.webhook.async_client import AsyncWebhookClient

from bot.environment import Environment
from bot.platforms import downloads
from knowledge.errors import ChatError, SettingsError, UnconfirmedError
from knowledge.explanation import explanation

TIMEOUT = 10
_FILE_HOSTS = ("files.slack.com", "files.slack-gov.com")
_MAX_PAGES = 200
_MAYBE_DONE = ("internal_error", "fatal_error", "request_timeout", "service_unavailable")
_BAD_TOKEN = ("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive")


class SlackRefusedError(ChatError):
    """Slack refused a call, and `code` is its name for the reason."""

    def __init__(self, method: str, code: str, said: str = "", retry_after: float = 0) -> None:
        super().__init__(f"Slack refused {method}: {code}.{said}")
        self.code = code
        self.retry_after = retry_after


@dataclass(frozen=True)
class Identity:
    """Who the bot is in its workspace, and which scopes its token has."""

    user_id: str
    team: str
    team_id: str
    enterprise_id: str | None
    scopes: frozenset[str] | None


class SlackApi:
    """A client of Slack's Web API, whose failures are ChatErrors."""

    def __init__(self, environment: Environment, session: aiohttp.ClientSession) -> None:
        self._session = session
        self.client = AsyncWebClient(
            environment["SLACK_BOT_TOKEN"],
            environment.get("SLACK_API_URL", AsyncWebClient.BASE_URL).rstrip("/") + "/",
            timeout=TIMEOUT,
            session=session,
            retry_handlers=[],  # The SDK would post again after a broken connection.
        )

    async def call(self, method: str, *, patience: float = 2, **arguments: Any) -> Any:
        """Call a method of the API. `patience` is how many seconds of rate limiting to sit out."""
        while True:
            try:
                return await getattr(self.client, method.replace(".", "_"))(**arguments)
            except SlackApiError as error:
                response = error.response
                status = getattr(response, "status_code", None) or getattr(response, "status", 0)
                data = getattr(response, "data", None)
                code = data.get("error") if isinstance(data, dict) else None
                if status == 429:
                    wait = str(response.headers.get("Retry-After", ""))
                    patience -= (seconds := max(int(wait), 0.5) if wait.isdecimal() else 1)
                    if patience < 0:
                        raise SlackRefusedError(
                            method, "ratelimited", retry_after=seconds
                        ) from None
                    await asyncio.sleep(seconds)
                elif status >= 500 or not code or code in _MAYBE_DONE:
                    raise UnconfirmedError(f"Slack failed at {method}: {code or status}.") from None
                else:
                    raise SlackRefusedError(method, code, _explanation(data, arguments)) from None
            except (aiohttp.ClientError, TimeoutError) as error:
                cause = type(error).__name__
                raise UnconfirmedError(
                    f"Slack could not be reached for {method} ({cause})."
                ) from None

    async def each(self, method: str, key: str, **arguments: Any) -> AsyncIterator[Any]:
        """The items under `key`, from every page."""
        cursor = None
        for _ in range(_MAX_PAGES):
            page = await self.call(method, cursor=cursor, **arguments)
            for item in page.get(key) or ():
                yield item
            if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
                return
        raise SlackRefusedError(method, "too_many_pages")

    async def respond(self, url: str, message: dict[str, Any]) -> None:
        """Answer a command or a button, so that only its sender sees it."""
        webhook = AsyncWebhookClient(url, timeout=TIMEOUT, session=self._session, retry_handlers=[])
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
        if not (is_slacks or downloads.is_at(url, self.client.base_url)):
            raise ChatError("The file is not on Slack's own hosts.")
        return await downloads.fetch(
            url, {"Authorization": f"Bearer {self.client.token}"}, max_bytes
        )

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
            if error.code in (*_BAD_TOKEN, "not_allowed_token_type", "missing_scope"):
                raise SettingsError(
                    f"Slack refused {variable} ({error.code}). Copy the token that starts with "
                    f"{prefix} from the app's page at https://api.slack.com/apps"
                ) from None
            raise


def _explanation(reply: Any, sent: dict[str, Any]) -> str:
    if needed := reply.get("needed"):
        return f" The token needs the scope {needed}."
    details = (reply.get("response_metadata") or {}).get("messages") or reply.get("errors")
    return explanation(details, sent=sent)
