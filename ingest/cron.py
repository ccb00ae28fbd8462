"""Read a cron line as cron does.

APScheduler 3 differs in two ways: it counts weekdays from Monday, and it wants both the day of
the month and the weekday to match, where cron takes either.
"""

import re
from typing import Any

_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}


def trigger(line: str, timezone: str) -> Any:
    from apscheduler.triggers.combining import OrTrigger
    from apscheduler.triggers.cron import CronTrigger

    try:
        fields = _NICKNAMES.get(line.strip(), line).lower().split()
        if len(fields) != 5:
            raise ValueError("it needs five fields: minute, hour, day, month, weekday")
        minute, hour, day, month, weekday = fields
        time = {"minute": minute, "hour": hour, "month": month, "timezone": timezone}
        names = ",".join(_weekday_names(weekday))
        if day.startswith("*") or weekday.startswith("*"):
            return CronTrigger(day=day, day_of_week=names, **time)
        return OrTrigger([CronTrigger(day=day, **time), CronTrigger(day_of_week=names, **time)])
    except KeyError as error:
        raise ValueError(f'"{timezone}" is not a time zone, such as "Europe/Berlin"') from error
    except ValueError as error:
        raise ValueError(f'"{line}" is not a cron line: {error}') from error


def _weekday_names(field: str) -> list[str]:
    days: set[int] = set()
    for part in field.split(","):
        match = re.fullmatch(r"(\w+)(?:-(\w+))?(?:/([1-7]))?", part.replace("*", "0-6"))
        if not match:
            raise ValueError(f'"{part}" is not a weekday')
        first = _weekday_number(match[1])
        last = _weekday_number(match[2]) if match[2] else max(first, 6) if match[3] else first
        days.update(range(first, (last + 7 if last < first else last) + 1, int(match[3] or 1)))
    return [name for number, name in enumerate(_WEEKDAYS) if {number, number + 7} & days]


def _weekday_number(word: str) -> int:
    if word in _WEEKDAYS:
        return _WEEKDAYS.index(word)
    if word.isdecimal() and int(word) <= 7:
        return int(word)
    raise ValueError(f'"{word}" is not a weekday')
