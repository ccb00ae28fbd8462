"""List a source as a sync would."""

from contextlib import closing
from pathlib import Path

from bot.admin.doctor import coverage
from bot.admin.doctor.findings import Level, Verdict
from bot.admin.reports.status import describe_skipped
from bot.answer.wording import counted
from bot.directory import Directory
from ingest.registry import ConfiguredSource
from ingest.sources.protocols import Entry, Source
from ingest.sources.settings import MirrorSettings
from ingest.sync import listing
from knowledge.errors import DocumentError

_FETCHED = 20
_NOTHING = "It gives no document. Check what its settings name, and what its account may see."
_NO_READER = "Check its `readers` and `restrict`, and that its people can be matched by address."
_NO_LINKS = (
    "Its citations have no links, so people cannot open the page. Say where the pages are "
    'published: `url` for a folder, or `web_url` for git, as "https://wiki.example.com/{path}".'
)


async def check(
    directory: Directory, data_dir: Path, configured: ConfiguredSource
) -> list[Verdict]:
    """List a source, and report what it would give and whom it would leave out."""
    name, settings = configured.name, configured.settings
    async with configured.open() as source:
        with closing(await listing.read(configured, source)) as listed:
            found = [each async for batch in listed.batches() for each in batch]
        why_no_text = await _why_no_text(source, [each.entry for each in found[:_FETCHED]])
    outcomes: list[Verdict] = [
        ("ok", counted(len(found), "document")) if found else ("failed", _NOTHING)
    ]
    for part in listed.unlisted[:5]:
        outcomes.append(("warning", f"{part.name} is left out: {part.reason}."))
    if listed.skipped:
        is_most = listed.skipped.total() > len(found)
        outcomes.append(("warning" if is_most else "ok", describe_skipped(listed.skipped)))
    outcomes += [("warning", text) for text in settings.cautions]
    paths = [path for each in found for path in each.entry.paths]
    outcomes += [("warning", text) for text in settings.idle_restrictions(paths)]
    if not settings.has_links:
        outcomes.append(("warning", _NO_LINKS))
    is_readable = coverage.has_a_reader(configured, found, listed.accounts, directory)
    if found and not is_readable:
        outcomes[0] = "failed", f"{outcomes[0][1]}, but nobody may read any. {_NO_READER}"
    elif why_no_text:
        level: Level = "failed" if len(found) <= _FETCHED else "warning"
        outcomes[0] = level, f"{outcomes[0][1]}, but none that was tried gives text: {why_no_text}."
    if found and isinstance(settings, MirrorSettings):
        advice = settings.if_nothing_is_company_wide
        outcomes += coverage.of_pages(name, found, listed.accounts, configured.policy, advice)
        outcomes += await coverage.of_accounts(configured, listed.accounts, directory, data_dir)
    if (
        settings.webhook_secret_env
        and settings.webhook_secret_env not in configured.context.environment
    ):
        outcomes.append(
            ("warning", f"Webhooks are refused until {settings.webhook_secret_env} is set.")
        )
    is_of_use = found and is_readable and not why_no_text
    return [(level if is_of_use or level != "ok" else "warning", text) for level, text in outcomes]


async def _why_no_text(source: Source, entries: list[Entry]) -> str:
    """Empty as soon as one of them gives any."""
    cause = ""
    for entry in entries:
        try:
            if (await source.fetch(entry)).markdown.strip():
                return ""
            cause = cause or "they are empty"
        except DocumentError as error:
            cause = str(error).removesuffix(".")
    return cause
