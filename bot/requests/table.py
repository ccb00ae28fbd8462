"""The table of the requests' commands. It imports no handler, so that `--help` is quick."""

from bot.admin.commands.table import CommandSpec

COMMANDS = {
    "requests": CommandSpec(
        "commands:command",
        "[claim | pass | resolve | reopen]",
        "Show the open requests that you have made or been asked, and work on them.",
        only_reads=True,
        open_to="everyone",
        forms=(
            "[list]",
            "claim NUMBER [--by EMAIL]",
            "pass NUMBER [PERSON]",
            "resolve NUMBER",
            "reopen NUMBER",
        ),
        at_home="commands:at_home",
        package="bot.requests",
    ),
    "experts": CommandSpec(
        "commands:experts",
        "[SUBJECT PEOPLE | SUBJECT off]",
        "Say who is asked about a subject, such as payroll.",
        package="bot.requests",
    ),
}
