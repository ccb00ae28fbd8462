"""Keep the index in step, and run the bot."""

import json
import os
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bot.cli.admin import actor, in_shell
from bot.cli.runner import (
    ConfigOption,
    JsonOption,
    admin_services,
    printable,
    progress_bar,
    run,
    sync_with_progress,
    warn,
)
from knowledge.errors import UsageError

if TYPE_CHECKING:
    from bot.app import App
    from ingest.sync.report import SyncReport
    from ingest.sync.steps import Mode


def sync(
    source: Annotated[str | None, typer.Argument(metavar="[SOURCE]")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would happen.")
    ] = False,
    confirm_removals: Annotated[
        bool,
        typer.Option("--confirm-removals", help="Delete however many are gone."),
    ] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Bring the index in step with every source, or with one."""
    mode: Mode = "dry_run" if dry_run else "confirm_removals" if confirm_removals else "normal"

    async def work(app: "App") -> bool:
        names = app.sources.choose(source)
        if mode == "confirm_removals":
            await in_shell(app).change("sync --confirm-removals", ", ".join(names), lambda _: None)
        reports = await sync_with_progress(app, names, mode)
        for name in names:
            await _warn_of_withheld_pages(app, name)
            if not as_json:
                print(_describe(name, reports[name]))
        if as_json:
            printed: dict[str, object] = {
                "sources": {name: each.counts for name, each in reports.items()}
            }
            if skipped := {name: each.skipped for name, each in reports.items() if each.skipped}:
                printed["skipped"] = skipped
            if dry_run:
                printed["dry_run"] = {
                    name: {"plan": each.plan, **each.embedding} for name, each in reports.items()
                }
            print(json.dumps(printed))
        for notice in await admin_services(app).status.notices():
            warn(notice)
        return not any(
            each.error or each.failures or each.held or each.withheld for each in reports.values()
        )

    run(work, config, is_long_lived=True)


async def _warn_of_withheld_pages(app: "App", source: str) -> None:
    from bot.admin import withheld

    if lines := await withheld.show(app.catalog, source, None, actor(), is_asked=False):
        warn(printable("\n  ".join([withheld.advice(source, len(lines)), *lines])))


def _describe(name: str, report: "SyncReport") -> str:
    from bot.admin.reports.status import describe_counts, describe_skipped
    from bot.answer.wording import counted

    lines = [f"{name}: {describe_counts(report.counts)}"]
    if report.skipped:
        lines.append(f"  {describe_skipped(report.skipped)}")
    lines += [f"  would {action} {document}" for action, document in report.plan]
    if cost := report.embedding:
        passages, calls = counted(cost["passages"], "passage"), counted(cost["calls"], "call")
        lines.append(f"  would embed {passages} in {calls}")
    return "\n".join(lines)


def serve(
    role: Annotated[
        Literal["all", "bot", "ingest"], typer.Option(help="Only answer, or only sync.")
    ] = "all",
    docs: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Try this folder or zip file in a browser, with no settings."
        ),
    ] = None,
    replica: Annotated[
        bool, typer.Option("--replica", help="Refuse to start without stores that others share.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Run the bot, the scheduled syncs and HTTP."""
    if docs and role != "all":
        raise UsageError("--docs needs one process to do everything, so leave out --role.")

    async def work(app: "App") -> None:
        from bot.admin.commands import dashboard
        from bot.serve import serve
        from bot.store import replicas, sessions
        from bot.store.sessions import Holder

        async def invite() -> None:
            link = await dashboard.link(in_shell(app), Holder("", None))
            print(f"\nTo ask questions, open this link:\n\n  {link}&next=/\n")
            print(f"It works once, for {sessions.SECONDS['link'] // 60} minutes.", end=" ")
            print(f"For another, run: footnote dashboard --docs {shlex.quote(str(docs))}\n")
            sys.stdout.flush()

        if replica:
            replicas.demand_shared_stores(app.catalog, app.environment)
        await serve(app, role, invite if docs else None)

    run(work, config, docs, for_server=True)


def status(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Show each source's size, last sync and errors."""

    async def work(app: "App") -> None:
        reporter = admin_services(app).status
        if not as_json:
            return print(printable(await reporter.describe(None, actor())))
        print(json.dumps(asdict(await reporter.report())))
        for name in app.sources:
            await _warn_of_withheld_pages(app, name)

    run(work, config)


def access(
    email: Annotated[str, typer.Argument(metavar="EMAIL")],
    page: Annotated[str, typer.Argument(metavar="PAGE", help="Its id, address or title.")],
    guest: Annotated[bool, typer.Option("--guest", help="They are not a full member.")] = False,
    config: ConfigOption = None,
) -> None:
    """Say why someone can or cannot see a page."""
    if "@" not in email:
        raise UsageError(f'"{email}" is not an e-mail address.')

    async def work(app: "App") -> None:
        from bot.admin.commands.explain import explain

        print(
            await explain(
                app.catalog, app.sources, await app.people.reader(email, member=not guest), page
            )
        )

    run(work, config)


def show(
    page: Annotated[
        str, typer.Argument(metavar="PAGE", help="Its id, address or title, or a file's path.")
    ],
    config: ConfigOption = None,
) -> None:
    """Show a page's text and passages, as the bot read them."""
    file = Path(page).resolve() if os.path.isfile(page) else None  # noqa: PTH113 (it never raises)

    async def work(app: "App") -> None:
        from bot.admin.commands import show

        found = show.of_file(app.base, file) if file else show.command(in_shell(app, page))
        print(printable(await found))

    run(work, config, file.parent if file else None)


def reindex(
    fresh: Annotated[bool, typer.Option("--fresh", help="Use no stored vectors.")] = False,
    config: ConfigOption = None,
) -> None:
    """Build a new index from the catalog, and switch to it."""

    async def work(app: "App") -> None:
        from ingest.sync.reindex import reindex

        with progress_bar("reindex") as progress:
            count = await reindex(app.base, set(app.sources.with_verified), progress, fresh=fresh)
        print(f"The index now holds {count:,} passages, embedded with {app.base.embedder.name}.")

    run(work, config, is_long_lived=True)
