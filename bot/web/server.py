"""The HTTP server, and its health checks."""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from urllib.parse import quote

import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.types import Receive, Scope, Send

from bot.web.addresses import local
from bot.web.rendering import NOT_FOUND, addresses, asset_routes, page, route_path
from knowledge.errors import SettingsError, StoreError


def health_routes(status: Callable[[], Awaitable[dict[str, object]]]) -> APIRouter:
    routes = APIRouter()

    @routes.get("/healthz")
    async def healthz() -> JSONResponse:
        return JSONResponse({"status": "ok"})

    @routes.get("/readyz")
    async def readyz() -> JSONResponse:
        now = await status()
        return JSONResponse(now, 200 if now["status"] == "ready" else 503)

    return routes


async def _unavailable(_request: Request, _error: Exception) -> JSONResponse:
    return JSONResponse({"detail": "The catalog cannot be used just now. Try again."}, 503)


async def _not_found(scope: Scope, receive: Receive, send: Send) -> None:
    """An address that no route has. People get a page, and programs get JSON."""
    request = Request(scope)
    to, accepted = addresses(request), request.headers.get("accept", "")
    path = local(quote(route_path(request)), "/")
    response: Response
    if (tidy := path.rstrip("/") or "/") != path or not route_path(request):
        query = scope["query_string"].decode("latin-1")
        response = RedirectResponse(to(f"{tidy}?{query}" if query else tidy))
    elif "html" not in accepted and (path.startswith("/v1/") or "json" in accepted):
        response = JSONResponse({"detail": "Not Found"}, 404)
    else:
        response = await page(request, "problem.html", 404, **NOT_FOUND)
    await response(scope, receive, send)


async def _wrong_method(request: Request, error: Exception) -> Response:
    """A browser that opens the address of a form gets a page too."""
    if request.method == "GET" and "html" in request.headers.get("accept", ""):
        return await page(request, "problem.html", 405, **NOT_FOUND)
    return JSONResponse({"detail": "Method Not Allowed"}, 405, getattr(error, "headers", None))


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `serve` handles them, since it has more to stop than this.


@asynccontextmanager
async def serving(
    host: str, port: int, *routers: APIRouter, root_path: str = "", or_any_port: bool = False
) -> AsyncIterator[int]:
    """Serve HTTP until the block ends. The block gets the port, in case it is not the one given.

    The routes answer both under `root_path` and without it, since a proxy may strip it or not.
    """
    listener = _listener(host, port, or_any_port=or_any_port)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    web = FastAPI(openapi_url=None, root_path=root_path, redirect_slashes=False)
    web.router.default = _not_found
    web.add_exception_handler(StoreError, _unavailable)
    web.add_exception_handler(405, _wrong_method)
    for routes in (*routers, asset_routes()):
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


def _listener(host: str, port: int, *, or_any_port: bool) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if or_any_port and error.errno == errno.EADDRINUSE:
            return _listener(host, 0, or_any_port=False)
        raise SettingsError(
            f"Footnote cannot listen on {host}:{port} ({error.strerror}). "
            "Is it running already? Otherwise change the port under [http]."
        ) from error
