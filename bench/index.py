"""The embedded index by size: search time, memory and disk. Then its growth under rewrites.

Usage: python -m bench.index [PASSAGES ...]. Text and vectors are synthetic, of 384 dimensions.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from bench import processes, synthetic
from bench.processes import report
from knowledge.index import Probe
from knowledge.index.embedded import EmbeddedIndex
from knowledge.text import keywords
from tests.company import Company
from tests.fakes.models import FakeCohere

_ROUNDS, _REWRITTEN = 20, 2000


def megabytes(folder: Path) -> float:
    """What is taken on disk. Edge's files are sparse, and look larger."""
    return sum(each.stat().st_blocks for each in folder.rglob("*")) * 512 / 1e6


def search(folder: Path) -> None:
    """In a process of its own, so that the memory is that of searching."""
    chance, times = random.Random(1), []
    with closing(EmbeddedIndex(folder)) as index:
        for vector in synthetic.vectors(np.random.default_rng(1), 200):
            probe = Probe(
                vector, keywords.for_query((synthetic.words(chance, 6), 0.045)), ["r"], 60
            )
            started = time.perf_counter()
            assert index.search("all", probe)
            times.append((time.perf_counter() - started) * 1000)
        memory = processes.megabytes(os.getpid(), "VmRSS")
    high = statistics.quantiles(times, n=20)[-1]
    print(f"  search {statistics.median(times):.1f} ms, p95 {high:.1f} ms, memory {memory:,.0f} MB")


def by_size(count: int) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder, chance, started = Path(temporary), np.random.default_rng(0), time.perf_counter()
        with closing(EmbeddedIndex(folder)) as index:
            for cut in synthetic.pages("wiki", count // synthetic.PASSAGES_EACH):
                points = synthetic.points(cut, {each.document: "r" for each in cut}, chance)
                index.upsert("all", points, synthetic.DIMENSIONS)
            filled = time.perf_counter()
            while index.tidy("all"):
                time.sleep(0.2)
        took = (
            f"filled in {filled - started:.0f} s, compacted in {time.perf_counter() - filled:.0f} s"
        )
        print(f"{count:,} passages: {took}, {megabytes(folder):,.0f} MB on disk", flush=True)
        subprocess.run([sys.executable, "-m", "bench.index", "search", folder], check=True)


def growth() -> list[tuple[str, float, float]]:
    with tempfile.TemporaryDirectory() as temporary, FakeCohere() as cohere:
        company, sizes = Company(Path(temporary), dict(cohere.environment)), []
        company.lift_limits(cohere)
        for edition in range(_ROUNDS + 1):
            company.write(
                {f"{n}.md": synthetic.text_of(str(n), 0, edition) for n in range(_REWRITTEN)}
            )
            company.run("sync")
            sizes.append(megabytes(company.folder / ".footnote/index"))
    return [
        (
            f"Largest size in {_ROUNDS} rounds of rewrites, against the first",
            max(sizes) / sizes[0],
            3,
        )
    ]


if __name__ == "__main__":
    if sys.argv[1:2] == ["search"]:
        search(Path(sys.argv[2]))
    else:
        for count in map(int, sys.argv[1:] or (10_000, 100_000, 1_000_000)):
            by_size(count)
        report(growth())
