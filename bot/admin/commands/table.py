"""The commands' names and what they take. The command line reads this without loading the rest."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    arguments: str
    summary: str
    only_reads: bool = False


USAGES = {
    "status": Usage("", "Show each source's size, last sync and errors.", only_reads=True),
    "sources": Usage("", "List the sources, with their schedules and experts.", only_reads=True),
    "sync": Usage("[SOURCE] [--confirm-removals]", "Sync now."),
    "confirm": Usage(
        "SOURCE", "Show the pages that were withheld when a restriction lost its own."
    ),
    "reload": Usage("", "Take up the settings file's sources, groups, admins and pilot."),
    "pause": Usage("[SOURCE]", "Suspend scheduled syncs."),
    "resume": Usage("[SOURCE]", "Take them up again."),
    "cache": Usage("clear", "Forget every cached search."),
    "gaps": Usage("", "Show what people ask and the wiki does not answer.", only_reads=True),
    "stats": Usage(
        "[DAYS]", "Show use, quality and cost, by default for 30 days.", only_reads=True
    ),
    "dashboard": Usage("", "Give a link that signs you in to the web pages.", only_reads=True),
    "channel": Usage("[#CHANNEL] [SETTING VALUE]", "Show or change a channel's settings."),
    "sensitive": Usage("[SUBJECT EXPERTS WORDS | SUBJECT off]", "Have experts check answers."),
    "access": Usage("@PERSON PAGE", "Say why someone can or cannot see a page."),
    "stop": Usage("", "Silence the bot everywhere, at once."),
    "start": Usage("", "Let it answer again."),
    "purge": Usage("PAGE", "Erase a page, keep it out, and retract the replies that used it."),
    "unpurge": Usage("PAGE", "Let a purged page back in at the next sync."),
    "forget": Usage("@PERSON", "Erase what is stored about someone."),
    "audit": Usage("[COUNT]", "Show the latest changes made by command.", only_reads=True),
}
