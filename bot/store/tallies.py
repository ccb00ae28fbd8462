"""Counts by day, in UTC, for the limits that all replicas share."""

import time

from sqlalchemy import Connection, select

from bot.store.tables import tallies
from knowledge.catalog import upsert

DAY = 86400


def day(moment: float | None = None) -> int:
    return int((moment or time.time()) // DAY)


def today(db: Connection, name: str) -> int:
    this = select(tallies.c["count"]).where(tallies.c.name == name, tallies.c.day == day())
    return db.scalar(this) or 0


def add(db: Connection, name: str, count: int) -> None:
    upsert(db, tallies, [{"name": name, "day": day(), "count": today(db, name) + count}])
