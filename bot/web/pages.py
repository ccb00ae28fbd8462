"""The pages for people: trying questions, the dashboard and traces. All need a session."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from bot.admin.reports import stats, traces
from bot.admin.reports.gaps import VERDICTS
from bot.admin.services import AdminServices
from bot.answer.explain import explain_answer
from bot.answer.log import AnswerLog, Asked, to_stored
from bot.answer.service import Answerer
from bot.answer.types import MAX_QUESTION, Question
from bot.chat.platform import Platform
from bot.store import sessions
from bot.web import body, charts
from bot.web.rendering import HEADERS, asset, page
from knowledge.access import Reader
from knowledge.errors import FootnoteError, QuestionError

_COOKIE = "footnote_session"
_PERIODS = ("7", "30", "90")
_ASSETS = {"style.css": "text/css", "icon.svg": "image/svg+xml"}

View = Callable[[Reader, Request], Awaitable[Response]]


@dataclass(frozen=True)
class Pages:
    """The web pages. Each shows what its signed-in reader may see, and no more."""

    admin: AdminServices
    answerer: Answerer
    log: AnswerLog
    platforms: Mapping[str, Platform]

    def routes(self) -> APIRouter:
        routes = APIRouter(include_in_schema=False)
        for method, path, view in (
            ("GET", "/", self._blank),
            ("POST", "/", self._try),
            ("GET", "/dashboard", self._dashboard),
            ("GET", "/traces", self._traces),
            ("GET", "/traces/{key}", self._trace),
            ("POST", "/sign-out", self._sign_out),
        ):
            routes.add_route(path, partial(self._guarded, view), [method])
        for name, kind in _ASSETS.items():
            routes.add_route(f"/static/{name}", partial(_asset, name, kind))
        routes.add_api_route("/sign-in", self._sign_in)
        return routes

    async def _guarded(self, view: View, request: Request) -> Response:
        site = request.headers.get("sec-fetch-site", "same-origin")
        if request.method == "POST" and site != "same-origin":
            return page("problem.html", 403, problem="That form is on another site.")
        try:
            reader = await self._reader_of(request.cookies.get(_COOKIE, ""))
            if reader is None:
                return page("sign_in.html", 401, is_spent=False)
            return await view(reader, request)
        except FootnoteError as error:
            return page("problem.html", 503, problem=str(error))

    async def _reader_of(self, secret: str) -> Reader | None:
        """A session's rights. They are worked out for every page, so a removal holds at once."""
        people = self.admin.people
        holder = await self.admin.store.read(sessions.holder_of, "session", secret)
        if not holder or not holder.sender:
            return await people.reader(holder.email) if holder else None
        name, _, user_id = holder.sender.partition(":")
        if name not in self.platforms:
            return None
        viewer = await people.viewer(await self.platforms[name].person(user_id))
        return viewer.reader if people.is_admin(viewer) else None

    async def _sign_in(self, token: str = "") -> Response:
        if not (secret := await self.admin.store.write(sessions.redeem, token)):
            return page("sign_in.html", 401, is_spent=True)
        response = RedirectResponse("/dashboard", 303, HEADERS)
        is_secure = (self.admin.settings.http.url or "").startswith("https:")
        age = sessions.SECONDS["session"]
        response.set_cookie(_COOKIE, secret, age, secure=is_secure, httponly=True, samesite="lax")
        return response

    async def _sign_out(self, _reader: Reader, request: Request) -> Response:
        await self.admin.store.write(sessions.end, "session", request.cookies[_COOKIE])
        response = RedirectResponse("/", 303, HEADERS)
        response.delete_cookie(_COOKIE)
        return response

    async def _blank(self, _reader: Reader, _request: Request) -> Response:
        return page("ask.html", question="", limit=MAX_QUESTION)

    async def _try(self, reader: Reader, request: Request) -> Response:
        """Answer a question from the form. It is not stored, so it counts in no report."""
        form = parse_qs((await body.read(request, 2**20)).decode(errors="replace"))
        text = form.get("question", [""])[0]
        shown = partial(page, "ask.html", question=text[:MAX_QUESTION], limit=MAX_QUESTION)
        try:
            question = Question(text, audience=(reader,), deep="deep" in form or None)
        except QuestionError as error:
            return shown(422, problem=str(error))
        answer = await self.answerer.answer_program(question, await self.answerer.admit_program())
        if answer.status == "error":
            return shown(503, problem=answer.text)
        trace = await explain_answer(self.log, to_stored(Asked(question, ""), answer), (reader,))
        return shown(answer=answer, trace=trace)

    async def _dashboard(self, reader: Reader, request: Request) -> Response:
        admin, period = self.admin, request.query_params.get("days", "")
        days = int(period) if period in _PERIODS else 30
        found = await admin.store.read(
            stats.read, admin.sources.with_verified, admin.settings.prices, (reader,), days
        )
        return page(
            "dashboard.html",
            stats=found,
            periods=_PERIODS,
            charts=charts.of(found),
            gaps=await admin.gaps.report((reader,)),
            verdicts=VERDICTS,
            sources=await admin.status.health(reader),
            notices=await admin.status.notices(),
        )

    async def _traces(self, _reader: Reader, _request: Request) -> Response:
        return page("traces.html", records=await traces.latest(self.admin.store))

    async def _trace(self, reader: Reader, request: Request) -> Response:
        key = request.path_params["key"]
        if not (found := await traces.one(self.admin.store, self.log, reader, key)):
            return page("problem.html", 404, problem="No trace that admins may see has this id.")
        return page("trace.html", found=found)


async def _asset(name: str, kind: str, _request: Request) -> Response:
    return Response(asset(name), media_type=kind, headers={"Cache-Control": "max-age=3600"})
