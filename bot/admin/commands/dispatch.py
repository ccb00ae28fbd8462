"""Find the command that follows /footnote, check who sent it, and run it."""

import difflib
from collections.abc import Collection, Mapping
from contextlib import suppress

from rapidfuzz.distance import OSA

from bot.admin.commands.context import CommandContext
from bot.admin.commands.table import CommandSpec
from bot.admin.reports import gaps
from bot.admin.services import AdminServices
from bot.answer import links
from bot.answer.intents import examples
from bot.answer.replies import abilities
from bot.answer.wording import counted, literal, meant_command
from bot.chat.context import ReplyContext
from bot.chat.messages import Command
from bot.chat.platform import Reply
from bot.people import Viewer
from bot.store import inbox
from knowledge.errors import NothingIndexedError, UsageError
from knowledge.text import keywords

_GAPS_AT_HOME = 5
_TO_ASK = "To ask a question, start it with `/footnote ask`."


async def run(name: str, context: CommandContext) -> Reply:
    """Run a command. The caller has made sure that its sender may."""
    spec = context.commands[name]
    if context.argument and not spec.arguments:
        raise UsageError(
            f"Nothing may follow `{name}`. {_TO_ASK if context.platform else ''}".strip()
        )
    result = await spec.load(spec.handler)(context)
    return result if isinstance(result, Reply) else Reply(result)


async def from_chat(
    services: AdminServices,
    commands: Mapping[str, CommandSpec],
    replying: ReplyContext,
    message: Command,
    caller: Viewer,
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
        viewer=caller,
        commands=commands,
    )
    if name == "ask":
        return argument
    if name == "help":
        return Reply(await _help(context, is_admin))
    if (name, argument) == ("home", ""):
        return Reply(await _home(context, is_admin))
    if (name, argument) == ("prompts", ""):
        return await _prompts(context, caller)
    # "Show me how to book leave" and "show gaps" name no page.
    is_no_page = argument.lower().startswith(("me ", "us ")) or argument.lower() in commands
    if name not in commands or (name == "show" and is_no_page):
        return await _near_miss(context, message.text, is_admin) or message.text
    spec = commands[name]
    if not await _may_use(context, spec, is_admin):
        who = "admins and experts" if spec.open_to == "experts" else "admins"
        return Reply(f"Only Footnote's {who} can use `/footnote {name}`. {_TO_ASK}")
    if replying.job.result:  # Only its reply has failed.
        return Reply(replying.job.result)
    try:
        reply = await run(name, context)
    except (NothingIndexedError, UsageError) as error:
        return Reply(links.only_known(str(error), ()))
    has_changed = not spec.only_reads or (spec.forms and argument)
    if has_changed and not reply.buttons:
        await context.store.write(inbox.note_result, replying.job, reply.text)
    return reply


async def _may_use(context: CommandContext, spec: CommandSpec, is_admin: bool) -> bool:
    if is_admin or spec.open_to == "everyone":
        return True
    return spec.open_to == "experts" and await spec.load(spec.expert_check)(context)


async def _near_miss(context: CommandContext, text: str, is_admin: bool) -> Reply | None:
    """Name the command that was meant, if the text is nearer to one than to a question."""
    first, *rest = text.lower().split()
    commands = context.commands
    # "List sources" names a command, and "order status" does not.
    names_one = (
        len(rest) == 1 and rest[0] in commands and keywords.stem(first) in examples.frame("command")
    )
    name = rest[0] if names_one else _misspelt(first, rest, commands, is_admin)
    if not (name := name or await context.answerer.command_like(text)):
        return None
    summary = f" {commands[name].summary}" if name in commands else ""
    return Reply(f"{meant_command(name)}{summary} {_TO_ASK}")


def _misspelt(first: str, rest: list[str], names: Collection[str], is_admin: bool) -> str:
    """The command that a first word is a slip for. Empty if there is none."""
    near = difflib.get_close_matches(first, ["ask", "help", *names], cutoff=0.65)
    near.sort(key=lambda each: sorted(each) != sorted(first))  # Two letters changed places.
    if not near or first in names:
        return ""
    is_slip = is_admin and len(first) > 3 and OSA.distance(first, near[0]) == 1
    return near[0] if len(rest) < 2 or sorted(first) == sorted(near[0]) or is_slip else ""


async def _prompts(context: CommandContext, caller: Viewer) -> Reply:
    """Questions that this person's pages answer, for an assistant pane."""
    parts, asked = context.answerer.parts, ["What can you do?"]
    with suppress(NothingIndexedError):
        snapshot = await parts.search.snapshots.of((caller.reader,), parts.sources)
        asked += (await context.store.read(abilities.example_questions, snapshot)).values()
    return Reply("\n".join(f"- {literal(each)}" for each in asked), prompts=tuple(asked))


def _introduction(context: CommandContext) -> str:
    days = counted(max(round(context.settings.limits.retention / 86400), 1), "day")
    history = (
        "I also keep the answered threads of some channels that an admin has chosen, and quote "
        "them to people who can open that channel. "
    )
    return (
        "I answer questions from the company's wiki, and link to my sources. Mention me in a "
        "channel, or send me a direct message. `/footnote ask QUESTION` gives an answer that only "
        "you see. If an answer is wrong, say so. To keep a good one, tell me to remember it.\n\n"
        f"**What is stored:** your questions, my answers and your votes, with your id, for {days}. "
        "My reports never show who asked. They show a question from a direct message or "
        "a private channel only if you agree, or three people have asked it. "
        f"{history if context.sources.chats else ''}"
        "An admin can erase all that is stored about you."
    )


async def _help(context: CommandContext, is_admin: bool) -> str:
    lines = [
        f"- `{f'/footnote {name} {spec.arguments}'.strip()}`: {spec.summary}"
        for name, spec in context.commands.items()
        if await _may_use(context, spec, is_admin)
    ]
    return "\n".join([_introduction(context), "", *lines]).strip()


async def _home(context: CommandContext, is_admin: bool) -> str:
    own = [await e.load(e.at_home)(context) for e in context.commands.values() if e.at_home]
    parts = [*filter(None, own), "**How to ask**", _introduction(context)]
    if is_admin:
        parts += ["**Sources**", await context.status.describe(context.reader)]
        top = await context.gaps.report(context.audience, _GAPS_AT_HOME)
        parts += ["**Top gaps**", gaps.describe(top), "`/footnote help` lists the commands."]
    return "\n\n".join(parts)
