"""The `glossary` command."""

import asyncio
from collections.abc import Sequence

from sqlalchemy import Connection

from bot.admin.commands.context import CommandContext
from bot.answer.wording import counted, literal
from bot.store import audit
from bot.teaching import files
from bot.teaching.commands import COMMANDS
from knowledge.catalog import glossary
from knowledge.errors import UsageError
from knowledge.text import keywords
from knowledge.text.glossary import Entry
from knowledge.text.markup import storable

_LONGEST_TERM, _LONGEST_MEANING = 60, 200
_LISTED_IN_CHAT = 100
_COLUMNS = {
    "term": ("term", "acronym", "abbreviation", "word"),
    "meaning": ("meaning", "definition", "stands_for", "expansion", "description"),
}
_UNDO = "`glossary undo` takes that back."


async def command(context: CommandContext) -> str:
    known = await context.store.read(glossary.load)
    match context.verb:
        case "" | "list":
            return _list(context, known)
        case "add":
            if not await add(context, entry := _typed(context.arguments().words)):
                return "The glossary has that already."
            return f"Added {described([entry])}. A question with either finds both. {_UNDO}"
        case "remove":
            words = " ".join(context.arguments().words).casefold()
            gone = [each for each in known if words in (_folded(each)[0], " ".join(_folded(each)))]
            if not gone:
                raise UsageError(f"The glossary has no term {literal(words)}. See `glossary list`.")
            await remove(context, gone)
            return f"Removed {described(gone)}. {_UNDO}"
        case "import":
            given = await asyncio.to_thread(_entries_in, (await context.table())[0])
            had = set(map(_folded, known))
            if not (new := [each for folded, each in given.items() if folded not in had]):
                return "The glossary has all of those already."
            await _change(context, "import", new, [])
            return f"Added {counted(len(new), 'term')}. {_UNDO}"
        case "undo":
            return await undo(context)
    raise UsageError(COMMANDS["glossary"].how("glossary"))


async def add(context: CommandContext, entry: Entry) -> bool:
    """False if the glossary has it already."""
    if _folded(entry) in map(_folded, await context.store.read(glossary.load)):
        return False
    await _change(context, "add", [entry], [])
    return True


async def remove(context: CommandContext, entries: Sequence[Entry]) -> None:
    await _change(context, "remove", [], entries)


async def undo(context: CommandContext) -> str:
    """Take back the last change, and say what that was."""
    return await context.store.write_with_corpus(_undo, context.actor)


def _list(context: CommandContext, known: Sequence[Entry]) -> str:
    wanted = " ".join(context.arguments().words)
    found = [each for each in known if keywords.holds(" ".join(each), wanted)]
    shown = found[:_LISTED_IN_CHAT] if context.platform else found
    lines = [f"- {literal(term)}: {literal(meaning)}" for term, meaning in shown]
    if len(shown) < len(found):
        lines.append(f"\nThese are the first of {len(found):,}. Add a word to find others.")
    return "\n".join(lines) or "The glossary has no such entries."


async def _change(
    context: CommandContext, verb: str, added: Sequence[Entry], removed: Sequence[Entry]
) -> None:
    subject = described([*added, *removed]).replace("`", "")
    await context.change(
        f"glossary {verb}", subject, lambda db: glossary.change(db, added, removed)
    )


def _undo(db: Connection, actor: str) -> str:
    if not (undone := glossary.undo(db)):
        raise UsageError("There is no change to the glossary left to undo.")
    added, removed = undone
    said = f"Put back {described(added)}." if added else f"Removed {described(removed)}."
    audit.add(db, actor, "glossary undo", said.replace("`", ""))
    return said


def _typed(words: list[str]) -> Entry:
    """Without quotes, the term ends at "=", or else is a first word that has a capital."""
    at = words.index("=") if "=" in words else 1
    if (
        "=" not in words
        and words[2:]
        and (words[0].islower() or words[-1].isupper() > words[0].isupper())
    ):
        raise UsageError(
            "I can't tell where the term ends. Put it and its meaning in double quotes."
        )
    return checked_entry(" ".join(words[:at]), " ".join(each for each in words[at:] if each != "="))


def _entries_in(data: bytes) -> dict[Entry, Entry]:
    """By their form in lower case."""
    found = {}
    for line, cells in files.rows(data, _COLUMNS, needed=list(_COLUMNS)):
        try:
            entry = checked_entry(cells["term"], cells["meaning"])
        except UsageError as error:
            raise UsageError(f"Line {line}: {error} Nothing was imported.") from None
        found[_folded(entry)] = entry
    return found


def checked_entry(term: str, meaning: str) -> Entry:
    """Raise UsageError for one that is empty, too long or of no use in a search."""
    entry = Entry(*(" ".join(storable(each).split()).rstrip(":") for each in (term, meaning)))
    if not (entry.term and entry.meaning):
        raise UsageError("It needs a term and its meaning, such as `PTO` and `paid time off`.")
    for text, limit in zip(entry, (_LONGEST_TERM, _LONGEST_MEANING), strict=True):
        if len(text) > limit:
            raise UsageError(f"{literal(text, 40)} is longer than {limit} characters.")
        if not keywords.terms(text):
            raise UsageError(f"{literal(text)} is too common to search for. Is it in capitals?")
    return entry


def _folded(entry: Entry) -> Entry:
    return Entry(entry.term.casefold(), entry.meaning.casefold())


def described(entries: Sequence[Entry]) -> str:
    if len(entries) > 3:
        return counted(len(entries), "term")
    return ", ".join(f"{literal(term)} = {literal(meaning)}" for term, meaning in entries)
