"""The `gaps` command: page through them, and dismiss, assign or answer one."""

import uuid
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from bot.admin.commands.context import CommandContext, written
from bot.admin.reports.gaps import GapPage, standalone
from bot.answer.wording import literal
from bot.chat.platform import Reply
from bot.store import gaps, proposals
from bot.store.proposals import Proposal
from bot.teaching import forms, telling
from bot.teaching.changes import ALL_STAFF, Change
from bot.teaching.commands import COMMANDS
from bot.teaching.commands.answers import change_of
from bot.teaching.keeper import Keeper, Saved
from bot.teaching.teachers import teacher_of
from knowledge import access
from knowledge.access import COLLEAGUE, Rule
from knowledge.catalog import documents, verified
from knowledge.catalog.verified import VerifiedAnswer
from knowledge.document import VERIFIED, PageKey, digest
from knowledge.errors import UsageError


async def command(context: CommandContext) -> str | Reply:
    match context.verb:
        case "dismiss" | "restore":
            return await _dismiss(context, is_dismissed=context.verb == "dismiss")
        case "assign":
            return await _assign(context)
        case "answer":
            return await _answer(context)
    return (await listing(context)).described()


async def listing(context: CommandContext) -> GapPage:
    """For `gaps [dismissed] [PAGE]`."""
    words = [each for each in context.argument.lower().split() if each not in ("page", "list")]
    dismissed = words[:1] == ["dismissed"]
    number = " ".join(words[dismissed:]) or "1"
    if not number.isdecimal():
        raise UsageError(COMMANDS["gaps"].how("gaps"))
    page = replace(context, argument=number).number(1, 100_000)
    return await context.gaps.page(
        context.audience, page, dismissed=dismissed, is_patient=not context.platform
    )


async def dismiss(context: CommandContext, numbers: Sequence[str], *, is_dismissed: bool) -> str:
    """Dismiss gaps, or restore them. Return their numbers."""
    keys = [await _gap(context, each.strip(","), dismissed=not is_dismissed) for each in numbers]

    def change(db: Connection) -> None:
        for key in keys:
            gaps.change(db, key, is_dismissed=is_dismissed)

    listed = " ".join(map(str, keys))
    await context.change(f"gaps {'dismiss' if is_dismissed else 'restore'}", listed, change)
    return listed


async def assign(
    context: CommandContext, number: str, whom: str, question: str | None, *, has_chat: bool = True
) -> str:
    """`whom` may be "nobody". `question` is what they are asked, if not the gap's public words."""
    key = await _gap(context, number)
    person = None if whom.lower() == "nobody" else await context.someone(whom)
    if person and person.startswith("group:"):
        raise UsageError("Name one person, not a group.")
    proposal = person and await _proposal(context, key, question)
    own_id = _assignment(key)

    def change(db: Connection) -> None:
        gaps.change(db, key, assignee=person)
        proposals.close(db, own_id)
        if person and proposal:
            proposals.put(db, replace(proposal, id=own_id, invited=[person], state="assigned"))

    await context.change("gaps assign", str(key), change)
    if not person:
        return f"Gap {key} is assigned to nobody."
    said = f"Gap {key} is assigned to {written([person])}."
    if not has_chat:
        return f"{said} No chat is connected, so please tell them yourself."
    asked = " The running bot asks them for an answer, if it finds them in chat."
    return said + asked + await context.unknown([person])


async def _dismiss(context: CommandContext, *, is_dismissed: bool) -> str:
    listed = await dismiss(context, context.arguments().words or [""], is_dismissed=is_dismissed)
    if is_dismissed:
        return f"Dismissed, also if it is asked again. `gaps restore {listed}` takes that back."
    return "It is among the gaps again."


async def _assign(context: CommandContext) -> str:
    given = context.arguments("question")
    if len(given.words) != 2:
        raise UsageError("Write `gaps assign NUMBER @PERSON`, or `gaps assign NUMBER nobody`.")
    number, whom = given.words
    return await assign(context, number, whom, given.options.get("question"))


async def _answer(context: CommandContext) -> str | Reply:
    given = context.arguments("question", "by", "readers", "owner", "review")
    key, teacher = await _gap(context, "".join(given.words[:1])), await teacher_of(context)
    proposal = await _proposal(context, key, given.options.get("question"))
    if not (text := " ".join(given.words[1:])):
        if not context.platform:
            raise UsageError('Write `gaps answer NUMBER "ANSWER" --by EMAIL`.')
        await context.store.write(proposals.put, proposal)
        wrong = await voted_down(context, key)
        return forms.to_save(proposal, wrong.id if wrong else "")
    options = {**given.options, "question": proposal.question, "answer": text}
    saved = await save_answer(context, key, await change_of(context, teacher, options))
    return f"The question is {literal(saved.answer.question)}. {telling.saved(saved)}"


async def _gap(context: CommandContext, word: str, *, dismissed: bool = False) -> int:
    listed = await context.store.read(
        gaps.ranked, None, only_public=False, dismissed=dismissed, own=context.own
    )
    if key := next((each.id for each in listed if str(each.id) == word.removeprefix("#")), None):
        return key
    where = "gaps dismissed" if dismissed else "gaps"
    raise UsageError(f"Give a gap's number, as `{where}` shows it.")


async def open_question(context: CommandContext, gap: int) -> str:
    """In words that may be shown to all staff: public ones, or the teacher's own. Else empty."""

    def read(db: Connection) -> str:
        for each in gaps.misses(db, gap, own=context.own):
            if each.privacy == "public" or each.asker == context.own:
                return standalone(
                    db, each, (COLLEAGUE,), context.sources.with_verified, context.own
                )
        return ""

    return await context.store.read(read)


async def _proposal(context: CommandContext, gap: int, worded: str | None) -> Proposal:
    if not (question := worded or await open_question(context, gap)):
        raise UsageError(
            "That was only asked in private, so I won't pass on its words. "
            'Put it in your own, with --question "QUESTION".'
        )
    sender = context.message.sender if context.message else ""
    readers, pages = await context.store.read(_limits, gap, context.sources.names)
    miss = next(iter(await context.store.read(_given_verified_answers, gap)), None)
    return Proposal(uuid.uuid4().hex, sender, "", question, "", readers, pages, miss=miss)


async def voted_down(context: CommandContext, gap: int) -> VerifiedAnswer | None:
    """The verified answer that the gap came from, if there is one that the teacher may read."""
    keeper, teacher = Keeper.of(context), await teacher_of(context)
    for key in (await context.store.read(_given_verified_answers, gap)).values():
        if found := await keeper.readable(teacher, key):
            return found[0]
    return None


async def for_its_readers(context: CommandContext, gap: int, change: Change) -> Change:
    """Keep a gap's answer to the readers of the wrong ones, unless it names its own."""
    readers, pages = await context.store.read(_limits, gap, context.sources.names)
    narrow = None if readers == ALL_STAFF else readers
    return replace(change, readers=change.readers or narrow, origins=pages)


async def save_answer(
    context: CommandContext, gap: int, change: Change, *, keeps_both: bool = False
) -> Saved:
    """It takes the place of the verified answer that was voted down, if one was."""
    keeper, teacher = Keeper.of(context), await teacher_of(context)
    change = await for_its_readers(context, gap, change)
    if not keeps_both and (wrong := await voted_down(context, gap)):
        verifier = change.verified_by or teacher.own_address
        return await keeper.edit(teacher, wrong.id, replace(change, verified_by=verifier))
    return await keeper.add_one(teacher, change)


def _given_verified_answers(db: Connection, gap: int) -> dict[str, str]:
    """By the id of each miss that was surely answered with one, that verified answer's id."""
    return {
        miss.id: use.document
        for miss in gaps.misses(db, gap)
        for use in miss.used("cited")[:1]
        if miss.status == "answered" and use.source == VERIFIED
    }


def _limits(db: Connection, gap: int, sources: Sequence[str]) -> tuple[Rule, list[PageKey]]:
    """The readers of the verified answers that were voted down, and the restricted pages."""
    wrong = (each for each in gaps.misses(db, gap, None) if each.status == "answered")
    used = {page for each in wrong for page in each.rests_on}
    answers = verified.load(db, [key for source, key in used if source == VERIFIED])
    narrow = [each.readers for each in answers if not access.allows(each.readers, (COLLEAGUE,))]
    stored = documents.summaries(db, used, None, sources)
    restricted = stored.keys() - documents.summaries(db, used, (COLLEAGUE,), sources).keys()
    return frozenset[frozenset[str]]().union(*narrow) or ALL_STAFF, sorted(restricted)


def _assignment(gap: int) -> str:
    """A gap has one proposal for its assignee, so that whoever had it before loses it."""
    return digest("assignment", gap)
