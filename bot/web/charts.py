"""A figure for each day, as bars on an axis."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

from bot.admin.reports.stats import Figures, Stats

_NO_QUESTIONS = "no questions"
_ROUND_TOPS = (1, 2, 4, 6, 8, 10)  # Half of each is a round number too.


@dataclass(frozen=True)
class Bar:
    """One day of a chart."""

    day: str
    value: str
    height: float | None
    """From 0 to 100. None for a day with no questions, which is not the same as 0."""


@dataclass(frozen=True)
class Chart:
    """One measure, day by day."""

    title: str
    total: str
    ticks: list[str]
    """The values at the top, the middle and the foot of the axis."""
    bars: list[Bar]


def of(stats: Stats) -> list[Chart]:
    """The dashboard's charts. Cost is among them if there has been any."""

    def chart(
        title: str, value: Callable[[Figures], float], pattern: str, least_top: float
    ) -> Chart:
        top = _round_up(max(least_top, *map(value, stats.days.values())))
        bars = [
            Bar(_short(day), pattern.format(value(each)), round(100 * value(each) / top, 1))
            if each.questions
            else Bar(_short(day), _NO_QUESTIONS, None)
            for day, each in stats.days.items()
        ]
        total = pattern.format(value(stats.total)) if stats.total.questions else "–"
        return Chart(title, total, [pattern.format(each) for each in (top, top / 2, 0)], bars)

    charts = [
        replace(
            chart("Questions", lambda each: each.questions, "{:,.0f}", 2),
            total=f"{stats.total.questions:,}",
        ),
        chart("Share answered", lambda each: each.share(each.answered), "{:.0%}", 1),
        chart("Median time to answer", lambda each: each.latency_p50_ms, "{:,.0f} ms", 100),
    ]
    if stats.total.cost:
        charts.append(chart(f"Cost in {stats.currency}", lambda each: each.cost, "{:,.2f}", 0.02))
    return charts


def _round_up(peak: float) -> float:
    power: float = 10 ** math.floor(math.log10(peak))
    return next((each for each in _ROUND_TOPS if each * power >= peak), 10) * power


def _short(day: str) -> str:
    parsed = date.fromisoformat(day)
    return f"{parsed.day} {parsed:%b}"
