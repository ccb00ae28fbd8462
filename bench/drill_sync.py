"""Kill a sync at random points, and fill its disk. No document may be half old and half new.

Usage: python -m bench.drill_sync. As root it fills a small tmpfs. Otherwise a limit on the size of
files stands in for a full disk.
"""

import asyncio
import random
import re
import resource
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bench.processes import report
from knowledge.catalog import passages, state
from tests.company import Company
from tests.fakes.models import FakeCohere

_SECTIONS = 6
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Drill:
    def __init__(self, company: Company, pages: int) -> None:
        self.company, self.pages = company, pages
        self.edition = self.torn = self.strays = self.interrupted = self.mixed = 0
        self.rewrite()
        company.run("sync")

    def rewrite(self) -> None:
        self.edition += 1
        text = "".join(
            f"## Part {n}\n\nPart {n} of edition{self.edition}.\n\n" for n in range(_SECTIONS)
        )
        self.company.write({f"p{n}.md": f"# Page {n}\n\n{text}" for n in range(self.pages)})

    def editions(self) -> set[str]:
        """Those that the catalog holds. It counts the documents that are not of one edition."""
        found = defaultdict(list)
        for key, text in self.company.sql("SELECT document, text FROM passages"):
            found[key] += re.findall(r"edition\d+", text)
        for key, text in self.company.sql("SELECT id, markdown FROM documents"):
            found[key] += re.findall(r"edition\d+", text)
        own = [each for key, each in found.items() if re.fullmatch(r"p\d+\.md", key)]
        self.torn += sum(len(each) != 2 * _SECTIONS or len(set(each)) > 1 for each in own)
        self.torn += self.pages - len(own)
        return {each[0] for each in own}

    def kill(self, delay: float | None) -> float:
        """Kill it so long after it takes its lease. Return how long it lived from then."""
        self.rewrite()
        with self.company.start("sync", **_QUIET) as sync:
            mine = f"SELECT 1 FROM leases WHERE holder LIKE '% {sync.pid} %'"
            while sync.poll() is None and not self.company.sql(mine):
                time.sleep(0.05)
            began = time.monotonic()
            with suppress(subprocess.TimeoutExpired):
                sync.wait(delay)
            self.interrupted += sync.poll() is None
            sync.kill()
        lived = time.monotonic() - began
        self.mixed += len(self.editions()) > 1
        return lived

    def starve(self, before_start: Callable[[], None] | None = None) -> None:
        with self.company.start("sync", preexec_fn=before_start, **_QUIET) as sync:
            self.interrupted += sync.wait(120) != 0

    def converge(self) -> None:
        async def surplus() -> int:
            async with self.company.open() as app:
                name = (await app.catalog.read(state.get)).collection.name
                return app.base.index.count(name, "handbook") - await app.catalog.read(
                    passages.count, "handbook"
                )

        self.editions()
        self.company.run("sync")
        self.torn += self.editions() != {f"edition{self.edition}"}
        self.strays += abs(asyncio.run(surplus())) + len(self.company.sql("SELECT 1 FROM dirty"))


def drill(
    folder: Path, pages: int, kills: int, fills: int, disk: Path | None = None
) -> list[tuple[str, float, float]]:
    chance = random.Random(0)
    with FakeCohere() as cohere:
        cohere.dimensions = 16
        company = Company(folder, dict(cohere.environment))
        company.lift_limits(cohere)
        if disk:
            (disk / "data").mkdir()
            (folder / ".footnote").symlink_to(disk / "data")
        run = Drill(company, pages)
        whole = run.kill(None)
        for n in range(kills * 3):  # A sync may end before its time comes.
            if run.interrupted == kills:
                break
            run.kill(chance.uniform(0, whole))
            if n % 2:  # So that some kills also hit the repair of the one before.
                run.converge()
        killed = run.interrupted
        for n in range(fills):
            run.rewrite()
            if disk:
                with suppress(OSError), (disk / "ballast").open("wb", 0) as ballast:
                    while True:
                        ballast.write(bytes(2**16))
                with (disk / "ballast").open("r+b") as ballast:
                    ballast.truncate((disk / "ballast").stat().st_size - 150_000 * (n + 1))
                run.starve()
                (disk / "ballast").unlink()
            else:
                limit = 100_000 * (n + 1)
                run.starve(
                    lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
                )
            run.converge()
    starved = run.interrupted - killed
    print(f"Killed {killed} syncs, {run.mixed} between two editions. {starved} ran out of room.")
    return [
        ("Documents half old and half new, or not converged", run.torn, 0),
        ("Stray or missing passages after the next sync", run.strays, 0),
        ("Kills that never came in time", kills - killed, 0),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, tempfile.TemporaryDirectory() as small:
        is_mounted = not subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=400m", "none", small], **_QUIET
        ).returncode
        try:
            rows = drill(Path(temporary), 150, 50, 15, Path(small) if is_mounted else None)
        finally:
            subprocess.run(["umount", small], **_QUIET)
    report(rows)
