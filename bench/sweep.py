"""What a sweep of permissions costs: in requests to the wiki, and in waits for the bot's inbox.

Usage: python -m bench.sweep. The wiki is the fake Confluence Cloud, or else a made-up listing.
"""

import asyncio
import tempfile
from pathlib import Path

from bench.processes import report
from bot.app import App
from ingest.sync.run import sweep
from tests.company import Company
from tests.fakes.confluence import STAFF, TOKEN, FakeConfluence

PAGES, FOLDERS, DOCUMENTS = 20_000, 200, 100_000


async def requests_of_a_sweep(app: App, wiki: FakeConfluence) -> int:
    """A tenth of the pages are in folders. A tenth of the folders, and 1% of pages, are closed."""
    wiki.groups[STAFF] |= {f"p{n}" for n in range(1000)}
    folders = [
        wiki.add(f"Folder {n}", kind="folder", readers={"hr"} if n % 10 == 0 else set())
        for n in range(FOLDERS)
    ]
    for n in range(PAGES):
        parent = folders[n // 10 % FOLDERS].id if n % 10 == 0 else None
        wiki.add(f"Page {n}", parent=parent, readers={"hr"} if n % 101 == 0 else set())
    for _ in range(2):
        wiki.requests.clear()
        await sweep(app.base, app.sources["wiki"])
    return len(wiki.requests)


async def requests() -> int:
    with tempfile.TemporaryDirectory() as folder, FakeConfluence() as wiki:
        company = Company(Path(folder), {"CONFLUENCE_TOKEN": TOKEN})
        company.configure(wiki.settings())
        async with company.open() as app:
            return await requests_of_a_sweep(app, wiki)


if __name__ == "__main__":
    report([(f"Requests, for {PAGES:,} unchanged pages", asyncio.run(requests()), 1500)])
