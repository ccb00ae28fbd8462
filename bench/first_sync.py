"""How soon a new wiki can be asked, and how good the replies are before it is embedded.

Usage: python -m bench.first_sync SET…. Each set's questions are asked twice: once every page can be
found by its words, and once every page is embedded. Nothing is embedded during the first round.
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, median

from bench.processes import Row, report
from bot import settings
from bot.app import App, open_app
from bot.cli import logs
from bot.evaluate import cases, corpus, measures, run
from ingest.sync.progress import quietly
from ingest.sync.run import sync
from knowledge.catalog import documents, passages

_PRODUCTS_A_TOKEN = 12 * 12 * 768**2  # In the default embedder's twelve layers, beside attention.


async def ask_all(app: App, folder: Path) -> dict[str, float]:
    labelled = await run.resolve(app.catalog, app.sources.names, cases.load(folder), strict=False)
    outcomes = [measures.outcome(case, await app.answer(case.request)) for case in labelled]

    def scores(name: str) -> list[float]:
        return [each.scores[name] for each in outcomes if name in each.scores]

    return {
        "helped": fmean(scores("helped")),
        "right": fmean(scores("right")),
        "wrong and sure": scores("trust").count(0),
        "median ms": median(each.milliseconds for each in outcomes),
    }


async def tokens_in(app: App, source: str) -> int:
    ids = list(await app.catalog.read(documents.known, source))
    cut = await app.catalog.read(passages.of_documents, source, ids)
    return sum(app.base.embedder.count_tokens(text) + 2 for text in {e.search_text for e in cut})


async def measure(folder: Path, data_dir: Path) -> list[dict[str, float]]:
    own, environment = settings.for_source(corpus.source_of(folder), None)
    async with open_app(own.model_copy(update={"data_dir": data_dir}), environment) as app:
        [name], began = app.sources.names, time.perf_counter()
        synced = await sync(app.base, app.sources[name])
        words = time.perf_counter() - began
        await app.warm_up()
        first, began = {"seconds": words} | await ask_all(app, folder), time.perf_counter()
        await app.finish_sync(name, synced, quietly)
        embedding = time.perf_counter() - began
        final = {"seconds": words + embedding} | await ask_all(app, folder)
        rate = await tokens_in(app, name) / embedding
    for when, row in (("by words", first), ("embedded", final)):
        print(f"{folder.name:12}{when:10}", "  ".join(f"{k} {v:.3g}" for k, v in row.items()))
    print(f"{'':12}{rate:,.0f} tokens a second, or {rate * _PRODUCTS_A_TOKEN / 1e9:.0f} GMAC/s")
    return [first, final]


def main(sets: list[Path]) -> list[Row]:
    logs.configure(for_server=False)
    with tempfile.TemporaryDirectory() as top:
        rows = [asyncio.run(measure(each, Path(top, each.name))) for each in sets]
    first, final = (
        {k: fmean(e[k] for e in own) for k in own[0]} for own in zip(*rows, strict=True)
    )
    more_wrong = (first["wrong and sure"] - final["wrong and sure"]) * len(sets)
    return [
        (
            "Time until all can be found, against all embedded",
            first["seconds"] / final["seconds"],
            0.1,
        ),
        ("By how much `helped` is lower then", final["helped"] - first["helped"], 0.1),
        ("How many more sure replies are wrong then", more_wrong, 0),
    ]


if __name__ == "__main__":
    report(main([Path(each).resolve() for each in sys.argv[1:]]))
