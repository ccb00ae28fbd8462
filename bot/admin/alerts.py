"""Tell the admins what ingest has reported."""

from collections.abc import Iterable

import structlog

from bot.app import App
from bot.conversation import audience
from bot.conversation.platform import Platform, Reply
from knowledge.catalog import events

log = structlog.get_logger()

_TEXTS = {
    "sync_failing": "The source {source} has failed to sync {times} times in a row: {error}",
    "sweep_failing": (
        "The permissions of {source} could not be read: {error} The last known ones hold until "
        "`withhold_after` has passed, and then all of its pages are withheld."
    ),
    "removals_held": (
        "{held:,} of the {of:,} documents of {source} are missing from it. I no longer cite them, "
        "but have kept them in case that is a fault. If they are meant to be gone, run "
        "`/footnote sync {source} --confirm-removals`."
    ),
}


async def tell_admins(app: App, platforms: Iterable[Platform]) -> None:
    for event in await app.catalog.read(events.waiting):
        text = _TEXTS[event.kind].format(source=event.source, **event.details)
        log.warning(text)
        for platform in platforms:
            admins = await audience.named(app, platform, app.settings.admins)
            await audience.tell_each(platform, admins, Reply(text))
        await app.catalog.write(events.done, event)
