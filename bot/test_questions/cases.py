"""Make test questions from votes and gaps, and run them."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from sqlalchemy import Connection

from bot.admin.reports import export
from bot.admin.reports.gaps import standalone
from bot.admin.services import AdminServices
from bot.answer import reasons
from bot.answer.types import Answer, Question
from bot.store import answers, disclosure, gaps, test_questions
from bot.store.answers import StoredAnswer
from bot.store.test_questions import Case, Result, Wants
from knowledge.access import COLLEAGUE
from knowledge.catalog import leases, state
from knowledge.catalog.speakers import pseudonym
from knowledge.document import PageKey, digest
from knowledge.errors import FootnoteError
from knowledge.text import keywords

MOST = 500
_RUN = "test questions"
_GAPS = 50


@dataclass(frozen=True)
class Runs:
    """How the latest try went, and when the last whole run ended."""

    ended_at: float | None = None
    problem: str = ""
    is_running: bool = False

    @classmethod
    def read(cls, db: Connection) -> "Runs":
        return cls(**(state.value(db, _RUN) or {}) | {"is_running": leases.is_held(db, _RUN)})


def new_case(question: str, wants: Wants, pages: Sequence[PageKey] = ()) -> Case:
    key = digest(sorted(set(keywords.terms(question))) or question)
    return Case(key, question, wants, list(pages))


def suggestions(db: Connection, sources: Sequence[str], own: str) -> list[Case]:
    """The voted questions and the top gaps that this admin may see, unless the set has them."""

    def of(stored: StoredAnswer, wants: Wants, pages: Sequence[PageKey] = ()) -> Case:
        asker = stored.person if "@" in stored.person else stored.person.rpartition(":")[2]
        question = standalone(db, stored, (COLLEAGUE,), sources, own)
        rejected = [e.passage for e in stored.used("cited")[:1] if wants == "another_answer"]
        speakers = [pseudonym(asker), *stored.trace.speakers]
        return replace(new_case(question, wants, pages), rejected=rejected, speakers=speakers)

    def every() -> Iterator[Case]:
        for gap in gaps.ranked(db, _GAPS, only_public=False, own=own):
            shown = disclosure.shown_of(db, gaps.misses(db, gap.id, own=own), own)
            yield from [of(each, "an_answer") for each in shown if each.status == "declined"][:1]
        for voted in export.cases(db, list(sources), own):
            if stored := answers.load(db, voted["id"]):
                names = voted.get("expected") or voted["rejected"]
                pages = [each.partition(":")[::2] for each in names]
                yield of(stored, "these_pages" if "expected" in voted else "another_answer", pages)

    known = {each.id for each in test_questions.load(db)}
    return list({each.id: each for each in every() if each.id not in known}.values())


async def run(services: AdminServices, has_begun: Callable[[], None]) -> None:
    async with leases.hold(services.store.catalog, _RUN, has_begun):
        has_begun()
        await _ask_all(services)


async def _ask_all(services: AdminServices) -> None:
    """Each is asked with any colleague's rights. A run that fails leaves the last one standing."""
    store, answerer, results = services.store, services.answerer, {}
    situation, problem = await services.people.situation(None), ""
    try:
        for case in await store.read(test_questions.load):
            question = Question(case.question, situation=situation)
            answer = await answerer.answer(question, await answerer.gates())
            if answer.status == "error":
                raise FootnoteError(answer.text)
            results[case.id] = _judged(case, answer)
    except FootnoteError as error:
        problem = str(error)

    def record(db: Connection) -> None:
        if not problem:
            test_questions.record_run(db, results)
        ended_at = Runs.read(db).ended_at if problem else time.time()
        state.put(db, _RUN, asdict(Runs(ended_at, problem)))

    await store.write_with_corpus(record)


def _judged(case: Case, answer: Answer) -> Result:
    is_sure = answer.status == "answered"
    cited = [each.hit for each in answer.citations]
    has_passed = {
        "these_pages": any(hit.page in case.pages for hit in cited),
        "another_answer": not any(hit.passage.id in case.rejected for hit in cited[:1]),
        "an_answer": is_sure,
        "no_answer": not is_sure,
    }[case.wants]
    page = answer.quoted[0].hit.page if answer.quoted else None
    return Result(has_passed, reasons.outcome(answer.status, is_unsure=answer.is_unsure), page)
