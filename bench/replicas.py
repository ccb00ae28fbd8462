"""What a question costs two processes that share the work, against one with half as much.

Usage: python -m bench.replicas. PostgreSQL and Redis are real, and their own time is not counted.
Slack, Cohere and Qdrant are fakes. The last is slow, so the wiki has only 1,000 passages.
"""

import asyncio
import tempfile
from contextlib import ExitStack
from pathlib import Path

from bench import load, synthetic
from bench.processes import report
from tests.company import Company
from tests.fakes.qdrant import FakeQdrant
from tests.servers import Postgres, Redis

_PAGES = 100


async def fill(company: Company) -> None:
    async with company.open() as app:
        await synthetic.fill(app, "wiki", _PAGES)


def crowd_of(replicas: int, postgres: Postgres, stack: ExitStack) -> load.Crowd:
    slack, cohere = stack.enter_context(load.fakes())
    stores = {
        "DATABASE_URL": postgres.database(),
        "REDIS_URL": stack.enter_context(Redis()).url,
        "QDRANT_URL": stack.enter_context(FakeQdrant()).url,
    }
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    company = Company(folder, cohere.environment | stores)
    company.configure(load.SETTINGS)
    asyncio.run(fill(company))
    serving = (company.serving(slack, "http", arguments=["--role", "bot"]) for _ in range(replicas))
    return load.Crowd(slack, cohere, list(map(stack.enter_context, serving)))


if __name__ == "__main__":
    with Postgres() as postgres, ExitStack() as stack:
        crowds = [crowd_of(replicas, postgres, stack) for replicas in (1, 2)]
        (one, _), (two, _) = load.in_turns(crowds, _PAGES, rate=6)
    print(f"Processor time a question: {one.cost:.1f} ms with one, and {two.cost:.1f} with two.")
    report([("Two against one", two.cost / one.cost, 1.1)])
