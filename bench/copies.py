"""Open a labelled set in a data folder of its own, which a benchmark is free to change."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from bot import settings
from bot.app import App, open_app
from bot.cli import logs
from bot.evaluate import cases, corpus, run
from bot.evaluate.cases import Case


@asynccontextmanager
async def opened(folder: Path) -> AsyncIterator[tuple[App, list[Case]]]:
    """The set's index is built in the cache folder, as `footnote eval` builds it, and copied."""
    logs.configure(for_server=False, as_json=False)
    own, environment = settings.for_source(corpus.source_of(folder), None)
    async with open_app(own, environment) as app:
        await app.sync(app.sources.names[0], mode="confirm_removals")
    with tempfile.TemporaryDirectory() as copy:
        sockets = shutil.ignore_patterns("*.sock")
        await asyncio.to_thread(
            shutil.copytree, own.data_dir, copy, ignore=sockets, dirs_exist_ok=True
        )
        async with open_app(own.model_copy(update={"data_dir": Path(copy)}), environment) as app:
            await app.warm_up()
            yield (
                app,
                await run.resolve(app.catalog, app.sources.names, cases.load(folder), strict=False),
            )
