"""The `dashboard` command, which gives a link that signs someone in to the web pages."""

from functools import partial

from bot.admin.commands.context import CommandContext
from bot.store import sessions
from bot.store.sessions import Holder
from knowledge.catalog import state

ADDRESS = "pages address"
"""The key under which `serve` records where its pages are."""


async def link(context: CommandContext, holder: Holder) -> str:
    """The caller has made sure that a bot is running, or that the settings give the address."""
    address = context.settings.http.url or await context.store.read(state.value, ADDRESS) or ""
    issue = partial(sessions.issue, kind="link", holder=holder)
    if context.viewer and not context.people.is_admin(context.viewer):
        secret = await context.store.write(issue)  # The audit log is of admins, and names no asker.
    else:
        secret = await context.change(
            "dashboard", f"as {holder.email}" if holder.email else "", issue
        )
    return f"{address.rstrip('/')}/sign-in?token={secret}"


async def command(context: CommandContext) -> str:
    url = await link(context, Holder(context.message.sender if context.message else "", None))
    minutes = sessions.SECONDS["link"] // 60
    return f"[Open the web pages]({url}). The link is yours, and works once, for {minutes} minutes."
