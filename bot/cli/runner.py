"""What the commands share: opening the app, and showing progress."""

import re
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from bot.admin.services import AdminServices
    from bot.app import App
    from ingest.sources.settings import SourceSettings
    from ingest.sync.progress import Progress
    from ingest.sync.report import SyncReport
    from ingest.sync.steps import Mode

ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="The settings file.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_THREADS = 32
EMBEDDING_FOLLOWS = (
    "Every page can now be found by its words, with `footnote ask` in another terminal too. "
    "Embedding follows, so that they are also found by their meaning."
)


def run(
    work: Callable[["App"], Awaitable[bool | None]],
    config: Path | None,
    own_source: "Path | SourceSettings | None" = None,
    *,
    for_server: bool = False,
    for_reload: bool = False,
    is_long_lived: bool = False,
) -> None:
    """Open the app for `work`. If that returns False, the exit status is 1."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    from bot import settings
    from bot.cli import logs

    loaded = settings.for_source(own_source, config) if own_source else settings.load(config)
    as_json = loaded[1].get("FOOTNOTE_LOG_FORMAT", "").lower() == "json"
    logs.configure(for_server=for_server, as_json=for_server and as_json)

    async def main() -> bool | None:
        from bot.app import open_app

        # These threads mostly wait, and the default for two cores is only six.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        async with open_app(
            *loaded, for_server=for_server, for_reload=for_reload, is_long_lived=is_long_lived
        ) as app:
            return await work(app)

    if for_server:
        import uvloop

    with asyncio.Runner(loop_factory=uvloop.new_event_loop if for_server else None) as runner:
        if runner.run(main()) is False:
            raise typer.Exit(1)


def admin_services(app: "App") -> "AdminServices":
    from bot import wiring

    return wiring.admin_services(app)


def printable(text: str) -> str:
    """Remove control characters, so that a page's or a model's text cannot drive the terminal."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)


def warn(text: str) -> None:
    print(text, file=sys.stderr)


@contextmanager
def progress_bar(subject: str) -> Iterator["Progress"]:
    """A bar on a terminal. In a log, one line when there is work to tell of."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    bar = Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
    task = bar.add_task(subject, total=None)

    def show(doing: str, done: int, total: int | None) -> None:
        if done != total and (total or bar.console.is_terminal):
            bar.start()
        bar.update(task, description=f"{escape(subject)}: {doing}", completed=done, total=total)

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()


async def sync_with_progress(
    app: "App", names: Sequence[str], mode: "Mode" = "normal"
) -> dict[str, "SyncReport"]:
    """Index the words of every source first, and only then embed any."""
    from ingest.sync.run import sync
    from knowledge.catalog import unembedded

    reports = {}
    for name in names:
        with progress_bar(name) as progress:
            reports[name] = await sync(app.base, app.sources[name], progress, mode)
        _warn_of_problems(name, reports[name])
    unfinished = [name for name in names if mode != "dry_run" and not reports[name].error]
    if await app.catalog.read(unembedded.sources) & {*unfinished}:
        warn(EMBEDDING_FOLLOWS)
    for name in unfinished:
        with progress_bar(name) as progress:
            await app.finish_sync(name, reports[name], progress)
        if error := reports[name].error:
            warn(f"{name}: {error}")
    return reports


def _warn_of_problems(name: str, report: "SyncReport") -> None:
    for document, failure in report.failures.items():
        warn(f"{name}: {failure.path or document} failed: {failure.reason}")
    for each in report.shortfalls:
        from bot.admin.reports.status import describe_shortfall

        warn(printable(f"{name}: {describe_shortfall(each)}"))
    if report.held:
        warn(
            f"{name}: the source has lost {report.held:,} of its documents, which may be a "
            f"fault. They are kept but not cited. To delete them:\n"
            f"  footnote sync {name} --confirm-removals"
        )
    if report.error:
        warn(f"{name}: {report.error}")
