"""The report of use, quality and cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from bot.answer.wording import ago, counted, date, linked
from bot.settings import PriceSettings
from bot.store import tallies, usage
from bot.store.usage import DayTotals
from knowledge.access import Audience
from knowledge.catalog import documents, retirements
from knowledge.catalog.documents import PageSummary

_PAGES = 5


@dataclass(frozen=True)
class Figures:
    """The use, speed and cost of one day, or of several together."""

    questions: int
    answered: int
    cached: int
    latency_p50_ms: int
    latency_p95_ms: int
    input_tokens: int
    output_tokens: int
    cost: float

    @classmethod
    def of(cls, days: list[DayTotals], prices: PriceSettings) -> "Figures":
        times = [each for day in days for each in day.milliseconds]
        answered, cached, read, written = (
            sum(getattr(day, name) for day in days)
            for name in ("answered", "cached", "input_tokens", "output_tokens")
        )
        cost = (read * prices.million_input_tokens + written * prices.million_output_tokens) / 1e6
        cost += (len(times) - cached) * prices.thousand_searches / 1e3
        median, high = np.percentile(times or [0], [50, 95])
        return cls(len(times), answered, cached, round(median), round(high), read, written, cost)

    def share(self, count: int) -> float:
        return count / (self.questions or 1)


@dataclass(frozen=True)
class CitedPage:
    """A page, with the number of answers that cited it."""

    page: PageSummary
    answers: int
    is_retired: bool


@dataclass(frozen=True)
class Stats:
    """All that `stats` reports."""

    total: Figures
    days: dict[str, Figures]
    votes: dict[str, int]
    currency: str
    most_cited: list[CitedPage]
    stalest: list[CitedPage]


def read(
    db: Connection,
    sources: Sequence[str],
    prices: PriceSettings,
    audience: Audience | None,
    days: int,
) -> Stats:
    """The figures for the last days. It names only pages that the audience may read."""
    first = tallies.day() - days + 1
    since = first * tallies.DAY
    by_day, counts = usage.by_day(db, since), usage.citations(db, since)
    cards = documents.summaries(db, counts, audience, sources)
    retired = retirements.load(db)
    cited = [
        CitedPage(cards[key], count, key in retired)
        for key, count in counts.most_common()
        if key in cards
    ]
    dated = [each for each in cited if each.page.updated_at]
    return Stats(
        Figures.of(list(by_day.values()), prices),
        {
            date(day * tallies.DAY): Figures.of([by_day.get(day, DayTotals())], prices)
            for day in range(first, first + days)
        },
        usage.votes(db, since),
        prices.currency,
        cited[:_PAGES],
        sorted(dated, key=lambda each: each.page.updated_at or 0)[:_PAGES],
    )


def describe(found: Stats) -> str:
    """The report as Markdown."""
    total = found.total
    lines = [
        f"**The last {counted(len(found.days), 'day')}**",
        f"- {counted(total.questions, 'question')}, {total.share(total.answered):.0%} answered",
        "- Votes: {helpful:,} helpful, {unhelpful:,} not".format(**found.votes),
        f"- Latency: {total.latency_p50_ms:,} ms median, {total.latency_p95_ms:,} ms at p95",
        f"- Cache hits: {total.share(total.cached):.0%}",
        f"- Tokens: {total.input_tokens:,} read, {total.output_tokens:,} written",
        f"- Cost: {total.cost:,.2f} {found.currency}, at the configured prices",
    ]
    for heading, pages in (("Most cited", found.most_cited), ("Stalest cited", found.stalest)):
        if pages:
            lines += ["", f"**{heading}**"]
        for each in pages:
            age = f", updated {ago(each.page.updated_at)}" if each.page.updated_at else ""
            name = linked(each.page.title, each.page.url) + (
                " (retired)" if each.is_retired else ""
            )
            lines.append(f"- {name}: {counted(each.answers, 'answer')}{age}")
    return "\n".join(lines)
