"""List a source as a sync would."""

from contextlib import aclosing

from bot.admin.doctor import coverage
from bot.admin.doctor.findings import Verdict
from bot.answer.wording import counted
from bot.app import App
from ingest.sync import listing

_NO_LINKS = (
    "Its citations have no links, so people cannot open the page. Say where the pages are "
    'published: `url` for a folder, or `web_url` for git, as "https://wiki.example.com/{path}".'
)


async def check(name: str, app: App) -> list[Verdict]:
    settings = app.settings.sources[name]
    async with aclosing(settings.open(name, app.surroundings)) as source:
        listed = await listing.read(name, source, settings)
    outcomes: list[Verdict] = [
        ("ok" if listed.entries else "warning", counted(len(listed.entries), "document"))
    ]
    outcomes += [("warning", f"{gap.name} is left out: {gap.reason}.") for gap in listed.gaps[:5]]
    paths = [path for each in listed.entries.values() for path in each.paths]
    outcomes += [("warning", text) for text in settings.idle_restrictions(paths)]
    if not settings.has_links:
        outcomes.append(("warning", _NO_LINKS))
    if (policy := settings.policy(name)).mirrors:
        outcomes += coverage.of_pages(name, listed, policy)
        outcomes += await coverage.of_accounts(name, listed, app)
    if settings.webhook_secret_env and settings.webhook_secret_env not in app.environment:
        outcomes.append(
            ("warning", f"Webhooks are refused until {settings.webhook_secret_env} is set.")
        )
    return outcomes
