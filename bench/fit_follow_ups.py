"""Fit knowledge/search/follow_up.json: the chance that a question follows up on its thread.

Usage: python -m bench.fit_follow_ups [--write] SET SET SET...

A SET's own threads are the follow-ups. Each of its other questions is put behind an unrelated one
and the reply to that. The fit makes the labelled pages as likely as it can. Each set is scored
with a fit made on the others, and `--write` stores the fit made on all.
"""

import argparse
import asyncio
import json
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from bench import copies, regression
from bot.answer import plan
from bot.evaluate import measures
from bot.evaluate.cases import Case
from knowledge.access import COLLEAGUE
from knowledge.models.chat import Message
from knowledge.search import fitted, readings
from knowledge.search.query import Ranked

_FOLLOW_UPS_TO_CHANGES = 2  # How much more often a question in a thread is taken to follow up.
_LEAST = 0.01  # So that one question whose page neither search found decides nothing.


@dataclass(frozen=True)
class Example:
    """One question, searched by itself and with a thread."""

    case: Case
    alone: Ranked
    joined: Ranked
    signs: fitted.Signals

    @property
    def follows_up(self) -> bool:
        return bool(self.case.request.history)

    def chance_in(self, found: Ranked) -> float:
        """Of its labelled pages. If it has none, a thread must only not bring up its own page."""
        if not self.case.expected:
            return float(found.hits[0].page == self.alone.hits[0].page) + _LEAST
        right = (hit.score for hit in found.pages if measures.page_key(hit) in self.case.expected)
        return sum(right) + _LEAST

    def ndcg(self, weights: Mapping[str, float]) -> float:
        found = readings.mixed(self.alone, self.joined, fitted.chance(weights, self.signs))
        pages = list(map(measures.page_key, found.pages))
        return measures.ranking_scores(self.case.expected, pages[:10])["ndcg@10"]


async def examples_of(folder: Path) -> list[Example]:
    examples = []
    async with copies.opened(folder) as (app, cases):
        parts = app.answerer.parts
        searcher = await parts.search.open((COLLEAGUE,), parts.sources)
        openers = [case for case in cases if case.expected and not case.request.history]
        for case in (each for each in cases if each.expected or not each.request.history):
            if not (thread := case.request.for_reader(COLLEAGUE).history):
                unrelated = [e for e in openers if e.expected.keys().isdisjoint(case.expected)]
                before = random.Random(case.id).choice(unrelated).request
                reply = await app.answer(before)
                thread = Message("user", before.question), Message("assistant", reply.text)
            retrieved = await searcher.retrieve(plan.without_model(case.request.question, thread))
            if len(both := list((await searcher.rank_each(retrieved)).values())) == 2:
                signs = readings.signs_of_a_follow_up(*both, retrieved.likeness)
                examples.append(Example(case, *both, signs))
    return examples


def fit_on(examples: Sequence[Example]) -> dict[str, float]:
    counts = Counter(each.follows_up for each in examples)
    worth = np.array(
        [_FOLLOW_UPS_TO_CHANGES**e.follows_up / counts[e.follows_up] for e in examples]
    )
    weights = regression.gate(
        np.array([list(each.signs.values()) for each in examples]),
        np.array([each.chance_in(each.alone) for each in examples]),
        np.array([each.chance_in(each.joined) for each in examples]),
        worth / worth.mean(),
    )
    named = zip([*examples[0].signs, "constant"], weights, strict=True)
    return {name: round(float(each), 3) for name, each in named}


async def main(sets: list[Path], *, write: bool) -> None:
    by_set = {folder.name: await examples_of(folder) for folder in sets}
    for left_out, own in by_set.items():
        weights = fit_on([e for name, each in by_set.items() if name != left_out for e in each])
        for kind, called in ((True, "follow-ups"), (False, "changes of subject")):
            if scores := [e.ndcg(weights) for e in own if e.follows_up == kind and e.case.expected]:
                print(f"{left_out}: nDCG@10 {fmean(scores):.3f} on {len(scores)} {called}")
    text = json.dumps(fit_on([e for each in by_set.values() for e in each]), indent=2)
    readings.WEIGHTS.write_text(f"{text}\n") if write else print(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--write", action="store_true")
    given = parser.parse_args()
    asyncio.run(main(given.sets, write=given.write))
