"""Keep the index in step, and run the bot."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.running import ConfigOption, JsonOption, progress_bar, run, sync_with_progress, warn

if TYPE_CHECKING:
    from bot.app import App


def sync(
    source: Annotated[str | None, typer.Argument(metavar="[SOURCE]")] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Bring the index in step with every source, or with one."""

    async def work(app: "App") -> bool:
        from bot.admin.status import describe_counts

        reports = {}
        for name in app.settings.source_names(source):
            reports[name] = await sync_with_progress(app, name)
            if not as_json:
                print(f"{name}: {describe_counts(reports[name].counts)}")
        if as_json:
            print(json.dumps({"sources": {name: each.counts for name, each in reports.items()}}))
        for notice in await app.notices():
            warn(notice)
        return not any(each.error or each.failures for each in reports.values())

    run(work, config)


def serve(config: ConfigOption = None) -> None:
    """Run the bot, the scheduled syncs and HTTP."""

    async def work(app: "App") -> None:
        from bot.serve import serve

        await serve(app)

    run(work, config, for_server=True)


def status(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Show each source's size, last sync and errors."""

    async def work(app: "App") -> None:
        from bot.admin.status import describe, report

        print(json.dumps(asdict(await report(app))) if as_json else await describe(app, None))

    run(work, config)


def reindex(
    fresh: Annotated[bool, typer.Option("--fresh", help="Use no stored vectors.")] = False,
    config: ConfigOption = None,
) -> None:
    """Build a new index from the catalog, and switch to it."""

    async def work(app: "App") -> None:
        from ingest.reindex import reindex

        with progress_bar("reindex") as progress:
            count = await reindex(app.base, set(app.settings.sources), progress, fresh=fresh)
        print(f"The index now holds {count:,} passages, embedded with {app.base.embedder.name}.")

    run(work, config)
