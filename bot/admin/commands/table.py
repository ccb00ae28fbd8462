"""The one table of admin commands. Chat, the shell and `help` all read it.

A handler is named and not imported, so that `footnote --help` need not load the whole bot.
"""

import pkgutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class CommandSpec:
    """One admin command: what runs it, what it takes, and what `help` says of it."""

    handler: str
    """As "module:function" in this package. It takes a CommandContext, and returns Markdown."""
    arguments: str
    summary: str
    only_reads: bool = False

    def load(self) -> Callable[..., Awaitable[str]]:
        handler: Callable[..., Awaitable[str]] = pkgutil.resolve_name(
            f"{__package__}.{self.handler}"
        )
        return handler


COMMANDS = {
    "status": CommandSpec(
        "report:status", "", "Show each source's size, last sync and errors.", only_reads=True
    ),
    "sources": CommandSpec(
        "report:list_sources",
        "",
        "List the sources, with their schedules and experts.",
        only_reads=True,
    ),
    "sync": CommandSpec("operate:sync", "[SOURCE] [--confirm-removals]", "Sync now."),
    "confirm": CommandSpec(
        "operate:confirm",
        "SOURCE",
        "Show the pages that were withheld when a restriction lost its own.",
    ),
    "reload": CommandSpec(
        "reload:command", "", "Take up the settings file's sources, groups, admins and pilot."
    ),
    "pause": CommandSpec("operate:pause", "[SOURCE]", "Suspend scheduled syncs."),
    "resume": CommandSpec("operate:resume", "[SOURCE]", "Take them up again."),
    "cache": CommandSpec("operate:clear_cache", "clear", "Forget every cached search."),
    "gaps": CommandSpec(
        "report:gaps", "", "Show what people ask and the wiki does not answer.", only_reads=True
    ),
    "stats": CommandSpec(
        "report:stats",
        "[DAYS]",
        "Show use, quality and cost, by default for 30 days.",
        only_reads=True,
    ),
    "dashboard": CommandSpec(
        "dashboard:command", "", "Give a link that signs you in to the web pages.", only_reads=True
    ),
    "channel": CommandSpec(
        "channels:command", "[#CHANNEL] [SETTING VALUE]", "Show or change a channel's settings."
    ),
    "sensitive": CommandSpec(
        "subjects:command", "[SUBJECT EXPERTS WORDS | SUBJECT off]", "Have experts check answers."
    ),
    "access": CommandSpec(
        "explain:command", "@PERSON PAGE", "Say why someone can or cannot see a page."
    ),
    "show": CommandSpec(
        "show:command", "PAGE", "Show a page's passages, as the bot read them.", only_reads=True
    ),
    "stop": CommandSpec("operate:stop", "", "Silence the bot everywhere, at once."),
    "start": CommandSpec("operate:start", "", "Let it answer again."),
    "purge": CommandSpec(
        "erase:purge", "PAGE", "Erase a page, keep it out, and retract the replies that used it."
    ),
    "unpurge": CommandSpec("erase:unpurge", "PAGE", "Let a purged page back in at the next sync."),
    "forget": CommandSpec("erase:forget", "@PERSON", "Erase what is stored about someone."),
    "audit": CommandSpec(
        "report:show_audit", "[COUNT]", "Show the latest changes made by command.", only_reads=True
    ),
}
