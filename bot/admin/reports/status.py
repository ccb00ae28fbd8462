"""Each source's size, last sync and errors."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from bot.access_settings import LiveSettings
from bot.admin import withheld
from bot.answer import wording
from bot.answer.service import FAILING_MODELS
from bot.answer.wording import ago, counted
from bot.environment import Environment
from bot.people import People
from bot.store import controls
from ingest.formats import files
from ingest.registry import SourceRegistry
from ingest.sources.settings import SourceSettings
from knowledge import access
from knowledge.access import Reader
from knowledge.base import KnowledgeBase
from knowledge.catalog import Catalog, documents, rules, sources, state
from knowledge.catalog.coverage import Shortfall
from knowledge.catalog.sources import SourceStatus, SyncProgress

_FAILURES_IN_CHAT = 10
FILE_DIFFERS = (
    "The settings file differs from the settings that the bot is running on. Until `reload` takes "
    "it up, a sync goes by the old ones."
)


@dataclass(frozen=True)
class StatusReport:
    """What `footnote status --json` prints."""

    sources: dict[str, SourceStatus]
    models: dict[str, str]
    notices: list[str]


@dataclass(frozen=True)
class SourceHealth:
    """One source's state and problems, in words for an admin."""

    name: str
    summary: str
    problems: list[str]
    remarks: list[str]
    """What the bot does not know of it, although nothing went wrong."""
    status: SourceStatus
    """Nothing in it is checked for any reader."""
    progress: SyncProgress | None


@dataclass(frozen=True)
class StatusReporter:
    """Tells how the sources and the models are doing."""

    base: KnowledgeBase
    sources: SourceRegistry
    people: People
    live: LiveSettings
    models: dict[str, str]

    async def notices(self) -> list[str]:
        """All that an admin should know, including what takes a pass over the documents."""
        found = await settings_notices(self.base, self.people, self.live.environment)
        if await self.live.file_differs():
            found.append(FILE_DIFFERS)
        if await self.base.catalog.read(controls.is_stopped):
            found.append("The bot is stopped. `start` lets it answer again.")
        for problem in await self.base.catalog.read(state.value, FAILING_MODELS) or ():
            found.append(f"A model failed when it was last called, so answers fall back. {problem}")
        return [*found, *await idle_restrictions(self.base.catalog, self.live.settings.sources)]

    async def report(self) -> StatusReport:
        return StatusReport(
            sources={
                name: await self.base.catalog.read(sources.status, name) for name in self.sources
            },
            models=self.models,
            notices=await self.notices(),
        )

    async def health(self, viewer: Reader | None) -> list[SourceHealth]:
        """A `viewer` sees the names only of files that they may read. None is for the shell."""
        return [await self.health_of(name, viewer) for name in self.sources]

    async def health_of(self, name: str, viewer: Reader | None) -> SourceHealth:
        status = await self.base.catalog.read(sources.status, name)
        size = f"{counted(status.documents, 'document')}, {counted(status.passages, 'passage')}"
        when = f"synced {ago(status.synced_at)}" if status.synced_at else "never synced"
        if status.time_left:
            when = f"syncing now, {status.time_left}"
        elif status.unembedded:
            left = f" ({status.embedding_time_left})" if status.embedding_time_left else ""
            when += f", {status.unembedded:,} found only by their words until embedded{left}"
        failed = await self.failed_files(name, status, viewer)
        problems = [*_problems(status), *_some(failed, len(status.failures), "failed", viewer)]
        remarks = await self.remarks(name, status, viewer)
        progress = await self.base.catalog.read(sources.progress, name)
        return SourceHealth(name, f"{size}, {when}", problems, remarks, status, progress)

    async def describe(self, viewer: Reader | None, actor: str = "") -> str:
        """The report as Markdown. `viewer` is as for `health`, and `actor` as for `confirm`."""
        lines = []
        for each in await self.health(viewer):
            lines.append(f"- {each.name}: {each.summary}")
            waiting = [*_to_confirm(each.name, each.status)]
            waiting += await withheld.show(self.base.catalog, each.name, viewer, actor)
            lines += [f"  - {text}" for text in (*each.problems, *waiting, *each.remarks)]
        models = ", ".join(f"{role} {name}" for role, name in self.models.items())
        return "\n\n".join(
            ["\n".join(lines) or "No sources.", f"Models: {models}", *await self.notices()]
        )

    async def remarks(self, name: str, status: SourceStatus, viewer: Reader | None) -> list[str]:
        """The skipped files by kind, and each file that gave no text or not all of it."""
        lines = [describe_skipped(status.skipped)] if status.skipped else []
        shown, what = await self.shortfalls(name, status, viewer), "gave no text, or not all of it"
        return lines + _some(shown, len(status.shortfalls), what, viewer)

    async def shortfalls(self, name: str, status: SourceStatus, viewer: Reader | None) -> list[str]:
        """A line for each such file that the viewer may read."""
        if viewer is None:
            return list(map(describe_shortfall, status.shortfalls.values()))
        pages = [(name, key) for key in status.shortfalls]
        readable = await self.base.catalog.read(documents.summaries, pages, (viewer,), [name])
        shown = self.sources[name].policy.for_its_readers
        return [
            describe_shortfall(replace(each, path=shown(each.path)))
            for key, each in status.shortfalls.items()
            if (name, key) in readable
        ]

    async def failed_files(
        self, name: str, status: SourceStatus, viewer: Reader | None
    ) -> list[str]:
        """A line for each that the viewer could read, had it not failed."""
        paths = {key: failure.path or key for key, failure in status.failures.items()}
        if viewer is not None:
            ruled = await self.base.catalog.read(
                rules.for_paths, name, {key: (path,) for key, path in paths.items()}
            )
            paths = {
                key: self.sources[name].policy.for_its_readers(path)
                for key, path in paths.items()
                if access.allows(ruled[key], (viewer,))
                and status.failures[key].path
                and not status.is_withheld
            }
        return [f"`{path}` failed: {status.failures[key].reason}" for key, path in paths.items()]


def _some(lines: list[str], total: int, what: str, viewer: Reader | None) -> list[str]:
    """The shell gets all of the lines. Anywhere else, the first few stand for the `total` files."""
    shown = lines if viewer is None else lines[:_FAILURES_IN_CHAT]
    if hidden := total - len(shown):
        return [*shown, f"{counted(hidden, 'other file')} {what}. `footnote status` lists all."]
    return shown


async def settings_notices(
    base: KnowledgeBase, people: People, environment: Environment
) -> list[str]:
    """What an admin should know about the settings, although the bot works with them."""
    collection = (await base.catalog.read(state.get)).collection
    about_index = filter(None, [base.notice_about(collection)])
    return [*about_index, *people.notices(), *environment.notices()]


async def idle_restrictions(
    catalog: Catalog, configured: Mapping[str, SourceSettings]
) -> list[str]:
    found = []
    for name, source in configured.items():
        stored = await catalog.read(documents.paths, name) if source.restrict else {}
        paths = [path for each in stored.values() for path in each]
        warnings = await asyncio.to_thread(source.idle_restrictions, paths)
        found += [f"{name}: {text}" for text in warnings]
    return found


def _problems(status: SourceStatus) -> Iterator[str]:
    if status.is_paused:
        yield "Its schedule is paused."
    if status.error:
        yield f"The last sync failed: {status.error}"
    if status.sweep_error and status.sweep_error != status.error:
        yield f"The last sweep of permissions failed: {status.sweep_error}"
    if status.is_withheld:
        yield "All of its pages are withheld, until its permissions have been read again."
    for doubt, count in status.doubts.items():
        yield f"{counted(count, 'document')} hidden from some or all readers: {doubt}."


def _to_confirm(name: str, status: SourceStatus) -> Iterator[str]:
    """The commands that settle its held pages. The web pages have buttons instead."""
    if status.held:
        advice = f"`sync {name} --confirm-removals` deletes them"
        yield f"{counted(status.held, 'missing document')} kept but not cited. {advice}."
    if status.unconfirmed:
        yield withheld.advice(name, len(status.unconfirmed))


def describe_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {what}" for what, number in counts.items())


def describe_skipped(skipped: Mapping[str, int]) -> str:
    kinds = ", ".join(
        f"{count:,} {kind}"
        + (f" (needs {needed})" if (needed := files.what_it_needs(kind)) else "")
        for kind, count in skipped.items()
    )
    return f"Skipped {counted(sum(skipped.values()), 'file')} of kinds that are not read: {kinds}."


def describe_shortfall(found: Shortfall) -> str:
    what = "was read" if found.has_text else "holds no text"
    unread = wording.literal("; ".join(found.unread))
    return f"{wording.literal(found.path)} {what}" + (
        f", except for {unread}." if found.unread else "."
    )
