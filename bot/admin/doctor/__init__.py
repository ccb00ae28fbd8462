"""Try every configured service as answering would, and say what to fix."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial

from bot.admin.doctor import models, sources, stores
from bot.admin.doctor.findings import Examination, Finding
from bot.app import App
from knowledge.errors import FootnoteError

_TIMEOUT = 3600  # A large wiki takes long to list. Each call has a short limit of its own.
_NO_ADMINS = (
    "There are no admins, so nobody is told when a sync fails or pages are withheld, and nobody "
    'can run the bot from chat. Set admins = ["you@example.com"].'
)


async def examine(app: App, more: dict[str, Examination]) -> AsyncIterator[Finding]:
    """`more` holds the chat platforms' checks."""
    if app.set_aside:  # So that a file can be tried before a reload. No page is shown or stored.
        app.take_up(app.set_aside, app.environment)
        yield Finding("settings", "warning", "The running bot has others. This tries the file's.")
    checks: dict[str, Examination] = {
        **{f"source {name}": partial(sources.check, name) for name in app.settings.sources},
        "embedder": models.embedder,
        "reranker": models.reranker,
        "chat model": models.chat,
        "catalog": stores.catalog,
        "index": stores.index,
        "cache": stores.cache,
        **more,
    }
    if not app.settings.sources:
        yield Finding("settings", "failed", "There are no sources. Add a [sources.NAME] table.")
    if not app.settings.admins:
        yield Finding("settings", "warning", _NO_ADMINS)
    for notice in await app.notices():
        yield Finding("settings", "warning", notice)
    for subject, check in checks.items():
        try:
            async with asyncio.timeout(_TIMEOUT):
                outcome = await check(app)
        except (FootnoteError, TimeoutError) as error:
            outcome = "failed", str(error) or f"No answer within {_TIMEOUT} s."
        for each in outcome if isinstance(outcome, list) else [outcome]:
            yield Finding(subject, *each)
