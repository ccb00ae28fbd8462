"""The admin commands that belong to no feature. `bot/commands.py` joins them with the rest.

A handler is named and not imported, so that `footnote --help` need not load the whole bot.
"""

import pkgutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class CommandSpec:
    """One admin command: what runs it, what it takes, and what `help` says of it."""

    handler: str
    """As "module:function" in `package`. It takes a CommandContext, and returns Markdown.

    For chat, it may return a Reply that holds a form.
    """
    arguments: str
    summary: str
    only_reads: bool = False
    """True if it changes nothing, at least when nothing follows its name."""
    open_to: Literal["admins", "experts", "everyone"] = "admins"
    forms: tuple[str, ...] = ()
    """For a command that does several things, each way to write it."""
    expert_check: str = ""
    """If it is open to experts: what tells whether the sender is one, named as `handler` is."""
    at_home: str = ""
    """What gives its part of the Home tab, if it has one. It is named as `handler` is."""
    package: str = "bot.admin.commands"

    def how(self, name: str) -> str:
        return "\n".join(["Write one of these:", *(f"- `{name} {each}`" for each in self.forms)])

    def load(self, function: str) -> Callable[..., Awaitable[Any]]:
        found: Callable[..., Awaitable[Any]] = pkgutil.resolve_name(f"{self.package}.{function}")
        return found


FOR_SOURCES = {
    "status": CommandSpec(
        "report:status", "", "Show each source's size, last sync and errors.", only_reads=True
    ),
    "sources": CommandSpec(
        "report:list_sources",
        "",
        "List the sources. To add or change one, edit the settings file and use `reload`.",
        only_reads=True,
    ),
    "sync": CommandSpec("operate:sync", "[SOURCE] [--confirm-removals]", "Sync now."),
    "confirm": CommandSpec(
        "confirm:command",
        "SOURCE [PATH]",
        "Release the withheld pages that you have been shown, or one of them.",
    ),
    "reload": CommandSpec(
        "reload:command", "", "Take up the settings file's sources, groups, admins and pilot."
    ),
    "pause": CommandSpec("operate:pause", "[SOURCE]", "Suspend scheduled syncs."),
    "resume": CommandSpec("operate:resume", "[SOURCE]", "Take them up again."),
    "cache": CommandSpec("operate:clear_cache", "clear", "Forget every cached search."),
}
FOR_OVERSIGHT = {
    "me": CommandSpec(
        "me:command",
        "[COUNTRY | OFFICE | TEAM | CONTRACT | clear]",
        "Show or change the case that your answers are for.",
        open_to="everyone",
    ),
    "dashboard": CommandSpec(
        "dashboard:command",
        "",
        "Give a link that signs you in to the web pages.",
        only_reads=True,
        open_to="everyone",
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
