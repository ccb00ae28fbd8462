"""The pages of the traces."""

from fastapi import Response

from bot.admin.reports import traces as reports
from bot.answer.log import AnswerLog
from bot.store import disclosure, traces
from bot.web.pages.visit import NotFoundError, Visit, number

_LISTED = 50


async def listing(visit: Visit) -> Response:
    store, own, page = visit.services.store, visit.visitor.asker, visit.page_number
    only = visit.query("only") if visit.query("only") in traces.FILTERS else ""
    wanted = traces.Wanted(visit.query("q"), only, number(visit.query("gap")))
    found = await store.read(traces.find, wanted, own, (page - 1) * _LISTED, _LISTED + 1)
    return await visit.page(
        "traces.html",
        records=found[:_LISTED],
        page=page,
        has_more=len(found) > _LISTED,
        wanted=wanted,
        filters=list(traces.FILTERS),
        # Of all questions. A count of those that match a search would tell what they say.
        hidden=await store.read(disclosure.hidden, own),
    )


async def one(log: AnswerLog, visit: Visit) -> Response:
    visitor = visit.visitor
    if not (found := await reports.one(log, visitor.reader, visit.path("key"), visitor.asker)):
        raise NotFoundError("No trace that you may see has this id.")
    return await visit.page("trace.html", found=found)
