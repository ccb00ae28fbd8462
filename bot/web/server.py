"""The HTTP server, and its health checks."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import JSONResponse

from knowledge.errors import SettingsError, StoreError


def health_routes(status: Callable[[], Awaitable[str]]) -> APIRouter:
    routes = APIRouter()

    @routes.get("/healthz")
    async def healthz() -> JSONResponse:
        return JSONResponse({"status": "ok"})

    @routes.get("/readyz")
    async def readyz() -> JSONResponse:
        now = await status()
        return JSONResponse({"status": now}, 200 if now == "ready" else 503)

    return routes


async def _unavailable(_request: Request, _error: Exception) -> JSONResponse:
    return JSONResponse({"detail": "The catalog cannot be used just now. Try again."}, 503)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `serve` handles them, since it has more to stop than this.


@asynccontextmanager
async def serving(host: str, port: int, *routers: APIRouter) -> AsyncIterator[int]:
    """Serve HTTP until the block ends. The block gets the port, in case the settings say 0."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise SettingsError(
            f"Footnote cannot listen on {host}:{port} ({error.strerror}). "
            "Is it running already? Otherwise change the port under [http]."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    web = FastAPI(openapi_url=None)
    web.add_exception_handler(StoreError, _unavailable)
    for routes in routers:
        web.include_router(routes)
    server = _Server(
        uvicorn.Config(
            web, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=5
        )
    )
    running = asyncio.create_task(server.serve([listener]))
    try:
        yield listener.getsockname()[1]
    finally:
        server.should_exit = True
        await running
