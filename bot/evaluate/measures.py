"""Score one answer, and sum up many. A measure that does not apply to a question is left out."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from bot.answer.types import Answer
from bot.evaluate.cases import Case
from knowledge.document import Hit
from knowledge.text.markup import LINK, plain

_LEAD, _OPENING, _WHOLE_REPLY = 300, 700, 1500  # In characters.
_RECALL_AT = (1, 5, 10)
_RANKING = ("ndcg@10", "mrr", *(f"recall@{k}" for k in _RECALL_AT))
_ORDER = (
    *_RANKING,
    "all_in_8",
    "right_source",
    "has_answer",
    "lead",
    "helped",
    "right",
    "trust",
    "declined",
    "steady",
)


@dataclass
class Outcome:
    """How one labelled question was answered, and its scores."""

    id: str
    question: str
    expected: list[str]
    retrieved: list[str]
    status: str
    text: str
    confidence: float
    confidence_by: str
    degraded: list[str]
    milliseconds: int
    input_tokens: int
    output_tokens: int
    scores: dict[str, float] = field(default_factory=dict)
    unsure: bool = False


def page_key(hit: Hit) -> str:
    return f"{hit.passage.source}:{hit.passage.document}"


def outcome(case: Case, answer: Answer) -> Outcome:
    """Score an answer against its labels."""
    retrieved = list(map(page_key, answer.retrieved))
    return Outcome(
        id=case.id,
        question=case.request.question,
        expected=list(case.expected),
        retrieved=retrieved[:10],
        status=answer.status,
        text=answer.text,
        confidence=answer.confidence,
        confidence_by=answer.reranker,
        degraded=answer.degraded,
        milliseconds=answer.timings_ms["total"],
        input_tokens=answer.usage.input_tokens,
        output_tokens=answer.usage.output_tokens,
        scores=_scores(case, answer, retrieved[:10]),
        unsure=answer.is_unsure,
    )


def _scores(case: Case, answer: Answer, retrieved: list[str]) -> dict[str, float]:
    cited = [page_key(citation.hit) for citation in answer.citations[:1]]
    if case.rejected and not case.expected:
        return {"avoided": float(not set(cited) & set(case.rejected))}
    is_sure = answer.status == "answered"
    if not case.expected:
        return {
            "declined": float(answer.status == "declined"),
            **({"trust": 0.0} if is_sure else {}),
        }
    scores = ranking_scores(case.expected, retrieved)
    scores["all_in_8"] = float(case.expected.keys() <= set(retrieved[:8]))
    scores["right_source"] = float(any(key in case.expected for key in cited))
    if case.answers:
        reply = answer.text[:_OPENING] if cited else ""
        scores["has_answer"] = float(any(_holds(reply, each) for each in case.answers))
        lead = LINK.sub(r"\g<label>", answer.text)[:_LEAD] if answer.status != "error" else ""
        scores["lead"] = float(any(_holds(lead, each) for each in case.answers))
    if case.answers or case.needs:
        helps = answer.status != "error" and holds_the_answer(case, answer.text)
        scores |= {"helped": float(helps), "right": float(helps and is_sure)}
        if is_sure:
            scores["trust"] = float(helps)
    return scores


def holds_the_answer(case: Case, reply: str, within: int | None = _WHOLE_REPLY) -> bool:
    read = LINK.sub(r"\g<label>", reply)[:within]
    if case.needs:
        return all(_holds(read, each) for each in case.needs)
    return any(_holds(read, each) for each in case.answers)


def share_held(case: Case, hit: Hit, part: str = "") -> float:
    """How much of the answer one passage holds, or a part of it, from 0 to 1."""
    text = plain(part) or hit.passage.search_text
    held = [_holds(text, each) for each in case.needs or case.answers]
    if page_key(hit) not in case.expected or not held:
        return 0.0
    return fmean(held) if case.needs else float(any(held))


def ranking_scores(grades: Mapping[str, int], retrieved: Sequence[str]) -> dict[str, float]:
    """nDCG, MRR and recall, as trec_eval defines them.

    A grade is its own gain, and a document with a grade of 1 or more is relevant.
    """

    def discounted(gains: Sequence[int]) -> float:
        return sum(max(gain, 0) / math.log2(rank + 1) for rank, gain in enumerate(gains[:10], 1))

    gains = [grades.get(key, 0) for key in retrieved]
    ranks = [rank for rank, gain in enumerate(gains, 1) if gain > 0]
    if not ranks:
        return dict.fromkeys(_RANKING, 0.0)
    relevant = sum(grade > 0 for grade in grades.values())
    return {
        "ndcg@10": discounted(gains) / discounted(sorted(grades.values(), reverse=True)),
        "mrr": 1 / ranks[0],
        **{f"recall@{k}": sum(rank <= k for rank in ranks) / relevant for k in _RECALL_AT},
    }


def _holds(reply: str, answer: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(answer)}(?!\w)", reply, re.I))


def summary(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """The mean of each measure, over the questions that it applies to."""
    names = dict.fromkeys([*_ORDER, *(name for each in outcomes for name in each.scores)])
    columns = {
        name: [each.scores[name] for each in outcomes if name in each.scores] for name in names
    }
    if not columns["helped"]:  # With no answers to look for, it would count only the misses.
        del columns["trust"]
    return {name: fmean(values) for name, values in columns.items() if values}


def costs(outcomes: Sequence[Outcome]) -> Mapping[str, float]:
    """The time and the tokens that the answers took."""
    times = [each.milliseconds for each in outcomes]
    lengths = [len(each.text) for each in outcomes if each.status == "answered"]
    return {
        "latency_p50_ms": float(np.percentile(times, 50)),
        "latency_p95_ms": float(np.percentile(times, 95)),
        "sure_reply_characters": int(np.median(lengths or [0])),
        "unsure_reply_characters": int(
            np.median([len(e.text) for e in outcomes if e.unsure] or [0])
        ),
        "input_tokens": sum(each.input_tokens for each in outcomes),
        "output_tokens": sum(each.output_tokens for each in outcomes),
        "errors": sum(each.status == "error" for each in outcomes),
        "degraded": sum(bool(each.degraded) for each in outcomes),
    }


def worst(outcomes: Sequence[Outcome], count: int) -> list[Outcome]:
    """The worst misses. Wrong answers come before declines, and the most confident come first."""
    judged = ("right_source", "declined", "avoided")
    missed = [each for each in outcomes if not any(each.scores.get(name) for name in judged)]
    return sorted(
        missed,
        key=lambda each: (each.status == "declined", each.scores.get("mrr", 0), -each.confidence),
    )[:count]
