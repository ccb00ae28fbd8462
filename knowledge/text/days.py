"""A date as someone typed it, in whichever order their country writes one."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from dateutil import parser

_LONGEST = 60
_UNLIKE = datetime(2000, 1, 1), datetime(2004, 3, 3)  # noqa: DTZ001 (only their days count)


def meant_by(text: str) -> list[datetime]:
    """Each day that it can mean, in order: two for 03/04/2027, and none if it is no whole date."""
    orders = [(False, False), (True, False)]  # Whether the day, and whether the year, is first.
    if re.match(r"\s*\d{4}\D", text):
        orders = [(False, True)]
    elif re.match(r"\s*\d\d-\d\d?-\d\d?\b", text):
        orders.append((False, True))
    found = set()
    for is_day_first, is_year_first in orders if len(text) <= _LONGEST else ():
        rules = parser.parserinfo(is_day_first, is_year_first)
        with suppress(OverflowError, ValueError):
            # The parser takes whatever is missing from its default.
            day, again = (parser.parse(text, rules, default=e, ignoretz=True) for e in _UNLIKE)
            if day == again:
                found.add(datetime(day.year, day.month, day.day, tzinfo=UTC))
    return sorted(found)
