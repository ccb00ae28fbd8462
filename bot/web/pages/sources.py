"""The pages of the sources: how each is doing, its documents, and the buttons that sync it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from fastapi import Response
from sqlalchemy import Connection

from bot.admin import readers, withheld
from bot.admin.commands import confirm, operate
from bot.admin.reports.status import FILE_DIFFERS, SourceHealth, describe_counts
from bot.answer.wording import counted
from bot.web.pages.door import Views
from bot.web.pages.paging import Page
from bot.web.pages.visit import NotFoundError, Visit
from ingest.formats import files
from ingest.sources.settings import account_principal
from knowledge.access import Rule
from knowledge.catalog import confirmations, grants, inventory, retirements, sources
from knowledge.catalog.inventory import Entry
from knowledge.errors import NothingIndexedError
from knowledge.text import keywords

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

    @property
    def last_changes(self) -> str:
        """What the last sync did, as a sentence. Empty if none has ended well."""
        status = self.health.status
        if status.error or not status.synced_at:
            return ""
        changes = {
            key: n for key in ("added", "changed", "removed") if (n := status.counts.get(key))
        }
        return f"In the last sync: {describe_counts(changes) or 'nothing changed'}."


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
    only_retired = visit.query("only") == "retired"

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
        if only_retired:
            retired = retirements.load(db)
            ids = [key for key in ids if (name, key) in retired]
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
        only="retired" if only_retired else "",
        readers=await readers_in(visit, name),
        reading=reading,
    )


async def unread_files(visit: Visit) -> Response:
    """All that failed, and all that gave no text or not all of it."""
    name, words, services = _name(visit), visit.query("q"), visit.services
    status, reader = await services.store.read(sources.status, name), visit.visitor.reader
    lines = await services.status.failed_files(name, status, reader)
    lines += await services.status.shortfalls(name, status, reader)
    return await visit.page(
        "unread_files.html",
        name=name,
        q=words,
        lines=Page.of([e for e in lines if keywords.holds(e, words)], visit.page_number, _LISTED),
        hidden=len(status.failures) + len(status.shortfalls) - len(lines),
    )


async def sync(visit: Visit, *, confirm: bool = False) -> Response:
    """The source's card says that it waits, for as long as that is true."""
    await operate.request_sync(visit.as_command(), [_name(visit)], confirm=confirm)
    return await visit.back("")


async def pause(visit: Visit) -> Response:
    await operate.pause(visit.as_command(_name(visit)))
    return await visit.back("")


async def resume(visit: Visit) -> Response:
    await operate.resume(visit.as_command(_name(visit)))
    return await visit.back("")


async def confirm_withheld(visit: Visit) -> Response:
    stamps = set(visit.typed("pages").split())
    return await visit.back(await confirm.confirm_pages(visit.as_command(), _name(visit), stamps))


async def readers_in(visit: Visit, source: str) -> Callable[[Rule], str]:
    """Puts a rule into words. It names a wiki's accounts by their people, and not by their ids."""
    accounts = await visit.services.store.read(grants.stored_accounts, source)
    people = {
        account_principal(source, key): each.email or each.name for key, each in accounts.items()
    }
    return partial(readers.described, people={key: name for key, name in people.items() if name})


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


VIEWS: Views = {
    "admin": {
        "GET /sources": listing,
        "GET /sources/{name}": one,
        "GET /sources/{name}/files": unread_files,
        "POST /sources/{name}/sync": sync,
        "POST /sources/{name}/confirm-removals": partial(sync, confirm=True),
        "POST /sources/{name}/confirm": confirm_withheld,
        "POST /sources/{name}/pause": pause,
        "POST /sources/{name}/resume": resume,
    }
}
