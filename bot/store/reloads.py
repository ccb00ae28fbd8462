"""Requests for a reload, and their outcomes. The command and the bot may be two processes."""

import asyncio
import uuid
from dataclasses import asdict, dataclass, field

from sqlalchemy import Connection

from knowledge.catalog import Catalog, state

LOOK_EVERY = 0.25
"""How often each replica looks for a request, in seconds."""
_REQUESTS, _OUTCOMES = "reload requests", "reload outcomes"
_OUTCOMES_KEPT = 10


@dataclass(frozen=True)
class ReloadOutcome:
    """What became of a reload."""

    changes: list[str] = field(default_factory=list)
    left_for_a_restart: list[str] = field(default_factory=list)
    """The other settings that the file has changed."""
    refusal: str = ""
    """Why nothing at all was taken up."""


async def request(catalog: Catalog, actor: str, patience: float) -> ReloadOutcome | None:
    """Have one of the running replicas reload. None if that has not happened in time."""
    key = uuid.uuid4().hex

    def ask(db: Connection) -> None:
        state.put(db, _REQUESTS, {**(state.value(db, _REQUESTS) or {}), key: actor})

    await catalog.write(ask)
    try:
        async with asyncio.timeout(patience):
            while True:  # The answer comes from another process.
                if key in (outcomes := await catalog.read(state.value, _OUTCOMES) or {}):
                    break
                await asyncio.sleep(LOOK_EVERY / 2)
    except TimeoutError:
        return None
    await asyncio.sleep(LOOK_EVERY * 2)  # By then the other replicas have followed.
    return ReloadOutcome(**outcomes[key])


def take_requests(db: Connection) -> dict[str, str]:
    """By id, who asked."""
    requests = state.value(db, _REQUESTS) or {}
    state.put(db, _REQUESTS, {})
    return requests


def report(db: Connection, key: str, outcome: ReloadOutcome) -> None:
    earlier = list((state.value(db, _OUTCOMES) or {}).items())[-_OUTCOMES_KEPT:]
    state.put(db, _OUTCOMES, {**dict(earlier), key: asdict(outcome)})


def is_asked_for(db: Connection) -> bool:
    return bool(state.value(db, _REQUESTS))
