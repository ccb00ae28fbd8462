"""A month's report, as a page that prints well and as CSV."""

import re

from fastapi import Response

from bot.monthly import report
from bot.monthly.report import Report
from bot.web.pages.door import Views
from bot.web.pages.visit import Visit
from bot.web.rendering import HEADERS
from knowledge.errors import UsageError


def views() -> Views:
    return {"admin": {"GET /report": _show, "GET /report.csv": _download}}


async def _read(visit: Visit) -> tuple[Report, float]:
    services = visit.services
    given = visit.query("minutes") or f"{services.settings.prices.minutes_saved:g}"
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]+)?", given):
        raise UsageError("Give the minutes as a number, such as 5 or 2.5.")
    asked = services.settings, services.sources.with_verified, visit.query("month"), float(given)
    return await services.store.read(report.read, *asked), float(given)


async def _show(visit: Visit) -> Response:
    found, minutes = await _read(visit)
    return await visit.page("monthly/templates/report.html", report=found, minutes=f"{minutes:g}")


async def _download(visit: Visit) -> Response:
    found, _ = await _read(visit)
    headers = HEADERS | {
        "Content-Disposition": f'attachment; filename="footnote-{found.month}.csv"'
    }
    return Response(report.as_csv(found).encode("utf-8-sig"), 200, headers, "text/csv")
