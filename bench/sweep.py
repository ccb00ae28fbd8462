"""What a sweep of permissions costs: in requests to the wiki, and in waits for the bot's inbox.

Usage: python -m bench.sweep. The wiki is the fake Confluence Cloud, or else a made-up listing.
"""

import asyncio
import tempfile
import time
from pathlib import Path

from bench.processes import report
from bot.app import App
from bot.chat.messages import Incoming
from bot.store import inbox
from ingest.sources import Entry
from ingest.sync import permissions
from ingest.sync.listing import Listing
from ingest.sync.run import sweep
from knowledge import access
from knowledge.catalog import batches, documents, leases
from knowledge.catalog.documents import Revision
from knowledge.catalog.grants import Grant
from knowledge.document import Document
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


async def longest_wait(app: App, group: str) -> float:
    """In seconds, for a message to be stored while a listing gives every page to this group."""
    grant, settings = Grant(access.rule([f"group:wiki/{group}"])), app.settings.sources["wiki"]
    listed = Listing({key: Entry(key, "", key, grant) for key in map(str, range(DOCUMENTS))})
    async with leases.hold(app.catalog, "sweep wiki") as lease:
        applying, longest = (
            asyncio.create_task(permissions.apply(lease, "wiki", settings, listed)),
            0.0,
        )
        while not applying.done():
            started = time.perf_counter()
            await asyncio.sleep(0.02)
            message = Incoming("slack", "C1", str(started), "", "U1", "direct", "hello")
            await app.catalog.write(inbox.receive, message, 10**6)
            longest = max(longest, time.perf_counter() - started - 0.02)
        await applying
    return longest


async def main() -> list[tuple[str, float, float]]:
    with tempfile.TemporaryDirectory() as folder, FakeConfluence() as wiki:
        company = Company(Path(folder), {"CONFLUENCE_TOKEN": TOKEN})
        company.configure(wiki.settings())
        async with company.open() as app:
            requests = await requests_of_a_sweep(app, wiki)
            for keys in batches(list(map(str, range(DOCUMENTS)))):
                stored = [Revision(Document("wiki", key, "", ""), "", "", key) for key in keys]
                await app.catalog.write(documents.replace, "wiki", stored, [])
            await longest_wait(app, "first")
            unchanged, changed = await longest_wait(app, "first"), await longest_wait(app, "second")
    return [
        (f"Requests, for {PAGES:,} unchanged pages", requests, 1500),
        (f"Longest wait (s), {DOCUMENTS:,} unchanged documents", unchanged, 1),
        (f"Longest wait (s), {DOCUMENTS:,} changed documents", changed, 1),
    ]


if __name__ == "__main__":
    report(asyncio.run(main()))
