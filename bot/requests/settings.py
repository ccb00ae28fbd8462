"""The [requests] table."""

import calendar
import re
from datetime import datetime, timedelta, tzinfo
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from ingest.sources.http import WebAddress
from knowledge.settings import Duration, SettingsTable

_DAY = 86400
_DAYS = [each.lower() for each in calendar.day_abbr]
_HOURS = re.compile(
    r"([a-z]{3})[a-z]*\s*[-–]\s*([a-z]{3})[a-z]*,?\s+"
    r"(\d\d?)(?::([0-5]\d))?\s*[-–]\s*(\d\d?)(?::([0-5]\d))?"
)


class WorkingHours(NamedTuple):
    """The weekdays from 0 for Monday, and the start and the end in seconds after midnight."""

    days: frozenset[int]
    start: int
    end: int

    @classmethod
    def of(cls, written: str) -> "WorkingHours":
        match = _HOURS.fullmatch(written.strip().lower())
        if match and {match[1], match[2]} <= {*_DAYS}:
            first, last = _DAYS.index(match[1]), _DAYS.index(match[2])
            start, end = (int(match[n]) * 3600 + int(match[n + 1] or 0) * 60 for n in (3, 5))
            if start < end <= _DAY:
                days = ((first + n) % 7 for n in range((last - first) % 7 + 1))
                return cls(frozenset(days), start, end)
        raise ValueError('write them as "Mon-Fri 09:00-17:00", by the 24-hour clock')

    def after(self, since: float, seconds: float, zone: tzinfo | None) -> float:
        """When so much working time has passed. Each whole day of it is one working day."""
        left = seconds // _DAY * (self.end - self.start) + seconds % _DAY
        day = datetime.fromtimestamp(since, zone).replace(hour=0, minute=0, second=0, microsecond=0)
        while True:
            start, end = ((day + timedelta(seconds=e)).timestamp() for e in (self.start, self.end))
            if day.weekday() in self.days and (start := max(start, since)) < end:
                if start + left <= end:
                    return start + left
                left -= end - start
            day += timedelta(days=1)


def _working_hours(written: str) -> str:
    WorkingHours.of(written)
    return written


class JiraTickets(SettingsTable):
    """The [requests.jira] table."""

    url: WebAddress
    project: str = Field(pattern=r"^[A-Za-z]\w*$")
    issue_type: str = "Task"
    user: str | None = None
    """On Cloud, the address of the token's owner."""
    token_env: str = "JIRA_TOKEN"


class WebhookTickets(SettingsTable):
    """The [requests.webhook] table."""

    url: str = Field(pattern=r"^https?://\S+$")
    secret_env: str = "FOOTNOTE_TICKET_SECRET"


class RequestSettings(SettingsTable):
    """When experts are reminded and admins are told, and where tickets are opened."""

    remind_after: Duration = 4 * 3600
    escalate_after: Duration = _DAY
    working_hours: Annotated[str, AfterValidator(_working_hours)] | None = None
    jira: JiraTickets | None = None
    webhook: WebhookTickets | None = None

    @model_validator(mode="after")
    def _has_one_tracker(self) -> Self:
        if self.jira and self.webhook:
            raise ValueError("set `jira` or `webhook`, and not both")
        return self

    def due(self, since: float, seconds: float, zone: tzinfo | None) -> float:
        if not self.working_hours:
            return since + seconds
        return WorkingHours.of(self.working_hours).after(since, seconds, zone)
