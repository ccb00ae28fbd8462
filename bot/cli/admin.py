"""The admins' commands, as they are in chat."""

import getpass
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.admin.commands.table import USAGES
from bot.cli.ask import AsOption
from bot.cli.runner import ConfigOption, JsonOption, printable, run, warn
from knowledge.errors import UsageError

if TYPE_CHECKING:
    from bot.admin.commands.context import CommandContext
    from bot.app import App

feedback = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Use people's votes.")


def call_of(app: "App", argument: str = "") -> "CommandContext":
    from bot.admin.commands.context import CommandContext

    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        user = "unknown"
    return CommandContext(app, argument, f"{user} (shell)")


def as_in_chat(name: str) -> Callable[..., None]:
    def command(
        words: list[str] | None = typer.Argument(  # noqa: B008
            None, metavar=USAGES[name].arguments or " ", hidden=True
        ),
        config: ConfigOption = None,
    ) -> None:
        async def work(app: "App") -> None:
            from bot.admin.commands import dispatch

            print(printable(await dispatch.run(name, call_of(app, " ".join(words or ())))))

        run(work, config, for_reload=name == "reload")

    return command


def gaps(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    async def work(app: "App") -> None:
        from bot.admin.reports import gaps, grouping

        await grouping.group(app, batches=5)
        found = await gaps.report(app, None)
        listed = {"gaps": [asdict(each) for each in found]}
        print(json.dumps(listed) if as_json else printable(gaps.describe(found)))

    run(work, config)


def stats(
    days: Annotated[str, typer.Argument(metavar="[DAYS]")] = "",
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    async def work(app: "App") -> None:
        from bot.admin.reports import stats

        call = call_of(app, days)
        found = await stats.report(app, None, stats.days_of(call))
        print(json.dumps(asdict(found)) if as_json else printable(stats.describe(found)))

    run(work, config)


def dashboard(email: AsOption = None, config: ConfigOption = None) -> None:
    if email is not None and "@" not in email:
        raise UsageError(f'"{email}" is not an e-mail address.')

    async def work(app: "App") -> None:
        from bot.admin.commands.dashboard import link
        from bot.store.sessions import Holder

        print(await link(call_of(app), Holder("", email and email.lower())))

    run(work, config)


@feedback.command()
def export(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]")] = None,
    config: ConfigOption = None,
) -> None:
    """Write the voted questions as JSON lines, for `footnote eval`."""

    async def work(app: "App") -> None:
        from bot.admin.reports.export import cases

        found = await app.catalog.read(cases, list(app.settings.sources))
        text = "".join(f"{json.dumps(each)}\n" for each in found)
        try:
            file.write_text(text) if file else print(text, end="")
        except OSError as error:
            raise UsageError(f"{file} cannot be written ({error.strerror}).") from error
        warn(f"Exported {len(found):,} of the voted questions.")

    run(work, config)
