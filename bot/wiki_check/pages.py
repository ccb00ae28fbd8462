"""The web page of the wiki's faults."""

from collections.abc import Mapping
from functools import partial

from fastapi import Response

from bot.chat.platform import Platform
from bot.web.pages.door import Views
from bot.web.pages.paging import Page
from bot.web.pages.visit import Visit
from bot.wiki_check import commands, owners, pairs
from bot.wiki_check.findings import KINDS


def views(platforms: Mapping[str, Platform]) -> Views:
    return {
        "admin": {
            "GET /wiki-check": _list,
            "POST /wiki-check/dismiss": _dismiss,
            "POST /wiki-check/send": partial(_send, platforms),
        }
    }


async def _list(visit: Visit) -> Response:
    found = await commands.by_kind(visit.as_command())
    kind = next((each for each in KINDS if each == visit.query("kind")), KINDS[0])
    return await visit.page(
        "wiki_check/templates/findings.html",
        kind=kind,
        headings=commands.HEADINGS,
        counts={name: len(own) for name, own in found.items()},
        found=Page.of(found[kind], visit.page_number, 20),
        caution=commands.BEHIND if await pairs.is_behind(visit.services) else "",
    )


async def _dismiss(visit: Visit) -> Response:
    finding = await owners.one(visit.services, (visit.visitor.reader,), visit.typed("key"))
    return await visit.back(await commands.dismiss(visit.as_command(), finding))


async def _send(platforms: Mapping[str, Platform], visit: Visit) -> Response:
    finding = await owners.one(visit.services, (visit.visitor.reader,), visit.typed("key"))
    return await visit.back(await owners.send(visit.services, [*platforms.values()], finding))
