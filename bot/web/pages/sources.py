"""The pages of the sources: how each is doing, its documents, and the buttons that sync it."""

from dataclasses import dataclass
from typing import NamedTuple

from fastapi import Response
from sqlalchemy import Connection

from bot.admin import readers, withheld
from bot.admin.commands import confirm, operate, reload
from bot.admin.reports.status import FILE_DIFFERS, SourceHealth
from bot.answer.wording import counted
from bot.web.pages.paging import Page
from bot.web.pages.visit import NotFoundError, Visit
from ingest.formats import files
from knowledge.catalog import confirmations, inventory, retirements, sources
from knowledge.catalog.inventory import Entry
from knowledge.errors import NothingIndexedError

_LISTED = 50


class WithheldPage(NamedTuple):
    path: str
    readers: str
    """Who will read it if it is confirmed, in words."""
    stamp: str


@dataclass(frozen=True)
class SourceCard:
    """How a source is doing, with only such names as the visitor may read."""

    health: SourceHealth
    is_requested: bool
    """A sync has been asked for, and has not ended."""
    missing: list[str]
    withheld: list[WithheldPage]
    withheld_for: str
    """The restrictions that those may have left."""


async def card(visit: Visit, name: str) -> SourceCard:
    reader = visit.visitor.reader
    health = await visit.services.status.health_of(name, reader)
    status = health.status

    def read(db: Connection) -> SourceCard:
        is_trusted = not status.is_withheld
        waiting = confirmations.waiting(db, name, reader)[: withheld.LISTED]
        return SourceCard(
            health,
            sources.request(db, name) is not None,
            inventory.missing_paths(db, name, reader) if status.held and is_trusted else [],
            [WithheldPage(each.path, readers.described(each.rule), each.stamp) for each in waiting],
            withheld.why(waiting),
        )

    return await visit.services.store.read(read)


async def listing(visit: Visit) -> Response:
    cards = [await card(visit, name) for name in visit.services.sources.names]
    return await visit.page("sources.html", sources=cards, file_differs=await file_notice(visit))


async def file_notice(visit: Visit) -> str:
    """Empty unless the settings file differs from the running settings."""
    return FILE_DIFFERS if await visit.services.status.live.file_differs() else ""


async def one(visit: Visit) -> Response:
    services, name, words = visit.services, _name(visit), visit.query("q")
    snapshots = services.answerer.parts.search.snapshots

    def read(db: Connection) -> tuple[Page[str], list[Entry]]:
        try:
            snapshot = snapshots.read(db, (visit.visitor.reader,), [name])
            ids = (
                inventory.readable_ids(db, name, snapshot.rule_ids, words)
                if snapshot.sources
                else []
            )
        except NothingIndexedError:
            ids = []
        page = Page.of(ids, visit.page_number, _LISTED)
        return page, inventory.entries(db, name, page.items)

    page, entries = await services.store.read(read)
    return await visit.page(
        "source.html",
        source=await card(visit, name),
        kind=services.sources[name].settings.type,
        file_differs=await file_notice(visit),
        page=page,
        entries=entries,
        q=words,
        retired=await services.store.read(retirements.load),
        readers=readers.described,
        reading=reading,
    )


async def sync(visit: Visit) -> Response:
    await operate.request_sync(visit.as_admin, [_name(visit)], confirm=False)
    return await visit.back("A sync has been asked for.")


async def confirm_removals(visit: Visit) -> Response:
    await operate.request_sync(visit.as_admin, [_name(visit)], confirm=True)
    return await visit.back("A sync has been asked for, which deletes whatever is still missing.")


async def confirm_withheld(visit: Visit) -> Response:
    stamps = set(visit.typed("pages").split())
    return await visit.back(await confirm.confirm_pages(visit.as_admin, _name(visit), stamps))


async def reload_settings(visit: Visit) -> Response:
    return await visit.back(await reload.command(visit.as_admin))


def reading(entry: Entry) -> str:
    """How a document was read, such as "PDF file, 12 passages." A wiki's own page is no file."""
    is_a_file = files.is_supported(entry.path)
    kind = f"{files.suffix(entry.path)[1:].upper()} file" if is_a_file else "Page"
    said = [f"{kind}, {counted(entry.passages, 'passage') if entry.passages else 'no text'}."]
    if entry.has_scans:
        said.append("Some of it was recognised in a scan.")
    if entry.unread:
        said.append(f"Not read: {'; '.join(entry.unread)}.")
    return " ".join(said)


def _name(visit: Visit) -> str:
    if visit.path("name") not in visit.services.sources.names:
        raise NotFoundError("No source has this name.")
    return visit.path("name")
