"""Score how messages are told apart, and how many real questions are taken for something else.

Usage: python -m bench.intents [--embedder NAME] [--messages FILE] [SET...]

The messages in bench/data are model-labelled. The classifier was tuned on intents_tuning.tsv,
and intents.tsv was written without sight of its examples.
"""

import argparse
import asyncio
import csv
import tempfile
from collections import Counter
from pathlib import Path

from bot.app import open_app
from bot.environment import Environment
from bot.evaluate import cases
from bot.settings import validate

DATA = Path(__file__).with_name("data")
HANDBOOK = Path(__file__).parent.parent / "examples/handbook"


async def main(embedder: str, messages: list[dict[str, str]], sets: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sources = {"pages": {"type": "folder", "path": str(HANDBOOK)}}
        given = {"models": {"embedder": embedder}, "sources": sources}
        async with open_app(validate(given, Path(folder, "footnote.toml")), Environment({})) as app:
            await app.sync("pages")
            right, all_of = Counter(), Counter(each["intent"] for each in messages)
            for each in messages:
                taken = await app.answerer.intent_of(each["message"])
                right[taken] += taken == each["intent"]
                if taken != each["intent"]:
                    print(f"  {each['intent']} taken for {taken}: {each['message']}")
            print(", ".join(f"{name} {right[name]}/{count}" for name, count in all_of.items()))
            print(f"messages: {right.total()} of {len(messages)} right")
            for path in sets:
                asked = [each.request.question for each in cases.load(path)]
                taken = {text: await app.answerer.intent_of(text) for text in asked}
                other = {text: intent for text, intent in taken.items() if intent != "question"}
                print(f"{path.name}: {len(other)} of {len(asked)} taken for something else {other}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sets", nargs="*", type=Path)
    parser.add_argument("--embedder", default="local")
    parser.add_argument("--messages", type=Path, default=DATA / "intents.tsv")
    given = parser.parse_args()
    rows = csv.DictReader(
        given.messages.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE
    )
    asyncio.run(main(given.embedder, list(rows), given.sets))
