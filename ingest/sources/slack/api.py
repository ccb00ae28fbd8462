"""Slack's Web API, at a pace that leaves most of its rate limits to the bot's replies."""

from collections.abc import AsyncIterator
from typing import Any

from ingest.sources.http import Client
from ingest.sources.pacing import wait_for_a_turn
from ingest.sources.protocols import SourceContext
from ingest.sources.slack.settings import SlackOptions
from knowledge.errors import HttpError, SourceError

# How each method's limit compares with that of Tier 3, which is 50 calls a minute.
_LIMITS = {"users.list": 0.4, "conversations.members": 2, "auth.test": 2}
_AS_STATUS = {
    **dict.fromkeys(("invalid_auth", "not_authed", "account_inactive"), 401),
    **dict.fromkeys(("token_revoked", "token_expired"), 401),
    **dict.fromkeys(("channel_not_found", "not_in_channel", "missing_scope"), 403),
    "channel_is_limited_access": 403,
    "thread_not_found": 404,
}
_INVITE = "Check the id, and add the bot to the channel, with /invite."


class Api:
    """Calls Slack with the bot's token. A refusal is an HttpError, though Slack answers 200."""

    def __init__(self, settings: SlackOptions, context: SourceContext) -> None:
        self._settings, self._token = settings, context.secret(settings.token_env)
        self.url = settings.location
        if "url" not in settings.model_fields_set:
            self.url = context.environment.get("SLACK_API_URL", self.url).rstrip("/")
        self.http = Client(settings, context, {"Authorization": f"Bearer {self._token}"})

    @property
    def workspace(self) -> int:
        """Tells one workspace's limits and people from another's."""
        return hash((self.url, self._token))

    async def call(self, method: str, **arguments: Any) -> Any:
        rate = self._settings.calls_per_minute * _LIMITS.get(method, 1)
        await wait_for_a_turn((self.workspace, method, rate), rate)
        reply = await self.http.json(f"{self.url}/{method}", arguments)
        if reply.get("ok"):
            return reply
        code = str(reply.get("error"))[:60]
        status, advice = _AS_STATUS.get(code, 502), ""
        if code == "missing_scope":
            advice = f"Give the app the scope {reply.get('needed')}, and install it again."
        elif status == 403:
            advice = _INVITE
        elif status == 401:
            advice = f"Check {self._settings.token_env}."
        raise HttpError(f"Slack refused {method} ({code}). {advice}".strip(), status)

    async def each(self, method: str, key: str, **arguments: Any) -> AsyncIterator[Any]:
        """The items under `key`, from every page. A page may be short without being the last."""
        place: dict[str, str] = {}
        while True:
            page = await self.call(method, limit=999, **place, **arguments)
            for item in page[key]:
                yield item
            cursor = (page.get("response_metadata") or {}).get("next_cursor")
            if cursor == place.get("cursor", "-") or (page.get("has_more") and not cursor):
                raise SourceError(f"Slack's pages of {method} did not come to an end.")
            if not cursor:
                return
            place = {"cursor": cursor}
