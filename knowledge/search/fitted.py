"""The fitted numbers that order a small reranker's candidates, and say how sure the best one is.

`python -m bench.fit` writes them to fitted.json, for each pair of embedder and reranker.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

Signals = Mapping[str, float]
"""What is known of one candidate, by the names that the weights have."""

FILE = Path(__file__).with_name("fitted.json")
ANY = "any"
"""The fit for models that have none of their own. It uses no cosine's absolute value."""
SURE = 0.5
"""Each fit is shifted, so that a sure answer starts at this confidence."""

_UNRELATED = {"logit": -10.0, "cosine": 0.2}  # A little more than nonsense gets.
_ALWAYS_READ, _REACH = 3, 3.0  # The latter in log odds. No labelled handbook loses by them.
CLEAR_LEAD = 0.7  # More proves nothing, since in a small wiki the best has no rival.


@dataclass(frozen=True)
class Fit:
    """The weights with which one pair of embedder and reranker ranks hits and judges the best."""

    ranking: Mapping[str, float]
    confidence: Mapping[str, float]

    def merits(self, candidates: Sequence[Signals]) -> list[float]:
        """The log odds that each holds the answer, up to a constant that they share."""
        return [_weighed(self.ranking, each) for each in candidates]

    def within_reach(self, candidates: Sequence[Signals]) -> list[int]:
        """The positions of those that the reranker could still bring to the front.

        It takes most of an answer's time, so the others are not read.
        """
        odds = [_weighed(self.ranking, each) for each in candidates]
        return [n for n, each in enumerate(odds) if n < _ALWAYS_READ or each >= max(odds) - _REACH]

    def confidence_in(self, best: Signals) -> float:
        """The chance that the best candidate answers. `best` comes from `best_of`."""
        return chance(self.confidence, best)

    def near(self, best: Signals) -> float:
        """The confidence that an unrelated passage would get.

        Below it, a hit is not worth showing.
        """
        return chance(self.confidence, {**best, **_UNRELATED})


def best_of(candidates: Sequence[Signals], merits: Sequence[float]) -> Signals:
    """The best candidate's signals, and its lead: the share of the odds that the first two have."""
    odds = sorted((math.exp(each - max(merits)) for each in merits), reverse=True)
    lead = min(sum(odds[:2]) / sum(odds), CLEAR_LEAD)
    return {**candidates[list(merits).index(max(merits))], "lead": lead}


def chance(weights: Mapping[str, float], signals: Signals) -> float:
    """A probability from a logistic regression, one of whose weights is named "constant"."""
    return 1 / (1 + math.exp(-_weighed(weights, {**signals, "constant": 1.0})))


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


def _weighed(weights: Mapping[str, float], signals: Signals) -> float:
    return sum(weight * signals[name] for name, weight in weights.items())
