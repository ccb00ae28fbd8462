"""Dates as pages write them, and the time that a question asks about."""

from datetime import date

import pytest

from knowledge.text.periods import asked_about, dates_in

THURSDAY = date(2026, 12, 31)


def days(period):
    return period and f"{period.first} {period.last}"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2 Nov 2026", "2026-11-02 2026-11-02"),
        ("Nov. 3rd, 2026", "2026-11-03 2026-11-03"),
        ("05.10.2026", "2026-10-05 2026-10-05"),
        ("2026-12-07T10:00", "2026-12-07 2026-12-07"),
        ("Friday 1 January", "2027-01-01 2027-01-01"),
        ("7–13 December 2026", "2026-12-07 2026-12-13"),
        ("Dec 28 – Jan 3, 2025", "2024-12-28 2025-01-03"),
        ("Mon 28 Dec - Sun 3 Jan", "2026-12-28 2027-01-03"),
        ("2026-W45", "2026-11-02 2026-11-08"),
        ("Q3 2026", "2026-07-01 2026-09-30"),
        ("Rates 2025/26", "2025-04-01 2026-03-31"),
        ("Tool 4.10 (October 2026)", "2026-10-01 2026-10-31"),
    ],
)
def test_date_is_read_however_it_is_written(written, meant):
    assert [days(each.period) for each in dates_in(written, THURSDAY)] == [meant]


@pytest.mark.parametrize("text", ["you may go", "€2000 a year", "31 February 2026", "2026.5 kg"])
def test_what_only_looks_like_a_date_is_none(text):
    assert dates_in(text, THURSDAY) == []


@pytest.mark.parametrize(
    ("question", "period", "order"),
    [
        ("who is on call this week?", "2026-12-28 2027-01-03", ""),
        ("who is there tomorrow?", "2027-01-01 2027-01-01", ""),
        ("who has it on Monday?", "2027-01-04 2027-01-04", ""),
        ("who had it on Monday?", "2026-12-28 2026-12-28", ""),
        ("tuesday next week?", "2027-01-05 2027-01-05", ""),
        ("what was decided in March?", "2026-03-01 2026-03-31", ""),
        ("last year's rate?", "2025-01-01 2025-12-31", ""),
        ("when is the next holiday?", None, "next"),
        ("the most recent meeting", None, "latest"),
        ("may I go?", None, ""),
    ],
)
def test_time_that_is_asked_about(question, period, order):
    when = asked_about(question, THURSDAY)
    assert (days(when.period), when.order) == (period, order)
