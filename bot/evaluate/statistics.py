"""Compare two runs question by question, and choose the threshold for declining."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, mode

import numpy as np

from bot.evaluate.measures import Outcome
from knowledge.errors import UsageError

_RESAMPLES = 5000
_SPLITS = 25
_WEIGHINGS = 301
_FEWEST_OF_A_KIND = 4


@dataclass(frozen=True)
class Difference:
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
    """A paired bootstrap. `before` holds each question's scores by its id."""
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
    reranker: str
    threshold: float
    right_source: float
    """For a question with an answer to look for, this counts `right` instead."""
    declined: float
    held_out: float
    """The mean of the two, with each half of the questions scored at the other's threshold."""


def calibrate(outcomes: Sequence[Outcome]) -> Calibration:
    """`outcomes` come from a run that declined nothing for low confidence."""
    reranker = mode(each.confidence_by for each in outcomes)
    judged = [
        each for each in outcomes if each.confidence_by == reranker and "avoided" not in each.scores
    ]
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
        held_out += [*_rates(one, _best(other)), *_rates(other, _best(one))]
    threshold = _best(judged)
    return Calibration(reranker, threshold, *_rates(judged, threshold), fmean(held_out))


def _is_right(outcome: Outcome) -> float:
    return outcome.scores.get("right", outcome.scores["right_source"])


def _rates(outcomes: Sequence[Outcome], threshold: float) -> tuple[float, float]:
    answerable = [each for each in outcomes if each.expected]
    others = [each for each in outcomes if not each.expected]
    return (
        fmean(_is_right(each) * (each.confidence >= threshold) for each in answerable),
        fmean(each.scores["declined"] or each.confidence < threshold for each in others),
    )


def _best(outcomes: Sequence[Outcome]) -> float:
    """The median of the best cuts under random weights. The best single cut follows chance."""
    ordered = sorted(outcomes, key=lambda each: each.confidence)
    answerable = sum(bool(each.expected) for each in ordered)
    # What raising the threshold past each question gains, or loses.
    gains = [
        -_is_right(each) / answerable
        if each.expected
        else (1 - each.scores["declined"]) / (len(ordered) - answerable)
        for each in ordered
    ]
    weights = np.random.default_rng(0).exponential(size=(_WEIGHINGS, len(ordered)))
    totals = np.pad((weights * gains).cumsum(axis=1), ((0, 0), (1, 0)))
    cut = int(np.median(totals.argmax(axis=1)))
    edges = [0.0, *(each.confidence for each in ordered), 1.0]
    return round((edges[cut] + edges[cut + 1]) / 2, 5)
