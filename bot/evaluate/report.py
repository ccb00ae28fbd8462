"""A run's results, as JSON and as tables."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from bot.evaluate import measures
from bot.evaluate.judge import MEASURES
from bot.evaluate.measures import Outcome
from bot.evaluate.statistics import Calibration, Difference
from knowledge.errors import UsageError

_MISSES = 10
_ABLATION_COLUMNS = ("ndcg@10", "recall@5", "right_source", "declined", "latency_p50_ms")


@dataclass
class EvalReport:
    """All that one run of `footnote eval` found."""

    set: str
    models: dict[str, str]
    outcomes: list[Outcome]
    judge: str | None = None
    comparison: dict[str, Difference] = field(default_factory=dict)
    ablation: dict[str, list[Outcome]] = field(default_factory=dict)
    calibration: Calibration | None = None

    @property
    def regressions(self) -> list[str]:
        return [name for name, each in self.comparison.items() if each.is_regression]

    def to_json(self) -> dict[str, Any]:
        return {
            "set": self.set,
            "models": self.models,
            "judge": self.judge,
            "measures": measures.summary(self.outcomes),
            "costs": measures.costs(self.outcomes),
            "worst": [each.id for each in measures.worst(self.outcomes, _MISSES)],
            "comparison": {name: asdict(each) for name, each in self.comparison.items()},
            "regressions": self.regressions,
            "ablation": {name: _figures(each) for name, each in self.ablation.items()},
            "calibration": self.calibration and asdict(self.calibration),
            "questions": [asdict(each) for each in self.outcomes],
        }

    def to_text(self) -> str:
        return "\n\n".join(self._parts())

    def _parts(self) -> Iterator[str]:
        answerable = sum(bool(each.expected) for each in self.outcomes)
        yield f"{self.set}: {len(self.outcomes)} questions, {answerable} of them answerable"
        yield _table([*self.models.items(), *([("judge", self._judged())] if self.judge else [])])
        yield _table(
            (name, _number(name, value)) for name, value in _figures(self.outcomes).items()
        )
        if missed := measures.worst(self.outcomes, _MISSES):
            yield "\n".join(["Worst misses:", *map(_miss, missed)])
        if self.ablation:
            stages = {name: _figures(each) for name, each in self.ablation.items()}
            names = [name for name in _ABLATION_COLUMNS if name in _figures(self.outcomes)]
            rows = [
                (stage, *(_number(n, each[n]) for n in names)) for stage, each in stages.items()
            ]
            yield _table([("stage", *names), *rows])
        if self.comparison:
            header = ("measure", "change", "95% interval", "")
            yield _table([header, *(_change(name, each) for name, each in self.comparison.items())])
        if found := self.calibration:
            yield (
                f"The best threshold gives right answers {found.right_source:.3f}, trust "
                f"{found.trust:.3f} and declined {found.declined:.3f}.\nOn questions that it was "
                f"not chosen on, trust is {found.held_out_trust:.3f}, and the mean of the other "
                f"two {found.held_out:.3f}. To use it, add to the settings:\n\n"
                f"[answer.thresholds]\n{json.dumps(found.reranker)} = {found.threshold}"
            )

    def _judged(self) -> str:
        graded = sum(MEASURES[0] in each.scores for each in self.outcomes)
        answered = sum(each.status == "answered" for each in self.outcomes)
        return f"{self.judge}, which graded {graded} of {answered} answers"


def saved_scores(file: Path) -> dict[str, dict[str, float]]:
    try:
        questions = json.loads(file.read_bytes())["questions"]
        return {each["id"]: {k: float(v) for k, v in each["scores"].items()} for each in questions}
    except OSError as error:
        raise UsageError(f"{file} cannot be read ({error.strerror}).") from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise UsageError(f"{file} is not a run. Make one with `--save FILE`.") from error


def _figures(outcomes: Sequence[Outcome]) -> dict[str, float]:
    return {**measures.summary(outcomes), **measures.costs(outcomes)}


def _number(name: str, value: float) -> str:
    return f"{value:,.0f}" if isinstance(value, int) or name.endswith("_ms") else f"{value:.3f}"


def _miss(each: Outcome) -> str:
    got = "unsure" if each.unsure else each.status
    if each.unsure or each.status == "answered":
        got += f", with {each.retrieved[0]} first"
    wanted = ", ".join(each.expected[:2]) or "a decline"
    return f"- {' '.join(each.question.split())[:100]}\n    expected {wanted}; {got}"


def _change(name: str, each: Difference) -> tuple[str, ...]:
    verdict = "worse" if each.is_regression else "better" if each.low > 0 else ""
    return name, f"{each.difference:+.3f}", f"{each.low:+.3f} to {each.high:+.3f}", verdict


def _table(rows: Iterable[Sequence[str]]) -> str:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
