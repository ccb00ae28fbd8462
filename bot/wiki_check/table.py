"""The table of the check's command. It imports no handler, so that `--help` is quick."""

from bot.admin.commands.table import CommandSpec

COMMANDS = {
    "wiki-check": CommandSpec(
        "commands:command",
        "[dismiss | send]",
        "List the wiki's conflicts, stale pages, duplicates and broken links.",
        only_reads=True,
        forms=("[list]", "dismiss KEY", "send KEY"),
        package="bot.wiki_check",
    ),
}
