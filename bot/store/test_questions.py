"""The admins' test questions, with how each did in the last two runs. No reply is kept."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from sqlalchemy import Connection, delete, select, update

from bot.store.tables import test_questions
from knowledge.catalog import batches, upsert
from knowledge.document import PageKey

Wants = Literal["these_pages", "another_answer", "an_answer", "no_answer"]


@dataclass(frozen=True)
class Result:
    """How one test question did in one run."""

    has_passed: bool
    outcome: str
    """The kind of reply, in a word."""
    page: PageKey | None
    """The first that the reply quoted."""


@dataclass(frozen=True)
class Case:
    """A test question, and what a good reply to it is."""

    id: str
    """Equal for questions with the same words."""
    question: str
    wants: Wants
    pages: list[PageKey]
    """Those that a reply must cite one of, or that gave the answer which was voted down."""
    rejected: Sequence[str] = ()
    """The passages of that answer. Once its page is corrected, they are gone."""
    speakers: Sequence[str] = ()
    """The pseudonyms of those whose words it may hold, so that `forget` finds it."""
    result: Result | None = None
    earlier_result: Result | None = None

    @property
    def change(self) -> Literal["worse", "better", ""]:
        now, before = self.result, self.earlier_result
        if not (now and before) or now.has_passed == before.has_passed:
            return ""
        return "better" if now.has_passed else "worse"


def load(db: Connection) -> list[Case]:
    def result(stored: dict[str, Any] | None) -> Result | None:
        if not stored:
            return None
        return Result(
            stored["has_passed"], stored["outcome"], stored["page"] and (*stored["page"],)
        )

    return [
        Case(
            row.id,
            row.question,
            row.wants,
            list(map(tuple, row.pages)),
            row.rejected,
            row.speakers,
            result(row.result),
            result(row.earlier_result),
        )
        for row in db.execute(select(test_questions).order_by(test_questions.c.question))
    ]


def put(db: Connection, cases: Sequence[Case]) -> None:
    upsert(db, test_questions, list(map(asdict, cases)))


def remove(db: Connection, ids: Sequence[str]) -> None:
    for batch in batches(ids):
        db.execute(delete(test_questions).where(test_questions.c.id.in_(batch)))


def record_run(db: Connection, results: Mapping[str, Result]) -> None:
    for key, result in results.items():
        this = update(test_questions).where(test_questions.c.id == key)
        db.execute(this.values(earlier_result=test_questions.c.result, result=asdict(result)))


def erase_if(db: Connection, applies: Callable[[Case], bool]) -> None:
    remove(db, [each.id for each in load(db) if applies(each)])
