"""How many questions get their answer under Slack's own rate limits, and with how many look-ups.

Usage: python -m bench.slack_limits [SECONDS [QUESTIONS_A_SECOND]].

2,000 people ask, half of the time in one of 50 channels and otherwise by direct message. Slack and
Cohere are fakes. Slack's limits on each method are on, but it lets the bot post at any rate.
"""

import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from bench.processes import report
from tests.company import Company
from tests.fakes.models import FakeCohere
from tests.fakes.slack import BOT, FakeSlack, shown

_LOOK_UPS = ("users.info", "users.list", "conversations.members", "conversations.info")
_GRACE = 10


def measure(
    company: Company, slack: FakeSlack, seconds: int = 120, rate: int = 8
) -> list[tuple[str, float, float]]:
    chance, people = random.Random(0), [slack.user(f"p{n}") for n in range(2000)]
    channels = [slack.channel(*chance.sample(people, 200)) for _ in range(50)]
    with company.serving(slack):
        slack.join(channels[0], slack.user("newcomer"))  # As happens within a first working day.
        slack.change(people[0], real_name="Renamed")
        slack.calls.clear()
        began = time.monotonic()
        for n in range(seconds * rate):
            time.sleep(max(began + n / rate - time.monotonic(), 0))
            channel = chance.choice(channels)
            user = chance.choice(slack.channels[channel]["members"][1:])
            where = channel if n % 2 else slack.direct(user)
            slack.say(where, user, f"<@{BOT}> How much annual leave do employees get?")
        time.sleep(_GRACE)
        calls = Counter(method for method, _ in list(slack.calls))
        said = [e for each in list(slack.messages.values()) for e in each if e["user"] == BOT]
    answered = sum("25 days" in shown(each) for each in said)
    print(f"{answered / seconds:.1f} answers a second. Calls: {dict(calls.most_common())}")
    return [
        (f"Not answered {_GRACE} s after the last (%)", 100 - 100 * answered / seconds / rate, 0),
        ("Look-ups for each answer", sum(calls[each] for each in _LOOK_UPS) / answered, 0.1),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, FakeSlack() as slack, FakeCohere() as cohere:
        company = Company(Path(folder), dict(cohere.environment))
        company.add_settings('[models]\nchat = "none"')
        rows = measure(company, slack, *map(int, sys.argv[1:]))
    report(rows)
