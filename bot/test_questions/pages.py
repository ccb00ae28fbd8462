"""The web page of the test questions."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from fastapi import Response
from sqlalchemy import Connection

from bot.answer.types import Question
from bot.answer.wording import counted
from bot.store import test_questions
from bot.store.test_questions import Case
from bot.test_questions import cases
from bot.web.pages.door import Views
from bot.web.pages.paging import Page
from bot.web.pages.visit import Visit
from bot.web.tasks import Tasks
from knowledge.access import COLLEAGUE
from knowledge.catalog import documents
from knowledge.errors import UsageError
from knowledge.text import keywords

_SUGGESTED = 20
_TO_BEGIN = 5  # Seconds.


def views(tasks: Tasks) -> Views:
    return {
        "admin": {
            "GET /tests": _show,
            "POST /tests": _add,
            "POST /tests/suggested": _add_suggested,
            "POST /tests/remove": _remove,
            "POST /tests/run": partial(_run, tasks),
        }
    }


async def _show(visit: Visit) -> Response:
    services, words = visit.services, visit.query("q")
    runs, every = await services.store.read(
        lambda db: (cases.Runs.read(db), test_questions.load(db))
    )
    found = sorted((each for each in every if keywords.holds(each.question, words)), key=_urgency)
    listed, suggested = Page.of(found, visit.page_number, 50), await _suggestions(visit)
    named = {page for each in (*listed.items, *suggested[:_SUGGESTED]) for page in each.pages}
    named |= {r.page for e in listed.items for r in (e.result, e.earlier_result) if r and r.page}
    return await visit.page(
        "test_questions/templates/tests.html",
        runs=runs,
        every=every,
        listed=listed,
        q=words,
        suggested=Page.of(suggested, 1, _SUGGESTED),
        pages=await services.store.read(
            documents.summaries, named, (visit.visitor.reader,), services.sources.with_verified
        ),
    )


def _urgency(case: Case) -> tuple[int, bool]:
    return ("worse", "better", "").index(case.change), bool(case.result and case.result.has_passed)


async def _add(visit: Visit) -> Response:
    question, context = Question(visit.typed("question")).text, visit.as_command()
    if not (name := visit.typed("page")):
        case = cases.new_case(question, "no_answer" if visit.typed("none") else "an_answer")
    elif visit.typed("none"):
        raise UsageError("Either name the page that answers it, or say that none does.")
    else:
        case = cases.new_case(question, "these_pages", [await context.readable_page(name)])
        asked = case.pages, (COLLEAGUE,), context.sources.names
        if not await context.store.read(documents.summaries, *asked):
            raise UsageError("That page is restricted, and tests use what every employee may read.")
    return await _keep(visit, [case])


async def _add_suggested(visit: Visit) -> Response:
    wanted = visit.typed("key")
    return await _keep(visit, [e for e in await _suggestions(visit) if wanted in ("", e.id)])


async def _keep(visit: Visit, new: Sequence[Case]) -> Response:
    def add(db: Connection) -> None:
        known = {each.id for each in test_questions.load(db)}
        if not known.isdisjoint(each.id for each in new):
            raise UsageError("The set has that question already. To change it, remove it first.")
        if len(known) + len(new) > cases.MOST:
            raise UsageError(f"The set may have {cases.MOST} questions. Remove some first.")
        test_questions.put(db, new)

    added = counted(len(new), "test question")
    await visit.as_command().change("tests add", added, add)
    return await visit.back(f"Added {added}.")


async def _remove(visit: Visit) -> Response:
    remove = partial(test_questions.remove, ids=[visit.typed("key")])
    await visit.as_command().change("tests remove", "", remove)
    return await visit.back("That test question is removed.")


async def _run(tasks: Tasks, visit: Visit) -> Response:
    """The page says that it is running, for as long as that is true."""
    if not (await visit.services.store.read(cases.Runs.read)).is_running:
        has_begun = asyncio.Event()
        tasks.start(cases.run(visit.services, has_begun.set))
        with suppress(TimeoutError):
            await asyncio.wait_for(has_begun.wait(), _TO_BEGIN)
    return await visit.back("")


async def _suggestions(visit: Visit) -> list[Case]:
    sources = visit.services.sources.with_verified
    return await visit.services.store.read(cases.suggestions, sources, visit.visitor.asker)
