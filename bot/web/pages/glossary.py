"""The page of the glossary."""

from fastapi import Response

from bot.admin.commands import glossary as commands
from bot.web.pages.paging import Page
from bot.web.pages.visit import Visit
from knowledge.catalog import glossary
from knowledge.errors import UsageError
from knowledge.text.glossary import Entry


async def listing(visit: Visit) -> Response:
    wanted, known = visit.query("q"), await visit.services.store.read(glossary.load)
    found = [each for each in known if wanted.casefold() in " ".join(each).casefold()]
    return await visit.page(
        "glossary.html", entries=Page.of(found, visit.page_number, 100), q=wanted
    )


async def add(visit: Visit) -> Response:
    entry = commands.checked_entry(visit.typed("term"), visit.typed("meaning"))
    if not await commands.add(visit.as_admin, entry):
        return await visit.back("The glossary has that already.")
    said = f"Added {commands.described([entry])}. A question with either finds both."
    return await visit.back(said)


async def remove(visit: Visit) -> Response:
    entry = Entry(visit.typed("old_term"), visit.typed("old_meaning"))
    if entry not in await visit.services.store.read(glossary.load):
        raise UsageError("The glossary no longer has that entry.")
    await commands.remove(visit.as_admin, [entry])
    return await visit.back(f"Removed {commands.described([entry])}.")


async def undo(visit: Visit) -> Response:
    return await visit.back(await commands.undo(visit.as_admin))
