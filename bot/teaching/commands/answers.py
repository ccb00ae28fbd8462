"""The `answers` command, for verified answers. Experts may use it as well as admins."""

import asyncio
from pathlib import Path
from typing import Any

from bot.admin.commands.context import CommandContext
from bot.answer.wording import counted, literal
from bot.chat.platform import Reply
from bot.teaching import files, forms, gathering, telling
from bot.teaching.changes import Change
from bot.teaching.commands import COMMANDS
from bot.teaching.keeper import Keeper
from bot.teaching.teachers import Teacher, teacher_of
from ingest.formats import writing
from knowledge import access
from knowledge.access import ANYONE, COLLEAGUE, STRANGER
from knowledge.errors import UsageError
from knowledge.text import keywords

_OPTIONS = ("by", "readers", "owner", "review")
_LISTED_IN_CHAT = 15
_EXPORTED_IN_CHAT = 10_000  # In characters.


async def command(context: CommandContext) -> str | Reply:
    teacher = await teacher_of(context)
    match context.verb:
        case "" | "list":
            return await _list(context, teacher)
        case "add":
            return await _add(context, teacher)
        case "edit" | "confirm":
            return await _edit(context, teacher)
        case "remove":
            gone = await Keeper.of(context).remove(teacher, _number(context.arguments().words))
            return f"Verified answer {gone.id} is removed, and its replies are withdrawn."
        case "import":
            return await _import(context, teacher)
        case "export":
            return await _export(context, teacher)
    raise UsageError(COMMANDS["answers"].how("answers"))


async def is_from_an_expert(context: CommandContext) -> bool:
    return (await teacher_of(context)).is_expert


async def change_of(context: CommandContext, teacher: Teacher, options: dict[str, str]) -> Change:
    """What the options say. Only an admin may name another person as the verifier."""

    async def unmentioned(given: str) -> str:
        return await context.someone(given) if given.startswith("@") else given

    readers, text = None, options.get("answer")
    if named := options.get("readers"):
        readers = files.readers_in(
            ",".join([await unmentioned(e.strip()) for e in named.split(",")])
        )
    if text and context.platform:
        text = await gathering.with_names(context.platform, text)
    change = Change(
        options.get("question"),
        text,
        readers,
        readers is not None,
        files.address_in(await unmentioned(options.get("by", ""))),
        files.address_in(await unmentioned(options.get("owner", ""))),
        files.date_in(options.get("review", "")),
    )
    _check(context, teacher, change)
    return change


async def _add(context: CommandContext, teacher: Teacher) -> str:
    given = context.arguments(*_OPTIONS)
    if len(given.words) != 2:
        raise UsageError('Write `answers add "QUESTION" "ANSWER"`, each in its own double quotes.')
    options = {**given.options, "question": given.words[0], "answer": given.words[1]}
    change = await change_of(context, teacher, options)
    return telling.saved(await Keeper.of(context).add_one(teacher, change))


async def _edit(context: CommandContext, teacher: Teacher) -> str | Reply:
    given = context.arguments(*_OPTIONS, "question", "answer")
    key, options = _number(given.words[:1]), dict(given.options)
    if context.verb == "confirm":
        _number(given.words)
    if len(given.words) > 1 + ("answer" not in options):
        raise UsageError('Write `answers edit NUMBER "ANSWER"`, with the answer in double quotes.')
    if given.words[1:]:
        options["answer"] = given.words[1]
    if context.verb == "edit" and not options:
        if context.platform:
            return forms.to_review(await Keeper.of(context).one(teacher, key))
        raise UsageError(COMMANDS["answers"].how("answers"))
    change = await change_of(context, teacher, options)
    return telling.saved(await Keeper.of(context).edit(teacher, key, change))


async def _list(context: CommandContext, teacher: Teacher) -> str:
    wanted = set(keywords.terms(" ".join(context.arguments().words)))
    found = [
        each
        for each in await Keeper.of(context).readable(teacher)
        if wanted <= set(keywords.terms(f"{each.question} {each.text}"))
    ]
    shown = found[-_LISTED_IN_CHAT:] if context.platform else found
    lines = list(map(telling.listed, shown))
    if len(shown) < len(found):
        lines.append(f"\nThese are the newest of {len(found):,}. Add words to find others.")
    return "\n".join(lines) or "No verified answers."


async def _import(context: CommandContext, teacher: Teacher) -> str:
    data, options = await context.table(*_OPTIONS)
    defaults = await change_of(context, teacher, options)
    changes = await asyncio.to_thread(files.changes_in, data, defaults)
    for each in changes:
        _check(context, teacher, each)
    saved = await Keeper.of(context).add(teacher, changes)
    new = sum(each.is_new for each in saved)
    said = f"Imported {counted(len(saved), 'answer')}: {new:,} new, {len(saved) - new:,} updated."
    if narrowed := [each.answer.id for each in saved if each.answer.is_narrowed]:
        said += f" These are only for the readers of a page that they quote: {', '.join(narrowed)}."
    return said


async def _export(context: CommandContext, teacher: Teacher) -> str:
    """A wiki's page has one set of readers, so the page holds only what all of those may read."""
    given = context.arguments("readers")
    named = frozenset[str]().union(
        *(await change_of(context, teacher, given.options)).readers or ()
    )
    readers = tuple(STRANGER if each == ANYONE else COLLEAGUE | {each} for each in named)
    every = await Keeper.of(context).readable(teacher)
    chosen = [
        e for e in every if access.allows(e.rule, readers or (COLLEAGUE,)) and not e.is_hidden
    ]
    page, left = files.as_markdown(chosen), len(every) - len(chosen)
    note = f"Left out {counted(left, 'answer')} with other readers. See --readers." if left else ""
    if context.platform:
        if len(page) > _EXPORTED_IN_CHAT:
            raise UsageError("They are too many for a message. Run `footnote answers export FILE`.")
        return f"{writing.joined(writing.code_block(page))}\n\n{note}".strip()
    if not given.words:
        return f"{page}\n<!-- {note} -->" if note else page
    file = Path(" ".join(given.words))
    try:
        await asyncio.to_thread(file.write_text, page, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"{file} cannot be written ({error.strerror}).") from error
    return f"Wrote {counted(len(chosen), 'answer')} to {literal(str(file))}. {note}".strip()


def _check(context: CommandContext, teacher: Teacher, change: Change) -> None:
    for name in frozenset[str]().union(*change.readers or ()):
        is_own_group = name.startswith("group:") and "/" not in name  # Or else it is a platform's.
        if is_own_group and not context.people.directory.has_group(name):
            raise UsageError(f"{literal(name)} is not in [groups] or the directory.")
    if not teacher.is_admin and change.verified_by not in (None, teacher.email):
        raise UsageError("Only an admin can save an answer in another person's name.")


def _number(words: list[str]) -> str:
    if len(words) != 1:
        raise UsageError("Give one answer's number, as `answers list` shows it.")
    return words[0]


async def as_json(context: CommandContext) -> dict[str, Any]:
    found = await Keeper.of(context).readable(await teacher_of(context))
    return {"answers": list(map(telling.as_json, found))}
