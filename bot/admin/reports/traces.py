"""Stored answers as an admin may see them: with no name, and no page that they may not read."""

from dataclasses import dataclass, replace

from bot.answer.explain import Explanation, explain_answer
from bot.answer.log import AnswerLog
from bot.store import Store, disclosure
from bot.store.answers import StoredAnswer
from knowledge.access import Reader

_LISTED = 100


@dataclass(frozen=True)
class Summary:
    """One row of the list of traces."""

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
    """One stored answer, with its text and an explanation of how it was made."""

    summary: Summary
    text: str | None
    explanation: Explanation


async def latest(store: Store) -> list[Summary]:
    return list(map(Summary.of, await store.read(disclosure.latest, _LISTED)))


async def one(store: Store, log: AnswerLog, reader: Reader, key: str) -> Traced | None:
    """The trace of one answer. None if there is none that this reader may see."""
    stored = await log.load(key) if key.isalnum() else None
    if not stored or not await store.read(disclosure.may_show, stored):
        return None
    found = await explain_answer(log, stored, (reader,))
    is_open = True
    if stored.privacy != "public" and stored.trace.query != stored.question:
        # It may hold the questions before this one, which nobody agreed to share.
        found, is_open = replace(found, query=None, steps=[]), not stored.is_by_model
    if stored.privacy != "public" and stored.intent == "thread_summary":
        is_open = False  # Many ask for that in the same words, each about another private thread.
    answer = await log.restore(stored, (reader,)) if is_open else None
    return Traced(Summary.of(stored), answer.text if answer else None, found)
