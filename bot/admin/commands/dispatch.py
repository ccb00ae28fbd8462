"""Find the command that follows /footnote, check who sent it, and run it."""

import difflib

from rapidfuzz.distance import OSA

from bot.admin.commands.context import CommandContext
from bot.admin.commands.table import COMMANDS
from bot.admin.reports import gaps
from bot.admin.services import AdminServices
from bot.answer import links
from bot.answer.wording import counted
from bot.chat.context import ReplyContext
from bot.chat.messages import Command
from bot.chat.platform import Reply
from bot.people import Viewer
from bot.store import inbox
from knowledge.errors import NothingIndexedError, UsageError

_GAPS_AT_HOME = 5
_TO_ASK = "To ask a question, start it with `/footnote ask`."


async def run(name: str, context: CommandContext) -> str:
    """Run an admin command. The caller has made sure that an admin sent it."""
    if context.argument and not COMMANDS[name].arguments:
        raise UsageError(
            f"Nothing may follow `{name}`. {_TO_ASK if context.platform else ''}".strip()
        )
    return await COMMANDS[name].load()(context)


async def from_chat(
    services: AdminServices, replying: ReplyContext, message: Command, caller: Viewer
) -> Reply | str:
    """Run what someone typed after `/footnote`. If that is a question, return the question."""
    first, argument = [*message.text.split(maxsplit=1), "", ""][:2]
    name, is_admin = first.lower() or "help", services.people.is_admin(caller)
    context = CommandContext(
        **vars(services),
        argument=argument.strip(),
        actor=caller.email or message.sender,
        reader=caller.reader,
        platform=replying.platform,
        message=message,
    )
    if name == "ask":
        return argument
    if name == "show" and argument.lower().startswith(("me ", "us ")):
        return message.text  # "Show me how to book leave" is a question.
    if name == "help":
        return Reply(_help(context, is_admin))
    if (name, argument) == ("home", ""):
        return Reply(await _home(context, is_admin))
    if name not in COMMANDS:
        near = difflib.get_close_matches(name, ["ask", "help", *COMMANDS], cutoff=0.65)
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
        if not (result := replying.job.result):  # Only its reply may have failed.
            result = await run(name, context)
            if not COMMANDS[name].only_reads:
                await context.store.write(inbox.note_result, replying.job, result)
        return Reply(result)
    except (NothingIndexedError, UsageError) as error:
        return Reply(links.only_known(str(error), ()))


def _introduction(context: CommandContext) -> str:
    days = counted(max(round(context.settings.limits.retention / 86400), 1), "day")
    return (
        "I answer questions from the company's wiki, and link to my sources. Mention me in a "
        "channel, or send me a direct message. `/footnote ask QUESTION` gives an answer that only "
        "you see.\n\n"
        f"**What is stored:** your questions, my answers and your votes, with your id, for {days}. "
        "My reports never show an admin who asked. They show a question from a direct message or "
        "a private channel only if you agree, or three people have asked it. An admin can erase "
        "all that is stored about you."
    )


def _help(context: CommandContext, is_admin: bool) -> str:
    lines = [
        f"- `{f'/footnote {name} {spec.arguments}'.strip()}`: {spec.summary}"
        for name, spec in COMMANDS.items()
        if is_admin
    ]
    return "\n".join([_introduction(context), "", *lines]).strip()


async def _home(context: CommandContext, is_admin: bool) -> str:
    parts = ["**How to ask**", _introduction(context)]
    if is_admin:
        parts += ["**Sources**", await context.status.describe(context.reader)]
        top = await context.gaps.report(context.audience, _GAPS_AT_HOME)
        parts += ["**Top gaps**", gaps.describe(top), "`/footnote help` lists the commands."]
    return "\n\n".join(parts)
