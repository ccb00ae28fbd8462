"""Sync the fake Confluence at 1,000 and 10,000 pages, and count what later syncs cost.

Usage: python -m bench.confluence. The embedder is a fake too, with vectors of the default size.
"""

import random
import tempfile
from pathlib import Path

from bench.processes import footnote, report
from tests.company import Company
from tests.fakes.confluence import TOKEN, FakeConfluence
from tests.fakes.models import FakeOpenAI


def body(number: int) -> str:
    words = random.Random(number)
    paragraphs = (" ".join(f"word{words.randrange(20_000)}" for _ in range(18)) for _ in range(6))
    return "".join(
        f"{'' if n % 2 else '<h2>Part</h2>'}<p>{each}.</p>" for n, each in enumerate(paragraphs)
    )


def measure(pages: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, FakeConfluence() as wiki, FakeOpenAI() as models:
        models.dimensions = 384
        company = Company(Path(folder), {"CONFLUENCE_TOKEN": TOKEN, **models.environment})
        company.configure(f'[models]\nembedder = "openai:fake"\n{wiki.settings()}')
        made = [wiki.add(f"Page {n}", body(n)) for n in range(pages)]

        def sync() -> dict[str, float]:
            wiki.requests.clear()
            models.requests.clear()
            run = footnote(company, "sync")
            return {
                "seconds": run.seconds,
                "megabytes": run.megabytes,
                "bodies": wiki.count("body-format"),
                "listings": wiki.count(r"/(pages|blogposts)\?"),
                "embedded": sum(len(call["input"]) for call in models.sent_to("embeddings")),
            }

        first, unchanged = sync(), sync()
        print(f"{pages:,} pages\n  first sync: {first}\n  unchanged:  {unchanged}")
        made[0].body, made[0].version = made[0].body.replace("<p>", "<p>A new sentence. ", 1), 2
        return {**unchanged, "megabytes": first["megabytes"], "edit": sync()["embedded"]}


def main() -> None:
    small, large = measure(1000), measure(10_000)
    report(
        [
            ("Unchanged sync: bodies fetched", large["bodies"], 0),
            ("Unchanged sync: passages embedded", large["embedded"], 0),
            ("Unchanged sync: listing requests per 250 pages", large["listings"] / 40, 1.1),
            ("One edited paragraph: passages embedded", large["edit"], 3),
            (
                "Peak memory, 10,000 pages against 1,000 (ratio)",
                large["megabytes"] / small["megabytes"],
                2,
            ),
        ]
    )


if __name__ == "__main__":
    main()
