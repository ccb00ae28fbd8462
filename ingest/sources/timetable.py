"""When a source with a `cron` line is due. cronsim reads the line."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

_CRON_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")


def next_time(line: str, timezone: str, after: datetime) -> datetime | None:
    """The next time that the line names. Raise ValueError if it or the time zone is wrong."""
    try:
        start = after.astimezone(ZoneInfo(timezone))
    except (KeyError, OSError, ValueError) as error:
        raise ValueError(f'"{timezone}" is not a time zone, such as "Europe/Berlin"') from error
    try:
        return next(CronSim(_for_cronsim(line), start), None)
    except (CronSimError, ValueError) as error:
        raise ValueError(f'"{line}" is not a cron line: {error}') from error


def _for_cronsim(line: str) -> str:
    """Respell the forms that Footnote takes and cronsim does not: nicknames, "last", "sat-sun"."""

    def up_to_sunday(days: re.Match[str]) -> str:
        first, last = (
            _WEEKDAYS.index(day) if day in _WEEKDAYS else int(day) for day in days.groups()
        )
        return f"{first}-7,0-{last}" if first > last else days[0]

    fields = _CRON_NICKNAMES.get(line.strip(), line).lower().replace("last", "l").split()
    if len(fields) != 5:
        raise ValueError("it needs five fields: minute, hour, day, month, weekday")
    return " ".join([*fields[:4], re.sub(r"(\w+)-(\w+)", up_to_sunday, fields[4])])
