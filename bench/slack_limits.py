"""How many questions get their answer under Slack's own rate limits, and with how many look-ups.

Usage: python -m bench.slack_limits [--beside CHECKOUT]. Slack and Cohere are fakes, with all of
Slack's limits on. 2,000 people ask for five minutes, in each of three ways, which run side by side.
"""

import argparse
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from bench import load
from bench.processes import Row, report
from tests.company import Company
from tests.fakes.models import FakeCohere
from tests.fakes.slack import BOT, FakeSlack, shown

_LOOK_UPS = ("users.info", "users.list", "conversations.members", "conversations.info")
_SECONDS, _GRACE = 300, 70


class Way(NamedTuple):
    name: str
    rate: float
    channels: int
    share_of_direct_messages: float


_WAYS = (
    Way("One busy channel", 1, 1, 0),
    Way("50 channels and direct messages", 4.8, 50, 0.5),
    Way("The same, past Slack's limit", 6, 50, 0.5),
)


def measure(folder: Path, checkout: Path, way: Way) -> list[Row]:
    folder.mkdir(parents=True)
    with FakeSlack() as slack, FakeCohere() as cohere:
        company = Company(folder, dict(cohere.environment), checkout=checkout)
        company.add_settings('[models]\nchat = "none"')
        chance, people = random.Random(0), [slack.user(f"p{n}") for n in range(2000)]
        channels = [slack.channel(*chance.sample(people, 200)) for _ in range(way.channels)]
        with company.serving(slack):
            slack.join(channels[0], slack.user("newcomer"))  # As happens within a first day.
            slack.change(people[0], real_name="Renamed")
            slack.calls.clear()
            began, asked = time.monotonic(), int(_SECONDS * way.rate)
            for n in range(asked):
                time.sleep(max(began + n / way.rate - time.monotonic(), 0))
                channel = chance.choice(channels)
                user = chance.choice(slack.channels[channel]["members"][1:])
                is_direct = chance.random() < way.share_of_direct_messages
                where = slack.direct(user) if is_direct else channel
                slack.say(where, user, f"<@{BOT}> How much annual leave do employees get?")
            time.sleep(_GRACE)
            calls = Counter(method for method, _ in list(slack.calls))
            said = [e for each in list(slack.messages.values()) for e in each if e["user"] == BOT]
    answers = [each for each in said if "25 days" in shown(each)]
    in_time = sum(each["at"] < began + _SECONDS for each in answers) / _SECONDS
    look_ups = sum(calls[each] for each in _LOOK_UPS) / len(answers)
    unknown = sum("confirm who you are" in shown(e) or "couldn't check" in shown(e) for e in said)
    print(
        f"{folder.parent.name}, {way.name}: {in_time:.1f} answers a second, {len(answers)} of "
        f"{asked} in the end, {look_ups:.2f} look-ups each, {unknown} to someone unknown"
    )
    return [
        (f"{way.name}: no answer (%)", 100 - 100 * len(answers) / asked, 0),
        *([("Look-ups for each answer", look_ups, 0.1)] if way.channels == 1 else []),
    ]


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--beside", type=Path, help="another checkout, to compare with")
    with ExitStack() as stack, ThreadPoolExecutor(6) as threads:
        runs = [
            threads.submit(measure, folder / str(n), checkout, way)
            for folder, checkout in load.checkouts(arguments.parse_args().beside, stack).items()
            for n, way in enumerate(_WAYS)
        ]
        results = [each.result() for each in runs]
    report([row for own in results[: len(_WAYS)] for row in own])
