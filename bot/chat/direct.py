"""Questions from programs, which have no thread and no buttons, under the same rules as chat."""

from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from bot.answer import rewrite
from bot.answer.follow_up import ThreadSearch
from bot.answer.pipeline import NOBODY, Watcher
from bot.answer.request import Request
from bot.answer.types import Answer, Question, place_of
from bot.app import App
from bot.chat.actions import review
from bot.chat.record import Asked, record
from bot.store import answers, controls
from bot.store.controls import Subject
from knowledge.errors import StoppedError, TooFastError

_SENSITIVE = "An expert checks my answers about {subject} first, so please ask me this in chat."


async def question_of(app: App, request: Request, sources: tuple[str, ...] | None) -> Question:
    return replace(request.for_reader(await app.reader(request.email)), sources=sources)


async def admit(app: App, email: str | None = None) -> list[Subject]:
    """Raise if nothing may be answered just now. Return the sensitive subjects."""

    def read(db: Connection) -> list[Subject]:
        if controls.is_stopped(db):
            raise StoppedError
        limit = app.settings.limits.questions_per_minute
        if email and answers.asked_just_now(db, _asker(email)) >= limit:
            raise TooFastError(limit)
        return controls.subjects(db)

    return await app.catalog.read(read)


async def ask(
    app: App, question: Question, subjects: list[Subject], watcher: Watcher = NOBODY
) -> Answer:
    """No expert can check a sensitive answer here, so it gives way to the pages that it cites."""
    answer = await app.ask(question, NOBODY if subjects else watcher)
    if subject := review.subject_of(subjects, answer):
        answer.closest = list({each.hit.page: each.hit for each in answer.quoted}.values())
        answer.status, answer.citations, answer.steps = "declined", [], []
        answer.guesses, answer.is_by_model = [], False
        answer.text, answer.is_withheld = _SENSITIVE.format(subject=subject.name), True
    return answer


async def keep(
    app: App, question: Question, answer: Answer, caller: str, email: str | None
) -> None:
    """Store it as a private question of the person whom it was asked as, or else of the caller."""
    stored = record(
        Asked(question, _asker(email or caller), email and email.strip().lower()), answer
    )
    stored = replace(stored, review="rejected" if answer.is_withheld else "")
    await app.catalog.write(answers.save, stored, answer.generation)


def _asker(name: str) -> str:
    return f"api:{name.strip().lower()}"


async def search(app: App, question: Question, limit: int) -> dict[str, Any]:
    await admit(app)
    query = rewrite.without_model(question.text, question.history)
    searching = app.pipeline.search.deeper() if question.deep else app.pipeline.search
    sources = app.pipeline.sources_of(question)
    found = await ThreadSearch(searching, app.pipeline.settings, question.audience, sources).run(
        query
    )
    return {
        "query": found.query.standalone,
        "results": [
            {
                **place_of(hit),
                "text": hit.passage.text,
                "score": round(hit.score, 4),
                "updated_at": hit.updated_at,
                "deprecated": hit.is_deprecated,
            }
            for hit in found.hits[:limit]
        ],
        "cached": found.cached,
        "degraded": found.degraded,
    }
