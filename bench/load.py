"""What a question costs one `serve` at 100,000 passages, and how it bears a steady load.

Slack and Cohere are fakes with no delay and no rate limits, so the figures are the bot's own. They
share its cores. Text and vectors are synthetic. With another checkout beside this one, the two
take turns, so that a host whose speed drifts treats them alike.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bench import synthetic
from bench.processes import Row, megabytes, processor_seconds, report
from tests.company import ROOT, Company
from tests.fakes.loopback import until
from tests.fakes.models import FakeCohere
from tests.fakes.slack import BOT, FakeSlack, shown

PAGES = 10_000
SETTINGS = 'http.port = 0\n[sources.wiki]\ntype = "folder"\npath = "pages"'
_ROUNDS, _IN_A_ROUND = 4, 80
_FILL = (
    "import asyncio, os, pathlib, sys; from bench import load; from tests.company import Company;"
    "company = Company(pathlib.Path(sys.argv[1]), dict(os.environ));"
    "company.configure(load.SETTINGS); asyncio.run(load.fill(company))"
)


@dataclass
class Round:
    """Some questions, and what they took. Times are in milliseconds."""

    replies: list[float] = field(default_factory=list)
    acknowledgements: list[float] = field(default_factory=list)
    plain_answers: int = 0
    processor: float = 0
    memory: list[float] = field(default_factory=list)

    @property
    def cost(self) -> float:
        return self.processor / len(self.replies)


class Crowd:
    """2,000 people, who put questions to the processes of one bot."""

    def __init__(self, slack: FakeSlack, cohere: FakeCohere, servers: Sequence) -> None:
        self._slack, self._cohere, self.servers = slack, cohere, servers
        self._chance = random.Random(0)
        self._channels = {e: slack.channel(e) for e in (slack.user(f"p{n}") for n in range(2000))}
        first = next(iter(self._channels))
        slack.join(self._channels[first], slack.user("newcomer"))  # As happens in a first day.
        slack.change(first, real_name="Renamed")

    def questions(self, count: int, pages: int = PAGES) -> list[str]:
        said = (synthetic.text_of(str(self._chance.randrange(pages)), 0) for _ in range(count))
        return [" ".join(sorted(dict.fromkeys(e.split()), key=len)[-8:]) + "?" for e in said]

    def ask(self, questions: Sequence[str], rate: float, into: Round) -> Round:
        before, began, sent = self._processor(), time.monotonic(), []
        with ThreadPoolExecutor(64) as threads:
            for n, text in enumerate(questions):
                time.sleep(max(began + n / rate - time.monotonic(), 0))
                sent.append(threads.submit(self._send, text, n))
                if n == len(questions) // 2:
                    into.memory.append(megabytes(self.servers[0].pid, "RssAnon"))
                self._slack.calls.clear()
                self._cohere.requests.clear()
        for channel, thread, at, acknowledged in (each.result() for each in sent):
            [reply] = until(lambda: self._slack.replies(channel, thread), 120)  # noqa: B023
            until(lambda: not reply.get("streaming"))  # noqa: B023
            into.replies.append((reply["at"] - at) * 1000)
            into.acknowledgements.append(acknowledged * 1000)
            into.plain_answers += "[1]" in shown(reply) and "\n_" not in shown(reply)
        into.processor += (self._processor() - before) * 1000
        into.memory.append(megabytes(self.servers[0].pid, "RssAnon"))
        return into

    def _send(self, text: str, n: int) -> tuple[str, str, float, float]:
        slack, user, at = self._slack, self._chance.choice([*self._channels]), time.monotonic()
        channel = self._channels[user]
        message = slack.write(channel, user, f"<@{BOT}> {text}")
        url = slack.events_url and f"{self.servers[n % len(self.servers)].url}/slack/events"
        return (
            channel,
            message["ts"],
            at,
            slack.deliver(slack.events_for(channel, message)[-1], 0, url),
        )

    def _processor(self) -> float:
        return sum(processor_seconds(each.pid) for each in self.servers)


def percentile(values: list[float], n: int) -> float:
    return statistics.quantiles(values, n=100)[n - 1]


def in_turns(
    crowds: Sequence[Crowd], pages: int = PAGES, rate: int = 10
) -> list[tuple[Round, Round]]:
    """For each crowd, its new questions and the same ones again. The rate is for each process."""
    totals = [(Round(), Round()) for _ in crowds]
    for crowd in crowds:
        crowd.ask(
            crowd.questions(_IN_A_ROUND, pages), rate * len(crowd.servers), Round()
        )  # To warm up.
    for _ in range(_ROUNDS):
        for crowd, both in zip(crowds, totals, strict=True):
            questions = crowd.questions(_IN_A_ROUND, pages)
            for total in both:
                crowd.ask(questions, rate * len(crowd.servers), total)
    return totals


def measure(crowds: Sequence[Crowd], seconds: int, rate: int) -> list[Row]:
    figures = [
        (new.cost, percentile(new.replies, 50), again.cost, percentile(again.replies, 50))
        for new, again in in_turns(crowds)
    ]
    for own in figures:
        print(
            "New: {:.1f} ms of processor, reply in {:.1f}. Repeated: {:.1f}, {:.1f}.".format(*own)
        )
    rows = []
    if len(figures) == 2:
        cost, _, _, repeated = (own / other for own, other in zip(*figures, strict=True))
        rows += [
            ("Processor time a question, as a share of the other's", cost, 0.33),
            ("Time to reply to a repeated question, likewise", repeated, 0.3),
        ]
    loaded = crowds[0].ask(crowds[0].questions(seconds * rate), rate, Round())
    print(f"Memory without mapped files: {loaded.memory[1]:.0f} MB")
    return [
        *rows,
        (
            f"Acknowledgement at {rate} a second, p99 (ms)",
            percentile(loaded.acknowledgements, 99),
            300,
        ),
        ("Event to reply under that load, p95 (ms)", percentile(loaded.replies, 95), 1000),
        ("Processor time a question under that load (ms)", loaded.cost, 20),
        ("Memory at the end, against half-way", loaded.memory[1] / loaded.memory[0], 1.05),
        (
            "Replies that were no plain answer (%)",
            100 - 100 * loaded.plain_answers / seconds / rate,
            5,
        ),
    ]


async def fill(company: Company) -> None:
    async with company.open() as app:
        await synthetic.fill(app, "wiki", PAGES)


@contextmanager
def fakes() -> Iterator[tuple[FakeSlack, FakeCohere]]:
    with FakeSlack() as slack, FakeCohere() as cohere:
        cohere.dimensions, cohere.embeds_a_minute = synthetic.DIMENSIONS, 10**9
        slack.limits.clear()
        yield slack, cohere


def filled(folder: Path, checkout: Path, cohere: FakeCohere) -> Company:
    """A company whose wiki the checkout's own code has stored, now or in an earlier run."""
    folder.mkdir(parents=True, exist_ok=True)
    company = Company(folder, dict(cohere.environment), checkout=checkout)
    if not (folder / ".footnote").exists():
        command = [sys.executable, "-c", _FILL, str(folder)]
        subprocess.run(command, cwd=checkout, env=company.variables, check=True)
    company.configure(SETTINGS)
    return company


def checkouts(beside: Path | None, stack: ExitStack, keep: Path | None = None) -> dict[Path, Path]:
    """This checkout and any other, by the folder for each one's company."""
    top = (keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))).absolute()
    return {top / "this": ROOT} | ({top / "other": beside.absolute()} if beside else {})


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--beside", type=Path, help="another checkout, to compare with")
    arguments.add_argument("--keep", type=Path, help="a folder that keeps the wikis between runs")
    arguments.add_argument("seconds", type=int, nargs="?", default=60)
    arguments.add_argument("rate", type=int, nargs="?", default=15, help="questions a second")
    given = arguments.parse_args()
    with ExitStack() as stack:
        crowds = []
        for folder, checkout in checkouts(given.beside, stack, given.keep).items():
            slack, cohere = stack.enter_context(fakes())
            serving = filled(folder, checkout, cohere).serving(slack, arguments=["--role", "bot"])
            crowds.append(Crowd(slack, cohere, [stack.enter_context(serving)]))
        rows = measure(crowds, given.seconds, given.rate)
    report(rows)
