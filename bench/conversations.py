"""Measure whether the wiki leads over Slack's history, and whether that fills the wiki's gaps.

Usage: python -m bench.conversations SET...

Each of a set's questions is put into a thread in its very words, which is the hardest case for the
wiki. Every thread gets the same reply, so only the choice between the two is measured.
"""

import asyncio
import sys
from dataclasses import replace
from pathlib import Path

from bench import copies
from bot.evaluate import measures
from ingest.sources.slack.source import SlackSettings
from knowledge.search import readings
from tests.fakes.slack import FakeSlack

_REPLY = "As far as I remember, that changed last spring. The office team has the details."


async def main(folder: Path) -> None:
    async with copies.opened(folder) as (app, labelled):
        cases = [each for each in labelled if not each.request.history]
        before = [measures.outcome(each, await app.answer(each.request)) for each in cases]
        with FakeSlack() as slack:
            slack.limits.clear()
            channel = slack.channel(asker := slack.user("ana"), expert := slack.user("bo"))
            for each in cases:
                slack.thread(channel, asker, each.request.question, (expert, _REPLY))
            threads = SlackSettings(type="slack", channels=(channel,), calls_per_minute=10**6)
            app.sources.replace({**app.settings.sources, "threads": threads}, slack.environment())
            app.answerer.parts = replace(app.answerer.parts, sources=app.sources.names)
            await app.catalog.write(app.sources.put_in_force)
            assert (await app.sync("threads")).added == len(cases)
        chosen = readings.CLEAR_LEAD
        for readings.CLEAR_LEAD in (-1, *(chosen + each for each in (-0.2, -0.1, 0, 0.1))):
            answers = [await app.answer(each.request) for each in cases]
            from_chat = [any(c.hit.is_conversation for c in each.quoted[:1]) for each in answers]
            right = [
                is_chat
                for is_chat, old in zip(from_chat, before, strict=True)
                if old.scores.get("right")
            ]
            gaps = [
                is_chat for is_chat, case in zip(from_chat, cases, strict=True) if not case.expected
            ]
            print(f"{folder.name}, with a clear lead of {readings.CLEAR_LEAD:.2f}:")
            print(f"  the wiki still leads for {right.count(False)} of its {len(right)} right ones")
            print(f"  the thread leads for {sum(gaps)} of {len(gaps)} that no page answers")
        readings.CLEAR_LEAD = chosen


if __name__ == "__main__":
    for each in sys.argv[1:]:
        asyncio.run(main(Path(each)))
