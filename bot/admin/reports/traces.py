"""Stored answers as an admin may see them: with no name, and no page that they may not read."""

from dataclasses import dataclass, replace

from bot.app import App
from bot.chat.actions import why
from bot.chat.actions.why import Trace
from bot.chat.record import restore
from bot.store import answers, disclosure
from bot.store.answers import StoredAnswer
from knowledge.access import Reader

_LISTED = 100


@dataclass(frozen=True)
class Summary:
    id: str
    question: str
    status: str
    created_at: float
    milliseconds: int

    @classmethod
    def of(cls, stored: StoredAnswer) -> "Summary":
        return cls(
            stored.id, stored.question, stored.status, stored.created_at, stored.milliseconds
        )


@dataclass(frozen=True)
class Traced:
    summary: Summary
    text: str | None
    why: Trace


async def latest(app: App) -> list[Summary]:
    return list(map(Summary.of, await app.catalog.read(disclosure.latest, _LISTED)))


async def one(app: App, reader: Reader, key: str) -> Traced | None:
    stored = await app.catalog.read(answers.load, key) if key.isalnum() else None
    if not stored or not await app.catalog.read(disclosure.may_show, stored):
        return None
    found = await why.of(app, stored, (reader,))
    is_open = True
    if stored.privacy != "public" and stored.trace["query"] != stored.question:
        # It may hold the questions before this one, which nobody agreed to share.
        found, is_open = replace(found, query=None, steps=[]), not stored.is_by_model
    answer = await restore(app, stored, (reader,)) if is_open else None
    return Traced(Summary.of(stored), answer.text if answer else None, found)
