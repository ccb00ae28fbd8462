"""The claim check, on a set's reference answers as they are and mechanically corrupted.

Usage: python -m bench.claims SET [entailment]. A sentence is checked against all that is labelled
as its question's evidence. The check was tuned on the even-numbered questions, so this reports
the odd.
"""

import asyncio
import json
import random
import re
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from bench.processes import report
from bot.answer.claims import verify
from bot.answer.claims.judge import ENTAILMENT_MODEL, ClaimCheck, EntailmentJudge, Judge, LocalJudge
from bot.evaluate import cases
from ingest.chunk import PASSAGE_TOKENS, chunk
from knowledge.document import Document, Passage
from knowledge.models.choice import DEFAULTS
from knowledge.models.local import LocalEmbedder, LocalEntailment, LocalReranker
from knowledge.text.english import FUNCTION_WORDS
from knowledge.text.markup import sentences

_NUMBER = re.compile(r"\b\d+\b")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][A-Za-z]{2,}")
_VERB = re.compile(r"\b(is|are|was|were|can|will|should|must|may|does|do|has|have)\b( not)?")

Answer = tuple[str, list[Passage], list[str]]
"""A question, its evidence, and the sentences of its reference answer."""


async def load(folder: Path) -> list[Answer]:
    embedder = LocalEmbedder(DEFAULTS["embedder"]["local"])
    await embedder.identity()
    corpus = {each["_id"]: each for each in map(json.loads, (folder / "corpus.jsonl").open())}
    written = {each["_id"]: each for each in map(json.loads, (folder / "queries.jsonl").open())}

    def cut(key: str) -> list[Passage]:
        document = Document("", key, corpus[key].get("title", ""), corpus[key]["text"])
        return chunk(document, embedder.count_tokens, PASSAGE_TOKENS)

    found = []
    for case in cases.load(folder):
        lines = written[case.id].get("reference_answer", "").splitlines()
        said = [verify.claim(each) for line in lines for each in sentences(line)]
        if case.expected and (said := [each for each in said if len(each.split()) > 3]):
            question = written[case.id].get("rewrite") or case.request.question
            found.append((question, [each for key in case.expected for each in cut(key)], said))
    return found


def variants(
    answer: Answer, others: list[Answer], chance: random.Random
) -> Iterator[tuple[str, str]]:
    _, evidence, said = answer
    pages = {each.document for each in evidence}
    apart = [
        s for _, own, theirs in others if pages.isdisjoint(p.document for p in own) for s in theirs
    ]
    names = [n for each in apart for n in _NAME.findall(each) if n.lower() not in FUNCTION_WORDS]
    for each in said:
        yield "true", each
        yield "other answer", chance.choice(apart)
        if found := list(_NUMBER.finditer(each)):
            old = chance.choice(found)
            new = int(old[0]) + chance.randint(1, 9)
            yield "changed number", f"{each[: old.start()]}{new}{each[old.end() :]}"
        if found := list(_NAME.finditer(each)):
            old = chance.choice(found)
            name = chance.choice([name for name in names if name != old[0]])
            yield "swapped name", f"{each[: old.start()]}{name}{each[old.end() :]}"
        if _VERB.search(each):
            yield (
                "negation",
                _VERB.sub(lambda verb: verb[1] if verb[2] else f"{verb[1]} not", each, count=1),
            )


async def main(folder: Path, *, entailment: bool) -> list[tuple[str, float, float]]:
    answers, chance = await load(folder), random.Random(0)
    judge: Judge = LocalJudge(LocalReranker(DEFAULTS["reranker"]["local"]))
    if entailment:
        judge = EntailmentJudge(judge, LocalEntailment(ENTAILMENT_MODEL))
    await judge.load()
    dropped, times = defaultdict(list), []
    for answer in answers[1::2]:
        check, seconds = ClaimCheck(judge, answer[0], timeout=60), 0.0
        for kind, sentence in variants(answer, answers, chance):
            started = time.perf_counter()
            dropped[kind].append(not await check.passes(sentence, answer[1]))
            seconds += time.perf_counter() - started if kind == "true" else 0
        times.append(seconds * 1000)
        assert not check.has_failed
    for kind, outcomes in dropped.items():
        print(f"{kind}: {statistics.fmean(outcomes):.1%} of {len(outcomes)} dropped")
    kinds = ("changed number", "swapped name", "other answer")
    negations = 100 - 100 * statistics.fmean(dropped["negation"])
    return [
        *([("Missed: negation (%)", negations, 25)] if entailment else []),
        *(
            (f"Missed: {kind} (%)", 100 - 100 * statistics.fmean(dropped[kind]), 10)
            for kind in kinds
        ),
        ("True sentences dropped (%)", 100 * statistics.fmean(dropped["true"]), 10),
        ("Added to an answer, median (ms)", statistics.median(times), 400),
        ("Added to an answer, p95 (ms)", statistics.quantiles(times, n=20)[-1], 400),
    ]


if __name__ == "__main__":
    report(asyncio.run(main(Path(sys.argv[1]), entailment="entailment" in sys.argv[2:])))
