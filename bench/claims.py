"""The claim check: fit its judge, and score it on real models' answers and on corrupted ones.

Usage: python -m bench.claims CLAIMS THREADS [--entailment] [--write]

CLAIMS has `answers.jsonl`, with each sentence labelled as supported or not. Each fifth of its
questions is scored with a fit made on the others. `--write` stores the fit made on all of them.
THREADS is a set with reference answers, which are corrupted mechanically. The literal checks were
tuned on its even-numbered questions, so this reports the odd.
"""

import argparse
import asyncio
import json
import random
import re
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

import numpy as np

from bench import regression
from bench.processes import report
from bot.answer.write import judges, marks
from bot.answer.write.claims import SUPPORTED, Claim, by_its_literals, words_of
from bot.answer.write.judges import ENTAILMENT_MODEL, ClaimCheck, EntailmentJudge, LocalJudge
from bot.evaluate import cases
from ingest.chunk import PASSAGE_TOKENS, chunk
from knowledge.document import Document, Hit
from knowledge.models import estimate_tokens
from knowledge.models.local import LocalEntailment
from knowledge.search import fitted
from knowledge.text.english import FUNCTION_WORDS
from knowledge.text.markup import sentences

KEPT = 0.932
"""The share of true sentences that a fit leaves unmarked, among those that it is made on."""
_FOLDS = 5
_NUMBER = re.compile(r"\b\d+\b")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][A-Za-z]{2,}")
_VERB = re.compile(r"\b(is|are|was|were|can|will|should|must|may|does|do|has|have)\b( not)?")

Sections = list[list[Hit]]
Reference = tuple[str, Sections, list[str]]
"""A question, its evidence, and the sentences of its reference answer."""


@dataclass(frozen=True)
class Labelled:
    """One sentence of a real model."""

    answer: str
    fold: int
    is_true: bool
    fails_before_the_fit: bool
    signals: fitted.Signals
    counts: bool
    """It tells something, and so counts toward whether most of its answer is in doubt."""


def as_section(key: str, title: str, text: str) -> list[Hit]:
    passages = chunk(Document("", key, title, text), estimate_tokens, PASSAGE_TOKENS * 4 // 3)
    return [Hit(each, "", None) for each in passages]


async def labelled(folder: Path, model: LocalEntailment | None) -> list[Labelled]:
    found = []
    for _, answer in cases.json_lines(folder / "answers.jsonl"):
        question = answer["question"]
        sections = [as_section(str(n), "", each) for n, each in enumerate(answer["passages"])]
        for sentence in answer["sentences"]:
            claim = Claim.of(
                marks.removed(sentence["text"]), question, [*filter(None, sections)], ()
            )
            if "passage" in claim.words.lower() or not claim.terms:
                continue
            fails = by_its_literals(claim) != SUPPORTED
            if model and not fails:
                fails = (await EntailmentJudge(model).verdict(claim)).standing == "contradicted"
            fold = zlib.crc32(question.encode()) % _FOLDS
            known = judges.signals(claim), claim.tells_anything and not claim.words.endswith(":")
            found.append(Labelled(answer["_id"], fold, sentence["supported"], fails, *known))
    return found


def fit(examples: Sequence[Labelled]) -> dict[str, float]:
    judged = [each for each in examples if not each.fails_before_the_fit]
    rows = np.array([list(each.signals.values()) for each in judged])
    is_true = np.array([each.is_true for each in judged])
    weights, _ = regression.logistic(rows, 1.0 - is_true)
    kept = KEPT * sum(each.is_true for each in examples) / is_true.sum()
    constant = -np.quantile(rows[is_true] @ weights, min(kept, 1))
    named = zip([*judged[0].signals, "constant"], [*weights, constant], strict=True)
    return {name: round(float(weight), 3) for name, weight in named}


def cross_validated(examples: Sequence[Labelled]) -> tuple[float, float]:
    """The shares of true and of false sentences that a reader does not get unmarked.

    That includes all sentences of an answer so doubtful that the bot quotes instead.
    """
    fits = [fit([each for each in examples if each.fold != fold]) for fold in range(_FOLDS)]
    marked = [
        each.fails_before_the_fit or fitted.chance(fits[each.fold], each.signals) > 0.5
        for each in examples
    ]
    supported, doubted = Counter[str](), Counter[str]()
    for each, is_marked in zip(examples, marked, strict=True):
        (doubted if is_marked else supported)[each.answer] += is_marked or each.counts
    quoted = np.array([supported[e.answer] < max(doubted[e.answer], 1) for e in examples])
    is_true, alone = np.array([each.is_true for each in examples]), np.array(marked)
    print(
        f"Sentence by sentence: {alone[is_true].mean():.1%} of {is_true.sum():,} true ones", end=""
    )
    print(f" are marked, and {alone[~is_true].mean():.1%} of {(~is_true).sum():,} false ones")
    return (alone | quoted)[is_true].mean(), (alone | quoted)[~is_true].mean()


def references(folder: Path) -> list[Reference]:
    corpus = {each["_id"]: each for _, each in cases.json_lines(folder / "corpus.jsonl")}
    written = {each["_id"]: each for _, each in cases.json_lines(folder / "queries.jsonl")}
    found = []
    for case in cases.load(folder):
        lines = written[case.id].get("reference_answer", "").splitlines()
        said = [words_of(each) for line in lines for each in sentences(line)]
        if case.expected and (said := [each for each in said if len(each.split()) > 3]):
            question = written[case.id].get("rewrite") or case.request.question
            pages = [
                (key, corpus[key].get("title", ""), corpus[key]["text"]) for key in case.expected
            ]
            found.append((question, [as_section(*each) for each in pages], said))
    return found


def variants(
    answer: Reference, others: list[Reference], chance: random.Random
) -> Iterator[tuple[str, str]]:
    _, evidence, said = answer
    pages = {hits[0].page for hits in evidence}
    apart = [
        s for _, own, theirs in others if pages.isdisjoint(h[0].page for h in own) for s in theirs
    ]
    names = [n for each in apart for n in _NAME.findall(each) if n.lower() not in FUNCTION_WORDS]
    for each in said:
        yield "true", each
        yield "other answer", chance.choice(apart)
        if found := list(_NUMBER.finditer(each)):
            old = chance.choice(found)
            new = int(old[0]) + chance.randint(1, 9)
            yield "changed figure", f"{each[: old.start()]}{new}{each[old.end() :]}"
        if found := list(_NAME.finditer(each)):
            old = chance.choice(found)
            name = chance.choice([name for name in names if name != old[0]])
            yield "swapped name", f"{each[: old.start()]}{name}{each[old.end() :]}"
        if _VERB.search(each):
            yield (
                "negation",
                _VERB.sub(lambda verb: verb[1] if verb[2] else f"{verb[1]} not", each, count=1),
            )


async def corrupted(folder: Path, check: ClaimCheck) -> dict[str, float]:
    """By kind of corruption, the share that is marked or replaced."""
    answers, chance = references(folder), random.Random(0)
    marked, times = defaultdict(list), []
    for answer in answers[1::2]:
        for kind, sentence in variants(answer, answers, chance):
            started = time.perf_counter()
            verdict = await check.verdict(Claim.of(sentence, answer[0], answer[1], ()))
            marked[kind].append(verdict != SUPPORTED)
            times.append(time.perf_counter() - started)
    for kind, outcomes in marked.items():
        print(f"{kind}: {fmean(outcomes):.1%} of {len(outcomes)} marked or replaced")
    print(f"A sentence takes {median(times) * 1000:.1f} ms at the median")
    return {kind: fmean(outcomes) for kind, outcomes in marked.items()}


async def main(options: argparse.Namespace) -> list[tuple[str, float, float]]:
    model = LocalEntailment(ENTAILMENT_MODEL) if options.entailment else None
    if options.write:
        weights = fit(await labelled(options.claims, None))
        judges.WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")
    true, false = cross_validated(await labelled(options.claims, model))
    check = ClaimCheck(EntailmentJudge(model) if model else LocalJudge(), timeout=60)
    marked = await corrupted(options.threads, check)
    return [
        ("Real answers: true sentences not shown unmarked (%)", 100 * true, 10),
        ("Real answers: false sentences shown unmarked (%)", 100 - 100 * false, 35),
        ("Changed figures unmarked (%)", 100 - 100 * marked["changed figure"], 7),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("claims", type=Path)
    parser.add_argument("threads", type=Path)
    parser.add_argument("--entailment", action="store_true")
    parser.add_argument("--write", action="store_true")
    report(asyncio.run(main(parser.parse_args())))
