"""`stats` and `gaps` over 100,000 stored questions.

Usage: python -m bench.reports. The questions are synthetic, and three in ten are misses. They are
grouped beforehand by the real code and embedder, as `serve` would have done when they came.
"""

import asyncio
import random
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from sqlalchemy import update

from bench.processes import footnote, report
from bot import wiring
from bot.admin.commands import dispatch
from bot.answer.log import Asked, to_stored
from bot.answer.types import Question
from bot.app import App
from bot.cli.admin import in_shell
from bot.store import answers, feedback, tables
from knowledge.access import COLLEAGUE
from knowledge.text import keywords
from knowledge.text.english import FUNCTION_WORDS
from tests.company import ROOT, Company
from tests.fakes.chat import MemoryChat

QUESTIONS, PEOPLE, SUBJECTS = 100_000, 10_000, 6000
_PAGES = ROOT / "examples/handbook"


def company_in(folder: Path) -> Company:
    company = Company(folder)
    company.configure(f'[http]\nport = 0\n[sources.pages]\ntype = "folder"\npath = "{_PAGES}"')
    return company


async def fill(app: App) -> None:
    chance = random.Random(0)
    text = " ".join(file.read_text() for file in sorted(_PAGES.rglob("*.md")))
    words = sorted(word for word in set(keywords.words(text)) - FUNCTION_WORDS if word.isalpha())
    subjects = [" ".join(chance.sample(words, 4)) for _ in range(SUBJECTS)]
    real = [Question(each) for each in ("How long is parental leave?", "Any zeppelins?")]
    answered, declined = [to_stored(Asked(each, ""), await app.ask(each)) for each in real]

    def save(db, start: int) -> None:
        for n in range(start, start + 1000):
            who = f"slack:U{chance.randrange(PEOPLE)}"
            asked = f"What about {subjects[int(SUBJECTS * chance.random() ** 3)]}?"
            like = declined if n % 10 < 3 else answered
            stored = replace(like, id=f"{chance.getrandbits(128):032x}", asker=who, person=who)
            stored = replace(stored, question=asked, wording=asked, milliseconds=n % 900)
            stored = replace(stored, trace=replace(like.trace, query=asked))
            stored = replace(stored, privacy=chance.choice(["public", "private"]))
            age = 29 * 86400 * (1 - n / QUESTIONS)
            answers.save(db, replace(stored, created_at=time.time() - age))
            if n % 10 == 9:
                feedback.vote(db, stored.id, who, helpful=True)

    await wiring.corrector(app).correct({})  # Or the first sync would count as a change since.
    for start in range(0, QUESTIONS, 1000):
        await app.catalog.write(save, start)
    await app.catalog.write(lambda db: db.execute(update(tables.answers).values(generation="old")))
    await wiring.admin_services(app).gaps.grouper.group(batches=QUESTIONS)


async def main(company: Company) -> list[tuple[str, float, float]]:
    rows = []
    async with company.open() as app:
        await app.sync("pages")
        await app.warm_up()
        await fill(app)
        for name in ("stats", "gaps"):
            started = time.perf_counter()
            context = replace(in_shell(app), reader=COLLEAGUE, platform=MemoryChat(app))
            told = (await dispatch.run(name, context)).text
            rows.append((f"`{name}` in chat (s)", time.perf_counter() - started, 3))
            assert "100,000 questions" in told or "**Gap " in told, told
    for name in ("stats", "gaps"):
        rows.append(
            (f"`footnote {name}`, from a cold process (s)", footnote(company, name).seconds, 3)
        )
    return rows


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        report(asyncio.run(main(company_in(Path(temporary)))))
