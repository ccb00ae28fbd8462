"""The checks that a request passes before any page sees it."""

import asyncio
import hmac
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from fastapi import HTTPException, Request, Response

from bot.admin.services import AdminServices
from bot.chat.platform import Platform
from bot.people import Person, Viewer
from bot.store import sessions
from bot.store.sessions import Holder
from bot.web import body, events
from bot.web.addresses import local
from bot.web.pages.cookies import Cookies
from bot.web.pages.visit import (
    ChoiceError,
    NotFoundError,
    Notice,
    Role,
    Visit,
    Visitor,
    place_of,
    unsent_in,
)
from bot.web.rendering import NOT_FOUND, page, route_path
from knowledge.document import digest
from knowledge.errors import FootnoteError, UsageError
from knowledge.text.markup import storable

View = Callable[[Visit], Awaitable[Response]]
Views = Mapping[Role, Mapping[str, View]]
"""By the least role that may use them, and then as in "GET /answers"."""
Form = dict[str, str]

_MAX_FORM = 2**20
_SAME_PRESS_WITHIN = 30  # Seconds.
_NEED_NO_TOKEN = ("/", "/sign-out")  # So they also work in a tab from an earlier session.
_FROM_ELSEWHERE = "That form was not sent from these pages. Reload the page, and try again."


@dataclass(frozen=True)
class Door:
    """Lets in whoever has a session. Their rights are worked out anew for every request."""

    services: AdminServices
    platforms: Mapping[str, Platform]
    _pressed: dict[str, asyncio.Task[Response]] = field(default_factory=dict)

    def cookies(self, request: Request) -> Cookies:
        return Cookies(self.services.settings.http, request)

    async def guarded(self, view: View, role: Role, request: Request) -> Response:
        async def admit(form: Form) -> Response:
            secret = self.cookies(request).get("session")
            holder = await self.services.store.read(sessions.holder_of, "session", secret)
            if not (visitor := holder and await self.visitor(holder)):
                why = "refused" if holder else "expired" if secret else ""
                return await self._turned_away(request, form, why)
            visit = Visit(request, self.services, visitor, secret, form)
            if not visitor.has_role(role):
                return await visit.refused(role)
            if request.method != "POST":
                return await _shown(view, visit)
            has_token = hmac.compare_digest(visit.typed("token").encode(), visit.token.encode())
            if not has_token and route_path(request) not in _NEED_NO_TOKEN:
                return await visit.page(
                    "problem.html", 403, heading="Refused", problem=_FROM_ELSEWHERE
                )
            return await self._once(view, visit)

        return await self.with_form(request, admit)

    async def visitor(self, holder: Holder) -> Visitor | None:
        """None if they may no longer use the bot."""
        people, (name, _, user_id) = self.services.people, holder.sender.partition(":")
        if platform := self.platforms.get(name):
            viewer = await people.viewer(await platform.person(user_id))
        else:
            person = Person("", holder.email, is_member=True, is_known=not holder.sender)
            viewer = Viewer(person, await people.reader(holder.email))
        role: Role
        if people.is_admin(viewer) or not (holder.sender or holder.email):  # Or they have a shell.
            role = "admin"
        elif viewer.person.is_known and people.is_in_pilot(viewer, None):
            role = "expert" if await people.is_expert(viewer) else "employee"
        else:
            return None
        return Visitor(viewer, role, holder.sender, platform)

    async def with_form(
        self, request: Request, respond: Callable[[Form], Awaitable[Response]]
    ) -> Response:
        """The form is empty unless it is a POST."""
        form: Form = {}
        try:
            if request.method == "POST":
                if self._is_from_elsewhere(request):
                    return await _problem(request, 403, "Refused", _FROM_ELSEWHERE)
                sent = (await body.read(request, _MAX_FORM)).decode(errors="replace")
                form = {name: storable(text) for name, text in parse_qsl(sent, True)}
            return await respond(form)
        except HTTPException as error:
            problem = f"{error.detail} Go back, and shorten what you wrote."
            return await _problem(request, 413, "Too long", problem)
        except FootnoteError as error:
            return await _problem(request, 503, "Problem", str(error), unsent=unsent_in(form))

    async def to_sign_in(self, request: Request, why: str, **facts: Any) -> Response:
        settings = self.services.settings
        known = {
            "why": why,
            "problem": "",
            "is_signed_in": False,
            "has_provider": bool(settings.sign_in),
            "has_settings": bool(settings.file),  # Or else it was started with --docs.
        }
        return await page(
            request, "signed_out.html", 403 if "problem" in facts else 401, **known | facts
        )

    async def _once(self, view: View, visit: Visit) -> Response:
        """A double click sends one form twice. The second gets the response to the first."""
        if not visit.typed("shown") or events.are_wanted(visit.request):
            return await _shown(view, visit)
        key = digest(visit.secret, route_path(visit.request), visit.form)
        if key not in self._pressed:
            self._pressed[key] = asyncio.create_task(_shown(view, visit))
            asyncio.get_running_loop().call_later(_SAME_PRESS_WITHIN, self._pressed.pop, key)
        return await self._pressed[key]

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

    async def _turned_away(self, request: Request, form: Form, why: str) -> Response:
        response = await self.to_sign_in(request, why, unsent=unsent_in(form))
        here = local(form.get("back", ""), "/") if request.method == "POST" else place_of(request)
        if why or here != "/":
            self.cookies(request).set(response, "return", quote(here, safe=""), 3600)
        return response


async def _problem(
    request: Request, status: int, heading: str, problem: str, **more: Any
) -> Response:
    return await page(request, "problem.html", status, heading=heading, problem=problem, **more)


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
            buttons = [error.button] if isinstance(error, ChoiceError) else []
            return await visit.back(Notice(str(error), status, visit.form, buttons=buttons))
        return await visit.page("problem.html", status, heading="Problem", problem=str(error))
