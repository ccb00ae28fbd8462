"""The one table of commands, in the order of `help`. Chat and the shell both read it."""

from bot.admin.commands import table
from bot.monthly import table as monthly
from bot.requests import table as requests
from bot.teaching import commands as teaching
from bot.wiki_check import table as wiki_check

COMMANDS = {
    **table.FOR_SOURCES,
    **teaching.COMMANDS,
    **requests.COMMANDS,
    **wiki_check.COMMANDS,
    **monthly.COMMANDS,
    **table.FOR_OVERSIGHT,
}
