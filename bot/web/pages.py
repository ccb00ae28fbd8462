"""The pages for people: trying questions, the dashboard and traces. All need a session."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from bot.admin.commands import dashboard
from bot.admin.reports import gaps, stats, status, traces
from bot.answer.types import MAX_QUESTION, Question
from bot.app import App
from bot.chat import direct
from bot.chat.actions import why
from bot.chat.platform import Platform
from bot.chat.record import Asked, record
from bot.store import sessions
from bot.web import body, charts
from bot.web.rendering import HEADERS, asset, page
from knowledge.access import Reader
from knowledge.errors import FootnoteError, QuestionError

_COOKIE = "footnote_session"
_PERIODS = ("7", "30", "90")
_ASSETS = {"style.css": "text/css", "icon.svg": "image/svg+xml"}

View = Callable[[App, Reader, Request], Awaitable[Response]]


def page_routes(app: App, platforms: Mapping[str, Platform]) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    def guarded(view: View) -> Callable[[Request], Awaitable[Response]]:
        async def handle(request: Request) -> Response:
            site = request.headers.get("sec-fetch-site", "same-origin")
            if request.method == "POST" and site != "same-origin":
                return page("problem.html", 403, problem="That form is on another site.")
            try:
                reader = await dashboard.reader_of(app, platforms, request.cookies.get(_COOKIE, ""))
                if reader is None:
                    return page("sign_in.html", 401, is_spent=False)
                return await view(app, reader, request)
            except FootnoteError as error:
                return page("problem.html", 503, problem=str(error))

        return handle

    for method, path, view in (
        ("GET", "/", _blank),
        ("POST", "/", _try),
        ("GET", "/dashboard", _dashboard),
        ("GET", "/traces", _traces),
        ("GET", "/traces/{key}", _trace),
        ("POST", "/sign-out", _sign_out),
    ):
        routes.add_route(path, guarded(view), [method])
    for name, kind in _ASSETS.items():
        routes.add_route(f"/static/{name}", partial(_asset, name, kind))

    @routes.get("/sign-in")
    async def redeem(token: str = "") -> Response:
        if not (secret := await app.catalog.write(sessions.redeem, token)):
            return page("sign_in.html", 401, is_spent=True)
        response = RedirectResponse("/dashboard", 303, HEADERS)
        is_secure = (app.settings.http.url or "").startswith("https:")
        age = sessions.SECONDS["session"]
        response.set_cookie(_COOKIE, secret, age, secure=is_secure, httponly=True, samesite="lax")
        return response

    return routes


async def _asset(name: str, kind: str, _request: Request) -> Response:
    return Response(asset(name), media_type=kind, headers={"Cache-Control": "max-age=3600"})


async def _blank(_app: App, _reader: Reader, _request: Request) -> Response:
    return page("ask.html", question="", limit=MAX_QUESTION)


async def _try(app: App, reader: Reader, request: Request) -> Response:
    """What is tried here is not stored, so it counts in no report."""
    form = parse_qs((await body.read(request, 2**20)).decode(errors="replace"))
    text = form.get("question", [""])[0]
    shown = partial(page, "ask.html", question=text[:MAX_QUESTION], limit=MAX_QUESTION)
    try:
        question = Question(text, audience=(reader,), deep="deep" in form or None)
    except QuestionError as error:
        return shown(422, problem=str(error))
    answer = await direct.ask(app, question, await direct.admit(app))
    if answer.status == "error":
        return shown(503, problem=answer.text)
    return shown(
        answer=answer, trace=await why.of(app, record(Asked(question, ""), answer), (reader,))
    )


async def _dashboard(app: App, reader: Reader, request: Request) -> Response:
    days = request.query_params.get("days", "")
    found = await stats.report(app, (reader,), int(days) if days in _PERIODS else 30)
    return page(
        "dashboard.html",
        stats=found,
        periods=_PERIODS,
        charts=charts.of(found),
        gaps=await gaps.report(app, (reader,)),
        sources=await status.health(app, reader),
        notices=await status.notices(app),
    )


async def _traces(app: App, _reader: Reader, _request: Request) -> Response:
    return page("traces.html", records=await traces.latest(app))


async def _trace(app: App, reader: Reader, request: Request) -> Response:
    if not (found := await traces.one(app, reader, request.path_params["key"])):
        return page("problem.html", 404, problem="No trace that admins may see has this id.")
    return page("trace.html", found=found)


async def _sign_out(app: App, _reader: Reader, request: Request) -> Response:
    await app.catalog.write(sessions.end, "session", request.cookies[_COOKIE])
    response = RedirectResponse("/", 303, HEADERS)
    response.delete_cookie(_COOKIE)
    return response
