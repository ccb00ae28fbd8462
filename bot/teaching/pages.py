"""The web pages and forms for a gap, the glossary and retiring a page."""

from collections.abc import Mapping
from functools import partial

from fastapi import Response

from bot.admin.reports.gaps import Gap
from bot.answer.warm_up import load_models
from bot.chat.platform import Platform
from bot.store import gaps
from bot.teaching import answer_pages, telling
from bot.teaching.commands import gaps as gap_commands
from bot.teaching.commands import glossary as glossary_commands
from bot.teaching.commands import retire
from bot.web.pages.door import Views
from bot.web.pages.paging import Page
from bot.web.pages.stored_page import NO_SUCH_PAGE
from bot.web.pages.visit import NotFoundError, Visit, number
from knowledge.catalog import documents, glossary, state
from knowledge.document import PageKey
from knowledge.errors import UsageError
from knowledge.text import keywords
from knowledge.text.glossary import Entry

_STILL_OPEN = "The gap stays open, since some of its questions do not find that answer."


def views(platforms: Mapping[str, Platform]) -> Views:
    return {
        "expert": {
            **answer_pages.VIEWS,
            "GET /gaps/{key}": _show_gap,
            "POST /gaps/{key}/dismiss": _dismiss_gap,
            "POST /gaps/{key}/restore": _restore_gap,
            "POST /gaps/{key}/assign": partial(_assign_gap, platforms),
            "POST /gaps/{key}/answer": _answer_gap,
        },
        "admin": {
            "GET /glossary": _list_terms,
            "POST /glossary": _add_term,
            "POST /glossary/remove": _remove_term,
            "POST /glossary/undo": _undo_terms,
            "POST /page/retire": _retire,
            "POST /page/unretire": _unretire,
        },
    }


async def _show_gap(visit: Visit) -> Response:
    gap, context = await _gap(visit), visit.as_command()
    question = await gap_commands.open_question(context, gap.id)
    return await visit.page(
        "teaching/templates/gap.html",
        gap=gap,
        fields=answer_pages.fields_of(None) | {"question": question},
        voted_down=await gap_commands.voted_down(context, gap.id),
    )


async def _dismiss_gap(visit: Visit) -> Response:
    key = await gap_commands.dismiss(visit.as_command(), [visit.path("key")], is_dismissed=True)
    return await visit.back(
        f"Gap {key} is dismissed, also if it is asked again. “Dismissed” has it, to restore."
    )


async def _restore_gap(visit: Visit) -> Response:
    key = await gap_commands.dismiss(visit.as_command(), [visit.path("key")], is_dismissed=False)
    return await visit.back(f"Gap {key} is among the gaps again.")


async def _assign_gap(platforms: Mapping[str, Platform], visit: Visit) -> Response:
    whom, question = visit.typed("person") or "nobody", visit.typed("asked")
    if whom != "nobody" and not question:
        raise UsageError("Write the question that they are to answer.")
    key, has_chat = visit.path("key"), bool(platforms)
    said = await gap_commands.assign(visit.as_command(), key, whom, question, has_chat=has_chat)
    return await visit.go("/gaps", said)


async def _answer_gap(visit: Visit) -> Response:
    gap, context = await _gap(visit), visit.as_command()
    change, keeps_both = await answer_pages.new_answer_in(visit), bool(visit.typed("keep"))
    if keeps_both or not await gap_commands.voted_down(context, gap.id):
        as_saved = await gap_commands.for_its_readers(context, gap.id, change)
        await answer_pages.check_what_it_replaces(visit, as_saved)
    saved = await gap_commands.save_answer(context, gap.id, change, keeps_both=keeps_both)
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
    found = [each for each in known if keywords.holds(" ".join(each), wanted)]
    return await visit.page(
        "teaching/templates/glossary.html", entries=Page.of(found, visit.page_number, 100), q=wanted
    )


async def _add_term(visit: Visit) -> Response:
    entry = glossary_commands.checked_entry(visit.typed("term"), visit.typed("meaning"))
    if not await glossary_commands.add(visit.as_command(), entry):
        return await visit.back("The glossary has that already.")
    said = f"Added {glossary_commands.described([entry])}. A question with either finds both."
    return await visit.back(said)


async def _remove_term(visit: Visit) -> Response:
    entry = Entry(visit.typed("old_term"), visit.typed("old_meaning"))
    if entry not in await visit.services.store.read(glossary.load):
        raise UsageError("The glossary no longer has that entry.")
    await glossary_commands.remove(visit.as_command(), [entry])
    return await visit.back(f"Removed {glossary_commands.described([entry])}.")


async def _undo_terms(visit: Visit) -> Response:
    return await visit.back(await glossary_commands.undo(visit.as_command()))


async def _retire(visit: Visit) -> Response:
    context, instead = visit.as_command(), visit.typed("instead")
    page, new = await _page(visit), await context.readable_page(instead) if instead else None
    return await visit.back(await retire.retire_page(context, page, new))


async def _unretire(visit: Visit) -> Response:
    return await visit.back(await retire.unretire_page(visit.as_command(), await _page(visit)))


async def _page(visit: Visit) -> PageKey:
    key, services = (visit.typed("source"), visit.form.get("id", "")), visit.services
    audience = (visit.visitor.reader,)
    if not await services.store.read(documents.summaries, [key], audience, services.sources.names):
        raise NotFoundError(NO_SUCH_PAGE)
    return key
