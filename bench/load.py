"""From event to reply at 100,000 passages, and then 60 questions a second for five minutes.

Usage: python -m bench.load [SECONDS [QUESTIONS_A_SECOND]].

Slack and Cohere are fakes with no delay and no rate limits, so the figures are the bot's own. They
share its cores. Text and vectors are synthetic.
"""

import asyncio
import random
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import synthetic
from bench.processes import megabytes, processor_seconds, report
from tests.company import Company
from tests.fakes.loopback import until
from tests.fakes.models import FakeCohere
from tests.fakes.slack import BOT, FakeSlack, shown

PAGES, _ONE_BY_ONE = 10_000, 300
SETTINGS = 'http.port = 0\n[sources.wiki]\ntype = "folder"\npath = "pages"'


def percentile(values: list[float], n: int) -> float:
    return statistics.quantiles(values, n=100)[n - 1] * 1000


def measure(
    company: Company, slack: FakeSlack, cohere: FakeCohere, seconds: int = 300, rate: int = 60
) -> list[tuple[str, float, float]]:
    chance = random.Random(0)
    channels = {user: slack.channel(user) for user in (slack.user(f"p{n}") for n in range(2000))}

    def question() -> str:
        said = synthetic.text_of(str(chance.randrange(PAGES)), 0).split()
        return " ".join(sorted(set(said), key=len)[-8:]) + "?"

    def send(text: str) -> tuple[str, str, float, float]:
        user, sent = chance.choice(list(channels)), time.monotonic()
        message = slack.write(channels[user], user, f"<@{BOT}> {text}")
        return (
            channels[user],
            message["ts"],
            sent,
            slack.deliver(slack.events_for(channels[user], message)[-1]),
        )

    def wait(channel: str, thread: str, sent: float, _: float) -> float:
        [reply] = until(lambda: slack.replies(channel, thread), 120)
        outcomes.append("[1]" in shown(reply) and "\n_" not in shown(reply))
        return reply["at"] - sent

    outcomes: list[bool] = []
    with company.serving(slack, arguments=["--role", "bot"]) as server:
        questions = [question() for _ in range(_ONE_BY_ONE)]
        fresh, cached = ([wait(*send(each)) for each in questions] for _ in range(2))
        with ThreadPoolExecutor(64) as threads:
            began, sent, memory = time.monotonic(), [], []
            used_before = processor_seconds(server.pid)
            for n in range(seconds * rate):
                time.sleep(max(began + n / rate - time.monotonic(), 0))
                sent.append(threads.submit(send, question()))
                if n % (rate * seconds // 10) == 0:
                    memory.append(megabytes(server.pid, "RssAnon"))
                slack.calls.clear()
                cohere.requests.clear()
            loaded = [wait(*each.result()) for each in sent]
        cost = (processor_seconds(server.pid) - used_before) / len(loaded)
        memory.append(megabytes(server.pid, "RssAnon"))
    print(f"Medians: {percentile(fresh, 50):.0f} ms, and {percentile(cached, 50):.0f} ms cached.")
    tenth = len(loaded) // 10
    print(
        "Median under load, by tenths of the run (ms):",
        *(f"{percentile(loaded[at : at + tenth], 50):.0f}" for at in range(0, len(loaded), tenth)),
    )
    print(
        "Memory without mapped files, by tenths of the run (MB):",
        *(f"{each:.0f}" for each in memory),
    )
    return [
        ("Event to reply, p95 (ms)", percentile(fresh, 95), 100),
        ("The same on a cache hit (ms)", percentile(cached, 95), 30),
        (
            f"Acknowledgement at {rate} a second, p99 (ms)",
            percentile([each.result()[3] for each in sent], 99),
            300,
        ),
        ("Event to reply under that load, p95 (ms)", percentile(loaded, 95), 1000),
        ("Processor time for each question under that load (ms)", cost * 1000, 15),
        ("Memory at the end, against half-way", memory[-1] / memory[5], 1.05),
        ("Replies that were no plain answer (%)", 100 - 100 * statistics.fmean(outcomes), 5),
    ]


async def fill(company: Company) -> None:
    async with company.open() as app:
        await synthetic.fill(app, "wiki", PAGES)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, FakeSlack() as slack, FakeCohere() as cohere:
        cohere.dimensions, cohere.embeds_a_minute = synthetic.DIMENSIONS, 10**9
        slack.limits.clear()
        company = Company(Path(temporary), dict(cohere.environment))
        company.configure(SETTINGS)
        asyncio.run(fill(company))
        rows = measure(company, slack, cohere, *map(int, sys.argv[1:]))
    report(rows)
