"""The web pages. Each shows what its signed-in reader may see, and no more."""

from collections.abc import Mapping, Sequence
from functools import partial

from fastapi import APIRouter

from bot.admin.services import AdminServices
from bot.answer.log import AnswerLog
from bot.chat.actions.dispatch import Handler
from bot.chat.platform import Platform
from bot.web.pages import dashboard, sources, stored_page, traces
from bot.web.pages.actions import Actions
from bot.web.pages.ask import AskPage
from bot.web.pages.door import Door, Needs, View, Views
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
    pages: dict[str, View] = {
        "/": ask.current,
        "/new": ask.new,
        "/conversations/{key}": ask.one,
        "/dashboard": partial(dashboard.show, gaps),
        "/gaps": gaps.listing,
        "/traces": traces.listing,
        "/traces/{key}": partial(traces.one, log),
        "/sources": sources.listing,
        "/sources/{name}": sources.one,
        "/page": stored_page.show,
    }
    forms: dict[Needs, dict[str, View]] = {
        "session": {"/": ask.ask, "/sign-out": door.sign_out},
        "token": {"/replies/{key}": ask.press},
        "admin": {
            "/sources/{name}/sync": sources.sync,
            "/sources/{name}/confirm-removals": sources.confirm_removals,
            "/sources/{name}/confirm": sources.confirm_withheld,
            "/reload": sources.reload_settings,
        },
    }
    routes = APIRouter(include_in_schema=False)
    routes.add_route("/sign-in", door.sign_in, ["GET", "POST"])
    for each in (Views(pages, forms), *of_features):
        for path, view in each.pages.items():
            routes.add_route(path, partial(door.guarded, view, "session"), ["GET"])
        for needs, views in each.forms.items():
            for path, view in views.items():
                routes.add_route(path, partial(door.guarded, view, needs), ["POST"])
    return routes
