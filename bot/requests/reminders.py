"""Remind the experts of a request that waits for an answer, and later tell the admins."""

import time
from collections.abc import Mapping

from bot.admin.services import AdminServices
from bot.attributes import zone_named
from bot.chat import colleagues
from bot.chat.platform import Platform
from bot.requests import steps
from bot.store import controls, requests


async def send(services: AdminServices, platforms: Mapping[str, Platform]) -> None:
    store, settings = services.store, services.settings.requests
    zone = zone_named(name) if (name := services.settings.timezone) else None
    waiting = [each for each in await store.read(requests.unresolved) if each.nudges < 2]
    if not waiting or await store.read(controls.is_stopped):
        return
    for request in waiting:
        if not ((since := request.waiting_since) and (platform := platforms.get(request.platform))):
            continue
        if not request.nudges and settings.due(since, settings.remind_after, zone) <= time.time():
            await store.write(steps.nudge, request, None)
        elif settings.due(since, settings.escalate_after, zone) <= time.time():
            admins = await colleagues.named(services.people, platform, services.people.admins)
            await store.write(steps.nudge, request, colleagues.as_named(admins))
