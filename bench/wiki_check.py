"""How many planted conflicts `wiki-check` finds, and how long it takes at 100,000 passages.

Usage: python -m bench.wiki_check [SET PLANTS]…. With no set, it times a synthetic wiki. A line of
PLANTS is JSON: a `text` to add under a `heading` to the page `into`, against the page `original`.
"""

import asyncio
import json
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench import synthetic
from bench.copies import opened
from bench.processes import Row, report
from bot import settings, wiring
from bot.app import App, open_app
from bot.wiki_check import owners, pairs
from bot.wiki_check.findings import Finding
from knowledge.catalog import documents, state, vectors
from knowledge.catalog.documents import Revision
from knowledge.document import Document
from tests.company import Company


async def findings_of(app: App) -> list[Finding]:
    await pairs.update(services := wiring.admin_services(app))
    return await owners.listed(services, None)


async def planted(folder: Path, plants: list[dict[str, str]], top: Path) -> list[bool]:
    """For each plant, whether it is found. The set's own vectors are used again."""
    shutil.copytree(folder / "pages", pages := top / "pages", copy_function=shutil.copyfile)
    for each in plants:
        with (pages / each["into"]).open("a") as page:
            page.write(f"\n\n## {each['heading']}\n\n{each['text']}\n")
    own, environment = settings.for_source(pages, None)
    own = own.model_copy(update={"data_dir": top / "data"})
    async with opened(folder) as (untouched, _), open_app(own, environment) as app:
        identity = await app.base.embedder.identity()
        known = await untouched.catalog.read(
            lambda db: db.exec_driver_sql("SELECT text_hash FROM vectors").scalars().all()
        )
        await app.catalog.write(
            vectors.save, identity, await untouched.catalog.read(vectors.load, identity, known)
        )
        await app.sync(app.sources.names[0])
        found = [each for each in await findings_of(app) if each.kind == "conflicts"]
    print(f"{folder.name}: {len(found)} conflicts in all")

    def is_it(plant: dict[str, str], finding: Finding) -> bool:
        said = {page.id: text for page, text in zip(finding.pages, finding.details, strict=True)}
        words = set(said.get(plant["into"], "").split())
        return (
            plant["original"] in said and len(words & {*plant["text"].split()}) > len(words) * 0.7
        )

    return [any(is_it(plant, each) for each in found) for plant in plants]


async def at_scale(company: Company) -> list[Row]:
    """One passage in three holds a figure. They all agree, so the models' time is left out."""
    chance = np.random.default_rng(0)

    async def store(app: App, count: int, edition: int) -> None:
        collection = await app.catalog.write(state.use_first, await app.base.new_collection())
        for cut in synthetic.pages("handbook", count, edition):
            cut = [
                replace(e, text=e.text + " within 3 days." * (n % 3 == 0))
                for n, e in enumerate(cut)
            ]
            ids = sorted({each.document for each in cut})
            revisions = [Revision(Document("handbook", key, "", ""), "", "", "") for key in ids]
            rows = np.tile(np.array(synthetic.vectors(chance, len(cut)), np.float32), 2) / 2**0.5
            await app.catalog.write(
                vectors.save,
                collection.identity,
                dict(zip((e.text_hash for e in cut), rows, strict=True)),
            )
            await app.catalog.write(documents.replace, "handbook", revisions, cut)

    seconds = []
    async with company.open() as app:
        for count, edition in ((10_000, 0), (100, 1), (0, 2)):
            await store(app, count, edition)
            began = time.perf_counter()
            await findings_of(app)
            seconds.append(time.perf_counter() - began)
    names = "100,000 passages of 768 dimensions (s)", "After 1% have changed (s)", "Unchanged (s)"
    return list(zip(names, seconds, (300, 30, 5), strict=True))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as top:
        if not sys.argv[1:]:
            report(asyncio.run(at_scale(Company(Path(top)))))
        found = []
        for folder, file in zip(map(Path, sys.argv[1::2]), map(Path, sys.argv[2::2]), strict=True):
            plants = list(map(json.loads, file.read_text().splitlines()))
            found += (own := asyncio.run(planted(folder.resolve(), plants, Path(top, folder.name))))
            print("Missed lines:", *(n for n, is_found in enumerate(own, 1) if not is_found))
    if found:
        report(
            [("Planted conflicts that were missed (%)", 100 - 100 * sum(found) / len(found), 20)]
        )
