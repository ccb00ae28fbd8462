"""The list of the gaps, which the Ask page and the dashboard keep fresh too."""

import asyncio
from dataclasses import dataclass, field

from fastapi import Response

from bot.admin.reports.gaps import SHOWN, GapPage
from bot.admin.services import AdminServices
from bot.store import gaps
from bot.web.pages.visit import Visit
from bot.web.tasks import Tasks

_PATIENCE = 0.4  # Seconds for which a page waits for the newest misses to be grouped.


@dataclass(frozen=True)
class GapPages:
    """A visitor's own questions count among their gaps, although they are private."""

    services: AdminServices
    tasks: Tasks
    _freshening: dict[str, asyncio.Task[None]] = field(default_factory=dict)

    def freshen(self, own: str, page: int = 1) -> None:
        """Bring a page of one asker's gaps up to date. That can take longer than a page may."""
        running = self._freshening.get(own)
        if not running or running.done():
            work = self.services.gaps.freshen(SHOWN, None, own, (page - 1) * SHOWN)
            self._freshening[own] = self.tasks.start(work)

    async def read(
        self, visit: Visit, page: int = 1, *, dismissed: bool = False, size: int = SHOWN
    ) -> GapPage:
        """The given page, or else the last one. Its gaps are checked again only afterwards."""
        audience, own = (visit.visitor.reader,), visit.visitor.asker
        if (running := self._freshening.get(own)) and await self.has_ungrouped():
            await asyncio.wait([running], timeout=_PATIENCE)
        read_page = self.services.gaps.read_page
        found = await self.services.store.read(
            read_page, audience, page, dismissed=dismissed, own=own, size=size
        )
        self.freshen(own, found.page)
        return found

    async def has_ungrouped(self) -> bool:
        return bool(await self.services.store.read(gaps.ungrouped, 1))

    async def listing(self, visit: Visit) -> Response:
        found = await self.read(visit, visit.page_number, dismissed=bool(visit.query("dismissed")))
        is_behind = await self.has_ungrouped()
        return await visit.page("gaps.html", gaps=found, is_behind=is_behind)
