"""The `footnote` command. Its modules import the rest only when they run, so help is quick."""

import difflib
import io
import os
import sys
from importlib import metadata
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from bot.cli import admin, ask, backup, evaluate, operate, setup
from bot.cli.runner import ConfigOption
from bot.commands import COMMANDS
from knowledge.errors import FootnoteError, UsageError


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """For `footnote add source`, name the command that stands second."""
        if args[1:] and args[0] not in self.commands and not args[0].startswith("-"):
            for name in difflib.get_close_matches(args[1], list(self.commands), 1, 0.8):
                raise UsageError(
                    f'There is no command "{args[0]}". Did you mean `footnote {name}`?'
                )
        return super().parse_args(ctx, args)


cli = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    ask.ask,
    ask.chat,
    ask.mcp,
    setup.init,
    setup.doctor,
    operate.sync,
    operate.serve,
    operate.status,
    operate.access,
    operate.show,
    operate.reindex,
    backup.backup,
    backup.restore,
):
    cli.command()(command)
cli.command("eval")(evaluate.evaluate)
for name, spec in COMMANDS.items():
    if not hasattr(operate, name):  # Those do more in the shell than they can in chat.
        own = getattr(admin, name.replace("-", "_"), None)
        forms = "".join(f"\nfootnote {name} {each}" for each in spec.forms)
        cli.command(
            name,
            help=f"{spec.summary}\n\n\b{forms}" if forms else spec.summary,
            # These read their own options, in the same way as they do in chat.
            context_settings={"ignore_unknown_options": bool(forms) or "--for" in spec.arguments},
        )(own or admin.as_in_chat(name))
cli.add_typer(admin.feedback, name="feedback")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"footnote {metadata.version('footnote-bot')}")
        raise typer.Exit


@cli.callback()
def _footnote(
    config: ConfigOption = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Answers from your company's wiki, with citations."""
    if config:
        os.environ["FOOTNOTE_CONFIG"] = str(config)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # The terminal may know only ASCII.
        sys.stdout.reconfigure(errors="replace")
    try:
        cli(prog_name="footnote")
    except FootnoteError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
