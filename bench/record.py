"""Record what a chat model replies to a set's questions, for `bench.playback`.

Usage: python -m bench.record SET URL MODEL COUNT > REPLIES

URL is an OpenAI-compatible server of your own. The COUNT questions are spread evenly over those
with no history. Each line also has the reply that the reader got, and that with no chat model.
"""

import asyncio
import json
import sys
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench import copies
from bot.answer import pipeline
from knowledge.access import COLLEAGUE
from knowledge.models.chat import ChatEvent, Message, Reference, Text
from knowledge.models.choice import ChatOptions, ModelSettings
from knowledge.models.http import Endpoint
from knowledge.models.openai.chat import OpenAIChat
from knowledge.network import Network

_OPTIONS = ChatOptions(timeout="10m")


class Recorded(OpenAIChat):
    """Keeps its last reply, and the sections that it was given."""

    reply = ""
    sections: Sequence[Reference] = ()

    async def stream(
        self, messages: Sequence[Message], references: Sequence[Reference] = (), **more: Any
    ) -> AsyncIterator[ChatEvent]:
        self.sections = references
        async for event in super().stream(messages, references, **more):
            self.reply += event.text if isinstance(event, Text) else ""
            yield event


async def main(folder: Path, url: str, model: str, count: int) -> None:
    chat = Recorded(
        model,
        Endpoint(url, None, "OPENAI_API_KEY", self_hosted=True, network=Network({})),
        _OPTIONS,
    )
    timeouts = ModelSettings(chat_options=_OPTIONS).timeouts(30, is_fixed=False)
    async with copies.opened(folder) as (app, cases):
        quoting = replace(app.answerer.parts, chat=None)
        writing = replace(quoting, chat=chat, search=replace(quoting.search, timeouts=timeouts))
        alone = [each for each in cases if not each.request.history]
        for case in (alone[n * len(alone) // count] for n in range(count)):
            chat.reply, chat.sections, started = "", (), time.monotonic()
            question = case.request.for_reader(COLLEAGUE)
            shown = await pipeline.answer(question, writing)
            line = {
                "_id": case.id,
                "asked": question.text,
                "reply": chat.reply,
                "sections": {n: each.text for n, each in enumerate(chat.sections, 1)},
                "seconds": round(time.monotonic() - started),
                "shown": shown.text,
                "quoted": (await pipeline.answer(question, quoting)).text,
            }
            print(json.dumps(line, ensure_ascii=False), flush=True)
    await chat.close()


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], int(sys.argv[4])))
