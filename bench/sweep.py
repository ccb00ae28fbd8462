"""What a sweep of permissions costs: in requests to the wiki, and in waits for the bot's inbox.

Usage: python -m bench.sweep. Requests are counted at the fake Confluence Cloud. Waits are timed at
the fake Slack, while a real `serve` sweeps a made-up wiki of 100,000 documents.
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bench import big_wiki, synthetic
from bench.processes import report
from bot.app import App
from ingest.sync.run import sweep
from knowledge.catalog import batches, documents, sources, state, vectors
from knowledge.catalog.documents import Revision
from knowledge.document import Document, Passage, digest
from tests.company import ROOT, Company
from tests.fakes.confluence import STAFF, TOKEN, FakeConfluence
from tests.fakes.models import FakeCohere
from tests.fakes.slack import BOT, FakeSlack

PAGES, FOLDERS = 20_000, 200
_GIVE_UP_AFTER = 900
_SETTINGS = """
http.port = 0
[sources.wiki]
type = "big"
edition_file = "edition"
sweep_every = "1s"
"""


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


async def fill(company: Company) -> None:
    """Store each document with one passage. The source is paused, so that it is only swept."""
    async with company.open() as app:
        collection = await app.catalog.write(state.use_first, await app.base.new_collection())
        await app.catalog.write(sources.pause, ["wiki"], paused=True)
        await sweep(app.base, app.sources["wiki"])
        chance = np.random.default_rng(0)
        for ids in batches(list(map(str, range(big_wiki.DOCUMENTS)))):
            stored = [Revision(Document("wiki", key, "", ""), "", "", key) for key in ids]
            cut = [Passage(digest(k), "wiki", k, "", (), "", synthetic.text_of(k, 0)) for k in ids]
            await app.catalog.write(documents.replace, "wiki", stored, cut)
            ruled = await app.catalog.read(documents.rule_ids, "wiki", ids)
            points = synthetic.points(cut, ruled, chance)
            dense = {
                passage.text_hash: np.array(point.dense, np.float32)
                for passage, point in zip(cut, points, strict=True)
            }
            await app.catalog.write(vectors.save, collection.identity, dense)
            app.base.index.upsert(collection.name, points, synthetic.DIMENSIONS)
        await app.base.wait_until_tidy()
        await sweep(app.base, app.sources["wiki"])


def acknowledgements(company: Company, slack: FakeSlack) -> list[tuple[str, float, float]]:
    """Time ten mentions a second, through an unchanged sweep and one that changes everything."""
    user = slack.user("bo")
    channel = slack.channel(user)

    def during_sweeps(count: int) -> list[float]:
        """Until so many more have ended, and the index has caught up with them."""
        waits, ends, began = [], set(), time.monotonic()
        while len(ends) <= count or company.sql("SELECT 1 FROM dirty LIMIT 1"):
            assert time.monotonic() - began < _GIVE_UP_AFTER
            ends.update(company.sql("SELECT withhold_at FROM sources"))
            for _ in range(5):
                message = slack.write(channel, user, f"<@{BOT}> hello")
                waits.append(slack.deliver(slack.events_for(channel, message)[-1]) * 1000)
                time.sleep(0.1)
        return waits

    with company.serving(slack):
        found = {"unchanged": during_sweeps(3)}
        (company.folder / "edition").write_text("second")
        found["changed"] = during_sweeps(2)  # The first may have begun before the change.
    assert not company.sql("SELECT 1 FROM grants WHERE layers NOT LIKE '%second%' LIMIT 1")
    for what, waits in found.items():
        median = statistics.median(waits)
        print(f"All {what}: {len(waits)} events, median {median:.0f} ms, worst {max(waits):.0f} ms")
    return [
        (f"Acknowledgement, all {what}, p99 (ms)", statistics.quantiles(waits, n=100)[98], 100)
        for what, waits in found.items()
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, FakeSlack() as slack, FakeCohere() as cohere:
        big_wiki.install(Path(folder))
        sys.path.append(folder)
        rows = [(f"Requests, for {PAGES:,} unchanged pages", asyncio.run(requests()), 1500)]
        cohere.dimensions = synthetic.DIMENSIONS
        slack.limits.clear()
        path = {"PYTHONPATH": os.pathsep.join([str(ROOT), folder])}
        company = Company(Path(folder), cohere.environment | path)
        company.configure(_SETTINGS)
        (company.folder / "edition").write_text("first")
        asyncio.run(fill(company))
        rows += acknowledgements(company, slack)
    report(rows)
