"""The `dashboard` command, which gives a link that signs an admin in to the web pages."""

from bot.admin.commands.context import CommandContext
from bot.store import sessions
from bot.store.sessions import Holder
from knowledge.catalog import state
from knowledge.errors import UsageError

ADDRESS = "pages address"
"""The key under which `serve` records where its pages are."""


async def link(context: CommandContext, holder: Holder) -> str:
    address = context.settings.http.url or await context.store.read(state.value, ADDRESS)
    if not address:
        raise UsageError("The pages come from `footnote serve`. Start that first.")
    secret = await context.change("dashboard", "", lambda db: sessions.issue(db, "link", holder))
    return f"{address.rstrip('/')}/sign-in?token={secret}"


async def command(context: CommandContext) -> str:
    url = await link(context, Holder(context.message.sender if context.message else "", None))
    minutes = sessions.SECONDS["link"] // 60
    return f"[Open the dashboard]({url}). The link works once, for {minutes} minutes."
