"""Run the bot, the scheduled syncs and HTTP, until a signal ends it."""

import asyncio
import gc
import signal
import sys
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any, Literal

import structlog
from fastapi import APIRouter

from bot import wiring
from bot.admin.commands import dashboard
from bot.admin.health import Health, until_the_catalog_is_gone
from bot.admin.reports.status import settings_notices
from bot.answer.warm_up import wake_servers
from bot.app import App
from bot.chat.platform import Platform
from bot.chat.worker import Worker
from bot.platforms.ids import SLACK, TEAMS
from bot.platforms.slack import history, listeners
from bot.platforms.slack.platform import Slack
from bot.platforms.teams.registration import Registration
from bot.requests.tickets import Tickets
from bot.settings import HttpSettings
from bot.store import replicas
from bot.web import server
from bot.web.api import api_routes
from bot.web.metrics import Metrics
from bot.web.server import health_routes
from bot.web.tasks import Tasks
from bot.web.webhooks import webhook_routes
from ingest import schedule
from knowledge.catalog import state
from knowledge.errors import StoreError

log = structlog.get_logger()

Role = Literal["all", "bot", "ingest"]

_NO_CHAT = "no chat is set up. To try questions in a browser, run `footnote dashboard`"
_DRAIN_SECONDS = 7  # Docker waits 10 s before it kills.
_CHECK_SLACK_EVERY, _CHECK_TEAMS_EVERY = 1, 30


async def serve(
    app: App, role: Role = "all", invite: Callable[[], Awaitable[None]] | None = None
) -> None:
    """Run the bot, the syncs and the HTTP server, until the process is told to stop.

    `invite` tells the user where the pages are, once they are there. So any port will do for it.
    """
    # SQLite gives up the GIL at every call, and a busy thread then keeps it for this long. Storing
    # a message takes dozens of calls, so the default of 5 ms would delay its acknowledgement.
    sys.setswitchinterval(0.0003)
    stop, reloader = asyncio.Event(), wiring.reloader(app)
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGHUP, reloader.signalled.set)
    health = Health(app.base, app.sources, answers_questions=role != "ingest")
    health.others["models"] = app.answerer.parts.search.breakers.check_keys
    if app.slack_rotation:
        health.others["slack_rotation"] = app.slack_rotation.check
    metrics = Metrics(app.store, app.sources, health)
    answerer, services = app.answerer, wiring.admin_services(app)
    answerer.count_answer, answerer.count_tokens = metrics.count_answer, metrics.count_tokens
    worker = wiring.worker(app)
    platforms: dict[str, Platform] = {}

    async def answer() -> None:
        await asyncio.gather(app.warm_up(), wake_servers(answerer.parts))
        with suppress(StoreError):  # This opens the index, which may take a second.
            await app.base.tidy()
        gc.freeze()  # A full collection over all that was imported would stall the event loop.
        gc.set_threshold(20_000)
        health.is_warm = True
        await asyncio.gather(worker.run(platforms), wiring.background(app, services, platforms))

    async with (
        replicas.presence(app.catalog, app.settings.data_dir, app.environment) as has_company,
        AsyncExitStack() as clients,
        AsyncExitStack() as intake,
    ):
        await reloader.start(has_company=has_company)
        public, private = (
            webhook_routes(app.catalog, app.sources, app.settings.data_dir),
            [metrics.routes()],
        )
        public.include_router(Tickets(services, app.environment).routes())
        if role != "ingest":
            platforms |= await _connect(app, worker, health, public, clients, intake)
            if not (platforms or invite):
                log.warning(_NO_CHAT)
            intake.push_async_callback((for_pages := Tasks()).close)
            private += [
                wiring.pages(app, services, platforms, for_pages),
                api_routes(app.settings.api, app.environment, app.people, answerer, app.answers),
            ]
        for number in (signal.SIGINT, signal.SIGTERM):  # Until now, nothing needed finishing.
            loop.add_signal_handler(number, stop.set)
        pages = await _listen(
            app.settings.http,
            intake,
            health_routes(health.status),
            public,
            private,
            or_any_port=bool(invite),
        )
        for notice in await settings_notices(app.base, app.people, app.environment):
            log.warning(notice)

        jobs: list[Coroutine[Any, Any, None]] = [reloader.run(), health.watch()]
        if role != "ingest":
            await app.catalog.write(state.put, dashboard.ADDRESS, pages)
            jobs.append(answer())
        if invite:
            await invite()
        if role != "bot":
            jobs.append(schedule.run(app.base, app.sources))
        async with asyncio.TaskGroup() as group:
            lost = group.create_task(until_the_catalog_is_gone(app.catalog))
            lost.add_done_callback(lambda _: stop.set())
            running = [lost, *map(group.create_task, jobs)]
            await stop.wait()
            health.is_stopping = True
            log.info("stopping")
            for task in running:
                task.cancel()
        await asyncio.gather(intake.aclose(), worker.drain(_DRAIN_SECONDS))
    if not lost.cancelled():
        raise StoreError(
            f"The catalog {app.catalog.file} was deleted or replaced while the bot ran, so the bot "
            "has stopped. Start it again."
        )


async def _connect(
    app: App,
    worker: Worker,
    health: Health,
    routes: APIRouter,
    clients: AsyncExitStack,
    intake: AsyncExitStack,
) -> dict[str, Platform]:
    """What takes messages in is closed first, and what replies outlasts it."""
    platforms: dict[str, Platform] = {}
    if transport := listeners.transport(app.environment):
        api, me = await clients.enter_async_context(listeners.connect(app.environment))
        platforms[SLACK] = slack = Slack(api, me, app.store, lambda: app.settings)
        await clients.enter_async_context(slack.people.kept_fresh())
        overhear = partial(history.note, app.store, app.sources)
        listening = listeners.listen(
            app.environment, api, me, slack, worker.receive, overhear, routes
        )
        health.platforms[SLACK] = await intake.enter_async_context(listening), _CHECK_SLACK_EVERY
        log.info("connected to Slack", workspace=me.team, transport=transport)
    if registration := Registration.of(app.environment):
        from bot.platforms.teams import listener
        from bot.platforms.teams.api import connect

        connector = await clients.enter_async_context(connect(registration, app.store))
        platforms[TEAMS] = listener.listen(connector, app.store, worker.receive, routes)
        health.platforms[TEAMS] = connector.check, _CHECK_TEAMS_EVERY
        log.info("connected to Teams", tenant=registration.tenant)
    return platforms


async def _listen(
    http: HttpSettings,
    stack: AsyncExitStack,
    health: APIRouter,
    public: APIRouter,
    private: list[APIRouter],
    *,
    or_any_port: bool,
) -> str:
    """Return the address of the private routes."""
    enter = stack.enter_async_context
    serving = partial(server.serving, root_path=http.root_path, or_any_port=or_any_port)
    if http.private_port is None:
        host = http.host
        own = port = await enter(serving(host, http.port, health, public, *private))
    else:
        host = http.private_host
        port = await enter(serving(http.host, http.port, health, public))
        own = await enter(serving(host, http.private_port, health, *private))
    name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    log.info("listening", host=http.host, port=port, pages=f"http://{name}:{own}")
    return f"http://{name}:{own}"
