"""Renew the bot's token, for an app that has token rotation on. Such a token lasts 12 hours.

A refresh token serves once, and Slack keeps only two tokens alive. So all processes share the
latest pair through the catalog, and one at a time renews it.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Any

import structlog

from bot.access_settings import LiveSettings
from bot.environment import Environment
from bot.platforms.slack.api import SlackApi
from ingest.slack import SlackRefusedError
from knowledge.catalog import Catalog, leases, state
from knowledge.document import digest
from knowledge.errors import FootnoteError, SettingsError

log = structlog.get_logger()

VARIABLES = ("SLACK_REFRESH_TOKEN", "SLACK_CLIENT_ID", "SLACK_CLIENT_SECRET")
_LOOK_EVERY = 60


class Rotation:
    """Keeps SLACK_BOT_TOKEN current in the environment, which is where every client reads it."""

    def __init__(self, live: LiveSettings, catalog: Catalog) -> None:
        environment = live.environment
        if missing := [name for name in VARIABLES if name not in environment]:
            raise SettingsError(f"Slack's token rotation also needs {' and '.join(missing)}.")
        self._environment = environment
        """As at the start. A reload gives the sources another."""
        self._live = live
        self._catalog = catalog
        live.on_change.append(lambda: self._use(environment.get("SLACK_BOT_TOKEN", "")))
        self._origin = digest(environment["SLACK_REFRESH_TOKEN"])

    @asynccontextmanager
    async def kept_up(self) -> AsyncIterator[None]:
        async def keep_up() -> None:
            while True:
                await asyncio.sleep(_LOOK_EVERY)
                await self.try_to_renew()

        await self.try_to_renew()
        task = asyncio.create_task(keep_up())
        try:
            yield
        finally:
            task.cancel()

    async def try_to_renew(self) -> None:
        """A failure is only logged. There are hours left for further tries."""
        try:
            if _is_due(await self._take_up_the_latest()):
                async with leases.hold(self._catalog, state.SLACK_TOKENS):
                    if _is_due(latest := await self._take_up_the_latest()):
                        await self._renew(latest["refresh_token"])
                        await self._take_up_the_latest()
        except SlackRefusedError as error:
            log.error(
                f"Slack's token could not be renewed. Check {', '.join(VARIABLES)}",
                cause=str(error),
            )
        except FootnoteError as error:
            log.warning("Slack's token could not be renewed just now", cause=str(error))

    async def _take_up_the_latest(self) -> dict[str, Any]:
        """A new refresh token in the environment, as after a reinstall, starts afresh."""
        stored = await self._catalog.read(state.value, state.SLACK_TOKENS)
        if not stored or stored["origin"] != self._origin:
            return {"refresh_token": self._environment["SLACK_REFRESH_TOKEN"], "due_at": 0}
        self._use(stored["access_token"])
        return dict(stored)

    def _use(self, token: str) -> None:
        self._environment["SLACK_BOT_TOKEN"] = self._live.environment["SLACK_BOT_TOKEN"] = token

    async def _renew(self, refresh_token: str) -> None:
        environment = self._environment
        async with aclosing(SlackApi(Environment(environment, SLACK_BOT_TOKEN=""))) as api:
            issued = await api.call(
                "oauth.v2.access",
                client_id=environment["SLACK_CLIENT_ID"],
                client_secret=environment["SLACK_CLIENT_SECRET"],
                grant_type="refresh_token",
                refresh_token=refresh_token,
            )
        pair = {name: issued[name] for name in ("access_token", "refresh_token")}
        own = {"origin": self._origin, "due_at": time.time() + issued["expires_in"] / 2}
        await self._catalog.write(state.put, state.SLACK_TOKENS, pair | own)


def _is_due(tokens: dict[str, Any]) -> bool:
    return bool(time.time() > tokens["due_at"])
