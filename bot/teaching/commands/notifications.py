"""The `notifications` command, with which anyone turns off the news of verified answers."""

from bot.admin.commands.context import CommandContext
from bot.store import announcements
from bot.teaching.desk import MUTED
from bot.teaching.files import address_in
from knowledge.errors import UsageError

_ON = "I tell you when a question that I could not answer gets a verified answer."


async def command(context: CommandContext) -> str:
    """In chat it is for the sender. In the shell, an address follows."""
    rest = context.arguments().words
    person = context.actor if context.platform else address_in(" ".join(rest))
    if not person or context.verb not in ("on", "off", "") or (context.platform and rest):
        whose = "" if context.platform else ", and then an address"
        raise UsageError(f"Write `notifications on` or `notifications off`{whose}.")
    if context.verb:
        await context.store.write(announcements.set_muted, person, is_muted=context.verb == "off")
    return MUTED if await context.store.read(announcements.is_muted, person) else _ON
