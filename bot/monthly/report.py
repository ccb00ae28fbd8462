"""Count one month, and set it beside the one before. In doubt, nothing counts as a success."""

import csv
import io
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median
from typing import Any, NamedTuple

from sqlalchemy import Connection

from bot.admin.reports.stats import Figures
from bot.answer.wording import literal
from bot.attributes import zone_named
from bot.settings import Settings
from bot.store import outcomes, requests, usage
from knowledge.access import COLLEAGUE
from knowledge.catalog import documents
from knowledge.errors import UsageError
from knowledge.text import keywords

_ASKED_AGAIN_WITHIN, _SAME_WORDS = 600, 0.5
_OBJECTIONS = ("wrong", "person")
_NO_QUESTIONS = ("chatter", "command", "abilities", "remember")
_SUBJECTS = 10


class Line(NamedTuple):
    """One figure of the report. None stands for one that cannot be given."""

    name: str
    value: float | None
    before: float | None

    @property
    def change(self) -> float | None:
        return (
            None
            if self.value is None or self.before is None
            else round(self.value - self.before, 2)
        )

    @property
    def written(self) -> list[str]:
        plain = ["–" if e is None else f"{e:,.10g}" for e in (self.value, self.before)]
        return [*plain, "–" if self.change is None else f"{self.change:+,.10g}"]


@dataclass(frozen=True)
class Report:
    """Its months are written as 2027-03."""

    month: str
    month_before: str
    lines: list[Line]
    subjects: list[tuple[str, int]]
    """The titles of the most cited pages that every colleague may read, with their counts."""
    notes: list[str]


def read(
    db: Connection, settings: Settings, sources: Sequence[str], month: str, minutes: float
) -> Report:
    """With no `month`, it is the last whole one."""
    zone = zone_named(settings.timezone) if settings.timezone else None
    if not month:
        month = f"{datetime.now(zone).replace(day=1) - timedelta(1):%Y-%m}"
    if not re.fullmatch(r"2\d{3}-(0[1-9]|1[0-2])", month):
        raise UsageError(f"{literal(month)} is not a month. Write one as 2027-03.")
    first = datetime(int(month[:4]), int(month[5:]), 1, tzinfo=zone)
    earlier, following = ((first + timedelta(days)).replace(day=1) for days in (-1, 31))
    before, since, until = (each.timestamp() for each in (earlier, first, following))
    kept_since = time.time() - settings.limits.retention
    own = _figures(db, settings, since, until, minutes)
    other = _figures(db, settings, before, since, minutes) if before >= kept_since else {}
    notes = [
        "A question that someone put in other words within ten minutes counts once, as not helped.",
        "An answer with no objection had no vote against it, no rephrasing and no request for a "
        "person. That does not show that it solved anything: only a helpful vote confirms it.",
        f"Hours saved assume {minutes:g} minutes for each answer with no objection.",
    ]
    if until > time.time():
        notes.append("The month is not over yet.")
    if before < kept_since:
        lacking = "this month" if since < kept_since else "the month before"
        notes.append(f"Questions of {lacking} have been erased, as `limits.retention` demands.")
    cited = usage.citations(db, since, until)
    pages = documents.summaries(db, cited, (COLLEAGUE,), sources)
    subjects = [(pages[key].title, n) for key, n in cited.most_common() if key in pages][:_SUBJECTS]
    lines = [Line(name, value, other.get(name)) for name, value in own.items()]
    return Report(month, f"{earlier:%Y-%m}", lines, subjects, notes)


def _figures(
    db: Connection, settings: Settings, since: float, until: float, minutes: float
) -> dict[str, float | None]:
    rows = [each for each in outcomes.between(db, since, until) if each.intent not in _NO_QUESTIONS]
    asked = list(_with_their_rephrasings(rows))
    sure = [each for each in asked if each[0].status == "answered"]
    unopposed = [each[0] for each in sure if len(each) == 1 and not each[0].is_objected_to]
    made = requests.opened_between(db, since, until)
    cost = Figures.of(list(usage.by_day(db, since, until).values()), settings.prices).cost

    def median_hours(end: str) -> float | None:
        spans = [at - each.opened_at for each in made if (at := getattr(each, end))]
        return round(median(spans) / 3600, 1) if spans else None

    return {
        "People served": len({each.person for each in rows}),
        "Questions": len(asked),
        "Answered": len(sure),
        "Answered with no objection": len(unopposed),
        "Of those, confirmed as helpful": sum(bool(each.is_confirmed) for each in unopposed),
        "Requests to a person": len(made),
        "Of those, resolved": sum(each.status == "resolved" for each in made),
        "Median hours to a first reply": median_hours("first_reply_at"),
        "Median hours to a resolution": median_hours("resolved_at"),
        f"Cost of the models ({settings.prices.currency})": round(cost, 2),
        "Hours saved, by estimate": round(len(unopposed) * minutes / 60, 1),
    }


def _with_their_rephrasings(rows: Sequence[Any]) -> Iterator[list[Any]]:
    """Each question, followed by the messages in which its asker tried again."""
    tries: list[Any] = []
    for row in rows:
        if tries and not _tries_again(row, tries[-1]):
            yield tries
            tries = []
        tries.append(row)
    yield from filter(None, [tries])


def _tries_again(row: Any, last: Any) -> bool:
    if row.person != last.person or row.created_at - last.created_at > _ASKED_AGAIN_WITHIN:
        return False
    own, earlier = (set(keywords.terms(e.question)) - keywords.LIGHT for e in (row, last))
    return row.intent in _OBJECTIONS or len(own & earlier) >= _SAME_WORDS * max(
        len(own), len(earlier), 1
    )


def described(report: Report) -> str:
    lines = [
        f"- {e.name}: {e.written[0]}" + f" ({e.written[2]})" * (e.change is not None)
        for e in report.lines
    ]
    subjects = [f"- {literal(title)}: {count:,}" for title, count in report.subjects]
    parts = [[f"**{report.month}**, with the change from {report.month_before}", *lines]]
    parts += [["**Top subjects**, by the pages that were cited", *subjects]] if subjects else []
    return "\n\n".join(["\n".join(each) for each in parts] + [" ".join(report.notes)])


def as_csv(report: Report) -> str:
    """Each text opens with words of ours, so that no page's title can be taken for a formula."""
    writer = csv.writer(out := io.StringIO())
    writer.writerow(["Figure", report.month, report.month_before, "Change"])
    writer.writerows([*each, each.change] for each in report.lines)
    writer.writerows([f"Subject: {title}", count, None, None] for title, count in report.subjects)
    writer.writerows([f"Note: {each}", None, None, None] for each in report.notes)
    return out.getvalue()
