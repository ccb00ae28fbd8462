"""A page as Footnote has stored it, for a citation that has no address in a wiki."""

from dataclasses import dataclass

from fastapi import Response
from sqlalchemy import Connection

from bot.web.pages.paging import Page
from bot.web.pages.sources import readers_in, reading
from bot.web.pages.visit import NotFoundError, Visit
from knowledge.catalog import documents, inventory, passages
from knowledge.catalog.documents import PageSummary
from knowledge.catalog.inventory import Entry
from knowledge.document import VERIFIED, Hit

_PASSAGES = 100
_ALL = 10**9
NO_SUCH_PAGE = "There is no such page, or you may not read it."


@dataclass(frozen=True)
class StoredPage:
    """Some of a page's passages, which have been checked for the visitor."""

    summary: PageSummary
    entry: Entry
    part: Page[str]
    hits: list[Hit]
    is_retired: bool
    successor: PageSummary | None
    has_marked: bool


async def show(visit: Visit) -> Response:
    source, given, marked = map(visit.query, ("source", "id", "passage"))
    audience, names = (visit.visitor.reader,), visit.services.sources.with_verified

    def read(db: Connection) -> StoredPage:
        meant = [(source, each) for each in _files_behind(given)]
        found = documents.summaries(db, meant, audience, names)
        if not (key := next((each for each in meant if each in found), None)):
            raise NotFoundError(NO_SUCH_PAGE)
        summary = found[key]
        snapshot = visit.services.answerer.parts.search.snapshots.read(db, audience, names)
        ids, retired = passages.ids_of(db, key, _ALL), snapshot.steering.retired
        number = ids.index(marked) // _PASSAGES + 1 if marked in ids else visit.page_number
        part = Page.of(ids, number, _PASSAGES)
        # Not through the scope, which leaves out retired pages.
        readable = passages.readable(db, part.items, snapshot.rule_ids, snapshot.sources)
        new = [each for each in [retired.get(key)] if each]
        successor = next(iter(documents.summaries(db, new, audience, names).values()), None)
        hits = [readable[each] for each in part.items if each in readable]
        if not (entries := inventory.entries(db, key[0], [key[1]])):
            raise NotFoundError(NO_SUCH_PAGE)
        return StoredPage(summary, entries[0], part, hits, key in retired, successor, marked in ids)

    return await visit.page(
        "stored_page.html",
        found=await visit.services.store.read(read),
        marked=marked,
        is_verified=source == VERIFIED,
        readers=await readers_in(visit, source) if visit.visitor.is_admin else None,
        reading=reading,
        new_headings=_new_headings,
    )


def _new_headings(before: Hit | None, hit: Hit) -> list[tuple[int, str]]:
    """The headings that open between two passages, each with its level in HTML."""
    above, own = before.passage.headings if before else (), hit.passage.headings
    kept = next((n for n, each in enumerate(own) if above[n : n + 1] != (each,)), len(own))
    if kept == len(own) and own != above:  # Its section goes on after one inside it.
        kept -= 1
    return [(min(n + 2, 6), each) for n, each in enumerate(own) if n >= kept]


def _files_behind(link: str) -> list[str]:
    """Pages that were written for a site generator link to the addresses that it makes."""
    page = link.removesuffix(".html")
    return [link, *(page + tail for tail in (".md", "/index.md", "/_index.md", "/README.md"))]
