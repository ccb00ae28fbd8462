"""Find the command that follows /footnote, check who sent it, and run it."""

import difflib
from collections.abc import Awaitable, Callable

from rapidfuzz.distance import OSA

from bot.admin.commands import channels, dashboard, erase, explain, operate, reload, subjects
from bot.admin.commands.context import CommandContext
from bot.admin.commands.table import USAGES
from bot.admin.reports import gaps, stats, status
from bot.answer import links
from bot.answer.wording import counted
from bot.app import App
from bot.chat import audience
from bot.chat.audience import Viewer
from bot.chat.context import ReplyContext
from bot.chat.platform import Reply
from bot.store import inbox
from knowledge.errors import NothingIndexedError, UsageError

_COMMANDS: dict[str, Callable[[CommandContext], Awaitable[str]]] = {
    "status": lambda call: status.describe(call.app, call.reader),
    "sources": operate.list_sources,
    "sync": operate.sync,
    "confirm": operate.confirm,
    "reload": reload.command,
    "pause": lambda call: operate.pause(call, paused=True),
    "resume": lambda call: operate.pause(call, paused=False),
    "cache": operate.clear_cache,
    "gaps": gaps.command,
    "stats": stats.command,
    "dashboard": dashboard.command,
    "channel": channels.command,
    "sensitive": subjects.command,
    "access": explain.command,
    "stop": lambda call: operate.stop(call, stopped=True),
    "start": lambda call: operate.stop(call, stopped=False),
    "purge": erase.purge,
    "unpurge": erase.unpurge,
    "forget": erase.forget,
    "audit": operate.show_audit,
}
_GAPS_AT_HOME = 5
_TO_ASK = "To ask a question, start it with `/footnote ask`."


async def run(name: str, call: CommandContext) -> str:
    """The caller has made sure that an admin sent it."""
    if call.argument and not USAGES[name].arguments:
        raise UsageError(f"Nothing may follow `{name}`. {_TO_ASK if call.platform else ''}".strip())
    return await _COMMANDS[name](call)


async def from_chat(errand: ReplyContext, caller: Viewer) -> Reply | str:
    """Return the reply or, if the text is a question, that question."""
    app, message = errand.app, errand.message
    first, argument = [*message.text.split(maxsplit=1), "", ""][:2]
    name, is_admin = first.lower() or "help", audience.is_admin(app, caller)
    actor = caller.email or message.sender
    call = CommandContext(app, argument.strip(), actor, caller.reader, errand.platform, message)
    if name == "ask":
        return argument
    if name == "help":
        return Reply(_help(app, is_admin))
    if (name, argument) == ("home", ""):
        return Reply(await _home(call, is_admin))
    if name not in USAGES:
        near = difflib.get_close_matches(name, ["ask", "help", *USAGES], cutoff=0.65)
        near.sort(key=lambda each: sorted(each) != sorted(name))  # Two letters changed places.
        is_slip = is_admin and len(name) > 3 and near and OSA.distance(name, near[0]) == 1
        if near and (len(argument.split()) < 2 or sorted(name) == sorted(near[0]) or is_slip):
            return Reply(
                f"I don't know that command. Did you mean `/footnote {near[0]}`? {_TO_ASK}"
            )
        return message.text
    if not is_admin:
        return Reply(f"Only Footnote's admins can use `/footnote {name}`. {_TO_ASK}")
    try:
        if not (result := message.details.get("result")):  # Only its reply may have failed.
            result = await run(name, call)
            if not USAGES[name].only_reads:
                await app.catalog.write(inbox.note_result, errand.job, result)
        return Reply(result)
    except (NothingIndexedError, UsageError) as error:
        return Reply(links.only_known(str(error), ()))


def _introduction(app: App) -> str:
    days = counted(max(round(app.settings.limits.retention / 86400), 1), "day")
    return (
        "I answer questions from the company's wiki, and link to my sources. Mention me in a "
        "channel, or send me a direct message. `/footnote ask QUESTION` gives an answer that only "
        "you see.\n\n"
        f"**What is stored:** your questions, my answers and your votes, with your id, for {days}. "
        "My reports never show an admin who asked. They show a question from a direct message or "
        "a private channel only if you agree, or three people have asked it. An admin can erase "
        "all that is stored about you."
    )


def _help(app: App, is_admin: bool) -> str:
    lines = [
        f"- `{f'/footnote {name} {usage.arguments}'.strip()}`: {usage.summary}"
        for name, usage in USAGES.items()
        if is_admin
    ]
    return "\n".join([_introduction(app), "", *lines]).strip()


async def _home(call: CommandContext, is_admin: bool) -> str:
    parts = ["**How to ask**", _introduction(call.app)]
    if is_admin:
        parts += ["**Sources**", await status.describe(call.app, call.reader)]
        top = await gaps.report(call.app, call.audience, _GAPS_AT_HOME)
        parts += ["**Top gaps**", gaps.describe(top), "`/footnote help` lists the commands."]
    return "\n\n".join(parts)
