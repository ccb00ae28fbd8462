"""Pages from templates, in which every value is text. They run only our own script."""

import asyncio
import time
from collections.abc import Sequence
from functools import cache, partial
from importlib.resources import files
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bot.answer import reasons, wording
from bot.answer.explain import UsedPassage
from bot.web import markdown
from bot.web.addresses import Addresses
from knowledge.document import Hit, digest

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "script-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    # Under "no-referrer", a browser would hide the origin of our own forms too.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
NOT_FOUND: dict[str, Any] = {"heading": "Not found", "problem": "There is no page at this address."}
_ASSETS = {"style.css": "text/css", "pages.js": "text/javascript", "icon.svg": "image/svg+xml"}


async def page(request: Request, name: str, /, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(await html(request, name, **values), status, HEADERS)


async def html(request: Request, name: str, /, **values: Any) -> str:
    """It is rendered in a thread, since a page may hold a great deal of Markdown."""
    shared = {
        "to": addresses(request),
        "visitor": None,
        "notice": None,
        "unsent": (),
        "retired": (),
    }
    text = await asyncio.to_thread(lambda: _templates().get_template(name).render(shared | values))
    return text.encode(errors="replace").decode()


def addresses(request: Request) -> Addresses:
    return Addresses(request.scope.get("root_path", ""))


def route_path(request: Request) -> str:
    """The path that was asked for, without the part under which a proxy serves the pages."""
    path: str = request.scope["path"]
    root = addresses(request).root
    return path.removeprefix(root) if f"{path}/".startswith(f"{root}/") else path


def asset_routes() -> APIRouter:
    async def send(name: str, _request: Request) -> Response:
        headers = {"Cache-Control": "max-age=86400", "X-Content-Type-Options": "nosniff"}
        return Response(_asset(name), media_type=_ASSETS[name], headers=headers)

    routes = APIRouter()
    for name in _ASSETS:
        routes.add_route(f"/static/{name}", partial(send, name))
    return routes


@cache
def _asset(name: str) -> bytes:
    return (files("bot.web") / "static" / name).read_bytes()


def _passage(hit: Hit, to: Addresses, quote: str = "") -> Markup:
    return markdown.passage(hit.passage.text, partial(to.linked_from, hit), quote)


def _cited(text: str, passages: Sequence[UsedPassage], to: Addresses) -> Markup:
    return markdown.answer(text, {each.n: to.cited(each.hit) for each in passages if each.n})


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))


@cache
def _templates() -> Environment:
    templates = Environment(
        # A feature names a template of its own by its path under `bot/`.
        loader=ChoiceLoader([PackageLoader("bot.web"), PackageLoader("bot", ".")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {
        "markdown": markdown.answer,
        "cited": _cited,
        "passage": _passage,
        "with_code": markdown.with_code,
        "outside": markdown.outside,
        "ago": wording.ago,
        "date": wording.date,
        "moment": _moment,
        "counted": wording.counted,
        "number": "{:,}".format,
    }
    release = digest(*map(_asset, _ASSETS))[:8]  # So that an upgrade is not hidden by a cache.
    templates.globals |= {"wording": wording, "outcome": reasons.outcome, "release": release}
    return templates
