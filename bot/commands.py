"""The one table of commands, in the order of `help`. Chat and the shell both read it."""

from bot.admin.commands import table
from bot.requests import table as requests
from bot.teaching import commands as teaching

COMMANDS = {**table.FOR_SOURCES, **teaching.COMMANDS, **requests.COMMANDS, **table.FOR_OVERSIGHT}
