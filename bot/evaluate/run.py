"""Put labelled questions through the real pipeline, whole or with stages left out."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from bot.admin.pages import PageNames
from bot.answer import pipeline
from bot.answer.parts import Parts
from bot.evaluate import judge, measures
from bot.evaluate.cases import Case
from bot.evaluate.measures import Outcome
from bot.people import People
from ingest.sync.progress import Progress
from knowledge.catalog import Catalog
from knowledge.errors import NothingIndexedError, UsageError
from knowledge.models.chat import Chat, Message
from knowledge.search.cache import MemoryCache
from knowledge.search.fitted import KEYWORDS
from knowledge.settings import nearest


@dataclass(frozen=True)
class Stage:
    """Which parts of the pipeline are switched on, for `--ablate`."""

    mode: Literal["hybrid", "dense", "keywords"] | None = None
    """None is as the settings say."""
    typos: bool = True
    thread: bool = True
    rerank: bool = True
    chat: bool = True


FULL = "full"
STAGES = {
    "keywords": Stage("keywords", typos=False, thread=False, rerank=False, chat=False),
    "dense": Stage("dense", typos=False, thread=False, rerank=False, chat=False),
    "hybrid": Stage("hybrid", typos=False, thread=False, rerank=False, chat=False),
    "typos": Stage("hybrid", thread=False, rerank=False, chat=False),
    "thread": Stage("hybrid", rerank=False, chat=False),
    "rerank": Stage("hybrid", chat=False),
    FULL: Stage(),
}
"""From `hybrid` on, each adds one thing to the one before."""


async def resolve(
    catalog: Catalog, sources: Sequence[str], cases: Sequence[Case], *, strict: bool
) -> list[Case]:
    """Turn each expected page, named by id, address or title, into its "source:id"."""
    names = await PageNames.of(catalog, sources)
    if not names.keys:
        raise NothingIndexedError

    def key_of(name: str) -> str:
        if not strict:  # A set names ids alone, and may name some that its corpus lacks.
            return f"{sources[0]}:{name}"
        found = [":".join(key) for key in names.find(name)]
        if len(found) > 1:
            raise UsageError(f'"{name}" fits several pages. Write one of: {", ".join(found[:5])}')
        if not found:
            raise UsageError(
                f'No indexed page is "{name}". Did you mean "{nearest(name, names.keys)}"?'
            )
        return found[0]

    return [
        replace(
            case,
            expected={key_of(name): grade for name, grade in case.expected.items()},
            rejected=tuple(map(key_of, case.rejected)),
        )
        for case in cases
    ]


async def run(
    parts: Parts,
    people: People,
    cases: Sequence[Case],
    stage: Stage,
    progress: Progress,
    grader: Chat | None = None,
    *,
    never_decline: bool = False,
) -> list[Outcome]:
    """Ask every labelled question, and score its answer."""
    staged = _staged(parts, stage, never_decline=never_decline)
    outcomes = []
    for done, case in enumerate(cases):
        progress("asking", done, len(cases))
        request = (
            case.request if stage.thread else case.request.model_copy(update={"history": None})
        )
        answer = await pipeline.answer(await request.as_a_question(people), staged)
        outcomes.append(measures.outcome(case, answer))
        may_see = parts.search.clearance.allows(grader, *answer.given)
        if grader and answer.status == "answered" and may_see:
            outcomes[-1].scores |= await judge.grade(grader, answer)
    progress("asking", len(cases), len(cases))
    if stage.thread and not never_decline:
        await _ask_after_another(people, staged, list(zip(cases, outcomes, strict=True)), progress)
    return outcomes


async def _ask_after_another(
    people: People, parts: Parts, results: list[tuple[Case, Outcome]], progress: Progress
) -> None:
    """Score `steady`: is a right answer still right after a question about another page?"""
    right = [
        (case, got) for case, got in results if got.scores.get("right") and not case.request.history
    ]
    for done, (case, outcome) in enumerate(right):
        progress("asking again", done, len(right))
        others = [
            got
            for other, got in right
            if other.expected.keys().isdisjoint(case.expected)
            and other.request.email == case.request.email
        ]
        if others:
            before = random.Random(case.id).choice(others)
            thread = Message("user", before.question), Message("assistant", before.text)
            question = await case.request.as_a_question(people)
            answer = await pipeline.answer(replace(question, history=thread), parts)
            outcome.scores["steady"] = measures.outcome(case, answer).scores["right"]
    progress("asking again", len(right), len(right))


def _staged(whole: Parts, stage: Stage, *, never_decline: bool) -> Parts:
    tuning = whole.search.settings
    changes = {"mode": stage.mode or tuning.mode, "mend_typos": tuning.mend_typos and stage.typos}
    search = replace(
        whole.search,
        cache=MemoryCache(),  # Cold, and apart from the one that people use.
        rerankers=whole.search.rerankers if stage.rerank else (),
        settings=tuning.model_copy(update=changes),
    )
    settings = whole.settings
    if never_decline:
        judges = [KEYWORDS, *(each.name for each in search.rerankers)]
        settings = settings.model_copy(update={"thresholds": dict.fromkeys(judges, 0.0)})
    return replace(whole, search=search, chat=whole.chat if stage.chat else None, settings=settings)
