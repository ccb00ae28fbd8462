"""Each source's size, last sync and errors."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.answer.wording import ago, counted
from bot.app import App
from knowledge import access
from knowledge.access import Reader
from knowledge.catalog import sources

_FAILURES_IN_CHAT = 10


@dataclass(frozen=True)
class Report:
    sources: dict[str, sources.Status]
    models: dict[str, str]
    notices: list[str]


async def report(app: App) -> Report:
    return Report(
        sources={
            name: await app.catalog.read(sources.status, name) for name in app.settings.sources
        },
        models=app.models,
        notices=await app.notices(),
    )


async def describe(app: App, viewer: Reader | None) -> str:
    """A `viewer` sees the names only of files that they may read. None is for the shell."""
    found = await report(app)
    lines = []
    for name, status in found.sources.items():
        size = f"{counted(status.documents, 'document')}, {counted(status.passages, 'passage')}"
        when = f"synced {ago(status.synced_at)}" if status.synced_at else "never synced"
        lines.append(f"- {name}: {size}, {when}")
        if status.error:
            lines.append(f"  - The last sync failed: {status.error}")
        policy = app.settings.sources[name].policy
        shown = list(status.failures)
        if viewer is not None:
            shown = [path for path in shown if access.allows(policy.rule_for(path), (viewer,))]
            del shown[_FAILURES_IN_CHAT:]
        lines += [f"  - `{path}` failed: {status.failures[path]}" for path in shown]
        if hidden := len(status.failures) - len(shown):
            lines.append(f"  - {counted(hidden, 'more file')} failed. `footnote status` lists all.")
    models = ", ".join(f"{role} {name}" for role, name in found.models.items())
    return "\n\n".join(["\n".join(lines) or "No sources.", f"Models: {models}", *found.notices])


def describe_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {what}" for what, number in counts.items())
