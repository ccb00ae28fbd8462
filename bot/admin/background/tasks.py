"""What one replica does for all of them: alerts, corrections, healing, gaps, digests, expiry."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

import structlog

from bot.admin.background import alerts
from bot.admin.commands.channels import is_for_members, place_of, platform_of
from bot.admin.reports import gaps, grouping
from bot.app import App
from bot.chat import corrections
from bot.chat.platform import Platform, Reply
from bot.store import controls, erasure
from ingest.sync import healing
from knowledge.access import COLLEAGUE
from knowledge.catalog import leases, state
from knowledge.errors import FootnoteError, NothingIndexedError

log = structlog.get_logger()

_WEEK = 7 * 86400
_AFTER_FAILURE = 15


async def run(app: App, platforms: Mapping[str, Platform]) -> None:
    chores: dict[str, tuple[Callable[[], Awaitable[None]], float]] = {
        "alerts": (partial(alerts.tell_admins, app, platforms), 1),
        "corrections": (partial(corrections.correct, app, platforms), 1),
        "healing": (partial(_heal_the_index, app), 3),
        "grouping": (partial(grouping.group, app, batches=50), 20),
        "closing gaps": (partial(grouping.close_answered, app, gaps.SHOWN * 2), 900),
        "digests": (partial(_send_digests, app, platforms), 10),
        "expiry": (partial(_expire, app), min(app.settings.limits.retention, 3600)),
    }

    async def all_of_them() -> None:
        await asyncio.gather(*(_repeat(name, *each) for name, each in chores.items()))

    await leases.lead(app.catalog, "chores", all_of_them)


async def _repeat(name: str, chore: Callable[[], Awaitable[None]], every: float) -> None:
    while True:
        pause = max(every, _AFTER_FAILURE)
        try:
            await chore()
            pause = every
        except NothingIndexedError:
            pause = every
        except FootnoteError as error:
            log.error("a chore failed", chore=name, cause=str(error))
        except Exception:
            log.exception("a chore crashed", chore=name)
        await asyncio.sleep(pause)


async def _heal_the_index(app: App) -> None:
    started = time.monotonic()
    await healing.heal(app.base, list(app.settings.sources))
    await asyncio.sleep(min((time.monotonic() - started) * 50, 20))  # A large one is slow to count.


async def _expire(app: App) -> None:
    while await app.catalog.write(erasure.expire, app.settings.limits.retention):
        pass

    def delete_old_copies() -> None:
        for copy in app.catalog.old_copies:
            if time.time() - copy.stat().st_mtime > app.settings.limits.retention:
                copy.unlink()

    await asyncio.to_thread(delete_old_copies)


async def _send_digests(app: App, platforms: Mapping[str, Platform]) -> None:
    """The first comes at once. It holds only what was asked in public, and open pages."""
    catalog = app.catalog
    for key, channel in (await catalog.read(controls.all_channels)).items():
        platform = platforms.get(platform_of(key))
        if not (channel.digest and platform) or await catalog.read(controls.is_stopped):
            continue
        if time.time() - (await catalog.read(state.value, f"digest {key}") or 0) < _WEEK:
            continue
        # Marked first: a digest that is lost does less harm than one that repeats.
        await catalog.write(state.put, f"digest {key}", time.time())
        if not await is_for_members(app, platform, key):
            log.warning("no digest goes to a channel that guests may read", channel=key)
            continue
        found = gaps.describe(await gaps.report(app, (COLLEAGUE,), only_public=True))
        await platform.post(place_of(key), Reply(f"**The wiki's top gaps**\n\n{found}"))
