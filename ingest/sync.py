"""Bring the knowledge base in step with a source: compare, remove, fetch, embed."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field

import structlog

from ingest.sources import Entry, Gap, Source
from ingest.sources.settings import SourceSettings
from ingest.writer import BATCH, Writer
from knowledge.base import KnowledgeBase
from knowledge.catalog import dirty, documents, leases, rules, sources, state
from knowledge.catalog.documents import Known, Revision
from knowledge.document import Passage
from knowledge.errors import DocumentError, FootnoteError, StoreError

log = structlog.get_logger()

Progress = Callable[[str, int, int | None], None]
"""Told what is happening, how many documents are done, and of how many."""


def quietly(_doing: str, _done: int, _total: int | None) -> None:
    """Show no progress."""


@dataclass
class Report:
    added: int = 0
    changed: int = 0
    removed: int = 0
    unchanged: int = 0
    failures: dict[str, str] = field(default_factory=dict)
    error: str | None = None
    """Why the sync stopped early, if it did. What it had done by then stays done."""

    @property
    def counts(self) -> dict[str, int]:
        return {
            "added": self.added,
            "changed": self.changed,
            "removed": self.removed,
            "unchanged": self.unchanged,
            "failed": len(self.failures),
        }


@asynccontextmanager
async def writing(
    base: KnowledgeBase, source: str, on_wait: Callable[[], None]
) -> AsyncIterator[Writer]:
    """Become the source's only writer."""
    async with leases.hold(base.catalog, f"sync {source}", on_wait) as lease:
        yield Writer(base, source, lease, (await base.catalog.read(state.get)).collection)


async def apply_access(base: KnowledgeBase, configured: Mapping[str, SourceSettings]) -> None:
    """Make the settings' readers and restrictions hold from now on, with no sync."""

    def give_up() -> None:
        raise StoreError("a sync is running, and will do it")

    policies = {name: (each.policy, each.origin) for name, each in configured.items()}
    await base.catalog.write(rules.apply_policies, policies)
    for name in await base.catalog.read(dirty.sources) & configured.keys():
        with suppress(FootnoteError):  # The catalog already denies. The next sync repairs the rest.
            async with writing(base, name, give_up) as writer:
                await writer.repair()


async def sync(
    base: KnowledgeBase,
    name: str,
    settings: SourceSettings,
    environment: Mapping[str, str],
    progress: Progress = quietly,
) -> Report:
    report = Report()
    async with writing(base, name, lambda: progress("waiting for another sync", 0, None)) as writer:
        started = time.time()
        try:
            async with aclosing(settings.open(name, environment)) as source:
                await _Sync(writer, source, settings, report, progress).run()
        except FootnoteError as error:
            report.error = str(error)
        except Exception as error:
            log.exception("a sync crashed", source=name)
            report.error = f"An unexpected {type(error).__name__} stopped it. See the log."
        await writer.lease.write(
            sources.record_sync, name, started, report.counts, report.failures, report.error
        )
    return report


@dataclass
class _Batch:
    revisions: list[Revision] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)


@dataclass
class _Sync:
    writer: Writer
    source: Source
    settings: SourceSettings
    report: Report
    progress: Progress

    async def run(self) -> None:
        known = await self.writer.base.catalog.read(documents.known, self.writer.source)
        self.progress("listing", 0, None)
        listed, gaps = await self._list()
        gone = [key for key in known if key not in listed and not key.startswith(gaps)]
        await self.writer.remove(gone)  # First, so that a failing embedder keeps nothing stale.
        self.report.removed = len(gone)
        await self.writer.restore_lost_points()

        stale = [
            entry
            for entry in listed.values()
            if entry.id not in known or known[entry.id].version != self._version(entry)
        ]
        self.report.unchanged = len(listed) - len(stale)
        await self._update(stale, known, len(listed))
        await self.writer.finish()

    async def _list(self) -> tuple[dict[str, Entry], tuple[str, ...]]:
        listed, gaps = {}, []
        async for each in self.source.list():
            if isinstance(each, Gap):
                gaps.append(each.prefix)
                self.report.failures[each.prefix] = each.reason
            else:
                listed[each.id] = each
        return listed, tuple(gaps)

    async def _update(self, stale: list[Entry], known: Mapping[str, Known], total: int) -> None:
        """The next batch is fetched and cut while this one is embedded."""
        waiting = iter(stale)
        upcoming = asyncio.create_task(self._next_batch(waiting))
        try:
            while (batch := await upcoming).revisions:
                upcoming = asyncio.create_task(self._next_batch(waiting))
                self._show(total)
                await self.writer.replace(batch.revisions, batch.passages)
                for revision in batch.revisions:
                    self._count(revision, known.get(revision.document.id))
        finally:
            upcoming.cancel()
            await asyncio.gather(upcoming, return_exceptions=True)
        self._show(total)

    async def _next_batch(self, waiting: Iterator[Entry]) -> _Batch:
        batch = _Batch()
        for entry in waiting:
            try:
                document = await self.source.fetch(entry)
            except DocumentError as error:
                self.report.failures[entry.id] = str(error)
                continue
            version = self._version(entry)
            batch.revisions.append(Revision(document, self.settings.origin, version, entry.path))
            batch.passages += await self.writer.cut(document)
            if len(batch.passages) >= BATCH * 0.9 or len(batch.revisions) >= BATCH:
                break
        return batch

    def _version(self, entry: Entry) -> str:
        return f"{self.settings.fingerprint}:{entry.version}"

    def _count(self, revision: Revision, before: Known | None) -> None:
        if before is None:
            self.report.added += 1
        elif before.content_hash != revision.content_hash:
            self.report.changed += 1
        else:
            self.report.unchanged += 1

    def _show(self, total: int) -> None:
        done = sum(self.report.counts.values()) - self.report.removed
        self.progress("indexing", min(done, total), total)
