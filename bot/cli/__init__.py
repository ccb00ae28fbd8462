"""The `footnote` command. Its modules import the rest only when they run, so help is quick."""

import io
import os
import sys

import typer

from bot.admin.usage import USAGES
from bot.cli import administering, asking, backing_up, evaluating, operating, setup
from bot.cli.running import ConfigOption
from knowledge.errors import FootnoteError, UsageError

cli = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    asking.ask,
    asking.chat,
    asking.mcp,
    setup.init,
    setup.doctor,
    operating.sync,
    operating.serve,
    operating.status,
    operating.access,
    operating.reindex,
    backing_up.backup,
    backing_up.restore,
):
    cli.command()(command)
cli.command("eval")(evaluating.evaluate)
for name, usage in USAGES.items():
    if not hasattr(operating, name):  # Those do more in the shell than they can in chat.
        own = getattr(administering, name, None)
        cli.command(name, help=usage.summary)(own or administering.as_in_chat(name))
cli.add_typer(administering.feedback, name="feedback")


@cli.callback()
def _footnote(config: ConfigOption = None) -> None:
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
