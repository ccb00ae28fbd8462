"""Compare two runs question by question, and choose the threshold for declining."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, mode

import numpy as np
from numpy.typing import NDArray

from bot.evaluate.measures import Outcome
from knowledge.errors import UsageError

_RESAMPLES = 5000
_SPLITS = 25
_WEIGHINGS = 301
_FEWEST_OF_A_KIND = 4
_TINY = 1e-9


@dataclass(frozen=True)
class Difference:
    """How much one measure changed between two runs, with its 95% interval."""

    questions: int
    difference: float
    low: float
    high: float
    """With `low`, the 95% interval."""

    @property
    def is_regression(self) -> bool:
        return self.high < 0


def compare(
    before: Mapping[str, Mapping[str, float]], after: Sequence[Outcome]
) -> dict[str, Difference]:
    """Each measure's change since an earlier run, by a paired bootstrap.

    `before` holds each question's scores by its id.
    """
    pairs: dict[str, list[float]] = {}
    for each in after:
        for name, score in each.scores.items():
            if name in before.get(each.id, {}):
                pairs.setdefault(name, []).append(score - before[each.id][name])
    if not pairs:
        raise UsageError("The run to compare with shares no question with this one.")
    differences = {}
    for name, changes in pairs.items():
        resampled = np.random.default_rng(0).choice(changes, (_RESAMPLES, len(changes)))
        low, high = np.percentile(resampled.mean(axis=1), [2.5, 97.5])
        differences[name] = Difference(len(changes), fmean(changes), float(low), float(high))
    return differences


@dataclass(frozen=True)
class Calibration:
    """The best threshold for a set, and what to expect of it on new questions."""

    reranker: str
    threshold: float
    right_source: float
    """For a question with an answer to look for, this counts `right` instead."""
    declined: float
    held_out: float
    """The mean of the two, with each half of the questions scored at the other's threshold."""
    trust: float
    held_out_trust: float


def calibrate(outcomes: Sequence[Outcome]) -> Calibration:
    """Choose the threshold from which a reply is sure.

    `outcomes` come from a run that declined nothing for low confidence.
    """
    reranker = mode(each.confidence_by for each in outcomes)
    judged = [
        each for each in outcomes if each.confidence_by == reranker and "avoided" not in each.scores
    ]
    judged = _with_usable_labels(judged)
    kinds = [[each for each in judged if bool(each.expected) is kind] for kind in (True, False)]
    if min(map(len, kinds)) < _FEWEST_OF_A_KIND:
        raise UsageError(
            f"Calibrating needs at least {_FEWEST_OF_A_KIND} questions with an answer and as many "
            "without one. Thirty of each is better."
        )
    chance, held_out = random.Random(0), []
    for _ in range(_SPLITS):  # One split alone can be off by 0.03.
        for kind in kinds:
            chance.shuffle(kind)
        one, other = ([*kinds[0][half::2], *kinds[1][half::2]] for half in (0, 1))
        held_out += [_rates(one, _best(other)), _rates(other, _best(one))]
    threshold = _best(judged)
    right, trust, declined = _rates(judged, threshold)
    new_right, new_trust, new_declined = map(fmean, zip(*held_out, strict=True))
    mean = (new_right + new_declined) / 2
    return Calibration(reranker, threshold, right, declined, mean, trust, new_trust)


def _with_usable_labels(outcomes: list[Outcome]) -> list[Outcome]:
    """Answers that are not in their pages' own words are found in no reply, so the page counts."""
    labelled = [each.scores for each in outcomes if "right" in each.scores]
    right, sourced = (sum(each[name] for each in labelled) for name in ("right", "right_source"))
    if right >= sourced / 3:
        return outcomes
    return [
        replace(each, scores={name: n for name, n in each.scores.items() if name != "right"})
        for each in outcomes
    ]


def _is_right(outcome: Outcome) -> float:
    return outcome.scores.get("right", outcome.scores["right_source"])


def _rates(outcomes: Sequence[Outcome], threshold: float) -> tuple[float, float, float]:
    """Right, trust and declined."""
    ordered = sorted(outcomes, key=lambda each: -each.confidence)
    sure = sum(each.confidence >= threshold for each in ordered)
    right, trust, declined = _by_cut(ordered, np.ones((1, len(ordered))))[:, 0, sure]
    return float(right), float(trust), float(declined)


def _by_cut(ordered: Sequence[Outcome], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """The three rates, for each row of weights, if the first 0, 1, 2… outcomes are sure."""

    def running(values: Sequence[float]) -> NDArray[np.float64]:
        return np.pad((weights * values).cumsum(axis=1), ((0, 0), (1, 0)))

    answerable = running([bool(each.expected) for each in ordered])[:, -1:]
    others = weights.sum(axis=1, keepdims=True) - answerable
    right = running([_is_right(each) if each.expected else 0 for each in ordered])
    answered = running([each.status == "answered" for each in ordered])
    wrongly = running([0 if each.expected else 1 - each.scores["declined"] for each in ordered])
    return np.array([right / answerable, right / np.maximum(answered, _TINY), 1 - wrongly / others])


def _best(outcomes: Sequence[Outcome]) -> float:
    """Where the harmonic mean of the rates is best, so that none is given up for the others.

    It is the median of the best cuts under random weights. The best single cut follows chance.
    """
    ordered = sorted(outcomes, key=lambda each: -each.confidence)
    weights = np.random.default_rng(0).exponential(size=(_WEIGHINGS, len(ordered)))
    costs = (1 / np.maximum(_by_cut(ordered, weights), _TINY)).sum(axis=0)
    cut = int(np.median(costs.argmin(axis=1)))
    edges = [1.0, *(each.confidence for each in ordered), 0.0]
    return round((edges[cut] + edges[cut + 1]) / 2, 5)
