"""Tell the admins what ingest has reported."""

import asyncio
from collections.abc import Iterable

import structlog

from bot.app import App
from bot.conversation import audience
from bot.conversation.platform import Platform, Reply
from knowledge.catalog import events
from knowledge.errors import FootnoteError

log = structlog.get_logger()

_LOOK_EVERY = 1
_AFTER_FAILURE = 60
_TEXTS = {
    "sync_failing": "The source {source} has failed to sync {times} times in a row: {error}",
    "sweep_failing": (
        "The permissions of {source} could not be read: {error} The last known ones hold until "
        "`withhold_after` has passed, and then all of its pages are withheld."
    ),
    "removals_held": (
        "{held:,} of the {of:,} documents of {source} are missing from it. I no longer cite them, "
        "but have kept them in case that is a fault. If they are meant to be gone, run "
        "`footnote sync {source} --confirm-removals`."
    ),
}


async def keep_alerting(app: App, platforms: Iterable[Platform]) -> None:
    while True:
        try:
            for event in await app.catalog.read(events.waiting):
                text = _TEXTS[event.kind].format(source=event.source, **event.details)
                log.warning(text)
                for platform in platforms:
                    await _tell_admins(app, platform, text)
                await app.catalog.write(events.done, event)
        except FootnoteError as error:
            log.error("the admins could not be told", cause=str(error))
            await asyncio.sleep(_AFTER_FAILURE)
        await asyncio.sleep(_LOOK_EVERY)


async def _tell_admins(app: App, platform: Platform, text: str) -> None:
    named = set(app.settings.admins)
    for name, emails in app.directory.groups.items():
        named |= {f"user:{email}" for email in emails if f"group:{name}" in named}
    for user_id in {each for name in named for each in await platform.find(name)}:
        if audience.is_admin(app, await audience.viewer(app, await platform.person(user_id))):
            await platform.tell(user_id, Reply(text))
