"""Build the chat, admin and web services from an App, and hand each the parts of the features.

Commands that only ask or sync need none of them.
"""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from bot.admin.background import tasks
from bot.admin.background.reloader import Reloader
from bot.admin.commands import dispatch
from bot.admin.reports.gaps import GapReporter
from bot.admin.reports.grouping import Grouper
from bot.admin.reports.status import StatusReporter
from bot.admin.services import AdminServices
from bot.app import App
from bot.chat.actions.dispatch import Actions, Handler
from bot.chat.actions.review import Reviews
from bot.chat.actions.wrong_page import WrongPages
from bot.chat.corrections import Corrector
from bot.chat.platform import Platform
from bot.chat.responder import Responder
from bot.chat.worker import Worker
from bot.commands import COMMANDS
from bot.requests import reminders
from bot.requests.desk import RequestDesk
from bot.teaching.desk import TeachingDesk
from bot.teaching.keeper import Keeper
from bot.teaching.messenger import Messenger
from bot.teaching.teachers import Teachers
from bot.wiki_check import owners

if TYPE_CHECKING:
    from fastapi import APIRouter

    from bot.web.tasks import Tasks


def admin_services(app: App) -> AdminServices:
    status = StatusReporter(app.base, app.sources, app.people, app.live, app.answerer.parts.models)
    gaps = GapReporter(app.store, app.sources, Grouper(app.store, app.base, app.answerer))
    return AdminServices(
        app.store, app.base, app.sources, app.people, status, gaps, app.answerer, app.settings
    )


def responder(app: App) -> Responder:
    services, reviews = admin_services(app), _reviews(app)
    desk = RequestDesk(services, app.answers)
    handlers, limit = _through_chat(app, desk), app.settings.limits.queue
    actions = Actions(app.store, app.answers, handlers, reviews, limit)
    commands = partial(dispatch.from_chat, services, COMMANDS)
    features = [_teaching(app), desk, owners.Dismissals(services)]
    return Responder(app.answerer, app.people, reviews, actions, commands, features)


def _through_chat(app: App, desk: RequestDesk) -> dict[str, Handler]:
    """The buttons under an answer that write to a colleague, by their actions."""
    wrong = WrongPages(app.store, app.people, app.sources, app.settings.answer.help_contact)
    return {
        "person": desk.ask_a_person,
        "person_agreed": desk.send_it,
        "wrong": wrong.what_is_wrong,
        "wrong_note": wrong.tell_the_owner,
    }


def pages(
    app: App, services: AdminServices, platforms: Mapping[str, Platform], running: "Tasks"
) -> "APIRouter":
    # Imported late, so that a command in the shell does not wait for FastAPI to load.
    from bot.monthly import pages as monthly
    from bot.requests import pages as requests
    from bot.teaching import pages as teaching
    from bot.test_questions import pages as test_questions
    from bot.web.pages import page_routes
    from bot.wiki_check import pages as wiki_check

    features = [
        teaching.views(platforms),
        requests.views(),
        wiki_check.views(platforms),
        monthly.views(),
        test_questions.views(running),
    ]
    handlers = _through_chat(app, RequestDesk(services, app.answers))
    return page_routes(services, app.answers, handlers, platforms, running, features)


async def background(app: App, services: AdminServices, platforms: Mapping[str, Platform]) -> None:
    from bot.requests.tickets import Tickets

    of_features: tasks.Repeated = {
        "teaching": (Messenger(services, platforms).send, 2),
        "reminders": (partial(reminders.send, services, platforms), 1),
        "wiki check": (partial(owners.keep_up, services, platforms), 600),
        "tickets": (Tickets(services, app.environment).keep_in_step, 2),
    }
    await tasks.run(services, corrector(app), platforms, of_features)


def worker(app: App) -> Worker:
    return Worker(app.store, responder(app), app.settings.limits)


def corrector(app: App) -> Corrector:
    settings = app.settings.corrections
    return Corrector(app.store, app.answers, app.answerer, app.people, _reviews(app), settings)


def reloader(app: App) -> Reloader:
    return Reloader(app.live, app.store, app.base, app.sources)


def _reviews(app: App) -> Reviews:
    return Reviews(app.store, app.answers, app.people)


def _teaching(app: App) -> TeachingDesk:
    keeper = Keeper(app.store, app.sources, app.answerer)
    return TeachingDesk(app.answers, keeper, Teachers(app.store, app.people))
