"""A figure for each day, as bars to be drawn in SVG."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.admin.reports.stats import Figures, Stats


@dataclass(frozen=True)
class Bar:
    """One day of a chart."""

    label: str
    height: float
    """From 0 to 100."""


@dataclass(frozen=True)
class Chart:
    """One measure, day by day."""

    title: str
    total: str
    peak: str
    bars: list[Bar]


def of(stats: Stats) -> list[Chart]:
    """The dashboard's charts."""

    def chart(title: str, value: Callable[[Figures], float], pattern: str) -> Chart:
        values = {day: value(figures) for day, figures in stats.days.items()}
        peak = max(values.values())
        bars = [
            Bar(f"{day}: {pattern.format(each)}", round(100 * each / (peak or 1), 1))
            for day, each in values.items()
        ]
        return Chart(title, pattern.format(value(stats.total)), pattern.format(peak), bars)

    return [
        chart("Questions", lambda each: each.questions, "{:,}"),
        chart("Share answered", lambda each: each.share(each.answered), "{:.0%}"),
        chart("Median latency", lambda each: each.latency_p50_ms, "{:,} ms"),
        chart(f"Cost in {stats.currency}", lambda each: each.cost, "{:,.2f}"),
    ]
