"""Keep Socket Mode's connection open.

When a dial fails, Slack's SDK dials the same address for ever, though an address serves only once.
So a client that stays disconnected is replaced by a new one, which asks for a new address.
"""

import asyncio
import logging
import math
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import aiohttp
import structlog
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp

from knowledge.errors import StoreError
from knowledge.network import Network

log = structlog.get_logger()

_LOOK_EVERY = 0.2
_FIRST_PATIENCE, _MOST_PATIENCE = 5, 60  # Seconds. It doubles while no dial succeeds.


def _without_ticket(record: logging.LogRecord) -> bool:
    """The SDK logs a failed dial with its address, which holds a ticket, and a traceback."""
    record.msg, record.args = re.sub(r"\?\S*", "", record.getMessage()), ()
    record.exc_info = None
    return True


_SDK_LOG = logging.getLogger("slack_bolt.socket")
_SDK_LOG.addFilter(_without_ticket)


class Socket:
    """The connection over which Slack sends its events."""

    def __init__(
        self,
        bolt: AsyncApp,
        app_token: str,
        network: Network,
        after_a_gap: Callable[[], Awaitable[None]],
    ) -> None:
        self._after_a_gap = after_a_gap
        self._bolt = bolt
        self._network = network
        self._app_token = app_token
        self._connected_at = -math.inf

    def is_up(self) -> bool:
        """It stays true through the moment that an ordinary redial takes."""
        return time.monotonic() - self._connected_at < _FIRST_PATIENCE

    @asynccontextmanager
    async def kept_open(self) -> AsyncIterator[None]:
        """The block does not wait for the first dial, so that the probes can tell of a failure."""
        keeping = asyncio.create_task(self._keep_open())
        try:
            yield
        finally:
            keeping.cancel()
            await asyncio.wait([keeping])

    async def _keep_open(self) -> None:
        patience = _FIRST_PATIENCE
        while True:
            handler = await self._new_handler()
            dialling = asyncio.create_task(handler.client.connect())  # type: ignore[no-untyped-call]
            began, is_connected = time.monotonic(), False
            try:
                while time.monotonic() < max(began, self._connected_at) + patience:
                    await asyncio.sleep(_LOOK_EVERY)
                    was_connected, is_connected = is_connected, await handler.client.is_connected()
                    if is_connected:
                        if not was_connected:
                            with suppress(StoreError):  # This replica has still taken note.
                                await self._after_a_gap()
                        self._connected_at, patience = time.monotonic(), _FIRST_PATIENCE
            finally:
                dialling.cancel()
                await handler.close_async()  # type: ignore[no-untyped-call]
            log.warning("Slack's socket is not connected, so it is opened anew")
            patience = min(patience * 2, _MOST_PATIENCE)

    async def _new_handler(self) -> AsyncSocketModeHandler:
        """The SDK cannot be given a session, so the one that it makes is replaced."""
        session = await self._network.aiohttp_session(aiohttp.ClientTimeout(_MOST_PATIENCE))
        handler = AsyncSocketModeHandler(self._bolt, self._app_token, _SDK_LOG)
        await handler.client.aiohttp_client_session.close()
        handler.client.aiohttp_client_session = session
        return handler
