"""Post the top gaps, weekly, in the channels that ask for that."""

import time
from collections.abc import Mapping

import structlog

from bot.admin.commands.channels import is_for_members
from bot.admin.reports import gaps
from bot.admin.reports.gaps import GapReporter
from bot.chat.platform import Place, Platform, Reply
from bot.people import People
from bot.platforms import ids
from bot.store import Store, controls
from knowledge.access import COLLEAGUE
from knowledge.catalog import state

log = structlog.get_logger()

_WEEK = 7 * 86400


async def send(
    store: Store, people: People, reporter: GapReporter, platforms: Mapping[str, Platform]
) -> None:
    """Send those that are due. A digest holds only what was asked in public, and open pages."""
    for key, channel in (await store.read(controls.all_channels)).items():
        place = Place.at(ids.platform_of(key) or "", key)
        platform = platforms.get(place.message.platform)
        if not (channel.digest and platform) or await store.read(controls.is_stopped):
            continue
        if time.time() - (await store.read(state.value, f"digest {key}") or 0) < _WEEK:
            continue
        # Marked first: a digest that is lost does less harm than one that repeats.
        await store.write(state.put, f"digest {key}", time.time())
        if not await is_for_members(people, platform, place):
            log.warning("no digest goes to a channel that guests may read", channel=key)
            continue
        found = gaps.describe(await reporter.report((COLLEAGUE,), only_public=True))
        await platform.post(place, Reply(f"**The wiki's top gaps**\n\n{found}"))
