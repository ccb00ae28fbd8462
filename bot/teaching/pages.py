"""The web pages and forms for verified answers, a gap, the glossary and retiring a page."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from fastapi import Response

from bot.admin.reports.gaps import Gap
from bot.answer.warm_up import load_models
from bot.answer.wording import standing
from bot.chat.platform import Platform
from bot.store import gaps
from bot.teaching import telling
from bot.teaching.commands import gaps as gap_commands
from bot.teaching.commands import glossary as glossary_commands
from bot.teaching.commands import retire
from bot.teaching.commands.answers import change_of
from bot.teaching.keeper import Change, Keeper
from bot.teaching.teachers import Teacher, teacher_of
from bot.web.pages.door import View, Views
from bot.web.pages.paging import Page
from bot.web.pages.stored_page import NO_SUCH_PAGE
from bot.web.pages.visit import NotFoundError, Visit, number
from knowledge.catalog import documents, glossary, state
from knowledge.catalog.verified import VerifiedAnswer
from knowledge.document import PageKey
from knowledge.errors import UsageError
from knowledge.text.glossary import Entry

_STILL_OPEN = "The gap stays open, since some of its questions do not find that answer."
_WORDS: dict[str, Any] = {
    "standing": standing,
    "readers_of": telling.readers_of,
    "upkeep": telling.upkeep,
}


def views(platforms: Mapping[str, Platform]) -> Views:
    pages: dict[str, View] = {
        "/answers": _list_answers,
        "/answers/new": _blank_answer,
        "/answers/{key}": _show_answer,
        "/gaps/{key}": _show_gap,
        "/glossary": _list_terms,
    }
    forms: dict[str, View] = {
        "/answers": _add_answer,
        "/answers/{key}": _edit_answer,
        "/answers/{key}/confirm": _confirm_answer,
        "/answers/{key}/remove": _remove_answer,
        "/gaps/{key}/dismiss": _dismiss_gap,
        "/gaps/{key}/restore": _restore_gap,
        "/gaps/{key}/assign": partial(_assign_gap, platforms),
        "/gaps/{key}/answer": _answer_gap,
        "/glossary": _add_term,
        "/glossary/remove": _remove_term,
        "/glossary/undo": _undo_terms,
        "/page/retire": _retire,
        "/page/unretire": _unretire,
    }
    return Views(pages, {"admin": forms})


async def _list_answers(visit: Visit) -> Response:
    wanted = visit.query("q").casefold().split()
    found = [
        each
        for each in reversed(await _readable(visit))
        if all(word in f"{each.question} {each.text}".casefold() for word in wanted)
    ]
    answers = Page.of(found, visit.page_number, 20)
    return await visit.page(
        "teaching/templates/verified.html", answers=answers, q=visit.query("q"), **_WORDS
    )


async def _blank_answer(visit: Visit) -> Response:
    return await visit.page("teaching/templates/verified_form.html", answer=None)


async def _show_answer(visit: Visit) -> Response:
    if not (found := await _readable(visit, visit.path("key"))):
        raise NotFoundError("No verified answer that you may read has this number.")
    return await visit.page("teaching/templates/verified_form.html", answer=found[0], **_WORDS)


async def _add_answer(visit: Visit) -> Response:
    teacher = await teacher_of(visit.as_admin)
    saved = await Keeper.of(visit.services).add_one(teacher, await _change_in(visit, teacher))
    return await visit.go("/answers", telling.saved(saved))


async def _edit_answer(visit: Visit) -> Response:
    teacher, key = await teacher_of(visit.as_admin), visit.path("key")
    saved = await Keeper.of(visit.services).edit(teacher, key, await _change_in(visit, teacher))
    return await visit.go("/answers", telling.saved(saved))


async def _confirm_answer(visit: Visit) -> Response:
    teacher = await teacher_of(visit.as_admin)
    saved = await Keeper.of(visit.services).edit(teacher, visit.path("key"), Change())
    return await visit.back(telling.saved(saved))


async def _remove_answer(visit: Visit) -> Response:
    teacher = await teacher_of(visit.as_admin)
    gone = await Keeper.of(visit.services).remove(teacher, visit.path("key"))
    said = f"Verified answer {gone.id} is removed, and its replies are withdrawn."
    return await visit.go("/answers", said)


async def _change_in(visit: Visit, teacher: Teacher) -> Change:
    """What the form says. An empty box for the readers, the owner or the date leaves that as is."""
    if not visit.typed("by"):
        raise UsageError("Give the e-mail address of whoever vouches for it.")
    names = "question", "answer", "by", "readers", "owner", "review"
    return await change_of(visit.as_admin, teacher, {name: visit.typed(name) for name in names})


async def _readable(visit: Visit, key: str | None = None) -> list[VerifiedAnswer]:
    return await Keeper.of(visit.services).readable(Teacher("", reader=visit.visitor.reader), key)


async def _show_gap(visit: Visit) -> Response:
    gap, own = await _gap(visit), visit.visitor.asker
    # Others will see its question, so only public words and the admin's own are offered.
    misses = await visit.services.store.read(gaps.misses, gap.id, own=own)
    offered = (each.question for each in misses if each.privacy == "public" or each.asker == own)
    return await visit.page("teaching/templates/gap.html", gap=gap, question=next(offered, ""))


async def _dismiss_gap(visit: Visit) -> Response:
    key = await gap_commands.dismiss(visit.as_admin, [visit.path("key")], is_dismissed=True)
    return await visit.back(
        f"Gap {key} is dismissed, also if it is asked again. “Dismissed” has it, to restore."
    )


async def _restore_gap(visit: Visit) -> Response:
    key = await gap_commands.dismiss(visit.as_admin, [visit.path("key")], is_dismissed=False)
    return await visit.back(f"Gap {key} is among the gaps again.")


async def _assign_gap(platforms: Mapping[str, Platform], visit: Visit) -> Response:
    whom, question = visit.typed("person") or "nobody", visit.typed("asked")
    if whom != "nobody" and not question:
        raise UsageError("Write the question that they are to answer.")
    key, has_chat = visit.path("key"), bool(platforms)
    said = await gap_commands.assign(visit.as_admin, key, whom, question, has_chat=has_chat)
    return await visit.go("/gaps", said)


async def _answer_gap(visit: Visit) -> Response:
    gap, context = await _gap(visit), visit.as_admin
    teacher = await teacher_of(context)
    change = await gap_commands.for_its_readers(context, gap.id, await _change_in(visit, teacher))
    saved = await Keeper.of(context).add_one(teacher, change)
    await load_models(context.answerer.parts)  # The first verified answer needs one more.
    await context.gaps.grouper.check(gap.id, (await context.store.read(state.get)).generation)
    is_open = await context.store.read(gaps.misses, gap.id, 1)
    outcome = _STILL_OPEN if is_open else f"That closes gap {gap.id}."
    return await visit.go("/gaps", f"{telling.saved(saved)} {outcome}")


async def _gap(visit: Visit) -> Gap:
    key, visitor = number(visit.path("key")) or 0, visit.visitor
    read_one = visit.services.gaps.read_one
    if gap := await visit.services.store.read(read_one, (visitor.reader,), key, visitor.asker):
        return gap
    raise NotFoundError("No open gap has this number. It may have been closed or dismissed.")


async def _list_terms(visit: Visit) -> Response:
    wanted, known = visit.query("q"), await visit.services.store.read(glossary.load)
    found = [each for each in known if wanted.casefold() in " ".join(each).casefold()]
    return await visit.page(
        "teaching/templates/glossary.html", entries=Page.of(found, visit.page_number, 100), q=wanted
    )


async def _add_term(visit: Visit) -> Response:
    entry = glossary_commands.checked_entry(visit.typed("term"), visit.typed("meaning"))
    if not await glossary_commands.add(visit.as_admin, entry):
        return await visit.back("The glossary has that already.")
    said = f"Added {glossary_commands.described([entry])}. A question with either finds both."
    return await visit.back(said)


async def _remove_term(visit: Visit) -> Response:
    entry = Entry(visit.typed("old_term"), visit.typed("old_meaning"))
    if entry not in await visit.services.store.read(glossary.load):
        raise UsageError("The glossary no longer has that entry.")
    await glossary_commands.remove(visit.as_admin, [entry])
    return await visit.back(f"Removed {glossary_commands.described([entry])}.")


async def _undo_terms(visit: Visit) -> Response:
    return await visit.back(await glossary_commands.undo(visit.as_admin))


async def _retire(visit: Visit) -> Response:
    context, instead = visit.as_admin, visit.typed("instead")
    page, new = await _page(visit), await context.readable_page(instead) if instead else None
    return await visit.back(await retire.retire_page(context, page, new))


async def _unretire(visit: Visit) -> Response:
    return await visit.back(await retire.unretire_page(visit.as_admin, await _page(visit)))


async def _page(visit: Visit) -> PageKey:
    key, services = (visit.typed("source"), visit.form.get("id", "")), visit.services
    audience = (visit.visitor.reader,)
    if not await services.store.read(documents.summaries, [key], audience, services.sources.names):
        raise NotFoundError(NO_SUCH_PAGE)
    return key
