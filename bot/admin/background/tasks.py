"""What one replica does for all of them: alerts, corrections, gaps, reminders, expiry and more."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

import structlog

from bot.admin.background import alerts, digests
from bot.admin.reports import gaps
from bot.admin.services import AdminServices
from bot.chat.corrections import Corrector
from bot.chat.platform import Platform
from bot.store import Store, erasure
from ingest.registry import SourceRegistry
from ingest.sync import healing
from knowledge.base import KnowledgeBase
from knowledge.catalog import Catalog, leases
from knowledge.catalog.lookout import until_worth_a_look
from knowledge.errors import FootnoteError, NothingIndexedError

log = structlog.get_logger()

_AFTER_FAILURE = 15

Repeated = dict[str, tuple[Callable[[], Awaitable[None]], float]]
"""Tasks by their names, each with the seconds between its runs."""


async def run(
    services: AdminServices,
    corrector: Corrector,
    platforms: Mapping[str, Platform],
    of_features: Repeated,
) -> None:
    """Repeat each task, for ever, while this replica is the one that leads."""
    store, base, people = services.store, services.base, services.people
    grouper, retention = services.gaps.grouper, services.settings.limits.retention
    tasks: Repeated = {
        "alerts": (partial(alerts.tell_admins, base.catalog, people, platforms), 1),
        "corrections": (partial(corrector.correct, platforms), 1),
        "healing": (partial(_heal_the_index, base, services.sources), 3),
        "grouping": (partial(grouper.group, batches=50), 20),
        "closing gaps": (partial(grouper.close_answered, gaps.SHOWN * 2), 900),
        "likely pages": (partial(grouper.find_likely_pages, gaps.SHOWN * 5), 20),
        **of_features,
        "digests": (partial(digests.send, store, people, services.gaps, platforms), 10),
        "expiry": (partial(_expire, store, retention), min(retention, 3600)),
    }

    async def all_of_them() -> None:
        await asyncio.gather(*(_repeat(base.catalog, name, *each) for name, each in tasks.items()))

    await leases.lead(base.catalog, "background", all_of_them)


async def _repeat(
    catalog: Catalog, name: str, task: Callable[[], Awaitable[None]], every: float
) -> None:
    while True:
        pause = max(every, _AFTER_FAILURE)
        try:
            await task()
            pause = every
        except NothingIndexedError:
            pause = every
        except FootnoteError as error:
            log.error("a background task failed", task=name, cause=str(error))
        except Exception:
            log.exception("a background task crashed", task=name)
        await until_worth_a_look(catalog, pause)


async def _heal_the_index(base: KnowledgeBase, sources: SourceRegistry) -> None:
    started = time.monotonic()
    await healing.heal(base, sources.with_verified)
    await asyncio.sleep(min((time.monotonic() - started) * 50, 20))  # A large one is slow to count.


async def _expire(store: Store, retention: float) -> None:
    while await store.write_with_corpus(erasure.expire, retention):
        pass
    await asyncio.to_thread(store.catalog.delete_old_copies)
