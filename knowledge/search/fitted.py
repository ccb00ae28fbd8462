"""The numbers that belong to a model: how its candidates are ordered, and what its scores mean.

`python -m bench.fit` writes those of each small reranker and its embedder to fitted.json.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

Signals = Mapping[str, float]
"""What is known of one candidate, by the names that the weights have."""

FILE = Path(__file__).with_name("fitted.json")
ANY = "any"
"""The fit for models that have none of their own. It uses no cosine's absolute value."""
KEYWORDS = "keywords"
"""Stands for the reranker's name where none judged the hits."""

_UNRELATED = {"logit": -10.0, "cosine": 0.2}  # A little more than nonsense gets.
_ALWAYS_READ, _REACH = 3, 3.0  # The latter in log odds. No labelled handbook loses by them.
# An admin's replacement, or the very identifier, makes a hit surer too. Both in log odds.
_VOUCHING_BONUS, _VOUCHED = 5.0, 0.7
_CLEAR_LEAD = 0.7  # More proves nothing, since in a small wiki the best has no rival.


@dataclass(frozen=True)
class Scale:
    """What the numbers of one kind of reranker mean."""

    sure: float
    """The confidence from which a reply is sure. Each fit is shifted, so that this is 0.5."""
    near: float
    """The confidence from which the best hit is worth showing as a guess."""
    close: float
    """The relevance from which a page is listed as close, when a chat model finds no answer."""
    rival: float
    """Another hit is quoted beside the best if its relevance is at least this share of that's."""
    filler: float
    """Likewise, for the next best after "that's wrong"."""
    is_fitted: bool = False
    """A fit makes the confidence a chance, and the relevance the odds against the best hit."""
    pools: bool = True
    """A page's further passages count for it, when pages are put in order."""


# By provider. Those for keywords were tuned on the german and chinese sets, and the local shares
# on the handbooks. Cohere's are unmeasured.
_SCALES = {
    "local": Scale(0.5, near=0.2, close=0.2, rival=0.45, filler=0.04, is_fitted=True),
    "cohere": Scale(0.2, near=0.08, close=0.08, rival=0.9, filler=0.9, pools=False),
    KEYWORDS: Scale(0.3, near=0.25, close=0.25, rival=1.0, filler=1.0),
}


def scale_of(reranker: str) -> Scale:
    return _SCALES[reranker.partition(":")[0]]


@dataclass(frozen=True)
class Fit:
    """The weights with which one pair of embedder and reranker ranks hits and judges the best."""

    ranking: Mapping[str, float]
    confidence: Mapping[str, float]

    def merits(self, candidates: Sequence[Signals]) -> list[float]:
        """The log odds that each holds the answer, up to a constant that they share."""
        return [weighed(self.ranking, each) + each["bonus"] for each in candidates]

    def within_reach(self, candidates: Sequence[Signals]) -> list[int]:
        """The positions of those that the reranker could still bring to the front.

        It takes most of an answer's time, so the others are not read.
        """
        odds = self.merits(candidates)
        return [n for n, each in enumerate(odds) if n < _ALWAYS_READ or each >= max(odds) - _REACH]

    def confidence_in(self, best: Signals) -> float:
        """The chance that the best candidate answers. `best` comes from `best_of`."""
        is_vouched_for = best["bonus"] > _VOUCHING_BONUS
        return chance({**self.confidence, "vouched": _VOUCHED}, {**best, "vouched": is_vouched_for})

    def scale_for(self, best: Signals) -> Scale:
        """A hit is worth showing from the confidence that an unrelated passage would get."""
        return replace(_SCALES["local"], near=chance(self.confidence, {**best, **_UNRELATED}))


def best_of(candidates: Sequence[Signals], merits: Sequence[float]) -> Signals:
    """The best candidate's signals, and its lead: the share of the odds that the first two have."""
    odds = sorted((math.exp(each - max(merits)) for each in merits), reverse=True)
    lead = min(sum(odds[:2]) / sum(odds), _CLEAR_LEAD)
    return {**candidates[list(merits).index(max(merits))], "lead": lead}


def chance(weights: Mapping[str, float], signals: Signals) -> float:
    """A probability from a logistic regression, one of whose weights is named "constant"."""
    return 1 / (1 + math.exp(-weighed(weights, {**signals, "constant": 1.0})))


@cache
def weights_in(file: Path) -> Mapping[str, float]:
    """The weights that a script in bench/ has written to this file."""
    return dict(json.loads(file.read_text()))


def key_of(embedder: str | None, reranker: str) -> str:
    return f"{embedder} with {reranker}"


def fit_for(embedder: str | None, reranker: str) -> Fit:
    """The fit for these models, or a safe default.

    `embedder` is None where none has scored the candidates.
    """
    return _all().get(key_of(embedder, reranker)) or _all()[ANY]


@cache
def _all() -> dict[str, Fit]:
    return {key: Fit(**each) for key, each in json.loads(FILE.read_text()).items()}


def weighed(weights: Mapping[str, float], signals: Signals) -> float:
    return sum(weight * signals[name] for name, weight in weights.items())


def logit(chance: float) -> float:
    chance = min(max(chance, 1e-6), 1 - 1e-6)
    return math.log(chance / (1 - chance))
