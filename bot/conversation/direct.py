"""Questions from programs, which have no thread and no buttons, under the same rules as chat."""

from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from bot.answer import rewrite
from bot.answer.pipeline import NOBODY, Watcher
from bot.answer.request import Request
from bot.answer.types import Answer, Question, place_of
from bot.app import App
from bot.conversation import review
from bot.conversation.record import Asked, record
from knowledge.catalog import answers, controls
from knowledge.catalog.controls import Subject
from knowledge.errors import StoppedError

_SENSITIVE = "An expert checks my answers about {subject} first, so please ask me this in chat."


def _subjects_unless_stopped(db: Connection) -> list[Subject]:
    if controls.is_stopped(db):
        raise StoppedError
    return controls.subjects(db)


async def question_of(app: App, request: Request, sources: tuple[str, ...] | None) -> Question:
    return replace(request.for_reader(await app.reader(request.email)), sources=sources)


async def ask(app: App, question: Question, watcher: Watcher = NOBODY) -> Answer:
    """No expert can check a sensitive answer here, so it gives way to the pages that it cites."""
    subjects = await app.catalog.read(_subjects_unless_stopped)
    answer = await (app.ask(question) if subjects else app.ask(question, watcher))
    if subject := review.subject_of(subjects, answer):
        answer.closest = list({each.hit.page: each.hit for each in answer.citations}.values())
        answer.status, answer.citations = "declined", []
        answer.text = _SENSITIVE.format(subject=subject.name)
    return answer


async def keep(
    app: App, question: Question, answer: Answer, caller: str, email: str | None
) -> None:
    """Store it as a private question of the person whom it was asked as, or else of the caller."""
    email = email and email.strip().lower()
    stored = record(Asked(question, f"api:{email or caller}", email), answer)
    await app.catalog.write(answers.save, stored, answer.generation)


async def search(app: App, question: Question, limit: int) -> dict[str, Any]:
    await app.catalog.read(_subjects_unless_stopped)
    query = rewrite.without_model(question.text, question.history)
    searching = app.pipeline.search.deeper() if question.deep else app.pipeline.search
    found = await searching.run(query, question.audience, app.pipeline.sources_of(question))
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
