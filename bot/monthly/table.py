"""The table of the report's command. It imports no handler, so that `--help` is quick."""

from bot.admin.commands.table import CommandSpec

COMMANDS = {
    "stats": CommandSpec(
        "commands:stats",
        "[DAYS | month | YYYY-MM]",
        "Show use, quality and cost, by default for 30 days, or give a month's report.",
        only_reads=True,
        package="bot.monthly",
    ),
}
