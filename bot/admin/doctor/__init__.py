"""Try every configured service as answering would, and say what to fix."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial

from bot.access_settings import LiveSettings
from bot.admin.doctor import models, sources, stores
from bot.admin.doctor.findings import Examination, Finding
from bot.admin.reports.status import settings_notices
from bot.admin.services import AdminServices
from bot.answer.service import Answerer
from bot.store import controls
from knowledge.errors import FootnoteError

_TIMEOUT = 3600  # A large wiki takes long to list. Each call has a short limit of its own.
_NO_ADMINS = (
    "There are no admins, so nobody is told when a sync fails or pages are withheld, and nobody "
    'can run the bot from chat. Set admins = ["you@example.com"].'
)
_NO_EXPERTS = (
    'No experts are named, so "Ask a person" reaches only the owners of pages and the admins. Give '
    "a source its `experts`, or run `footnote experts SUBJECT EMAIL`."
)


async def examine(
    services: AdminServices, live: LiveSettings, answerer: Answerer, more: dict[str, Examination]
) -> AsyncIterator[Finding]:
    """Run every check, and give each finding as it comes. `more` holds the platforms' checks."""
    if live.set_aside:  # So that a file can be tried before a reload. No page is shown or stored.
        live.take_up(live.set_aside, live.environment)
        yield Finding("settings", "warning", "The running bot has others. This tries the file's.")
    registry, parts = services.sources, answerer.parts
    check_source = partial(sources.check, services.people.directory, live.settings.data_dir)
    checks: dict[str, Examination] = {
        **{f"source {name}": partial(check_source, each) for name, each in registry.items()},
        "embedder": partial(models.embedder, parts.search),
        "reranker": partial(models.reranker, parts.search),
        "chat model": partial(models.chat, parts),
        "crisis screen": partial(models.crisis_screen, answerer.screen),
        "catalog": partial(stores.catalog, services.base.catalog),
        "index": partial(stores.index, parts.search, registry.names),
        "cache": partial(stores.cache, parts.search.cache),
        **more,
    }
    if not registry:
        yield Finding("settings", "failed", "There are no sources. Add a [sources.NAME] table.")
    if not services.people.admins:
        yield Finding("settings", "warning", _NO_ADMINS)
    named = [*registry.experts.values(), await services.store.read(controls.experts_by_subject)]
    if not any(
        [*named, *(e.experts for e in (await services.store.read(controls.all_channels)).values())]
    ):
        yield Finding("settings", "warning", _NO_EXPERTS)
    for notice in await settings_notices(services.base, services.people, live.environment):
        yield Finding("settings", "warning", notice)
    for subject, check in checks.items():
        try:
            async with asyncio.timeout(_TIMEOUT):
                outcome = await check()
        except (FootnoteError, TimeoutError) as error:
            outcome = "failed", str(error) or f"No answer within {_TIMEOUT} s."
        for each in outcome if isinstance(outcome, list) else [outcome]:
            yield Finding(subject, *each)
