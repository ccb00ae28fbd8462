"""Fit the numbers in fitted.json and spots.json, and score them on handbooks left out.

Usage: python -m bench.fit [--embedder NAME]... [--write] SET SET SET...

A SET is a folder of labelled questions with `answers`. Each is scored with a fit made on the
others. `--write` stores the fits made on all of them. The spots are fitted for the first embedder.
The reranker's scores are kept in the cache folder, so a second run is quick.
"""

import argparse
import asyncio
import json
import shelve
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import fmean

import numpy as np

from bench import regression
from bot import settings
from bot.answer import pipeline, plan
from bot.answer.pinpoint import Weights, fitted_weights, pinpoint
from bot.answer.quote import spots
from bot.answer.quote.quotation import render
from bot.answer.quote.selection import quote
from bot.answer.quote.spots import Pinpointed
from bot.answer.write.draft import NO_ANSWER
from bot.app import App, open_app
from bot.cli import logs
from bot.evaluate import cases, corpus, measures
from bot.evaluate import run as runs
from bot.evaluate.cases import Case
from ingest.sync.progress import quietly
from knowledge.access import COLLEAGUE
from knowledge.document import digest
from knowledge.models import Reranker
from knowledge.models.chat import Reference, Text
from knowledge.models.hub import cache_folder
from knowledge.search import fitted
from knowledge.search.cache import MemoryCache
from knowledge.search.fitted import Fit, Signals

OWN = ("logit", "match", "length"), ("logit", "cosine", "lead")
FOR_ANY = ("logit", "relative_match", "length"), ("logit", "lead")
"""The signals for ranking, and those for the confidence."""
_FOR_A_PASSAGE, _FOR_A_REPLY = (0.72, 0.84, 0.70), (0.72, 0.86, 0.75)
"""The targets for `right`, `trust` and `declined`, between which the threshold is balanced."""
_FAR = 20.0  # In log odds.
_SHOWN = ("ndcg@10", "lead", "helped", "right", "trust", "declined", "steady")


class Remembering:
    """A reranker that scores no pair twice."""

    def __init__(self, reranker: Reranker, scores: shelve.Shelf[float]) -> None:
        self._reranker, self._scores = reranker, scores

    def __getattr__(self, name: str) -> object:
        return getattr(self._reranker, name)

    async def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        keys = {text: digest(self._reranker.name, query, text) for text in texts}
        new = [text for text, key in keys.items() if key not in self._scores]
        for text, score in zip(new, await self._reranker.rerank(query, new), strict=True):
            self._scores[keys[text]] = score
        return [self._scores[keys[text]] for text in texts]


class Listener:
    """Stands in for a chat model, and notes what it is given to answer from."""

    name, is_outside, calls_tools, cites = "listener", False, False, False
    locate = warm_up = close = None
    given = ""

    async def stream(
        self, _messages: object, references: Sequence[Reference] = (), **_: object
    ) -> AsyncIterator[Text]:
        self.given = "\n".join(f"{each.place}\n{each.text}" for each in references)
        yield Text(NO_ANSWER)


@dataclass(frozen=True)
class Recording(Fit):
    """Leaves the candidates in their order, and notes their signals."""

    seen: list[Sequence[Signals]] = field(default_factory=list)

    def merits(self, candidates: Sequence[Signals]) -> list[float]:
        self.seen.append(candidates)
        return [-10.0 * n for n in range(len(candidates))]


@dataclass(frozen=True)
class Example:
    """One question without a thread."""

    is_answerable: bool
    candidates: Sequence[Signals]
    holds: list[float]
    """For each candidate, how much of the answer it holds."""
    may_be_sure: bool
    """Not if it names a subject that no page does."""


@dataclass
class Handbook:
    name: str
    app: App
    cases: list[Case]
    examples: list[Example] = field(default_factory=list)

    async def collect(self) -> None:
        for case in (each for each in self.cases if not each.request.history):
            fit = Recording({}, {})
            plain = self.app.answerer.parts.search.settings.model_copy(
                update={"prefer_newer": False}
            )
            search = replace(
                self.app.answerer.parts.search,
                settings=plain,
                cache=MemoryCache(),
                fit_for=lambda *_, fit=fit: fit,
            )
            query = plan.without_model(case.request.question, ())
            found = await search.run(query, (COLLEAGUE,), self.app.answerer.parts.sources)
            if fit.seen:
                judged = found.hits[: len(fit.seen[-1])]
                holds = [measures.share_held(case, hit) for hit in judged]
                self.examples.append(
                    Example(bool(case.expected), fit.seen[-1], holds, not found.doubt)
                )

    async def pinpointed(self, fit: Fit, weights: Weights) -> list[tuple[Case, Pinpointed]]:
        parts, found = self.app.answerer.parts, []
        parts.search.fit_for = lambda *_: fit
        searcher = await parts.search.open((COLLEAGUE,), parts.sources)
        for case in self.cases:
            question = case.request.for_reader(COLLEAGUE)
            ranked = await searcher.find(plan.without_model(question.text, question.history))
            found.append((case, await pinpoint(ranked, searcher, weights)))
        return found

    async def score(self, fit: Fit, weights: Weights) -> dict[str, float]:
        self.app.answerer.parts.search.fit_for = lambda *_: fit
        self.app.answerer.parts = replace(self.app.answerer.parts, weights=weights)
        outcomes = await runs.run(
            self.app.answerer.parts, self.app.people, self.cases, runs.STAGES[runs.FULL], quietly
        )
        summary = measures.summary(outcomes)
        costs = measures.costs(outcomes)
        lengths = {kind: costs[f"{kind}_reply_characters"] for kind in ("sure", "unsure")}
        row = {**{name: summary[name] for name in _SHOWN}, **lengths}
        return {**row, "packed": await self._share_packed()}

    async def _share_packed(self) -> float:
        """The share of answers that a chat model would be given. It rewrites no follow-up here."""
        held = []
        for case in (each for each in self.cases if each.expected):
            model = Listener()
            parts = replace(self.app.answerer.parts, chat=model)
            await pipeline.answer(case.request.for_reader(COLLEAGUE), parts)
            held.append(measures.holds_the_answer(case, model.given, within=None))
        return fmean(held)


def matrix(rows: Sequence[Signals], columns: Sequence[str]) -> np.ndarray:
    return np.array([[row[name] for name in columns] for row in rows])


def fit_on(examples: Sequence[Example], names: tuple[Sequence[str], Sequence[str]]) -> Fit:
    groups = [(matrix(e.candidates, names[0]), np.array(e.holds)) for e in examples if any(e.holds)]
    ranking = regression.choice(groups)
    merits = [matrix(each.candidates, names[0]) @ ranking for each in examples]
    orders = [np.argsort(-each) for each in merits]
    pairs = zip(examples, merits, strict=True)
    best = matrix([fitted.best_of(each.candidates, own) for each, own in pairs], names[1])
    # A reply quotes the best passage, and often the next.
    helps = np.array(
        [sum(e.holds[n] for n in o[:2]) >= 1 for e, o in zip(examples, orders, strict=True)]
    )
    weights, constant = regression.logistic(best, helps)
    odds = best @ weights + constant
    odds = np.where([each.may_be_sure for each in examples], odds, odds.min() - 1)
    answerable = np.array([each.is_answerable for each in examples])
    cut = _balanced_cut(odds, helps, answerable, _FOR_A_PASSAGE)
    return Fit(
        _named(names[0], ranking),
        _named([*names[1], "constant"], [*weights, constant - cut]),
    )


async def weights_on(books: Sequence[Handbook], fit: Fit) -> Weights:
    """First the chance of each spot, and then the confidence in the reply that they make."""

    async def results(weights: Weights) -> list[tuple[Case, Pinpointed]]:
        return [each for book in books for each in await book.pinpointed(fit, weights)]

    weights, groups = fitted_weights(), []
    for case, found in await results(weights):
        holds = [measures.share_held(case, each.hit, each.excerpt.text) for each in found.spots]
        if any(holds):
            names = list(found.spots[0].signals)
            groups.append((matrix([each.signals for each in found.spots], names), np.ceil(holds)))
    weights = replace(weights, spot=_named(names, regression.choice(groups)))
    every = await results(weights)
    helps = np.array([measures.holds_the_answer(case, render(quote(e))) for case, e in every])
    answerable = np.array([bool(case.expected) for case, _ in every])
    judged = np.array([bool(found.signals) for _, found in every])
    names = list(every[judged.argmax()][1].signals)
    rows = matrix([found.signals for _, found in every if found.signals], names)
    own, constant = regression.logistic(rows, helps[judged])
    odds = np.array([_FAR if found.is_confident else -_FAR for _, found in every])
    odds[judged] = rows @ own + constant
    odds[[bool(found.doubt) for _, found in every]] = -_FAR
    cut = _balanced_cut(odds, helps, answerable, _FOR_A_REPLY)
    return replace(weights, confidence=_named([*names, "constant"], [*own, constant - cut]))


def _balanced_cut(
    odds: np.ndarray, helps: np.ndarray, answerable: np.ndarray, targets: Sequence[float]
) -> float:
    """The log odds from which to be sure, so that no measure is far under its target."""

    def worst_margin(cut: float) -> float:
        sure = odds >= cut
        reached = (
            (helps & sure)[answerable].mean(),
            helps[sure].mean(),
            1 - sure[~answerable].mean(),
        )
        return min(each - target for each, target in zip(reached, targets, strict=True))

    return float(max(sorted(odds), key=worst_margin))


def _named(names: Sequence[str], weights: Sequence[float]) -> dict[str, float]:
    return {name: round(float(each), 3) for name, each in zip(names, weights, strict=True)}


async def open_handbook(
    stack: AsyncExitStack, folder: Path, embedder: str, scores: shelve.Shelf[float]
) -> Handbook:
    file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "footnote.toml")
    file.write_text(f'[models]\nembedder = "{embedder}"\nreranker = "local"\nchat = "none"')
    app = await stack.enter_async_context(
        open_app(*settings.for_source(corpus.source_of(folder), file))
    )
    for name in app.settings.sources:
        await app.sync(name, mode="confirm_removals")
    await app.warm_up()
    app.answerer.parts.search.rerankers = [
        Remembering(app.answerer.parts.search.rerankers[0], scores)
    ]
    return Handbook(
        folder.name,
        app,
        await runs.resolve(app.catalog, app.sources.names, cases.load(folder), strict=False),
    )


async def main(sets: list[Path], embedders: list[str], *, write: bool) -> None:
    logs.configure(for_server=False, as_json=False)
    fits, every_example, weights = {}, [], {}
    for embedder in embedders:
        async with AsyncExitStack() as stack:
            scores = stack.enter_context(shelve.open(cache_folder() / "reranker-scores"))  # noqa: SIM115
            books = [await open_handbook(stack, each, embedder, scores) for each in sets]
            for book in books:
                await book.collect()
            print(embedder)
            rows = []
            for left_out in books:
                others = [book for book in books if book is not left_out]
                fit = fit_on([each for book in others for each in book.examples], OWN)
                if left_out.name not in weights:
                    weights[left_out.name] = await weights_on(others, fit)
                rows.append(await left_out.score(fit, weights[left_out.name]))
                _show(left_out.name, rows[-1])
            _show("mean", {name: fmean(row[name] for row in rows) for name in rows[0]})
            examples = [each for book in books for each in book.examples]
            models = books[0].app.answerer.parts.models
            fits[fitted.key_of(models["embedder"], models["reranker"])] = fit_on(examples, OWN)
            every_example += examples
            weights[None] = weights.get(None) or await weights_on(books, fit_on(examples, OWN))
    fits[fitted.ANY] = fit_on(every_example, FOR_ANY)
    results = {key: asdict(each) for key, each in fits.items()}, asdict(weights[None])
    for file, result in zip((fitted.FILE, spots.WEIGHTS), results, strict=True):
        text = json.dumps(result, indent=2)
        file.write_text(f"{text}\n") if write else print(text)


def _show(name: str, row: dict[str, float]) -> None:
    print(
        f"  {name:12}",
        "  ".join(f"{key} {value:.{0 if value > 1 else 3}f}" for key, value in row.items()),
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--embedder", action="append")
    parser.add_argument("--write", action="store_true")
    given = parser.parse_args()
    asyncio.run(main(given.sets, given.embedder or ["local", "local:fast"], write=given.write))
