"""The web page of requests."""

from fastapi import Response

from bot.chat.actions.press import MAX_TYPED
from bot.requests.commands import listing
from bot.requests.roles import Roles
from bot.store import requests
from bot.web.pages.door import Views
from bot.web.pages.paging import Page
from bot.web.pages.visit import NotFoundError, Visit
from knowledge.errors import UsageError


def views() -> Views:
    """A request's asker, and whoever it was routed to, need not be an expert."""
    return {"employee": {"GET /requests": _list, "POST /requests/{number}/{step}": _take}}


def _roles(visit: Visit) -> Roles:
    visitor = visit.visitor
    return Roles(visit.services, visitor.platform, visitor.viewer if visitor.person else None)


async def _list(visit: Visit) -> Response:
    roles, wants_resolved = _roles(visit), visit.query("status") == "resolved"
    every = await visit.services.store.read(
        requests.opened_between if wants_resolved else requests.unresolved
    )
    if wants_resolved:
        every = [each for each in reversed(every) if each.status == "resolved"]
    found = Page.of(await listing(roles, every), visit.page_number, 30)
    if not (found.total or visit.visitor.has_role("expert") or await _has_had_any(roles)):
        return await visit.refused("expert")
    return await visit.page(
        "requests/templates/requests.html", found=found, roles=roles, wants_resolved=wants_resolved
    )


async def _has_had_any(roles: Roles) -> bool:
    return any(map(roles.may_know_of, await roles.services.store.read(requests.opened_between)))


async def _take(visit: Visit) -> Response:
    roles, step, text = _roles(visit), visit.path("step"), visit.typed("note")
    if step not in ("claim", "pass", "resolve", "reopen", "reply"):
        raise NotFoundError
    request = await roles.find(visit.path("number"))
    if step != "reply":
        return await visit.back(await roles.take(step, request))
    if not (request.is_direct and roles.platform):
        raise UsageError("Reply in chat, where it was asked.")
    if len(text) > MAX_TYPED:
        raise UsageError(f"The reply has {len(text):,} characters, and the limit is {MAX_TYPED:,}.")
    return await visit.back(await roles.write(request, text))
