from datetime import UTC, datetime, timedelta

import pytest

from ingest.schedule import _CronTrigger
from ingest.sources.timetable import next_time

TUESDAY = datetime(2026, 9, 1, 12, tzinfo=UTC)


def next_days(line, count):
    now, days = TUESDAY, []
    for _ in range(count):
        now = next_time(line, "UTC", now)
        days.append(now.strftime("%a %d"))
    return days


@pytest.mark.parametrize(
    ("line", "days"),
    [
        ("0 9 * * 1", ["Mon 07", "Mon 14"]),
        ("0 9 * * 0", ["Sun 06"]),
        ("0 9 * * 7", ["Sun 06"]),
        ("0 9 * * 5-7", ["Fri 04", "Sat 05", "Sun 06", "Fri 11"]),
        ("0 9 * * SUN-thu", ["Wed 02", "Thu 03", "Sun 06"]),
        ("0 9 * * */3", ["Wed 02", "Sat 05", "Sun 06"]),
        ("0 9 3 * mon", ["Thu 03", "Mon 07"]),
        ("0 9 * * sat-sun", ["Sat 05", "Sun 06", "Sat 12"]),
        ("0 9 * * 5-1", ["Fri 04", "Sat 05", "Sun 06", "Mon 07", "Fri 11"]),
        ("0 9 last * *", ["Wed 30", "Sat 31"]),
        ("@weekly", ["Sun 06"]),
    ],
)
def test_lines_mean_what_they_mean_to_cron(line, days):
    assert next_days(line, len(days)) == days


@pytest.mark.parametrize("line", ["0 9 * *", "0 25 * * *", "0 9 * * 8", "0 9 * * funday"])
def test_wrong_line_is_quoted_back(line):
    with pytest.raises(ValueError, match="is not a cron line"):
        next_time(line, "UTC", TUESDAY)


def test_scheduler_keeps_to_the_line_in_its_time_zone():
    trigger = _CronTrigger("0 9 * * *", "Europe/Berlin")
    first = trigger.get_next_fire_time(None, TUESDAY)
    assert first == datetime(2026, 9, 2, 7, tzinfo=UTC)
    assert trigger.get_next_fire_time(first, first) == first + timedelta(days=1)
    with pytest.raises(ValueError, match="is not a time zone"):
        next_time("0 9 * * *", "Mars/Olympus", TUESDAY)
