"""Renew the bot's token, for an app that has token rotation on. Such a token lasts 12 hours.

A refresh token serves once, and Slack keeps only two tokens alive. So all processes share the
latest pair through the catalog, and one at a time renews it.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any

import structlog

from bot.access_settings import LiveSettings
from bot.admin.doctor.findings import Verdict
from bot.environment import Environment
from bot.platforms.slack.api import SlackApi
from ingest.slack import SlackRefusedError
from knowledge.catalog import Catalog, leases, state
from knowledge.document import digest
from knowledge.errors import FootnoteError, SettingsError

log = structlog.get_logger()

_NOT_RENEWED = (
    "Slack refused to renew the bot's token ({}). Check SLACK_CLIENT_ID and SLACK_CLIENT_SECRET. "
    "If SLACK_REFRESH_TOKEN was used with another catalog, reinstall the app for a new one."
)
_VARIABLES = ("SLACK_BOT_TOKEN", "SLACK_REFRESH_TOKEN", "SLACK_CLIENT_ID", "SLACK_CLIENT_SECRET")
_LOOK_EVERY = 60


class Rotation:
    """Keeps SLACK_BOT_TOKEN current in the environment, which is where every client reads it."""

    def __init__(self, live: LiveSettings, catalog: Catalog) -> None:
        environment = live.environment
        if missing := [name for name in _VARIABLES if name not in environment]:
            raise SettingsError(f"Slack's token rotation also needs {' and '.join(missing)}.")
        self._environment = environment
        """As at the start. A reload gives the sources another."""
        self._live = live
        self._refusal = ""
        self._catalog = catalog
        live.on_change.append(lambda: self._use(environment["SLACK_BOT_TOKEN"]))
        self._origin = digest(environment["SLACK_REFRESH_TOKEN"])

    @asynccontextmanager
    async def kept_up(self, *, for_server: bool) -> AsyncIterator["Rotation"]:
        """Only `serve` uses up the given refresh token before it must. A command may be a trial."""

        async def keep_up() -> None:
            while True:
                await asyncio.sleep(_LOOK_EVERY)
                await self._try_to_renew(for_server)

        await self._try_to_renew(for_server)
        task = asyncio.create_task(keep_up())
        try:
            yield self
        finally:
            task.cancel()

    async def check(self) -> Verdict:
        """Raise if Slack has refused the latest renewal."""
        if self._refusal:
            raise SettingsError(self._refusal)
        if (await self._take_up_the_latest())["due_at"]:
            return "ok", "it has been renewed"
        return "warning", "Not tried yet, since the refresh token serves once. `serve` will use it."

    async def _try_to_renew(self, may_begin: bool) -> None:
        """After a failure, there are hours left for further tries."""
        try:
            latest = await self._take_up_the_latest()
            if _is_due(latest) and (may_begin or latest["due_at"] or not await self._still_works()):
                async with leases.hold(self._catalog, state.SLACK_TOKENS):
                    if _is_due(latest := await self._take_up_the_latest()):
                        await self._renew(latest["refresh_token"])
                        await self._take_up_the_latest()
            self._refusal = ""
        except SlackRefusedError as error:
            log.error(refusal := _NOT_RENEWED.format(error.code))
            self._refusal = refusal
        except FootnoteError as error:
            log.warning("Slack's token could not be renewed just now", cause=str(error))

    async def _still_works(self) -> bool:
        async with aclosing(SlackApi(self._environment)) as api:
            with suppress(SettingsError):
                return bool(await api.check_bot_token())
        return False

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
