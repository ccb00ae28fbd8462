"""Back up the catalog, and restore it."""

from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.admin import in_shell
from bot.cli.runner import ConfigOption, progress_bar, run, warn
from knowledge.errors import UsageError

if TYPE_CHECKING:
    from bot.app import App

FileArgument = Annotated[Path, typer.Argument(metavar="FILE")]


def backup(file: FileArgument, config: ConfigOption = None) -> None:
    """Write the catalog to one file. The bot may be running."""
    from bot import settings
    from bot.app import catalog_address
    from knowledge.catalog import Catalog, copying

    if file.exists() or not file.parent.is_dir():
        raise UsageError(f"The backup cannot be {file}. Name a new file in an existing folder.")
    where = catalog_address(*settings.load(config))
    if isinstance(where, Path) and not where.exists():
        raise UsageError(f"There is no catalog at {where}, so there is nothing to back up.")
    with closing(Catalog(where, migrate=False)) as catalog:  # It may be wanted for a rollback.
        copying.back_up(catalog, file)
    print(f"Wrote {file}. It holds every page and stored question, so keep it private.")


def restore(
    file: FileArgument,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite what is there.")] = False,
    config: ConfigOption = None,
) -> None:
    """Fill the catalog from a backup, and rebuild the index from that."""
    if not file.is_file():
        raise UsageError(f"There is no file {file}.")

    if replace:
        _set_aside_if_damaged(config)

    async def work(app: "App") -> None:
        import asyncio

        from bot.store.replicas import is_any_running
        from bot.store.restore import restore
        from ingest.sync.reindex import refill
        from knowledge.catalog import leases, state

        is_serving = await app.catalog.read(is_any_running, app.settings.data_dir)
        if is_serving or await app.catalog.read(leases.any_held, "sync "):
            raise UsageError("Stop every `serve` and `sync` before a restore.")
        collection = (await app.catalog.read(state.get)).collection
        embedded = (app.settings.data_dir / "index").glob("footnote_*")
        before = {each.name for each in embedded} | ({collection.name} if collection else set())
        await asyncio.to_thread(restore, file, app.catalog, replace=replace)
        await in_shell(app).change("restore", file.name, lambda _: None)
        with progress_bar("restore") as progress:
            count = await refill(app.base, app.sources, before, progress)
        await app.catalog.scrub()
        print(f"Restored. The index holds {count:,} passages. Run `footnote sync` to catch up.")

    run(work, config)


def _set_aside_if_damaged(config: Path | None) -> None:
    from bot import settings
    from bot.app import catalog_address
    from knowledge.catalog.copying import is_whole

    file = catalog_address(*settings.load(config))
    if isinstance(file, Path) and file.exists() and not is_whole(file):
        for part in (file, Path(f"{file}-wal"), Path(f"{file}-shm")):
            with suppress(FileNotFoundError):
                part.replace(part.with_name(f"damaged-{part.name}")).touch()
        warn(
            f"The catalog was damaged, and is kept for a week as damaged-{file.name}. Repeat any "
            "`purge` or `forget` that came after the backup."
        )
