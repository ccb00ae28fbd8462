"""The admins' commands, as they are in chat."""

import getpass
import json
from collections.abc import Callable
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.ask import AsOption
from bot.cli.runner import ConfigOption, JsonOption, admin_services, printable, run, warn
from bot.commands import COMMANDS
from knowledge.errors import UsageError

if TYPE_CHECKING:
    from bot.admin.commands.context import CommandContext
    from bot.app import App

Words = Annotated[list[str] | None, typer.Argument(metavar="…", hidden=True)]

feedback = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Use people's votes.")


def actor() -> str:
    """Whoever has the shell, for the audit log."""
    try:
        return f"{getpass.getuser()} (shell)"
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown (shell)"


def in_shell(app: "App", *words: str) -> "CommandContext":
    from bot.admin.commands.context import CommandContext

    return CommandContext(
        **vars(admin_services(app)),
        argument=" ".join(words),
        actor=actor(),
        shell_words=words,
        commands=COMMANDS,
    )


def as_in_chat(name: str) -> Callable[..., None]:
    def command(
        words: list[str] | None = typer.Argument(  # noqa: B008
            None, metavar=COMMANDS[name].arguments or " ", hidden=True
        ),
        config: ConfigOption = None,
    ) -> None:
        async def work(app: "App") -> None:
            from bot.admin.commands import dispatch

            print(printable((await dispatch.run(name, in_shell(app, *words or ()))).text))

        run(work, config, for_reload=name == "reload")

    return command


def gaps(words: Words = None, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    if not as_json:
        return as_in_chat("gaps")(words, config)

    async def work(app: "App") -> None:
        from bot.teaching.commands.gaps import listing

        print(json.dumps(asdict(await listing(in_shell(app, *words or ())))))

    run(work, config)


def _with_json_list(name: str, module: str) -> Callable[..., None]:
    """The command as it is in chat, whose list the module's `as_json` can give instead."""

    def command(
        words: Words = None, as_json: JsonOption = False, config: ConfigOption = None
    ) -> None:
        if not as_json:
            return as_in_chat(name)(words, config)
        if list(words or ["list"]) != ["list"]:
            raise UsageError(f"--json goes with `{name} list` alone.")

        async def work(app: "App") -> None:
            print(json.dumps(await import_module(module).as_json(in_shell(app))))

        run(work, config)

    return command


answers = _with_json_list("answers", "bot.teaching.commands.answers")
requests = _with_json_list("requests", "bot.requests.commands")
wiki_check = _with_json_list("wiki-check", "bot.wiki_check.commands")


def stats(
    period: Annotated[str, typer.Argument(metavar="[DAYS | month | YYYY-MM]")] = "",
    as_json: JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a month's report as CSV.")] = False,
    config: ConfigOption = None,
) -> None:
    async def work(app: "App") -> None:
        from bot.admin.commands.report import read_stats
        from bot.monthly import commands, report

        context = in_shell(app, period)
        if as_csv:
            print(report.as_csv(await commands.read(context)), end="")
        elif as_json:
            read = commands.read if commands.is_asked_for(context) else read_stats
            print(json.dumps(asdict(await read(context))))
        else:
            print(printable(await commands.stats(context)))

    run(work, config)


def dashboard(
    email: AsOption = None,
    docs: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="For the bot of `serve --docs FOLDER`.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    if email is not None and "@" not in email:
        raise UsageError(f'"{email}" is not an e-mail address.')

    async def work(app: "App") -> None:
        from bot.admin.commands import dashboard
        from bot.store import replicas
        from bot.store.sessions import Holder
        from knowledge.catalog import state

        is_running = await app.catalog.read(replicas.is_any_running, app.settings.data_dir)
        problem = "No bot is running, so the pages are not there. Start `footnote serve"
        problem += f" --docs {docs}`." if docs else "`."
        if not is_running and not app.settings.http.url:
            raise UsageError(problem)
        if not is_running:  # The address is known, so the link will work once it does.
            warn(problem)
        elif not (app.settings.http.url or await app.catalog.read(state.value, dashboard.ADDRESS)):
            raise UsageError("The running bot has no pages yet. It is starting, or it only syncs.")
        print(await dashboard.link(in_shell(app), Holder("", email and email.lower())))

    run(work, config, docs)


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
