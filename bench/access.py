"""What 5,000 people, 500 groups and 5,000 rules add to a search over 100,000 passages.

Usage: python -m bench.access. Vectors and text are synthetic. Two installations hold the same
passages, one under a single rule, and take turns at the same questions.
"""

import asyncio
import random
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median

from bench import synthetic
from bench.processes import report
from bot.app import App
from knowledge import access
from knowledge.catalog import grants
from knowledge.catalog.grants import Account, Grant
from knowledge.search.query import Query
from tests.company import Company
from tests.fakes.confluence import FakeConfluence

PEOPLE, GROUPS, RULES, DOCUMENTS = 5000, 500, 5000, 10_000
_QUESTIONS = 100
_STAFF = "group:wiki/staff"


async def fill(app: App, rule_count: int) -> None:
    chance = random.Random(0)
    groups = [f"group:wiki/g{n}" for n in range(GROUPS)]
    people = [
        Account(f"a{n}", "", f"p{n}@example.com", (_STAFF, *chance.sample(groups, 25)))
        for n in range(PEOPLE)
    ]
    rules = [
        access.rule(chance.sample(groups, 20), chance.sample(groups, 20)) for _ in range(RULES)
    ]
    rules = [access.rule([_STAFF]), *rules][:rule_count]
    granted = {str(n): Grant(rules[n % len(rules)]) for n in range(DOCUMENTS)}
    await app.catalog.write(grants.put, "wiki", granted)
    await app.catalog.write(grants.put_accounts, "wiki", people)
    await app.catalog.write(grants.record_success, "wiki", 86400)
    await synthetic.fill(app, "wiki", DOCUMENTS)


async def main() -> list[tuple[str, float, float]]:
    async with AsyncExitStack() as stack:
        apps = []
        for rule_count in (1, RULES):
            company = Company(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            models = '[models]\nembedder = "local:fast"\nreranker = "none"'
            company.configure(models + FakeConfluence().settings())
            apps.append(await stack.enter_async_context(company.open()))
            await fill(apps[-1], rule_count)
        chance, times = random.Random(1), ([], [])
        for _ in range(_QUESTIONS):
            email, query = (
                f"p{chance.randrange(PEOPLE)}@example.com",
                Query(synthetic.words(chance, 6)),
            )
            for app, taken in zip(apps, times, strict=True):
                started = time.perf_counter()
                found = await app.answerer.parts.search.run(
                    query, (await app.people.reader(email),), ["wiki"]
                )
                taken.append((time.perf_counter() - started) * 1000)
                assert found.hits
        reader = await apps[1].people.reader(email)
        passed = len(apps[1].answerer.parts.search.snapshots.rules_for((reader,)))
    one, many = map(median, times)
    print(f"Median search: {one:.1f} ms under one rule, {many:.1f} ms under {RULES:,}.")
    print(f"The last asker passed {passed:,} rules.")
    return [("Added by access control (ms)", many - one, 20)]


if __name__ == "__main__":
    report(asyncio.run(main()))
