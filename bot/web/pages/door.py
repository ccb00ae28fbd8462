"""Signing in and out, and the checks that a request passes before any page sees it."""

import hmac
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from fastapi import HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from bot.admin.services import AdminServices
from bot.chat.platform import Platform
from bot.people import Person, Viewer
from bot.store import sessions
from bot.store.sessions import Holder
from bot.web import body
from bot.web.addresses import local
from bot.web.pages.visit import NotFoundError, Notice, Visit, Visitor, place_of
from bot.web.rendering import HEADERS, NOT_FOUND, addresses, page
from knowledge.errors import FootnoteError, UsageError
from knowledge.text.markup import storable

View = Callable[[Visit], Awaitable[Response]]
Needs = Literal["session", "token", "admin"]
"""Each includes those before it. Only a form can have the token."""

_SESSION, _RETURN = "footnote_session", "footnote_return"
_COOKIE_SECONDS = 30 * 86400  # It outlasts its session, so that we can say that this has expired.
_MAX_FORM = 2**20
_FROM_ELSEWHERE = "That form was not sent from these pages. Reload the page, and try again."
_NO_ADMIN = "Only an admin can change that, and this sign-in has not the rights of one."


@dataclass(frozen=True)
class Views:
    """Pages and forms by their paths. A page needs a session, and a form what it is filed under."""

    pages: dict[str, View]
    forms: dict[Needs, dict[str, View]]


@dataclass(frozen=True)
class Door:
    """Lets in whoever has a session. Their rights are worked out anew for every request."""

    services: AdminServices
    platforms: Mapping[str, Platform]

    async def guarded(self, view: View, needs: Needs, request: Request) -> Response:
        async def admit(form: dict[str, str]) -> Response:
            secret = request.cookies.get(_SESSION, "")
            holder = await self.services.store.read(sessions.holder_of, "session", secret)
            if not (visitor := holder and await self._visitor(holder)):
                return await self._turned_away(request, form, has_lost_rights=bool(holder))
            visit = Visit(request, self.services, visitor, secret, form)
            has_token = hmac.compare_digest(visit.typed("token").encode(), visit.token.encode())
            if needs == "admin" and not visitor.is_admin:
                return await visit.page("problem.html", 403, heading="Refused", problem=_NO_ADMIN)
            if needs != "session" and not has_token:
                return await _refused(request)
            return await _shown(view, visit)

        return await self._with_form(request, admit)

    async def sign_in(self, request: Request) -> Response:
        """To open a link only shows a button, since mail and chat scanners open links too."""

        async def respond(form: dict[str, str]) -> Response:
            store, given = self.services.store, form or request.query_params
            token = given.get("token", "")
            wanted = given.get("next") or unquote(request.cookies.get(_RETURN, ""))
            destination = local(wanted, "/dashboard")
            if form and (secret := await store.write(sessions.redeem, token)):
                response = RedirectResponse(addresses(request)(destination), 303, HEADERS)
                set_cookie(self.services, response, _SESSION, secret, _COOKIE_SECONDS)
                set_cookie(self.services, response, _RETURN, "", 0)
                return response
            holder = await store.read(sessions.holder_of, "link", token)
            if visitor := holder and await self._visitor(holder):
                offer: dict[str, Any] = {
                    "invited": visitor,
                    "token": token,
                    "destination": destination,
                }
                return await page(request, "sign_in.html", **offer)
            own = await store.read(sessions.holder_of, "session", request.cookies.get(_SESSION, ""))
            return await self._to_sign_in(request, "spent" if token else "", is_signed_in=bool(own))

        return await self._with_form(request, respond)

    async def sign_out(self, visit: Visit) -> Response:
        await self.services.store.write(sessions.end, "session", visit.secret)
        response = await visit.go("/sign-in")
        set_cookie(self.services, response, _SESSION, "", 0)
        return response

    async def _visitor(self, holder: Holder) -> Visitor | None:
        people = self.services.people
        if holder.sender:
            name, _, user_id = holder.sender.partition(":")
            if not (platform := self.platforms.get(name)):
                return None
            viewer = await people.viewer(await platform.person(user_id))
            return (
                Visitor(viewer, True, holder.sender, platform) if people.is_admin(viewer) else None
            )
        person = Person("", holder.email, is_member=True, is_known=True)
        viewer = Viewer(person, await people.reader(holder.email))
        # Whoever has a shell is an admin, unless they chose to be someone who is not.
        return Visitor(viewer, not holder.email or people.is_admin(viewer))

    async def _with_form(
        self, request: Request, respond: Callable[[dict[str, str]], Awaitable[Response]]
    ) -> Response:
        try:
            if request.method != "POST":
                return await respond({})
            if self._is_from_elsewhere(request):
                return await _refused(request)
            fields = parse_qsl((await body.read(request, _MAX_FORM)).decode(errors="replace"))
            return await respond({name: storable(text) for name, text in fields})
        except HTTPException as error:
            problem = f"{error.detail} Go back, and shorten what you wrote."
            return await page(request, "problem.html", 413, heading="Too long", problem=problem)
        except FootnoteError as error:
            return await page(request, "problem.html", 503, heading="Problem", problem=str(error))

    def _is_from_elsewhere(self, request: Request) -> bool:
        """Browsers send `Sec-Fetch-Site` only over HTTPS and to localhost, and `Origin` always."""
        if site := request.headers.get("sec-fetch-site"):
            return site != "same-origin"
        if (origin := request.headers.get("origin")) is None:
            return False
        own = {
            request.headers.get("host", ""),
            urlsplit(self.services.settings.http.url or "").netloc,
        }
        return origin.partition("://")[2].lower() not in {each.lower() for each in own if each}

    async def _turned_away(
        self, request: Request, form: Mapping[str, str], *, has_lost_rights: bool
    ) -> Response:
        why = "refused" if has_lost_rights else "expired" if _SESSION in request.cookies else ""
        unsent = [form[name] for name in ("question", "answer", "note") if name in form]
        response = await self._to_sign_in(request, why, unsent=unsent)
        here = local(form.get("back", ""), "/") if request.method == "POST" else place_of(request)
        if why or here != "/":
            set_cookie(self.services, response, _RETURN, quote(here, safe=""), 3600)
        return response

    async def _to_sign_in(
        self, request: Request, why: str, *, unsent: Sequence[str] = (), is_signed_in: bool = False
    ) -> Response:
        has_settings = bool(self.services.settings.file)  # Or else it was started with --docs.
        facts: dict[str, Any] = {"why": why, "unsent": unsent, "is_signed_in": is_signed_in}
        return await page(request, "signed_out.html", 401, has_settings=has_settings, **facts)


def set_cookie(
    services: AdminServices, response: Response, name: str, value: str, seconds: int | None
) -> None:
    """With 0 seconds, that deletes it. With None, it lasts until the browser is closed."""
    http = services.settings.http
    is_secure = (http.url or "").startswith("https:")
    path = http.root_path or "/"
    response.set_cookie(name, value, seconds, path=path, secure=is_secure, httponly=True)


async def _refused(request: Request) -> Response:
    return await page(request, "problem.html", 403, heading="Refused", problem=_FROM_ELSEWHERE)


async def _shown(view: View, visit: Visit) -> Response:
    """A form that cannot be carried out comes back as it was filled in, with the reason."""
    try:
        return await view(visit)
    except NotFoundError as error:
        said = {"problem": str(error)} if error.args else {}
        return await visit.page("problem.html", 404, **NOT_FOUND | said)
    except FootnoteError as error:
        status = 422 if isinstance(error, UsageError) else 503
        if visit.request.method == "POST":
            return await visit.back(Notice(str(error), status, visit.form))
        return await visit.page("problem.html", status, heading="Problem", problem=str(error))
