"""A date as someone typed it, in whichever order their country writes one."""

import re
from datetime import UTC, datetime

from dateutil import parser

_LONGEST = 60
_EARLIEST = 1900
_UNLIKE = datetime(2000, 1, 1), datetime(2004, 3, 3)  # noqa: DTZ001 (only their days count)


def meant_by(text: str) -> list[datetime]:
    """Each day that it can mean, in order: two for 03/04/2027, and none if it is no whole date."""
    if len(text) > _LONGEST or text.strip().isdigit():
        return []
    year_first = _read(text, yearfirst=True)
    if re.match(r"\s*\d{4}\D", text):
        return year_first
    found = {*_read(text), *_read(text, dayfirst=True)}
    # 14/03/27 is in 2027, but 27/03/14 may be too.
    if re.fullmatch(r"[\d\s./-]+", text):
        found |= {each for each in year_first if all(each > other for other in found)}
    return sorted(found)


def _read(text: str, *, dayfirst: bool = False, yearfirst: bool = False) -> list[datetime]:
    rules = parser.parserinfo(dayfirst, yearfirst)
    try:
        # The parser takes whatever is missing from its default.
        day, again = (parser.parse(text, rules, default=e, ignoretz=True) for e in _UNLIKE)
    except (OverflowError, ValueError):
        return []
    is_whole = day == again and day.year >= _EARLIEST
    return [datetime(day.year, day.month, day.day, tzinfo=UTC)] if is_whole else []
