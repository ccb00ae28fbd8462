"""Receive Slack's events, over Socket Mode or HTTP. A listener stores, then acknowledges."""

import asyncio
import logging
import math
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import structlog
from fastapi import APIRouter, Request, Response
from slack_bolt import BoltResponse
from slack_bolt.adapter.fastapi.async_handler import AsyncSlackRequestHandler
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult

from bot.admin.health import Check
from bot.chat.messages import Incoming
from bot.environment import Environment
from bot.platforms.slack import events
from bot.platforms.slack.api import Identity, SlackApi
from bot.platforms.slack.manifest import CHANNEL_EVENTS
from bot.platforms.slack.people import PERSON_CHANGED, RECONNECTED
from bot.platforms.slack.platform import Slack
from bot.platforms.slack.socket import Socket
from bot.store.chat_changes import EVERYTHING
from knowledge.errors import FootnoteError, SettingsError

log = structlog.get_logger()

_TRY_THE_TOKEN_EVERY = 10

Receive = Callable[[Incoming], Awaitable[None]]
Overhear = Callable[[dict[str, Any]], Awaitable[None]]
"""Takes the event of any message, also of one that is not for the bot."""


def transport(environment: Environment) -> str | None:
    """How events arrive: by "socket" or by "http". None if Slack is not set up at all."""
    chosen = None
    if "SLACK_APP_TOKEN" in environment:
        chosen = "socket"
    elif "SLACK_SIGNING_SECRET" in environment:
        chosen = "http"
    if bool(chosen) != ("SLACK_BOT_TOKEN" in environment):
        raise SettingsError(
            "Slack needs SLACK_BOT_TOKEN, and with it either SLACK_APP_TOKEN (Socket Mode) or "
            "SLACK_SIGNING_SECRET (HTTP)."
        )
    return chosen


@asynccontextmanager
async def connect(environment: Environment) -> AsyncIterator[tuple[SlackApi, Identity]]:
    """Open a client, and check the tokens. With a wrong one, the SDK would try for ever."""
    if (
        environment["SLACK_BOT_TOKEN"].startswith("xoxe.")
        and "SLACK_REFRESH_TOKEN" not in environment
    ):
        raise SettingsError(
            "SLACK_BOT_TOKEN is a rotating token, which ends within 12 hours. So that it can be "
            "renewed, also set SLACK_REFRESH_TOKEN, SLACK_CLIENT_ID and SLACK_CLIENT_SECRET."
        )
    async with aclosing(SlackApi(environment)) as api:
        me = await api.identify()
        if transport(environment) == "socket":
            await api.check_app_token(environment["SLACK_APP_TOKEN"])
        yield api, me


@dataclass
class Connection:
    """Tells whether questions can come in, and replies can go out."""

    api: SlackApi
    socket: Socket | None = None
    _token_passed_at: float = -math.inf

    async def check(self) -> None:
        """A revoked token gives no sign of itself: the socket stays up, and events still come."""
        if self.socket and not self.socket.is_up():
            raise SettingsError(
                "The socket to Slack is down, so no question arrives. Check SLACK_APP_TOKEN, and "
                "that the network lets WebSockets through."
            )
        if time.monotonic() - self._token_passed_at > _TRY_THE_TOKEN_EVERY:
            await self.api.check_bot_token()
            self._token_passed_at = time.monotonic()


@asynccontextmanager
async def listen(
    environment: Environment,
    api: SlackApi,
    me: Identity,
    slack: Slack,
    receive: Receive,
    overhear: Overhear,
    routes: APIRouter,
) -> AsyncIterator[Check]:
    """Pass Slack's events to `receive`, until the block ends. It can check that they still come.

    In HTTP mode, this adds the endpoint to `routes`.
    """
    over_http = transport(environment) == "http"
    bolt = _bolt(
        api,
        me,
        slack,
        receive,
        overhear,
        environment["SLACK_SIGNING_SECRET"] if over_http else None,
    )
    if over_http:
        handler = AsyncSlackRequestHandler(bolt)

        @routes.post("/slack/events", include_in_schema=False)
        async def slack_events(request: Request) -> Response:
            return await handler.handle(request)

        yield Connection(api).check
        return
    after_a_gap = partial(slack.people.changes.tell, RECONNECTED, EVERYTHING)
    socket = Socket(bolt, environment["SLACK_APP_TOKEN"], environment.network, after_a_gap)
    async with socket.kept_open():
        yield Connection(api, socket).check


def _bolt(
    api: SlackApi,
    me: Identity,
    slack: Slack,
    receive: Receive,
    overhear: Overhear,
    secret: str | None,
) -> AsyncApp:
    async def authorize() -> AuthorizeResult:
        """Bolt's own would call Slack before the first acknowledgement."""
        return AuthorizeResult(
            enterprise_id=me.enterprise_id,
            team_id=me.team_id,
            bot_user_id=me.user_id,
            bot_token=api.sdk.token,
        )

    logger = logging.getLogger("slack_bolt")
    logger.setLevel(logging.ERROR)  # Its warnings quote whole payloads.
    bolt = AsyncApp(
        client=api.sdk,
        authorize=authorize,
        logger=logger,
        signing_secret=secret,
        request_verification_enabled=secret is not None,
        process_before_response=True,
    )

    async def handles_in(text: str) -> dict[str, str]:
        """Slack may send a group's id without its name. An acknowledgement cannot wait long."""
        if events.has_nameless_group(text) and (
            me.scopes is None or "usergroups:read" in me.scopes
        ):
            with suppress(TimeoutError):
                return await asyncio.wait_for(asyncio.shield(slack.people.handles()), 1)
        return {}

    @bolt.error
    async def on_error(error: Exception) -> BoltResponse:
        """It is not acknowledged, so Slack sends it again."""
        trace = None if isinstance(error, FootnoteError) else error
        log.error("an event could not be stored", cause=str(error), exc_info=trace)
        return BoltResponse(status=503, body="")

    # Slack sends an event again until it is acknowledged, and Bolt acknowledges only those that
    # have a listener. So this one takes them all.
    @bolt.event(re.compile(".*"))
    async def on_event(body: dict[str, Any], event: dict[str, Any]) -> None:
        if event["type"] == PERSON_CHANGED:
            await slack.people.changes.tell(PERSON_CHANGED, event["user"]["id"])
        elif event["type"] in CHANNEL_EVENTS:
            await slack.people.changes.tell(event["type"], event["channel"])
        elif event["type"].startswith("subteam_"):
            slack.people.forget_groups()
        elif event["type"] == "app_home_opened" and event.get("tab") == "home":
            await receive(events.from_home(body))
        elif event["type"] == "assistant_thread_started" or event.get("tab") == "messages":
            if me.scopes is None or "assistant:write" in me.scopes:
                await receive(events.from_pane(body))
        elif event["type"] in ("message", "app_mention"):
            if event.get("channel_type") == "group":
                await slack.people.note_private(event["channel"])
            await slack.threads.note(event)
            names = await handles_in(event.get("text") or "")
            if message := events.from_event(body, me.user_id, names):
                await receive(message)
            if event["type"] == "message":
                await overhear(event)

    @bolt.command(re.compile(".*"))
    async def on_command(command: dict[str, Any], ack: AsyncAck) -> None:
        await receive(events.from_command(command, await handles_in(command.get("text") or "")))
        await ack()

    @bolt.action(re.compile(".*"))
    async def on_press(body: dict[str, Any], ack: AsyncAck) -> None:
        if message := events.from_press(body):
            await receive(message)
        await ack()

    @bolt.message_shortcut(re.compile(".*"))
    async def on_shortcut(body: dict[str, Any], ack: AsyncAck) -> None:
        await receive(events.from_shortcut(body))
        await ack()

    return bolt
