"""Index a set's pages inside `serve`, with Slack talking to it meanwhile. Then ask its questions.

Usage: python -m bench.serving SET, where SET holds pages/ and queries.jsonl.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from bench.processes import footnote, megabytes, report
from tests.company import Company
from tests.fakes.slack import BOT, FakeSlack

_GIVE_UP_AFTER = 600


def main(folder: Path) -> None:
    questions = [json.loads(line)["text"] for line in (folder / "queries.jsonl").open()]
    with tempfile.TemporaryDirectory() as temporary, FakeSlack() as slack:
        slack.limits.clear()
        company = Company(Path(temporary))
        pages = json.dumps(str(folder / "pages"))
        company.configure(
            "http.port = 0\nlimits.questions_per_minute = 1000\n"
            f'[sources.pages]\ntype = "folder"\npath = {pages}'
        )
        footnote(company, "doctor")  # Downloads the models.
        user = slack.user("bo")
        channel = slack.channel(user)

        def mention(text: str) -> tuple[str, float]:
            message = slack.write(channel, user, f"<@{BOT}> {text}")
            return message["ts"], slack.deliver(slack.events_for(channel, message)[-1])

        started = time.perf_counter()
        with company.serving(slack, wait=False) as server:
            acknowledgements = []
            while "embedded" not in company.log:
                assert time.perf_counter() - started < _GIVE_UP_AFTER
                acknowledgements.append(mention("hello")[1])
                time.sleep(0.1)
            indexed = time.perf_counter() - started
            replies, cited = [], 0
            for question in questions:
                asked = time.perf_counter()
                cited += "[1]" in slack.reply(channel, mention(question)[0])
                replies.append(time.perf_counter() - asked)
            memory = megabytes(server.pid, "VmHWM")
    report(
        [
            ("From start to embedded (s)", indexed, 90),
            (
                f"Mention to reply, median of {len(replies)} (ms)",
                statistics.median(replies) * 1e3,
                600,
            ),
            ("Replies with no citation (%)", 100 - 100 * cited / len(replies), 50),
            ("Peak memory of serve (MB)", memory, 700),
            (
                "Acknowledgement during the sync, median (ms)",
                statistics.median(acknowledgements) * 1e3,
                300,
            ),
            (
                f"Acknowledgement during the sync, worst of {len(acknowledgements)} (ms)",
                max(acknowledgements) * 1e3,
                300,
            ),
        ]
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
