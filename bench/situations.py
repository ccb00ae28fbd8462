"""Score replies that depend on who asks, on the day, on a table, or on not being sure.

Usage: python -m bench.situations FOLDER [--show]

A FOLDER of bench/data/situations is a made-up company with model-labelled cases. Never tune on
those that are held out. `--show` prints the replies that miss, and a second `--show` prints all.
"""

import argparse
import asyncio
import csv
import json
import re
import tempfile
from collections import defaultdict
from datetime import datetime
from pathlib import Path

import time_machine

from bot import settings
from bot.answer.request import Request, Turn
from bot.answer.types import Answer
from bot.app import App, open_app
from bot.cli import logs
from bot.cli.admin import in_shell
from bot.teaching.changes import Change
from bot.teaching.keeper import Keeper
from bot.teaching.teachers import teacher_of
from knowledge.catalog import glossary
from knowledge.text.glossary import Entry
from knowledge.text.markup import LINK

_NOW = "2026-12-31T10:00:00+00:00"
_LEAD = 300


def faults(case: dict, answer: Answer) -> list[str]:
    """A label is a whole word or phrase, with its alternatives behind "|"."""
    text = LINK.sub(r"\g<label>", answer.text).replace("’", "'")

    def at(label: str) -> float:
        words = "|".join(map(re.escape, label.split("|")))
        match = re.search(rf"(?<!\w)(?:{words})(?!\w)", text, re.I)
        return match.end() if match else float("inf")

    leads = min(map(at, case.get("lead", ())), default=_LEAD)
    kind = "sure" if answer.status == "answered" else "not_sure"
    return [
        *([f"is {kind}"] if case["kind"] not in (kind, "any") else []),
        *(f"does not open with {e}" for e in case.get("lead", ()) if at(e) > _LEAD),
        *(f"lacks {e}" for e in case.get("has", ()) if at(e) > len(text)),
        *(f"opens with {e}" for e in case.get("not_lead", ()) if at(e) < min(leads, _LEAD)),
        *(f"has {e}" for e in case.get("lacks", ()) if at(e) <= len(text)),
    ]


async def ask(app: App, case: dict) -> Answer:
    turns: list[Turn] = []
    with time_machine.travel(datetime.fromisoformat(case.get("now", _NOW))):
        for text in (*case.get("before", ()), case["question"]):
            answer = await app.answer(
                Request.of({"question": text, "history": turns, "as": case.get("as")})
            )
            turns += [Turn(role="user", text=text), Turn(role="assistant", text=answer.text)]
    return answer


async def teach(app: App, folder: Path) -> None:
    def rows(name: str) -> list[dict[str, str]]:
        return list(csv.DictReader((folder / name).read_text().splitlines()))

    shell, by = in_shell(app), "expert@example.com"
    saved = [Change(e["question"], e["answer"], verified_by=by) for e in rows("verified.csv")]
    await Keeper.of(shell).add(await teacher_of(shell), saved)
    await app.catalog.write(glossary.change, [Entry(**each) for each in rows("glossary.csv")], [])


async def main(folder: Path, show: int) -> None:
    logs.configure(for_server=False, as_json=False)
    results = defaultdict(list)
    with tempfile.TemporaryDirectory() as home:
        file = Path(home, "footnote.toml")
        file.write_text(
            f'[access]\ndirectory = "{folder.resolve()}/directory.csv"\n'
            f'[sources.wiki]\ntype = "folder"\npath = "{folder.resolve()}/pages"\n'
        )
        async with open_app(*settings.load(file)) as app:
            await app.sync("wiki")
            await teach(app, folder)
            await app.warm_up()
            for case in map(json.loads, (folder / "cases.jsonl").read_text().splitlines()):
                answer = await ask(app, case)
                results[case["part"]].append(not (missed := faults(case, answer)))
                if show > (not missed):
                    print(f"--- {case['id']} {case['question']!r} {case.get('as', '')}: {missed}")
                    print(f"{answer.decision} {answer.confidence:.2f}\n{answer.text}\n")
    results["all"] = [each for part in results.values() for each in part]
    print(", ".join(f"{part} {sum(each)} of {len(each)}" for part, each in results.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="count", default=0)
    given = parser.parse_args()
    asyncio.run(main(given.folder, given.show))
