"""The client of Slack's Web API, for the bot and for the source that reads Slack's history.

Each failure says whether the call may still have taken effect. No such call is ever made again
here, since it may have posted a message.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from typing import Any
from weakref import WeakValueDictionary

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from knowledge.errors import ChatError, UnconfirmedError
from knowledge.explanation import explanation
from knowledge.network import Network, why_unreachable

BAD_TOKEN = ("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive")
_MAYBE_DONE = (
    "internal_error",
    "fatal_error",
    "request_timeout",
    "service_unavailable",
    "fetch_members_failed",
)


class SlackRefusedError(ChatError):
    """Slack refused a call, and `code` is its name for the reason."""

    def __init__(self, method: str, code: str, said: str = "", retry_after: float = 0) -> None:
        super().__init__(f"Slack refused {method}: {code}.{said}")
        self.code = code
        self.retry_after = retry_after


class SlackFailedError(UnconfirmedError):
    """Slack answered with the HTTP status `status`, but neither did the call nor refused it."""

    def __init__(self, method: str, status: int, code: str | None) -> None:
        super().__init__(f"Slack failed at {method}: {code or status}.")
        self.status = status
        self.may_pass = status >= 500 or code in _MAYBE_DONE


class SlackUnreachableError(UnconfirmedError):
    """No answer came that could be read. `failure` is what the HTTP library raised."""

    def __init__(self, method: str, failure: Exception) -> None:
        super().__init__(f"Slack could not be reached for {method} ({why_unreachable(failure)}).")
        self.failure = failure


class SlackClient:
    """Calls Slack with one token."""

    max_pages: int | None = None
    """A listing that has more is refused."""

    def __init__(
        self, token: Callable[[], str], url: str, network: Network, limits: aiohttp.ClientTimeout
    ) -> None:
        """`token` is asked at each call, since a rotating one is renewed meanwhile."""
        # With its retry handlers, the SDK would post again after a broken connection.
        self.sdk = AsyncWebClient(token(), url.rstrip("/") + "/", retry_handlers=[])
        self._token, self._network, self._limits = token, network, limits
        self._opening = asyncio.Lock()
        self._lines = WeakValueDictionary[tuple[str, str | None], asyncio.Lock]()

    async def call(self, method: str, *, patience: float = 2, **arguments: Any) -> Any:
        """Call a method of the API. `patience` is how many seconds of rate limiting to sit out.

        Calls that meet a limit wait in line, so that none starves and Slack is not pressed further.
        """
        # Posting is limited for each channel too.
        key = method, arguments.get("channel") if method == "chat.postMessage" else None
        line, deadline = self._lines.setdefault(key, asyncio.Lock()), time.monotonic() + patience
        refusal, due = SlackRefusedError(method, "ratelimited", retry_after=1), 0.0
        if not line.locked():
            try:
                return await self._call_once(method, arguments)
            except SlackRefusedError as error:
                if not 0 < error.retry_after <= patience:
                    raise
                due = time.monotonic() + error.retry_after
        try:
            await asyncio.wait_for(line.acquire(), deadline - time.monotonic())
        except TimeoutError:
            raise refusal from None
        try:
            while True:
                await asyncio.sleep(due - time.monotonic())
                try:
                    return await self._call_once(method, arguments)
                except SlackRefusedError as error:
                    due = time.monotonic() + error.retry_after
                    if not error.retry_after or due > deadline:
                        raise
        finally:
            line.release()

    async def each(self, method: str, key: str, **arguments: Any) -> AsyncIterator[Any]:
        """The items under `key`, from every page. A page may be short without being the last."""
        cursor, pages = None, 0
        while True:
            page = await self.call(method, cursor=cursor, **arguments)
            for item in page.get(key) or ():
                yield item
            following, pages = (page.get("response_metadata") or {}).get("next_cursor"), pages + 1
            if page.get(key) is not None and not following and not page.get("has_more"):
                return
            if not following or following == cursor or pages == self.max_pages:
                raise SlackRefusedError(method, "incomplete_listing")
            cursor = following

    async def workspaces(self, me: Any) -> list[str | None]:
        """The `team_id`s under which to list people and groups. `me` is the reply of `auth.test`.

        Only an app that is installed for a whole Grid organisation must name its workspaces.
        """
        if not me.get("is_enterprise_install"):
            return [None]
        return [each["id"] async for each in self.each("auth.teams.list", "teams")]

    async def aclose(self) -> None:
        if self.sdk.session:
            await self.sdk.session.close()

    async def _session(self) -> aiohttp.ClientSession:
        async with self._opening:
            if not self.sdk.session:
                self.sdk.session = await self._network.aiohttp_session(self._limits)
        return self.sdk.session

    async def _call_once(self, method: str, arguments: dict[str, Any]) -> Any:
        self.sdk.token = self._token()
        send = getattr(self.sdk, method.replace(".", "_"))
        try:
            await self._session()
            return await send(**arguments)
        except SlackApiError as error:
            raise _failure(method, arguments, error.response) from None
        # The SDK raises AttributeError for an answer in plain text, as a gateway may give.
        except (aiohttp.ClientError, AttributeError, TimeoutError, ValueError) as error:
            raise SlackUnreachableError(method, error) from None


def _failure(method: str, sent: dict[str, Any], response: Any) -> ChatError:
    """`response` is the SDK's, or aiohttp's if the SDK could not read its JSON."""
    status = getattr(response, "status_code", None) or getattr(response, "status", 0)
    if status == 429:
        wait = str(response.headers.get("Retry-After", ""))
        seconds = max(int(wait), 0.5) if wait.isdecimal() else 1
        return SlackRefusedError(method, "ratelimited", retry_after=seconds)
    data = getattr(response, "data", None)
    reply = data if isinstance(data, dict) else {}
    code = reply.get("error")
    if status >= 500 or not code or code in _MAYBE_DONE:
        return SlackFailedError(method, status, code)
    if needed := reply.get("needed"):
        said = f" Give the app the scope {needed}, and install it again."
    else:
        details = (reply.get("response_metadata") or {}).get("messages") or reply.get("errors")
        said = explanation(details, sent=sent)
    return SlackRefusedError(method, code, said)
