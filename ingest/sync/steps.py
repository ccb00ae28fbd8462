"""The steps of one sync: list, compare, remove, fetch and embed."""

import asyncio
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

from sqlalchemy import Connection

from ingest.formats import files
from ingest.registry import ConfiguredSource
from ingest.sources.protocols import Entry, Source
from ingest.sync import following, linking, listing, permissions, versions
from ingest.sync.following import Departed
from ingest.sync.listing import Listing
from ingest.sync.progress import Forecast, Pace, Progress, quietly
from ingest.sync.report import SyncReport
from ingest.sync.writer import BATCH, Writer
from knowledge.catalog import (
    Catalog,
    all_ids,
    batches,
    coverage,
    cursors,
    documents,
    events,
    rereads,
    sources,
    unembedded,
    withheld,
)
from knowledge.catalog.coverage import Shortfall
from knowledge.catalog.cursors import Bookmark
from knowledge.catalog.documents import Known, Revision
from knowledge.catalog.sources import Failure, SyncProgress
from knowledge.document import Passage
from knowledge.errors import DocumentError, FormatError, GoneError

Mode = Literal["normal", "confirm_removals", "dry_run"]

# A listing that is empty, or loses more than both of these, is more likely broken than true.
_SUSPECT_SHARE = 0.3
_SUSPECT_COUNT = 20
_AFTER_A_FAILED_REREAD = 120
_LONGEST_BATCH_OF_CHAT = 5  # Seconds. An edit that someone makes meanwhile waits for the batch.


@dataclass
class _Batch:
    revisions: list[Revision] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)

    @property
    def is_full(self) -> bool:
        return max(len(self.passages), len(self.revisions)) >= BATCH * 0.9


@dataclass
class Steps:
    """One sync of one source, under that source's lease."""

    writer: Writer
    source: Source
    configured: ConfiguredSource
    report: SyncReport
    progress: Progress
    mode: Mode
    purged: frozenset[str]
    stored_before: int = 0
    """How many documents the catalog had of this source."""
    vanished: list[str] = field(default_factory=list)
    """Listed, and gone by the time that they were fetched."""
    rereading: Collection[str] = ()
    """If it is only for documents that events have named, their ids."""
    departed: Departed | None = None
    """The pages that a fetched one may have been. None if there are none."""

    @property
    def catalog(self) -> Catalog:
        return self.writer.base.catalog

    async def run(self) -> None:
        name = self.configured.name
        self.stored_before = await self.catalog.read(documents.count, name)
        self.progress("listing", 0, None)
        if self.mode == "dry_run":
            with closing(await listing.read(self.configured, self.source)) as listed:
                return await self._follow(listed)
        await self._note(SyncProgress())
        if self._follows_pages:
            await following.note_dropped_sources(self.writer.lease, self.configured)
        await self.reread()
        stamp = f"{self.configured.record.stamp} {files.reading()}"
        last = await self.catalog.read(cursors.usable, name, stamp)
        if last and await permissions.is_sweep_due(self.catalog, self.configured):
            last = None  # A feed may not tell of new permissions, and only `serve` sweeps.
        async with permissions.listed_and_applied(
            self.catalog, self.configured, self.source, last.cursor if last else None
        ) as listed:
            await self._follow(listed)
        await self.writer.lease.write(coverage.put_skipped, name, self.report.skipped)
        if listed.cursor is not None:
            listed_at = last.listed_at if last and not listed.is_whole else time.time()
            bookmark = Bookmark(listed.cursor, listed_at, stamp)
            await self.writer.lease.write(self._keep_bookmark, bookmark)
        await linking.link(self.writer.base)
        if not await self.catalog.read(unembedded.sources):  # Those points are yet to be replaced.
            await self.writer.base.tidy()

    async def reread(self) -> None:
        """This also runs in the middle of a sync, since a first one may take hours."""
        name = self.configured.name
        if not (asked := await self._rereads()):
            return
        own = replace(self, report=SyncReport(), progress=quietly, vanished=[], rereading=asked)
        async with permissions.listed_and_applied(
            self.catalog, self.configured, self.source, only=list(asked)
        ) as listed:
            await own._follow(listed)
        await self.writer.lease.write(rereads.done, name, asked)
        if failed := [(name, key) for key in asked if key in own.report.failures]:
            await self.writer.lease.write(rereads.ask_for, failed, _AFTER_A_FAILED_REREAD)

    async def _rereads(self) -> dict[str, float]:
        if self.rereading or self.mode == "dry_run" or not self.configured.settings.is_chat:
            return {}
        return await self.catalog.read(rereads.due, self.configured.name)

    def _keep_bookmark(self, db: Connection, bookmark: Bookmark) -> None:
        """Keep it, unless something is left that only a full listing would bring up again."""
        name, report = self.configured.name, self.report
        may_pass = any(failure.version is None for failure in report.failures.values())
        was_unpurged = self.purged - documents.purged(db, name)
        is_left = may_pass or was_unpurged or report.held or self.configured.policy.inner
        cursors.put(db, name, None if is_left else bookmark)

    async def _follow(self, listed: Listing) -> None:
        """Remove what is gone, and then fetch and embed what is new or changed."""
        name, report = self.configured.name, self.report
        report.failures = {part.name: Failure(part.reason) for part in listed.unlisted}
        if listed.is_whole:
            report.skipped = dict(listed.skipped.most_common())
        else:
            report.skipped = await self.catalog.read(coverage.skipped, name)
        # Removals come first, so that a failing embedder keeps nothing stale.
        gone: list[str] = []
        async for ids in all_ids(self.catalog, documents.ids_after, name):
            absent = await listed.absent(ids)
            gone += filter(listed.is_surely_gone, absent)
            if not listed.is_whole:
                report.unchanged += sum(not listed.is_surely_gone(key) for key in absent)
        handed_over = [key for key in gone if key in listed.inner_pages]
        if handed_over and self._follows_pages:
            await following.note_departures(
                self.writer.lease, name, handed_over, is_handed_over=True
            )
        await self._remove(handed_over)
        missing = [key for key in gone if key not in listed.inner_pages]
        await self._note_purged_pages_that_left(listed)
        await self._remove_or_hold(missing, is_suspect=listed.is_whole and not await listed.count())
        stale = await self._compare(listed)
        await self.writer.restore_lost_points()
        await self.writer.repair()
        if stale and self._follows_pages:
            self.departed = await following.departed(self.catalog, self.configured)
        await self._update(listed, stale)
        await self._remove_or_hold(list(await self._known(self.vanished)))
        await self._set_aside_the_refused()
        await self.writer.finish()

    @property
    def _follows_pages(self) -> bool:
        """A thread in chat never moves."""
        return self.mode != "dry_run" and not self.configured.settings.is_chat

    async def _note_purged_pages_that_left(self, listed: Listing) -> None:
        for ids in batches(list(self.purged)) if self._follows_pages else ():
            if left := list(filter(listed.is_surely_gone, await listed.absent(ids))):
                await following.note_purged_pages_that_left(
                    self.writer.lease, self.writer.source, left
                )

    async def _set_aside_the_refused(self) -> None:
        """A stored document that the reader now refuses must not answer with its old text.

        One that has broken in an edit is only held, since it will probably be repaired.
        """
        refused = {key: each.version for key, each in self.report.failures.items() if each.version}
        known = await self._known(list(refused))
        misread = [k for k in known if versions.cause(known[k].version, refused[k]) == "new_reader"]
        await self._remove(misread)
        if broken := [key for key in known.keys() - misread if not known[key].held]:
            if self._follows_pages:
                await following.note_departures(self.writer.lease, self.writer.source, broken)
            await self.writer.hold(broken, held=True)

    async def _known(self, ids: Sequence[str]) -> dict[str, Known]:
        found: dict[str, Known] = {}
        for batch in batches(ids):
            found |= await self.catalog.read(documents.known, self.configured.name, batch)
        return found

    async def _remove(self, gone: list[str]) -> None:
        if gone:
            await self.writer.remove(gone)
            self.report.removed += len(gone)
            self._plan("remove", *gone)

    async def _remove_or_hold(self, gone: list[str], *, is_suspect: bool = False) -> None:
        newly = [key for key, known in (await self._known(gone)).items() if not known.held]
        if newly and self._follows_pages:
            await following.note_departures(self.writer.lease, self.writer.source, newly)
        is_suspect |= len(gone) > max(_SUSPECT_COUNT, self.stored_before * _SUSPECT_SHARE)
        if not is_suspect or self.mode == "confirm_removals":
            return await self._remove(gone)
        self.report.held += len(gone)
        self._plan("hold", *gone)
        await self.writer.hold(newly, held=True)
        if newly and self.mode != "dry_run":
            await self.writer.lease.write(
                lambda db: events.add(
                    db, "removals_held", self.writer.source, held=len(gone), of=self.stored_before
                )
            )

    async def _compare(self, listed: Listing) -> list[str]:
        """Count the documents that need nothing. Return the ids of those that must be fetched."""
        hopeless = await self.catalog.read(sources.hopeless, self.configured.name)
        suspicions = await self.catalog.read(withheld.of, self.configured.name)
        stale, back = [], []
        async for batch in listed.batches():
            entries = [each.entry for each in batch if each.entry.id not in self.purged]
            known = await self._known([each.id for each in entries])
            for entry in entries:
                key, version = entry.id, versions.of(entry, self.configured.settings)
                failure = hopeless.pop(key, None)
                if key in self.rereading:
                    stale.append(key)
                elif key in known and known[key].version == version:
                    self.report.unchanged += 1
                    if known[key].held:
                        back.append(key)
                elif failure and failure.version == version:
                    self.report.failures[key] = replace(failure, path=entry.path)
                elif not (key in suspicions and suspicions[key].bars_reading):
                    stale.append(key)
        if not listed.is_whole:  # These are as unreadable as they were.
            self.report.failures |= {k: why for k, why in hopeless.items() if k not in listed.gone}
        await self.writer.hold(back, held=False)
        return stale

    async def _update(self, listed: Listing, stale: list[str]) -> None:
        """Fetch and index. The next batch is fetched and cut while this one is written."""
        waiting, pace, is_large = iter(stale), Pace(len(stale)), False
        total = self._done + len(stale)
        await self._show(total, pace)
        upcoming = asyncio.create_task(self._next_batch(listed, waiting))
        try:
            while (batch := await upcoming).revisions:
                # Nothing is fetched ahead of a reread, or older text could overwrite newer.
                if not (must_reread := bool(await self._rereads())):
                    upcoming = asyncio.create_task(self._next_batch(listed, waiting))
                before = await self._known([each.document.id for each in batch.revisions])
                stored = {key: each.version for key, each in before.items()}
                is_large |= batch.is_full
                put_off = await self._put_off(batch, before) if is_large else ()
                revisions = [
                    replace(
                        each,
                        cause=versions.cause(stored.get(each.document.id), each.version),
                        is_embedded=each.document.id not in put_off,
                    )
                    for each in batch.revisions
                ]
                await self.writer.replace(revisions, batch.passages)
                for revision in batch.revisions:
                    self._count(revision, before.get(revision.document.id))
                await self._show(total, pace)
                if must_reread:
                    await self.reread()
                    upcoming = asyncio.create_task(self._next_batch(listed, waiting))
        finally:
            upcoming.cancel()
            await asyncio.gather(upcoming, return_exceptions=True)
        self.progress("indexing", total, total)

    async def _put_off(self, batch: _Batch, before: Collection[str]) -> set[str]:
        """The documents that a large sync leaves to `embed_the_rest`.

        One that could be found by its meaning until now is not among them.
        """
        ids = [each.document.id for each in batch.revisions]
        waiting = await self.catalog.read(unembedded.among, self.writer.source, ids)
        new = [e for e in batch.passages if e.document in waiting or e.document not in before]
        return await self.writer.lacks_vectors(new)

    async def _next_batch(self, listed: Listing, waiting: Iterator[str]) -> _Batch:
        batch, started = _Batch(), time.monotonic()
        while not batch.is_full and (
            ids := list(islice(waiting, self.configured.settings.concurrency))
        ):
            for fetched in await self._fetch_all(await listed.entries(ids)):
                batch.revisions.append(fetched)
                batch.passages += (cut := await self.writer.cut(fetched.document))
                unread = list(fetched.document.unread)
                if (unread or not cut) and not fetched.document.is_conversation:
                    self.report.shortfalls.append(Shortfall(fetched.path, bool(cut), unread))
            is_late = time.monotonic() > started + _LONGEST_BATCH_OF_CHAT
            if batch.revisions and is_late and self.configured.settings.is_chat:
                break
        return batch

    async def _fetch_all(self, entries: Sequence[Entry]) -> list[Revision]:
        """Those that could be fetched, and that are no purged page under a new name."""
        revisions = []
        for fetched in await asyncio.gather(*map(self._fetch, entries), return_exceptions=True):
            if isinstance(fetched, BaseException):
                raise fetched
            if fetched:
                revisions.append(fetched)
        if not self.departed:
            return revisions
        ids = [each.document.id for each in revisions]
        stored = await self.catalog.read(documents.load, self.writer.source, ids)
        return await following.follow(self.writer.lease, self.departed, revisions, stored)

    async def _fetch(self, entry: Entry) -> Revision | None:
        version = versions.of(entry, self.configured.settings)
        try:
            document = await self.source.fetch(entry)
            return Revision(
                document,
                self.configured.settings.origin,
                version,
                entry.path,
                entry.aliases,
                fingerprint=entry.fingerprint,
            )
        except GoneError:
            self.vanished.append(entry.id)
        except DocumentError as error:
            lasts = isinstance(error, FormatError)
            self.report.failures[entry.id] = Failure(
                str(error), version if lasts else None, entry.path
            )
        return None

    def _count(self, revision: Revision, before: Known | None) -> None:
        if before is None:
            self.report.added += 1
            self._plan("add", revision.path)
        elif before.content_hash != revision.content_hash:
            self.report.changed += 1
            self._plan("change", revision.path)
        else:
            self.report.unchanged += 1

    def _plan(self, action: str, *names: str) -> None:
        if self.mode == "dry_run":
            self.report.plan += [(action, name) for name in names]

    @property
    def _done(self) -> int:
        report = self.report
        return report.added + report.changed + report.unchanged + len(report.failures)

    async def _show(self, total: int, pace: Pace) -> None:
        done = self._done
        left = pace.time_left(pace.total - (total - done))
        self.progress(
            Forecast(f"indexing, {left}") if left else "indexing", min(done, total), total
        )
        if pace.total and self.mode != "dry_run" and not self.rereading:
            await self._note(SyncProgress(min(done, total), total, left))

    async def _note(self, now: SyncProgress) -> None:
        """For `status` and the dashboard, which may be in another process."""
        await self.writer.lease.write(sources.note_progress, self.writer.source, now)
