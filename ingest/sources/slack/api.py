"""Slack's client as a source uses it: paced, patient, and with a source's errors."""

from collections.abc import AsyncIterator
from functools import partial
from typing import Any

import aiohttp

from ingest.slack import (
    BAD_TOKEN,
    SlackClient,
    SlackFailedError,
    SlackRefusedError,
    SlackUnreachableError,
)
from ingest.sources.http import WHOLE_RESPONSE, Attempts, PassingError, unreachable
from ingest.sources.once import Once
from ingest.sources.pacing import wait_for_a_turn
from ingest.sources.protocols import SourceContext
from ingest.sources.slack.settings import SlackOptions
from knowledge.errors import HttpError, SourceError
from knowledge.network import Network

# How each method's limit compares with that of Tier 3, which is 50 calls a minute.
_LIMITS = {"users.list": 0.4, "conversations.members": 2, "auth.test": 2}
_NOT_INVITED = ("channel_not_found", "not_in_channel", "channel_is_limited_access")
_AS_STATUS = {"missing_scope": 403, "thread_not_found": 404}
_NO_CONNECTION = (
    aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError | aiohttp.ClientHttpProxyError
)


class Api(SlackClient):
    """Leaves most of Slack's rate limits to the bot's replies.

    It only reads, so it may try a failed call again. A refusal is an HttpError, as from any wiki.
    """

    def __init__(self, settings: SlackOptions, context: SourceContext) -> None:
        token, url = partial(context.secret, settings.token_env), settings.location
        if "url" not in settings.model_fields_set:
            url = context.environment.get("SLACK_API_URL", url)
        seconds = settings.timeout
        limits = aiohttp.ClientTimeout(seconds * WHOLE_RESPONSE, connect=seconds, sock_read=seconds)
        super().__init__(token, url, Network(context.environment, settings.ca_file), limits)
        self._settings = settings
        self._attempts = Attempts(settings.concurrency)
        self.me = Once(partial(self.call, "auth.test"))
        self.workspace = hash((self.sdk.base_url, token()))
        """Tells one workspace's limits and people from another's."""

    async def call(self, method: str, **arguments: Any) -> Any:
        rate = self._settings.calls_per_minute * _LIMITS.get(method, 1)
        await wait_for_a_turn((self.workspace, method, rate), rate)
        return await self._attempts.make(partial(self._attempt, method, arguments))

    async def each(self, method: str, key: str, **arguments: Any) -> AsyncIterator[Any]:
        try:
            async for item in super().each(method, key, limit=999, **arguments):
                yield item
        except SlackRefusedError:
            raise SourceError(f"Slack's pages of {method} did not come to an end.") from None

    async def _attempt(self, method: str, arguments: dict[str, Any]) -> Any:
        try:
            return await self._call_once(method, arguments)
        except SlackRefusedError as error:
            raise self._as_source_error(error) from None
        except SlackFailedError as error:
            final = HttpError(str(error), error.status)
            raise (
                PassingError(final, None, throttled=False) if error.may_pass else final
            ) from None
        except SlackUnreachableError as error:
            is_down = isinstance(error.failure, _NO_CONNECTION)
            raise unreachable(self.sdk.base_url, error.failure, is_down=is_down) from None

    def _as_source_error(self, error: SlackRefusedError) -> Exception:
        if error.retry_after:
            limited = SourceError("Slack keeps limiting the rate of requests.")
            return PassingError(limited, error.retry_after, throttled=True)
        if error.code in BAD_TOKEN:
            return HttpError(f"{error} Check {self._settings.token_env}.", 401)
        if error.code in _NOT_INVITED:
            advice = "Check the id, and add the bot to the channel, with /invite."
            return HttpError(f"{error} {advice}", 403, code=error.code)
        return HttpError(str(error), _AS_STATUS.get(error.code, 502))
