"""The admins' commands, as they are in chat."""

import getpass
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.admin.commands.table import COMMANDS
from bot.cli.ask import AsOption
from bot.cli.runner import ConfigOption, JsonOption, admin_services, printable, run, warn
from knowledge.errors import UsageError

if TYPE_CHECKING:
    from bot.admin.commands.context import CommandContext
    from bot.app import App

feedback = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Use people's votes.")


def in_shell(app: "App", argument: str = "") -> "CommandContext":
    from bot.admin.commands.context import CommandContext

    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        user = "unknown"
    return CommandContext(**vars(admin_services(app)), argument=argument, actor=f"{user} (shell)")


def as_in_chat(name: str) -> Callable[..., None]:
    def command(
        words: list[str] | None = typer.Argument(  # noqa: B008
            None, metavar=COMMANDS[name].arguments or " ", hidden=True
        ),
        config: ConfigOption = None,
    ) -> None:
        async def work(app: "App") -> None:
            from bot.admin.commands import dispatch

            print(printable(await dispatch.run(name, in_shell(app, " ".join(words or ())))))

        run(work, config, for_reload=name == "reload")

    return command


def gaps(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    async def work(app: "App") -> None:
        from bot.admin.reports import gaps

        reporter = admin_services(app).gaps
        await reporter.grouper.group(batches=5)
        found = await reporter.report(None)
        listed = {"gaps": [asdict(each) for each in found]}
        print(json.dumps(listed) if as_json else printable(gaps.describe(found)))

    run(work, config)


def stats(
    days: Annotated[str, typer.Argument(metavar="[DAYS]")] = "",
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    async def work(app: "App") -> None:
        from bot.admin.commands.report import read_stats
        from bot.admin.reports import stats

        found = await read_stats(in_shell(app, days))
        print(json.dumps(asdict(found)) if as_json else printable(stats.describe(found)))

    run(work, config)


def dashboard(email: AsOption = None, config: ConfigOption = None) -> None:
    if email is not None and "@" not in email:
        raise UsageError(f'"{email}" is not an e-mail address.')

    async def work(app: "App") -> None:
        from bot.admin.commands.dashboard import link
        from bot.store.sessions import Holder

        print(await link(in_shell(app), Holder("", email and email.lower())))

    run(work, config)


@feedback.command()
def export(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]")] = None,
    config: ConfigOption = None,
) -> None:
    """Write the voted questions as JSON lines, for `footnote eval`."""

    async def work(app: "App") -> None:
        from bot.admin.reports.export import cases

        found = await app.catalog.read(cases, app.sources.names)
        text = "".join(f"{json.dumps(each)}\n" for each in found)
        try:
            file.write_text(text) if file else print(text, end="")
        except OSError as error:
            raise UsageError(f"{file} cannot be written ({error.strerror}).") from error
        warn(f"Exported {len(found):,} of the voted questions.")

    run(work, config)
