"""The `dashboard` command, and who a session belongs to."""

from collections.abc import Mapping

from bot.admin.commands.context import CommandContext
from bot.app import App
from bot.chat import audience
from bot.chat.platform import Platform
from bot.store import sessions
from bot.store.sessions import Holder
from knowledge.access import Reader
from knowledge.catalog import state
from knowledge.errors import UsageError

ADDRESS = "pages address"
"""The key under which `serve` records where its pages are."""


async def link(call: CommandContext, holder: Holder) -> str:
    address = call.app.settings.http.url or await call.app.catalog.read(state.value, ADDRESS)
    if not address:
        raise UsageError("The pages come from `footnote serve`. Start that first.")
    secret = await call.change("dashboard", "", lambda db: sessions.issue(db, "link", holder))
    return f"{address.rstrip('/')}/sign-in?token={secret}"


async def command(call: CommandContext) -> str:
    url = await link(call, Holder(call.message.sender if call.message else "", None))
    minutes = sessions.SECONDS["link"] // 60
    return f"[Open the dashboard]({url}). The link works once, for {minutes} minutes."


async def reader_of(app: App, platforms: Mapping[str, Platform], secret: str) -> Reader | None:
    """It is worked out for every page, so whoever is no longer an admin is out at once."""
    holder = await app.catalog.read(sessions.holder_of, "session", secret)
    if not holder or not holder.sender:
        return await app.reader(holder.email) if holder else None
    name, _, user_id = holder.sender.partition(":")
    if name not in platforms:
        return None
    viewer = await audience.viewer(app, await platforms[name].person(user_id))
    return viewer.reader if audience.is_admin(app, viewer) else None
