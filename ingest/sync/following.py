"""Have what was decided about a page follow it: that it is restricted, retired, purged or quoted.

`moves.py` goes by a listing's paths, before anything is fetched. This goes by a page's words, so
it also knows a page that has another name, comes in a later sync, or is in another source.
"""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from ingest.registry import ConfiguredSource
from ingest.sync.writer import DOCUMENTS_PER_STEP
from knowledge import access
from knowledge.catalog import (
    Catalog,
    batches,
    cited_pages,
    departures,
    documents,
    events,
    excluded,
    purges,
    retirements,
    rules,
    sources,
    withheld,
)
from knowledge.catalog.departures import Departure
from knowledge.catalog.documents import Revision
from knowledge.catalog.excluded import ExcludedPage
from knowledge.catalog.leases import Lease
from knowledge.catalog.withheld import Suspicion
from knowledge.document import VERIFIED, PageKey, digest
from knowledge.text.copying import Fingerprint

_MOST_OF_IT = 0.5  # The share of its words that a page keeps through an edit.
_LATELY = 86400  # After this, a page that is only much like it is more likely from one template.
_LIKE_A_PURGED_PAGE = Suspicion("", access.NOBODY, frozenset({"a purge"}))


@dataclass(frozen=True)
class Recognition:
    """The pages that one new page may have been."""

    revision: Revision
    suspects: list[Departure]
    same: Departure | None
    """The likeliest, if it has the same words, or most of them and the same name or title."""
    is_unchanged: bool

    @property
    def page(self) -> PageKey:
        return self.revision.document.source, self.revision.document.id


class Departed:
    """Finds the departed pages whose words a page has."""

    def __init__(self, pages: Sequence[Departure]) -> None:
        self._pages = pages
        self._by_whole: defaultdict[int | None, list[Departure]] = defaultdict(list)
        self._by_run: defaultdict[int, list[int]] = defaultdict(list)
        self._by_name: defaultdict[str, list[Departure]] = defaultdict(list)
        for n, each in enumerate(pages):
            self._by_whole[each.whole].append(each)
            for run in each.sample if each.left_at else ():
                self._by_run[run].append(n)
            # A purged page is not read, so it may have been rewritten since.
            if (each.left_at and each.whole is None) or (each.is_purged and _left_lately(each)):
                for name in each.names:
                    self._by_name[name].append(each)

    def recognise(self, revision: Revision, stored: Revision | None = None) -> Recognition | None:
        """`stored` is the version that it replaces. Only what is new in it can have moved here."""
        document = revision.document
        names = departures.hashed_names(revision.path, document.title)
        is_new_content = document.markdown and revision.fingerprint != (
            stored and stored.fingerprint
        )
        content = [digest(revision.fingerprint)] if revision.fingerprint and is_new_content else []
        names += content
        fingerprint, page = Fingerprint.of(document.markdown), (document.source, document.id)
        unchanged = self._by_whole.get(fingerprint.whole, []) if fingerprint.runs else []
        named = [e for name in (content if stored else names) for e in self._by_name.get(name, ())]
        unread = [each for each in named if each.whole is None]
        suspects = (
            [*unchanged, *unread] if unchanged else self._edited_into(fingerprint, names) + named
        )
        had = Fingerprint.of(stored.document.markdown).runs if stored and suspects else frozenset()
        # A page that has moved before counts as it was in its last place.
        places = {each.page for each in suspects}
        suspects = [each for each in suspects if each.successors.isdisjoint(places)] or suspects
        suspects = [
            each
            for each in suspects
            if (page not in each.successors or (each.is_purged and each in unchanged))
            # One that was shown, and is back in its place, needs nothing.
            and not (each.last_rule and (each.page, each.names[0]) == (page, names[0]))
            and not (each.sample and stored and len(had.intersection(each.sample)) >= _needed(each))
        ]
        if not suspects:
            return None
        best = max(suspects, key=lambda each: len({*names} & {*each.names}))
        is_same = bool(unchanged) or bool(best.sample and {*names} & {*best.names})
        return Recognition(revision, suspects, best if is_same else None, bool(unchanged))

    def _edited_into(self, fingerprint: Fingerprint, names: list[str]) -> list[Departure]:
        shared = Counter(n for run in fingerprint.runs for n in self._by_run.get(run, ()))
        alike = [self._pages[n] for n, count in shared.items() if count >= _needed(self._pages[n])]
        return [each for each in alike if _left_lately(each) or {*names} & {*each.names}]


def _left_lately(page: Departure) -> bool:
    return (page.left_at or 0) > time.time() - _LATELY


def _needed(page: Departure) -> float:
    return len(page.sample) * _MOST_OF_IT


async def note_departures(
    lease: Lease, source: str, ids: Sequence[str], *, is_handed_over: bool = False
) -> None:
    """Remember these stored pages, before they are removed or held."""
    left = await _remember(lease, source, ids, is_handed_over=is_handed_over)
    await _follow_into_other_sources(lease, source, left)


async def note_excluded_pages_that_left(
    lease: Lease, source: str, pages: Mapping[str, ExcludedPage]
) -> None:
    left = [departures.of_an_excluded_page((source, k), e.fingerprint) for k, e in pages.items()]
    await lease.write(departures.add, left)
    await _follow_into_other_sources(lease, source, left)


async def note_purged_pages_that_left(lease: Lease, source: str, ids: Sequence[str]) -> None:
    if left := await lease.write(departures.note_unlisted, source, ids):
        await _follow_into_other_sources(lease, source, left)


async def note_unread_pages(lease: Lease, source: str, pages: Mapping[str, Suspicion]) -> None:
    """These were withheld before they were ever fetched, and now go to another source."""
    waiting = {key: why for key, why in pages.items() if why.is_listed and why.bars_reading}
    if waiting:
        left = [departures.of_an_unread_page((source, k), why) for k, why in waiting.items()]
        await lease.write(departures.add, left)
        await _follow_into_other_sources(lease, source, left)
        await lease.write(withheld.drop, source, list(waiting))


async def note_dropped_sources(lease: Lease, configured: ConfiguredSource) -> None:
    """The pages of a source that has left the settings may now be this one's.

    If it read the same place, it has only been given a new name.
    """
    catalog, settings = lease.catalog, configured.settings
    for old in {*await catalog.read(sources.names)} - _in_the_settings(configured):
        is_renamed = await catalog.read(documents.origin_of, old) == settings.origin
        if ids := await catalog.read(departures.not_yet_noted, old):
            await _remember(lease, old, ids, is_handed_over=not is_renamed)
        await note_unread_pages(lease, old, await catalog.read(withheld.of, old))
        if is_renamed and not await catalog.read(documents.count, configured.name):
            await lease.write(excluded.add, configured.name, await catalog.read(excluded.of, old))
        if purged := await catalog.read(documents.purged, old):
            await lease.write(departures.note_unlisted, old, list(purged))


async def departed(catalog: Catalog, configured: ConfiguredSource) -> Departed | None:
    """The pages that a page of this source may have been. None if there are none."""
    left = await catalog.read(departures.load, _in_the_settings(configured))
    return await asyncio.to_thread(Departed, left) if left else None


def _in_the_settings(configured: ConfiguredSource) -> set[str]:
    return {configured.name, *configured.settings.other_sources, VERIFIED}


async def _remember(
    lease: Lease, source: str, ids: Sequence[str], *, is_handed_over: bool
) -> list[Departure]:
    """Their text is read and hashed before the catalog is locked."""
    found = []
    for batch in batches(ids, DOCUMENTS_PER_STEP):
        some = await lease.catalog.read(
            departures.describe, source, batch, is_handed_over=is_handed_over
        )
        await lease.write(departures.add, some)
        found += some
    return found


async def _follow_into_other_sources(lease: Lease, source: str, left: Sequence[Departure]) -> None:
    """One of those may have synced first, and stored these pages since they were last seen."""
    catalog = lease.catalog
    last_seen = (await catalog.read(sources.freshness))[source][0] or time.time()
    newer = await catalog.read(documents.stored_since, last_seen)
    if others := sorted({name for name, _ in newer} - {source}):
        known = await asyncio.to_thread(Departed, left)
        for other in others:
            for batch in batches([key for name, key in newer if name == other], DOCUMENTS_PER_STEP):
                await follow(lease, known, await catalog.read(documents.load, other, batch))


async def follow(
    lease: Lease,
    known: Departed,
    revisions: Sequence[Revision],
    stored: Collection[Revision] = (),
) -> list[Revision]:
    """Carry decisions over to pages that were just fetched. Return those that may be stored."""
    before = {each.document.id: each for each in stored}

    def recognise() -> list[Recognition]:
        found = (known.recognise(each, before.get(each.document.id)) for each in revisions)
        return list(filter(None, found))

    if not (recognised := await asyncio.to_thread(recognise)):
        return list(revisions)
    barred = await lease.write(lambda db: {r.page[1] for r in recognised if not _carry(db, r)})
    return [each for each in revisions if each.document.id not in barred]


def _carry(db: Connection, found: Recognition) -> bool:
    """Return False if the page must stay out of the catalog."""
    (source, key), revision, same = found.page, found.revision, found.same
    for each in found.suspects:
        departures.add_successor(db, each.page, found.page)
    purged = [each for each in found.suspects if each.is_purged]
    if purged and found.is_unchanged and purged[0].sample:
        names = departures.hashed_names(revision.path, revision.document.title)
        here = Departure(
            found.page,
            None,
            names,
            purged[0].whole,
            purged[0].sample,
            access.rule(),
            purged[0].restrictions,
        )
        departures.add(db, [here])
        purges.follow(db, purged[0].page, revision.document)
        events.count(db, "pages_followed", source, "purged")
        return False
    if same and same.page != found.page:
        cited_pages.move(db, same.page, found.page)
        if retirements.move(db, same.page, found.page):
            events.count(db, "pages_followed", source, "retired")
        if found.is_unchanged and same.page[0] != source:  # A dropped source may still store it.
            purges.erase(db, same.page)
    earlier = withheld.of(db, source, [key])
    is_confirmed = any(each.is_confirmed for each in earlier.values())
    doubts = [] if is_confirmed else [each.restrictions for each in found.suspects]
    if purged:
        doubts.append(_LIKE_A_PURGED_PAGE)
    suspicion = Suspicion.from_all(revision.path, [*doubts, *earlier.values()])
    own = rules.policy_of(db, source).rule_by_path(*revision.paths)
    if access.is_as_narrow(own, suspicion.rule):
        return True
    withheld.add(db, source, {key: suspicion})
    rules.refresh(db, source, [key])
    if not earlier:
        events.count(db, "pages_withheld", source, "count")
    return not suspicion.bars_reading
