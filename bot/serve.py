"""Run the bot, the scheduler and HTTP in one process, until a signal ends it."""

import asyncio
import gc
import signal
import sys
from contextlib import AsyncExitStack

import structlog
from fastapi import APIRouter

from bot.admin import chores, commands, sign_in
from bot.app import App
from bot.conversation.platform import Platform
from bot.conversation.worker import Worker
from bot.slack import events, listeners
from bot.slack.platform import Slack
from bot.teams.registration import Registration
from bot.web.api import api_routes
from bot.web.pages import page_routes
from bot.web.server import health_routes, serving
from bot.web.webhooks import webhook_routes
from ingest.schedule import Schedule
from knowledge.catalog import passages, state

log = structlog.get_logger()

_DRAIN_SECONDS = 8  # Docker waits 10 s before it kills.


async def serve(app: App) -> None:
    # A sync keeps threads busy in Python. Each wait for the GIL delays an acknowledgement.
    sys.setswitchinterval(0.001)
    stop, warm = asyncio.Event(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)

    worker = Worker(app, commands.from_chat)
    schedule = Schedule(app.base, app.settings.sources, app.surroundings)
    has_pages = await app.catalog.read(passages.exist, list(app.settings.sources))
    health = health_routes(lambda: warm.is_set() and (has_pages or schedule.has_tried_every_source))
    public = webhook_routes(app)
    platforms: dict[str, Platform] = {}

    async def answer() -> None:
        await app.warm_up()
        gc.freeze()  # A full collection over all that was imported would stall the event loop.
        warm.set()
        await asyncio.gather(worker.run(platforms), chores.run(app, platforms))

    async with AsyncExitStack() as clients, AsyncExitStack() as intake:
        if transport := listeners.transport(app.environment):
            api, me = await clients.enter_async_context(listeners.connect(app.environment))
            reads_groups = any(name.startswith("slack/") for name in app.settings.named_groups())
            platforms[events.PLATFORM] = slack = Slack(api, me, reads_groups=reads_groups)
            listening = listeners.listen(app.environment, api, me, slack, worker.receive, public)
            await intake.enter_async_context(listening)
            log.info("connected to Slack", workspace=me.team, transport=transport)
        if registration := Registration.of(app.environment):
            from bot.teams import activities, listener

            teams = listener.listen(registration, app.catalog, worker.receive, public)
            platforms[activities.PLATFORM] = await clients.enter_async_context(teams)
            log.info("connected to Teams", tenant=registration.tenant)
        if not platforms:
            log.warning(
                "no chat is set up. To try questions in a browser, run `footnote dashboard`"
            )
        await _listen(app, intake, health, public, page_routes(app, platforms), api_routes(app))
        for notice in await app.notices():
            log.warning(notice)

        async with asyncio.TaskGroup() as group:
            jobs = answer(), schedule.run()
            tasks = list(map(group.create_task, jobs))
            await stop.wait()
            log.info("stopping")
            for task in tasks:
                task.cancel()
        await intake.aclose()
        await worker.drain(_DRAIN_SECONDS)


async def _listen(
    app: App, stack: AsyncExitStack, health: APIRouter, public: APIRouter, *private: APIRouter
) -> None:
    http = app.settings.http
    if http.private_port is None:
        host = http.host
        own = port = await stack.enter_async_context(
            serving(host, http.port, health, public, *private)
        )
    else:
        host = http.private_host
        port = await stack.enter_async_context(serving(http.host, http.port, health, public))
        own = await stack.enter_async_context(serving(host, http.private_port, health, *private))
    name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    await app.catalog.write(state.put, sign_in.ADDRESS, pages := f"http://{name}:{own}")
    log.info("listening", host=http.host, port=port, pages=pages)
