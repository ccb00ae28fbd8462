"""The base of every fake: a real HTTP server on loopback, in a thread of its own."""

import asyncio
import threading
import time
from collections import defaultdict, deque

from aiohttp import web


def until(condition, seconds=40):
    """Wait for a condition, and return its value."""
    began = time.monotonic()
    while not (value := condition()):
        assert time.monotonic() < began + seconds, "the condition never held"
        time.sleep(min(0.01 + (time.monotonic() - began) / 10, 0.3))
    return value


class Loopback:
    is_behind_the_proxy = False

    def __init__(self):
        self.faults = defaultdict(deque)
        """By call, what to do to its next requests in turn: see `fault`."""
        self.port = 0
        self.tls = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    @property
    def url(self):
        if self.is_behind_the_proxy:  # Only the proxy of tests/servers.py knows this host.
            return f"https://service.test:{self.port}"
        return f"http{'s' if self.tls else ''}://127.0.0.1:{self.port}"

    async def handle(self, request):
        raise NotImplementedError

    def __enter__(self):
        self._thread.start()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    def start(self):
        """After `stop`, it comes back on the same port."""

        async def start():
            app = web.Application(client_max_size=2**26)
            app.router.add_route("*", "/{path:.*}", self.handle)
            self._runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
            await self._runner.setup()
            await web.TCPSite(self._runner, "127.0.0.1", self.port, ssl_context=self.tls).start()
            self.port = self._runner.addresses[0][1]

        self.run(start())

    def stop(self):
        self.run(self._runner.cleanup())

    async def fault(self, call):
        """A number is a status, a float is a delay, None is no fault. A name is the caller's."""
        fault = self.faults[call].popleft() if self.faults[call] else None
        if isinstance(fault, float):
            return await asyncio.sleep(fault)
        if isinstance(fault, int):
            headers = {"Retry-After": "1"} if fault == 429 else {}
            return web.json_response(
                {"ok": False, "message": "fault"}, status=fault, headers=headers
            )
        return fault
