"""Play a chat model's recorded replies back through the whole product, with each kind of client.

Usage: python -m bench.playback SET [REPLIES] [--show]

REPLIES, by default the set's written.jsonl, has `asked`, `reply` and `sections`: the text behind
each [n]. The OpenAI-compatible client gets the marks, renumbered for today's prompt. Cohere's SDK
gets the text without them, and a citation span on the last words before each.
"""

import argparse
import asyncio
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench import copies
from bench.processes import report
from bot.answer import pipeline
from bot.answer.types import Answer, Question
from bot.answer.write import marks
from bot.answer.write.claims import words_of
from bot.answer.write.draft import MISSING, NO_ANSWER
from bot.evaluate import cases
from knowledge.models.chat import Chat
from knowledge.models.choice import ChatOptions
from knowledge.models.cohere.chat import CohereChat
from knowledge.models.http import Endpoint
from knowledge.models.openai.chat import OpenAIChat
from knowledge.network import Network
from knowledge.text.markup import sentences
from tests.fakes.models import KEY, Citing, FakeCohere, FakeOpenAI

Recorded = Mapping[str, Any]


def renumbered(recorded: Recorded, given: Sequence[str]) -> str:
    """The reply, with marks for the sections that are `given` today. A lost one's mark goes."""

    def today(mark: re.Match[str]) -> str:
        lines = set(recorded["sections"].get(mark[1], "").splitlines()) - {"", "…"}
        shared = [sum(len(line) for line in lines if line in section) for section in given]
        return f"[{shared.index(max(shared)) + 1}]" if any(shared) else ""

    return re.sub(r"\[(\d+)\](?!\()", today, recorded["reply"])


class PlayedByOpenAI(FakeOpenAI):
    recorded: Recorded

    def reply_to(self, body: Any, first_passage: str | None) -> list[str]:
        given = re.split(r"(?m)^\[\d+\] ", body["messages"][-1]["content"])[1:]
        return [renumbered(self.recorded, given)]


class PlayedByCohere(FakeCohere):
    recorded: Recorded

    def reply_to(self, body: Any, first_passage: str | None) -> list[str]:
        reply = renumbered(self.recorded, [each["data"]["text"] for each in body["documents"]])
        pieces = re.findall(r"(?s)(.+?)(?: ?((?:\[\d+\])+)(?!\()|\Z)", reply)
        return [Citing(text, [n - 1 for n in marks.numbers(cited)]) for text, cited in pieces]


def outcome(reply: str, answer: Answer) -> str:
    if not answer.is_by_model:
        return "quoted instead" if "write" in answer.degraded else "not asked for, or declined"
    said = marks.removed(reply.partition(f"{MISSING}:")[0])
    written = [each for line in said.splitlines() for each in sentences(line)]
    shown = _letters(" ".join([marks.removed(answer.text), *answer.unverified]))
    if any(_letters(words_of(each)) not in shown for each in written):
        return "cut"
    return "marked" if answer.unverified else "whole"


def _letters(markdown: str) -> str:
    return re.sub(r"\W", "", " ".join(map(words_of, markdown.splitlines())))


async def main(folder: Path, replies: Path, *, show: bool) -> list[tuple[str, float, float]]:
    recordings = [each for _, each in cases.json_lines(replies) if NO_ANSWER not in each["reply"]]
    rows = []
    with PlayedByOpenAI() as openai, PlayedByCohere() as cohere:
        endpoint = Endpoint(
            f"{openai.url}/v1", KEY, "OPENAI_API_KEY", self_hosted=True, network=Network({})
        )
        clients: list[Chat] = [
            OpenAIChat("recorded", endpoint, ChatOptions()),
            CohereChat("recorded", replace(endpoint, url=cohere.url), ChatOptions(tools=False)),
        ]
        async with copies.opened(folder) as (app, _):
            for chat in clients:
                parts, counts = replace(app.answerer.parts, chat=chat), Counter[str]()
                for recorded in recordings:
                    openai.recorded = cohere.recorded = recorded
                    answer = await pipeline.answer(Question(recorded["asked"]), parts)
                    counts[got := outcome(recorded["reply"], answer)] += 1
                    if show and got != "whole":
                        print(f"--- {got}: {recorded['asked']}\n{answer.text}\n{answer.unverified}")
                await chat.close()
                print(chat.name, dict(counts))
                touched = 100 - 100 * counts["whole"] / len(recordings)
                rows.append((f"{chat.name}: replies not whole and unmarked (%)", touched, 5))
                rows.append((f"{chat.name}: replies cut without a word", counts["cut"], 0))
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("set", type=Path)
    parser.add_argument("replies", type=Path, nargs="?")
    parser.add_argument("--show", action="store_true", help="print each reply that is not whole")
    options = parser.parse_args()
    replies = options.replies or options.set / "written.jsonl"
    report(asyncio.run(main(options.set, replies, show=options.show)))
