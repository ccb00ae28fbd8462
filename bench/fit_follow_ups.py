"""Fit bot/answer/follow_up.json: the chance that a question follows up on its thread.

Usage: python -m bench.fit_follow_ups [--write] SET SET SET...

A SET's own threads are the follow-ups. Each of its other questions is put behind an unrelated one
and the reply to that. Only questions count for which the thread changes the result.
"""

import argparse
import asyncio
import json
import random
import shelve
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path

import numpy as np

from bench import regression
from bench.fit import Handbook, open_handbook
from bot.answer import follow_up, rewrite
from bot.answer.follow_up import BothWays, ThreadSearch
from bot.evaluate import measures
from bot.evaluate.cases import Case
from knowledge.access import COLLEAGUE
from knowledge.models.chat import Message
from knowledge.models.hub import cache_folder
from knowledge.search import fitted, ranking
from knowledge.search.query import Retrieval

Example = tuple[fitted.Signals, bool]
"""With whether it is a follow-up."""


async def examples_of(book: Handbook) -> list[Example]:
    pipeline = book.app.answerer.pipeline
    search = ThreadSearch(pipeline.search, pipeline.settings, (COLLEAGUE,), pipeline.sources)

    async def both_ways(case: Case, thread: Sequence[Message]) -> BothWays | None:
        query = rewrite.without_model(case.request.question, thread)
        return None if rewrite.is_a_fragment(query.text) else await search.both_ways(query)

    examples = []
    openers = [case for case in book.cases if case.expected and not case.request.history]
    for case in book.cases:
        if thread := case.request.for_reader(COLLEAGUE).history:
            both = await both_ways(case, thread) if case.expected else None
            if both and _ndcg(case, both.joined) > _ndcg(case, both.alone):
                examples.append((both.signals, True))
            continue
        unrelated = [each for each in openers if each.expected.keys().isdisjoint(case.expected)]
        before = random.Random(case.id).choice(unrelated).request
        reply = await pipeline.answer(before.for_reader(COLLEAGUE))
        thread = Message("user", before.question), Message("assistant", reply.text)
        both = await both_ways(case, thread)
        if both and both.joined.hits[0].page != both.alone.hits[0].page:
            examples.append((both.signals, False))
    return examples


def _ndcg(case: Case, found: Retrieval) -> float:
    pages = map(measures.page_key, ranking.by_document(found.hits, pool=True))
    return measures.ranking_scores(case.expected, list(pages)[:10])["ndcg@10"]


def fit_on(examples: Sequence[Example]) -> dict[str, float]:
    """The constant is shifted to what it would be with as many of each kind."""
    names = list(examples[0][0])
    rows = np.array([[signals[name] for name in names] for signals, _ in examples])
    kinds = np.array([is_follow_up for _, is_follow_up in examples])
    weights, constant = regression.logistic(rows, kinds)
    constant -= np.log(kinds.sum() / (~kinds).sum())
    named = zip([*names, "constant"], [*weights, constant], strict=True)
    return {name: round(float(each), 3) for name, each in named}


async def main(sets: list[Path], *, write: bool) -> None:
    async with AsyncExitStack() as stack:
        scores = stack.enter_context(shelve.open(cache_folder() / "reranker-scores"))  # noqa: SIM115
        books = [await open_handbook(stack, each, "local", scores) for each in sets]
        by_set = {book.name: await examples_of(book) for book in books}
    for left_out, own in by_set.items():
        weights = fit_on([e for name, each in by_set.items() if name != left_out for e in each])
        for kind, called in ((True, "follow-ups"), (False, "changes of subject")):
            told = [(fitted.chance(weights, s) > 0.5) == kind for s, truth in own if truth == kind]
            print(f"{left_out}: {sum(told)} of {len(told)} {called} told rightly")
    text = json.dumps(fit_on([e for each in by_set.values() for e in each]), indent=2)
    follow_up.WEIGHTS.write_text(f"{text}\n") if write else print(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--write", action="store_true")
    given = parser.parse_args()
    asyncio.run(main(given.sets, write=given.write))
