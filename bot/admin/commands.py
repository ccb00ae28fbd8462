"""The commands that follow /footnote."""

import asyncio
import difflib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from bot.admin import status
from bot.admin.explain import explain
from bot.answer import links
from bot.app import App
from bot.conversation import audience
from bot.conversation.audience import Viewer
from bot.conversation.platform import Platform, Reply
from knowledge.access import Reader
from knowledge.catalog import sources
from knowledge.errors import UsageError

_WAIT_FOR_SYNC = 20


@dataclass(frozen=True)
class Call:
    app: App
    platform: Platform
    reader: Reader
    is_admin: bool
    argument: str


@dataclass(frozen=True)
class Command:
    usage: str
    run: Callable[[Call], Awaitable[str]]
    for_admins: bool = True


async def _help(call: Call) -> str:
    usages = [each.usage for each in COMMANDS.values() if call.is_admin or not each.for_admins]
    return "\n".join(
        [
            "I answer questions from the company's wiki, and link to my sources. Mention me in a "
            "channel, or send me a direct message. I store your questions and my answers.",
            "",
            "- `/footnote ask QUESTION`: an answer that only you see",
            *(f"- {usage}" for usage in usages),
        ]
    )


async def _status(call: Call) -> str:
    return await status.describe(call.app, call.reader)


async def _sync(call: Call) -> str:
    catalog = call.app.catalog
    names = call.app.settings.source_names(call.argument or None)
    asked_at = await catalog.write(sources.request_sync, names)
    outcomes = dict.fromkeys(names, "still syncing. `/footnote status` will show how it went.")
    with suppress(TimeoutError):
        async with asyncio.timeout(_WAIT_FOR_SYNC):
            for name in names:
                now = await catalog.read(sources.status, name)
                while (now.started_at or 0) < asked_at:  # Another process may be doing the sync.
                    await asyncio.sleep(0.2)
                    now = await catalog.read(sources.status, name)
                outcomes[name] = now.error or f"synced. {status.describe_counts(now.counts)}"
    return "\n".join(f"- {name}: {outcome}" for name, outcome in outcomes.items())


async def _access(call: Call) -> str:
    who, page = [*call.argument.split(maxsplit=1), "", ""][:2]
    if not page or "@" not in who:
        raise UsageError("Name a person and a page: `/footnote access @person PAGE`")
    ids = await call.platform.find(who[1:] if who.startswith("@") else f"user:{who}")
    if not ids:
        raise UsageError("Nobody here has that address.")
    someone = await audience.viewer(call.app, await call.platform.person(ids[0]))
    return await explain(call.app, someone.reader, page)


COMMANDS = {
    "help": Command("`/footnote help`: this list", _help, for_admins=False),
    "status": Command("`/footnote status`: each source's size, last sync and errors", _status),
    "sync": Command("`/footnote sync [SOURCE]`: sync now", _sync),
    "access": Command("`/footnote access @person PAGE`: why they can or cannot see it", _access),
}


async def run(app: App, platform: Platform, caller: Viewer, text: str) -> Reply | str:
    """Return the reply or, if the text is a question, that question."""
    first, argument = [*text.split(maxsplit=1), "", ""][:2]
    name = first.lower() or "help"
    if name == "ask":
        return argument
    if name not in COMMANDS:
        near = difflib.get_close_matches(name, ["ask", *COMMANDS], n=1, cutoff=0.65)
        if near and (len(argument.split()) < 2 or sorted(name) == sorted(near[0])):
            return Reply(f"I don't know that command. Did you mean `/footnote {near[0]}`?")
        return text
    is_admin = audience.is_admin(app, caller)
    if COMMANDS[name].for_admins and not is_admin:
        return Reply(f"Only Footnote's admins can use `/footnote {name}`.")
    try:
        return Reply(
            await COMMANDS[name].run(Call(app, platform, caller.reader, is_admin, argument.strip()))
        )
    except UsageError as error:
        return Reply(links.only_known(str(error), ()))
