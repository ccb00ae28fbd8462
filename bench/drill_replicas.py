"""Questions to two replicas, while everything around them fails. Each must get exactly one reply.

Usage: python -m bench.drill_replicas. The replicas, PostgreSQL and Redis are real processes on
loopback. Slack, Cohere and Qdrant are fakes.
"""

import random
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from bench.processes import report
from tests.company import Company
from tests.fakes.loopback import until
from tests.fakes.models import FakeCohere
from tests.fakes.qdrant import FakeQdrant
from tests.fakes.slack import BOT, FakeSlack, shown
from tests.servers import Postgres, Redis

_QUESTIONS = ("How much annual leave do employees get?", "How often are laptops replaced?")
_WITHIN = 60
_SLACK = ("chat.postMessage", "chat.startStream", "chat.stopStream", "chat.update", "users.info")
_SLACK += ("conversations.replies", "conversations.members")


def drill(folder: Path, count: int, seconds: float, hang: float) -> list[tuple[str, float, float]]:
    chance = random.Random(0)
    with ExitStack() as stack:
        slack, cohere, qdrant, redis, postgres = (
            stack.enter_context(each())
            for each in (FakeSlack, FakeCohere, FakeQdrant, Redis, Postgres)
        )
        slack.limits.clear()  # The drill makes 429s of its own.
        stores = {
            "DATABASE_URL": postgres.database(),
            "REDIS_URL": redis.url,
            "QDRANT_URL": qdrant.url,
        }
        company = Company(folder, cohere.environment | stores)
        replicas = []

        def start() -> None:
            replicas.append(stack.enter_context(company.serving(slack, "http")))

        def restart(server: Redis | Postgres) -> None:
            server.stop()
            time.sleep(seconds / 30)
            server.start()

        def kill() -> None:
            replicas[0].kill()
            replicas[0].wait()
            start()

        def spoil() -> None:
            """For about one call in six."""
            for fake, calls, faults in (
                (slack, _SLACK, [429, 500, "unconfirmed", hang]),
                (cohere, ("embed", "rerank"), [429, 500, hang]),
                (cohere, ("chat",), [429, 500, "cut", hang]),
            ):
                for call in calls:
                    spoilt = faults * (count // 150 + 1) + [None] * (count // 8)
                    fake.faults[call] += chance.sample(spoilt, len(spoilt))

        start()
        start()
        people = [slack.user(f"p{n}") for n in range(count // 4)]
        channels = {user: slack.channel(user) for user in people}

        def ask(n: int) -> tuple[str, str] | None:
            """Slack tries an event four times. None if it was never acknowledged."""
            time.sleep(max(began + seconds * n / count - time.monotonic(), 0))
            user = people[n % len(people)]
            message = slack.write(channels[user], user, f"<@{BOT}> {_QUESTIONS[n % 2]}")
            for retry in range(4):
                with suppress(httpx.HTTPError):
                    url = f"{replicas[-1 - (n + retry) % 2].url}/slack/events"
                    slack.deliver(slack.events_for(channels[user], message)[-1], retry, url)
                    return channels[user], message["ts"]
                time.sleep(retry)
            return None

        with ThreadPoolExecutor(100) as threads:
            began = time.monotonic()
            asked = threads.map(ask, range(count))
            disasters = (spoil, kill, lambda: restart(redis), spoil, lambda: restart(postgres))
            for n, disaster in enumerate(disasters, 1):
                time.sleep(max(began + seconds * n / 7 - time.monotonic(), 0))
                disaster()
            restarted = time.monotonic()
            acknowledged = list(filter(None, asked))
        slack.faults.clear()
        cohere.faults.clear()
        until(
            lambda: not company.sql("SELECT 1 FROM inbox WHERE state IN ('waiting', 'working')"),
            300,
        )
        finished = time.monotonic()
        replies = [slack.replies(*each) for each in acknowledged]
        streaming = sum(
            bool(each.get("streaming")) for sent in slack.messages.values() for each in sent
        )
    kinds = Counter(
        next(
            (kind for kind in ("[1]", "Sorry", "direct message") if kind in shown(each[0])), "other"
        )
        for each in replies
        if each
    )
    print(f"{len(acknowledged):,} of {count:,} were acknowledged. Replies that hold: {dict(kinds)}")
    return [
        ("Never acknowledged (%)", 100 - 100 * len(acknowledged) / count, 20),
        ("Acknowledged, and no reply", sum(not each for each in replies), 0),
        ("More than one reply", sum(len(each) > 1 for each in replies), 0),
        ("Streams left open", streaming, 0),
        ("From the last restart to the last reply (s)", finished - restarted, _WITHIN),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        report(drill(Path(temporary), 1000, 70, hang=40.0))
