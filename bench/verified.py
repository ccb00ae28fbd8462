"""Measure whether verified answers are found in other words, and leave other questions alone.

Usage: python -m bench.verified fit
       python -m bench.verified score SET [REWORDINGS]

`fit` prints the weights for bot/answer/verified.py, from the model-labelled cases in
bench/data/verified.jsonl. `score` saves those cases beside a set's pages. With REWORDINGS, it saves
answers to the set's own questions instead: each line has a question's `_id` and its `rewordings`.
"""

import asyncio
import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from bench import copies, regression
from bench.intents import DATA
from bot.answer import verified
from bot.answer.intents import examples
from bot.answer.intents.classifier import Classifier
from bot.answer.types import Question
from bot.answer.write.judges import ENTAILMENT_MODEL
from bot.app import App
from bot.cli.admin import in_shell
from bot.evaluate import cases, measures
from bot.evaluate.cases import Case
from bot.teaching.changes import Change
from bot.teaching.keeper import Keeper
from bot.teaching.teachers import teacher_of
from knowledge.catalog import passages
from knowledge.models.choice import full_name
from knowledge.models.local import LocalEmbedder, LocalEntailment

CASES = [json.loads(line) for line in (DATA / "verified.jsonl").read_text().splitlines()]
BY = "expert@example.com"


async def fit() -> None:
    """Each case's own questions, and those of the other cases that come near to it."""
    rows, outcomes, model = [], [], LocalEntailment(ENTAILMENT_MODEL)
    every = [text for case in CASES for text in case["rewordings"] + case["other_questions"]]
    for choice in ("local", "local:fast"):
        embed = LocalEmbedder(full_name("embedder", choice).removeprefix("local:")).embed_queries
        cosine = Classifier(np.array(await embed([e.text for e in examples.every()]))).cosine
        vectors = dict(zip(every, await embed(every), strict=True))
        for case in CASES:
            saved = case["question"], case["answer"]
            question, whole = await embed([saved[0], verified.as_embedded(*saved)])
            for text, vector in vectors.items():
                row = {"question": cosine(vector, question), "whole": cosine(vector, whole)}
                if row["question"] >= verified.UNRELATED:
                    row |= verified.word_signals(text, *saved)
                    rows.append(row | await verified.entailment_signals(model, text, saved[0]))
                    outcomes.append(text in case["rewordings"])
    for names in (list(rows[0])[:-2], list(rows[0])):
        table = np.array([[row[name] for name in names] for row in rows])
        weights, constant = regression.logistic(table, np.array(outcomes, float))
        print(
            {
                **dict(zip(names, weights.round(2).tolist(), strict=True)),
                "constant": round(constant, 2),
            }
        )


async def score(folder: Path, rewordings: Path | None) -> None:
    async with copies.opened(folder) as (app, labelled):
        saved = await _from_the_set(app, labelled, folder, rewordings) if rewordings else CASES
        others = [each for each in labelled if each.id not in {case.get("_id") for case in saved}]
        before = await _outcomes(app, others)
        shell = in_shell(app)
        changes = [Change(each["question"], each["answer"], verified_by=BY) for each in saved]
        await Keeper.of(shell).add(await teacher_of(shell), changes)
        await app.warm_up()
        for kind in ("rewordings", "other_questions"):
            replies = [await _ask(app, case, text) for case in saved for text in case.get(kind, ())]
            print(f"{kind}: {dict(Counter(reply for reply, _ in replies))}")
            for reply, details in replies:
                if (reply == "verified") != (kind == "rewordings"):
                    print(f"  {reply}: {details}")
        after = await _outcomes(app, others)
        for name in ("right", "declined"):
            old, new = (measures.summary(each)[name] for each in (before, after))
            print(f"the set's other questions: {name} {old:.3f} before, {new:.3f} after")
        for each in after:
            if "Verified by" in each.text:
                print(f"  {each.question!r} got {each.text[:150]!r}: {each.scores.get('right')}")


async def _ask(app: App, case: dict, text: str) -> tuple[str, str]:
    """The kind of reply, and a line about it."""
    answer = await app.ask(Question(text))
    details, is_sure = f"{text!r} for {case['question']!r}", answer.status == "answered"
    if answer.verified and answer.verified.question == case["question"]:
        return "verified" if is_sure else "verified, unsure", f"{details} {answer.confidence:.2f}"
    is_right = (
        is_sure and "labels" in case and measures.holds_the_answer(case["labels"], answer.text)
    )
    return "a right quote" if is_right else "other", details


async def _outcomes(app: App, asked: list[Case]) -> list[measures.Outcome]:
    return [measures.outcome(case, await app.answer(case.request)) for case in asked]


async def _from_the_set(app: App, labelled: list[Case], folder: Path, file: Path) -> list[dict]:
    """An answer is the question's evidence, or else the labelled page's passage that holds it."""
    evidence = {
        row["_id"]: row.get("evidence") for _, row in cases.json_lines(folder / "queries.jsonl")
    }
    saved = []
    for _, row in cases.json_lines(file):
        case = next(each for each in labelled if each.id == row["_id"])
        source, ids = app.sources.names[0], [each.partition(":")[2] for each in case.expected]
        texts = [each.text for each in await app.catalog.read(passages.of_documents, source, ids)]
        holding = max(
            texts,
            key=lambda text: sum(
                each.lower() in text.lower() for each in case.needs or case.answers
            ),
        )
        answer = " ".join(evidence[case.id] or [holding])
        saved.append({**row, "question": case.request.question, "answer": answer, "labels": case})
    return saved


if __name__ == "__main__":
    action, *paths = sys.argv[1:]
    asyncio.run(
        fit() if action == "fit" else score(Path(paths[0]), Path(paths[1]) if paths[1:] else None)
    )
