"""The web pages. Each shows what its signed-in reader may see, and no more."""

from collections.abc import Mapping, Sequence
from functools import partial

from fastapi import APIRouter

from bot.admin.services import AdminServices
from bot.answer.log import AnswerLog
from bot.chat.actions.dispatch import Handler
from bot.chat.platform import Platform
from bot.web.openid import Provider
from bot.web.pages import admin, dashboard, signing_in, sources, stored_page, traces
from bot.web.pages.actions import Actions
from bot.web.pages.ask import AskPage
from bot.web.pages.door import Door, Views
from bot.web.pages.gaps import GapPages
from bot.web.tasks import Tasks


def page_routes(
    services: AdminServices,
    log: AnswerLog,
    through_chat: Mapping[str, Handler],
    platforms: Mapping[str, Platform],
    tasks: Tasks,
    of_features: Sequence[Views],
) -> APIRouter:
    door, gaps = Door(services, platforms), GapPages(services, tasks)
    ask = AskPage(log, Actions(services, through_chat), gaps, tasks)
    own: Views = {
        "employee": {
            "GET /": ask.current,
            "POST /": ask.ask,
            "GET /new": ask.new,
            "GET /conversations/{key}": ask.one,
            "POST /replies/{key}": ask.press,
            "GET /page": stored_page.show,
            "POST /sign-out": signing_in.sign_out,
        },
        "expert": {"GET /gaps": gaps.listing},
        "admin": {
            "GET /dashboard": partial(dashboard.show, gaps),
            "GET /traces": traces.listing,
            "GET /traces/{key}": partial(traces.one, log),
        },
    }
    routes = APIRouter(include_in_schema=False)
    routes.add_route("/sign-in", partial(signing_in.by_link, door), ["GET", "POST"])
    if settings := services.settings.sign_in:
        provider = Provider(settings, services.people.live.environment)
        through = signing_in.ThroughProvider(door, provider)
        routes.add_route("/sign-in/start", through.begin)
        routes.add_route(signing_in.CALLBACK, through.finish)
    for each in (own, sources.VIEWS, admin.views(platforms), *of_features):
        for role, views in each.items():
            for route, view in views.items():
                method, path = route.split()
                routes.add_route(path, partial(door.guarded, view, role), [method])
    return routes
