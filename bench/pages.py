"""Every web page, with 100,000 stored questions. Usage: python -m bench.pages.

The questions are those of `bench.reports`. Each page is fetched three times from a real `serve`
that has just started, and the slowest time counts.
"""

import asyncio
import re
import tempfile
import time
from pathlib import Path

import httpx

from bench import reports
from bench.processes import report
from tests.company import Company

_TURNS = 25


async def fill(company: Company) -> None:
    async with company.open() as app:
        await app.sync("pages")
        await app.warm_up()
        await reports.fill(app)


def measure(company: Company, client: httpx.Client) -> list[tuple[str, float, float]]:
    link = company.run("dashboard").stdout.strip()
    client.post("/sign-in", data={"token": link.partition("=")[2], "next": "/"})
    for _ in range(_TURNS):
        conversation = client.post("/", data={"question": "How long is parental leave?"})

    def first(pattern: str, path: str) -> str:
        return re.search(f'href="({pattern})', client.get(path).text)[1].replace("&amp;", "&")

    filters = "declined", "unsure", "down-voted", "fell-back", "corrected", "failed"
    paths = [
        *("/dashboard", "/dashboard?days=90", "/gaps", "/gaps?page=50", "/gaps?dismissed=yes"),
        *(conversation.url.path, "/new", "/answers", "/glossary", "/sources", "/sources/pages"),
        *("/traces", "/traces?page=1000", "/traces?q=leave", "/traces?q=no+such+words"),
        *(f"/traces?only={each}" for each in filters),
    ]
    rows = [(f"{path[:30]} (s)", slowest(client, path), 1) for path in paths]
    for pattern, path in (
        (r"/gaps/\d+", "/gaps"),
        (r"/traces\?gap=\d+", "/gaps"),
        (r"/traces/\w+", "/traces?only=declined"),
        (r'/page\?[^"#]+', conversation.url.path),
    ):
        found = first(pattern, path)
        rows.append((f"{found[:30]} (s)", slowest(client, found), 1))
    assert "100,0" in client.get("/dashboard").text
    return rows


def slowest(client: httpx.Client, path: str) -> float:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        client.get(path).raise_for_status()
        times.append(time.perf_counter() - started)
    return max(times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        company = reports.company_in(Path(temporary))
        asyncio.run(fill(company))
        with (
            company.serving() as server,
            httpx.Client(base_url=server.url, follow_redirects=True, timeout=60) as client,
        ):
            report(measure(company, client))
