"""Signing in, by a link or through the company's provider, and signing out."""

import secrets
from dataclasses import dataclass
from urllib.parse import unquote

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from bot.chat import colleagues
from bot.store import sessions
from bot.store.sessions import Holder
from bot.web.addresses import local
from bot.web.openid import Provider
from bot.web.pages.door import Door, Form
from bot.web.pages.visit import Visit, Visitor
from bot.web.rendering import HEADERS, addresses, page
from knowledge.errors import SignInError

CALLBACK = "/sign-in/callback"
_COOKIE_SECONDS = 30 * 86400  # It outlasts its session, so that we can say that this has expired.
_ATTEMPT_SECONDS = 900


async def by_link(door: Door, request: Request) -> Response:
    """To open a link only shows a button, since mail and chat scanners open links too."""

    async def respond(form: Form) -> Response:
        store, given = door.services.store, form or request.query_params
        token, wanted = given.get("token", ""), given.get("next", "")
        if form and (secret := await store.write(sessions.redeem, token, form.get("shown", ""))):
            holder = await store.read(sessions.holder_of, "session", secret)
            visitor = await door.visitor(holder) if holder else None
            return _let_in(door, request, secret, visitor, wanted)
        holder = await store.read(sessions.holder_of, "link", token)
        if holder and (visitor := await door.visitor(holder)):
            facts = {"token": token, "destination": wanted, "shown": secrets.token_urlsafe()}
            return await page(request, "sign_in.html", 200, invited=visitor, **facts)
        own = await store.read(sessions.holder_of, "session", door.cookies(request).get("session"))
        why = "refused" if holder else "spent" if token else ""
        return await door.to_sign_in(request, why, is_signed_in=bool(own))

    return await door.with_form(request, respond)


async def sign_out(visit: Visit) -> Response:
    await visit.services.store.write(sessions.end, "session", visit.secret)
    response = await visit.go("/sign-in")
    visit.cookies.set(response, "session", "", 0)
    return response


@dataclass(frozen=True)
class ThroughProvider:
    """The two steps of OpenID Connect."""

    door: Door
    provider: Provider

    async def begin(self, request: Request) -> Response:
        attempt = secrets.token_urlsafe(32)
        try:
            address = await self.provider.address_for(attempt, self._callback(request))
        except SignInError as error:
            return await self.door.to_sign_in(request, "", problem=str(error))
        response = RedirectResponse(address, 303, HEADERS)
        self.door.cookies(request).set(response, "attempt", attempt, _ATTEMPT_SECONDS)
        return response

    async def finish(self, request: Request) -> Response:
        door, attempt = self.door, self.door.cookies(request).get("attempt")

        async def respond(_: Form) -> Response:
            try:
                reply, callback = request.query_params, self._callback(request)
                holder = await self._holder(await self.provider.email_in(reply, attempt, callback))
            except SignInError as error:
                return await door.to_sign_in(request, "", problem=str(error))
            if not (visitor := await door.visitor(holder)):
                return await door.to_sign_in(request, "refused")
            secret = await door.services.store.write(sessions.issue, "session", holder)
            return _let_in(door, request, secret, visitor, "")

        response = await door.with_form(request, respond)
        door.cookies(request).set(response, "attempt", "", 0)
        return response

    async def _holder(self, email: str) -> Holder:
        """A provider may sign in anyone. Chat knows best who belongs, and else the domain tells."""
        people, name = self.door.services.people, f"user:{email}"
        is_an_outsider = False
        for platform in self.door.platforms.values():
            if members := await colleagues.named(people, platform, [name]):
                return Holder(f"{platform.name}:{members[0].person.id}", email)
            is_an_outsider |= bool(await platform.find(name))
        admins = people.with_members(people.admins)
        guests = people.with_members(people.live.settings.access.trusted_guests)
        belongs = name in admins | guests or self.provider.is_of_the_company(email, admins)
        if is_an_outsider or not belongs:
            raise SignInError(
                f"`{email}` is not known as one of the company's people. If it should be, ask an "
                "admin to check `sign_in.domains`."
            )
        return Holder("", email)

    def _callback(self, request: Request) -> str:
        own = self.door.services.settings.http.url or str(request.base_url)
        return own.rstrip("/") + CALLBACK


def _let_in(
    door: Door, request: Request, secret: str, visitor: Visitor | None, wanted: str
) -> Response:
    cookies, home = door.cookies(request), "/dashboard" if visitor and visitor.is_admin else "/"
    destination = local(wanted or unquote(cookies.get("return")), home)
    response = RedirectResponse(addresses(request)(destination), 303, HEADERS)
    cookies.set(response, "session", secret, _COOKIE_SECONDS)
    cookies.set(response, "return", "", 0)
    return response
