"""Bring the knowledge base in step with a source: compare, remove, fetch, embed."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

import structlog

from ingest.registry import ConfiguredSource
from ingest.sources import Entry, Source, page_cache
from ingest.sync import linking, listing, permissions
from ingest.sync.dry_run import DryRunWriter
from ingest.sync.listing import Listing
from ingest.sync.progress import Pace, Progress, quietly
from ingest.sync.repair import repair_if_free
from ingest.sync.report import SyncReport
from ingest.sync.writer import BATCH, Writer, writing
from knowledge.base import KnowledgeBase
from knowledge.catalog import documents, events, sources, withheld
from knowledge.catalog.documents import Known, Revision
from knowledge.catalog.sources import Failure
from knowledge.document import Passage
from knowledge.errors import DocumentError, FootnoteError, FormatError, GoneError

log = structlog.get_logger()


Mode = Literal["normal", "confirm_removals", "dry_run"]

# A listing that is empty, or loses more than both of these, is more likely broken than true.
_SUSPECT_SHARE = 0.3
_SUSPECT_COUNT = 20


async def sweep(base: KnowledgeBase, configured: ConfiguredSource) -> None:
    """Read a wiki's permissions again. It fetches and embeds nothing, and may run beside a sync."""
    async with configured.open() as source:
        await permissions.list_and_apply(base.catalog, configured, source)
    await repair_if_free(base, configured.name)


async def sync(
    base: KnowledgeBase,
    configured: ConfiguredSource,
    progress: Progress = quietly,
    mode: Mode = "normal",
) -> SyncReport:
    name, report = configured.name, SyncReport()
    async with writing(base, name, lambda: progress("waiting for another sync", 0, None)) as writer:
        started, lease = time.time(), writer.lease
        request = await base.catalog.read(sources.request, name)
        if mode == "dry_run":
            writer = DryRunWriter(base, name, lease, writer.collection)
        else:
            writer.lease = permissions.while_in_force(lease, configured)
        try:
            purged = await base.catalog.read(documents.purged, name)
            await asyncio.to_thread(page_cache.erase, configured.context.folder, purged)
            async with configured.open(purged) as source:
                await _Sync(writer, source, configured, report, progress, mode, purged).run()
        except FootnoteError as error:
            report.error = str(error)
        except Exception as error:
            log.exception("a sync crashed", source=name)
            report.error = f"An unexpected {type(error).__name__} stopped it. See the log."
        if isinstance(writer, DryRunWriter):
            report.embedding = {"passages": len(writer.texts), "calls": writer.calls}
        else:
            report.withheld = len(await base.catalog.read(withheld.paths, name))
            await lease.write(
                sources.record_sync, name, started, report.counts, report.failures, report.error
            )
            if request:
                await lease.write(sources.meet, name, request)
    return report


@dataclass
class _Batch:
    revisions: list[Revision] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)


@dataclass
class _Sync:
    writer: Writer
    source: Source
    configured: ConfiguredSource
    report: SyncReport
    progress: Progress
    mode: Mode
    purged: frozenset[str]
    known: dict[str, Known] = field(default_factory=dict)
    vanished: list[str] = field(default_factory=list)
    """Listed, and gone by the time that they were fetched."""

    async def run(self) -> None:
        catalog, name = self.writer.base.catalog, self.writer.source
        self.known = await catalog.read(documents.known, name)
        self.progress("listing", 0, None)
        if self.mode == "dry_run":
            listed = await listing.read(self.configured, self.source)
        else:
            listed = await permissions.list_and_apply(catalog, self.configured, self.source)
        is_empty = not listed.entries
        for key in self.purged:
            listed.entries.pop(key, None)
        self.report.failures = {gap.name: Failure(gap.reason) for gap in listed.gaps}
        # Removals come first, so that a failing embedder keeps nothing stale.
        gone = [key for key in self.known if listed.lacks(key)]
        await self._remove([key for key in gone if key in listed.inner_pages])
        missing = [key for key in gone if key not in listed.inner_pages]
        await self._remove_or_hold(missing, is_suspect=is_empty)
        stale = await self._compare(listed)
        await self.writer.restore_lost_points()
        await self.writer.repair()
        await self._update(stale, len(listed.entries))
        await self._remove_or_hold([key for key in self.vanished if key in self.known])
        await self.writer.finish()
        if self.mode != "dry_run":
            await linking.link(self.writer.base)
            await self.writer.base.tidy()

    async def _remove(self, gone: list[str]) -> None:
        if gone:
            await self.writer.remove(gone)
            self.report.removed += len(gone)
            self._plan("remove", *gone)

    async def _remove_or_hold(self, gone: list[str], *, is_suspect: bool = False) -> None:
        is_suspect |= len(gone) > max(_SUSPECT_COUNT, len(self.known) * _SUSPECT_SHARE)
        if not is_suspect or self.mode == "confirm_removals":
            return await self._remove(gone)
        self.report.held += len(gone)
        self._plan("hold", *gone)
        newly = [key for key in gone if not self.known[key].held]
        await self.writer.hold(newly, held=True)
        if newly and self.mode != "dry_run":
            await self.writer.lease.write(
                lambda db: events.add(
                    db, "removals_held", self.writer.source, held=len(gone), of=len(self.known)
                )
            )

    async def _compare(self, listed: Listing) -> list[Entry]:
        """Return the entries that must be fetched."""
        hopeless = await self.writer.base.catalog.read(sources.hopeless, self.writer.source)
        stale, back = [], []
        for key, entry in listed.entries.items():
            version = self._version(entry)
            if key in self.known and self.known[key].version == version:
                self.report.unchanged += 1
                back += [key] * self.known[key].held
            elif key in hopeless and hopeless[key].version == version:
                self.report.failures[key] = hopeless[key]
            else:
                stale.append(entry)
        await self.writer.hold(back, held=False)
        return stale

    async def _update(self, stale: list[Entry], total: int) -> None:
        """The next batch is fetched and cut while this one is embedded."""
        waiting, pace = iter(stale), Pace(len(stale))
        await self._show(total, pace)
        upcoming = asyncio.create_task(self._next_batch(waiting))
        try:
            while (batch := await upcoming).revisions:
                upcoming = asyncio.create_task(self._next_batch(waiting))
                await self.writer.replace(batch.revisions, batch.passages)
                for revision in batch.revisions:
                    self._count(revision)
                await self._show(total, pace)
        finally:
            upcoming.cancel()
            await asyncio.gather(upcoming, return_exceptions=True)
        self.progress("indexing", total, total)

    async def _next_batch(self, waiting: Iterator[Entry]) -> _Batch:
        batch = _Batch()
        while max(len(batch.passages), len(batch.revisions)) < BATCH * 0.9 and (
            entries := list(islice(waiting, self.configured.settings.concurrency))
        ):
            for fetched in await asyncio.gather(*map(self._fetch, entries), return_exceptions=True):
                if isinstance(fetched, BaseException):
                    raise fetched
                if fetched:
                    batch.revisions.append(fetched)
                    batch.passages += await self.writer.cut(fetched.document)
        return batch

    async def _fetch(self, entry: Entry) -> Revision | None:
        version = self._version(entry)
        try:
            document = await self.source.fetch(entry)
            return Revision(
                document, self.configured.settings.origin, version, entry.path, entry.aliases
            )
        except GoneError:
            self.vanished.append(entry.id)
        except DocumentError as error:
            lasts = isinstance(error, FormatError)
            self.report.failures[entry.id] = Failure(
                str(error), version if lasts else None, entry.path
            )
        return None

    def _version(self, entry: Entry) -> str:
        return f"{self.configured.settings.fingerprint}:{entry.version}"

    def _count(self, revision: Revision) -> None:
        before = self.known.get(revision.document.id)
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

    async def _show(self, total: int, pace: Pace) -> None:
        report = self.report
        done = report.added + report.changed + report.unchanged + len(report.failures)
        left = pace.time_left(pace.total - (total - done))
        self.progress(f"indexing, {left}" if left else "indexing", min(done, total), total)
        if left and self.mode != "dry_run":
            await self.writer.lease.write(sources.note_time_left, self.writer.source, left)
