"""The one door to an answer, with its gates: the stop, the limits, and sensitive subjects.

Chat, the API, MCP, the web pages and corrections all come through here.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection

from bot.answer import deciding, pipeline, plan, schemas, verified
from bot.answer.crisis import reply as crisis
from bot.answer.crisis.screen import Alarm, Screen
from bot.answer.log import program_asker
from bot.answer.parts import NOBODY, Parts, Watcher
from bot.answer.replies import pages
from bot.answer.schemas import Intent
from bot.answer.types import Answer, Question
from bot.answer.verified import CLEAR, Match
from bot.settings import LimitSettings
from bot.store import Store, answers, controls, tallies
from bot.store.controls import Subject
from knowledge.access import Audience, Reader
from knowledge.catalog import state
from knowledge.document import VERIFIED, Hit
from knowledge.errors import NothingIndexedError, StoppedError, StoreError, TooFastError
from knowledge.models.chat import TokenUsage
from knowledge.search.engine import Searcher
from knowledge.search.query import Ranked
from knowledge.text import keywords

FAILING_MODELS = "failing models"
"""The key under which the catalog says why models failed at the last question."""
_TURNS_AFTER_A_CRISIS = 4
_ASK_IN_CHAT = "An expert checks my answers about {subject} first, so please ask me this in chat."


@dataclass(frozen=True)
class Gates:
    """What stands between a question and its answer, as the catalog said just now."""

    is_stopped: bool = False
    is_over_budget: bool = False
    subjects: Sequence[Subject] = ()
    """The sensitive ones."""


@dataclass
class Answerer:
    """Answers questions for every surface, under the same rules."""

    parts: Parts
    """A reload replaces them. A question that is under way keeps those that it began with."""
    store: Store
    limits: LimitSettings
    screen: Screen
    count_answer: Callable[[Answer], None] = lambda _: None
    """For the metrics. A surface calls it once someone has been given the answer."""
    count_tokens: Callable[[TokenUsage], None] = lambda _: None
    """For the metrics: what any call to the chat model used."""
    _noted_problems: set[str] | None = None

    async def gates(self) -> Gates:
        return await self.store.read(self.read_gates)

    def read_gates(self, db: Connection) -> Gates:
        """As `gates`, for a caller that has more to read in the same transaction."""
        is_stopped, subjects = controls.stop_and_subjects(db)
        budget = self._budget
        is_over_budget = budget is not None and tallies.today(db, "tokens") >= budget
        return Gates(is_stopped, is_over_budget, subjects)

    def check_pace(self, asked_just_now: int) -> None:
        """Raise if someone who has asked so many questions in the last minute must wait."""
        if asked_just_now >= self.limits.questions_per_minute:
            raise TooFastError(self.limits.questions_per_minute)

    async def answer(
        self,
        question: Question,
        gates: Gates,
        watcher: Watcher = NOBODY,
        only_if: Callable[[Sequence[Hit]], bool] = bool,
    ) -> Answer:
        """Answer within the gates. Raise StoppedError if an admin has stopped the bot.

        Over the day's budget, the pages are quoted. An answer that has a `sensitive_subject` must
        not be shown as it is. No gate holds up the reply to a crisis, which must not be stored.
        """
        if question.intent is None and (alarm := await self._alarm_in(question)):
            return await self.crisis_reply(alarm, question.audience, question.sources)
        if gates.is_stopped:
            raise StoppedError
        if gates.subjects:  # Only the whole answer shows whether it is sensitive.
            watcher = NOBODY
        parts = replace(self.parts, chat=None) if gates.is_over_budget else self.parts
        answer = await pipeline.answer(
            await self._without_crises(question), parts, watcher, only_if
        )
        if gates.is_over_budget and answer.status == "answered":
            answer = replace(answer, degraded=[*answer.degraded, "budget"])
        answer = replace(answer, sensitive_subject=_subject_of(question, answer, gates.subjects))
        self.count_tokens(answer.usage)
        await self._note_failing_models()
        if self._budget is not None and answer.usage.total:
            await self.store.write(tallies.add, "tokens", answer.usage.total)
        return answer

    async def crisis_reply(
        self, alarm: Alarm, audience: Audience, only: Sequence[str] | None = None
    ) -> Answer:
        """With the help that the audience's pages name, in all sources or `only` in some."""
        parts, found = self.parts, []
        with suppress(StoreError):
            if not await self.store.read(controls.is_stopped):
                found = await crisis.help_in(
                    parts.search, alarm, audience, parts.sources_among(only)
                )
        return crisis.reply(alarm, parts.settings.crisis_contact, found)

    async def _alarm_in(self, question: Question) -> Alarm | None:
        """Outside a channel, the earlier turns are the asker's own."""
        own = [] if question.in_channel else [t for t in question.history if t.role == "user"]
        for turn in own[-_TURNS_AFTER_A_CRISIS:]:
            if await self.screen.danger_in(turn.text):
                return await self.screen.alarm_after_one(question.text)
        return await self.screen.danger_in(question.text)

    async def _without_crises(self, question: Question) -> Question:
        """An earlier message about danger must not reach a query, a trace or a summary."""
        turns = [
            turn
            for turn in question.history
            if turn.role != "user" or not await self.screen.danger_in(turn.text)
        ]
        return replace(question, history=tuple(turns))

    async def answer_operator(
        self, question: Question, watcher: Watcher, only_if: Callable[[Sequence[Hit]], bool]
    ) -> Answer:
        """For the shell. An operator can read the catalog anyway, so only the budget holds."""
        is_over_budget = self._budget is not None and (await self.gates()).is_over_budget
        return await self.answer(question, Gates(is_over_budget=is_over_budget), watcher, only_if)

    async def admit_program(self, email: str | None = None, asked: str = "") -> Gates:
        """Raise if a program may not ask this just now, for this person. Else return the gates."""
        return await self.admit(email and program_asker(email), asked)

    async def admit(self, asker: str | None, asked: str) -> Gates:
        """As `admit_program`, for an asker's id. With none, any pace will do."""
        if await self.screen.danger_in(asked):
            return Gates()

        def read(db: Connection) -> Gates:
            if (gates := self.read_gates(db)).is_stopped:
                raise StoppedError
            if asker:
                self.check_pace(answers.asked_just_now(db, asker))
            return gates

        return await self.store.read(read)

    async def answer_program(
        self, question: Question, gates: Gates, watcher: Watcher = NOBODY
    ) -> Answer:
        """Outside chat no expert can check a sensitive answer, so it only lists its pages."""
        answer = await self.answer(question, gates, watcher)
        self.count_answer(answer)
        if not (subject := answer.sensitive_subject):
            return answer
        return replace(
            answer,
            status="declined",
            text=_ASK_IN_CHAT.format(subject=subject.name),
            is_withheld=True,
            closest=list({each.hit.page: each.hit for each in answer.quoted}.values()),
            citations=[],
            guesses=[],
            steps=[],
            unverified=(),
            other_pages=(),
            is_by_model=False,
        )

    async def search(self, question: Question, limit: int) -> dict[str, Any]:
        """The best passages for a program, as JSON, with no answer."""
        await self.admit_program()
        parts = self.parts

        async def find(searcher: Searcher) -> tuple[Ranked, Match | None]:
            searcher = replace(searcher, situation=question.situation)
            found = await searcher.find(plan.without_model(question.text, question.history))
            if question.deep and not parts.search.settings.graph:
                found = await searcher.hop(found)
            return found, await verified.best_for(question.text, parts, searcher)

        sources = parts.sources_among(question.sources)
        found, match = await parts.search.using(question.audience, sources, find)
        hits = [match.hit, *found.hits] if match and match.chance >= CLEAR else found.hits
        results = [
            schemas.Result.of(
                hit,
                text=hit.passage.text,
                score=round(hit.score, 4),
                updated_at=hit.updated_at,
                deprecated=hit.is_deprecated,
            )
            for hit in hits[:limit]
        ]
        query, degraded = found.query.standalone, list(found.degraded)
        return schemas.Search(
            query=query, results=results, cached=found.cached, degraded=degraded
        ).model_dump()

    async def intent_of(self, text: str) -> Intent:
        """What a message means, for a surface that handles some intents itself."""
        with suppress(NothingIndexedError):
            return await self.parts.intents.intent_of(text, await self.parts.search.vectors())
        return "question"

    async def command_like(self, text: str) -> str:
        """The command that these words after `/footnote` are meant as. Empty for none."""
        with suppress(NothingIndexedError):
            return await self.parts.intents.command_like(text, await self.parts.search.vectors())
        return ""

    async def verified_match(self, question: Question, least: float = CLEAR) -> Match | None:
        """The verified answer that fits with at least this chance, if any. No page is searched."""
        parts = self.parts
        searcher = await parts.search.open(question.audience, parts.sources_among(question.sources))
        searcher = replace(searcher, situation=question.situation)
        match = await verified.best_for(question.text, parts, searcher)
        return match if match and match.chance >= least else None

    def may_know_more(self, reader: Reader, *, than: Audience) -> bool:
        """True if the reader may read any page that the audience may not, as of the last search."""
        rules_for = self.parts.search.snapshots.rules_for
        return not rules_for((reader,)) <= rules_for(than)

    async def better_answer(
        self, question: Question, given: Answer, reader: Reader, gates: Gates
    ) -> Answer | None:
        """An answer from pages that this reader may see and the question's audience may not.

        None if there is none. One query of the index decides whether a second search is worth it.
        """
        search = self.parts.search
        open_to_all = search.snapshots.rules_for(question.audience)
        if given.intent == "thread_summary":
            return None

        theirs = replace(question, audience=(reader,), in_channel=False, deep=False)
        own = await self.verified_match(theirs)
        if own and not await self.store.read(
            answers.may_see, [own.hit.page], question.audience, [*self.parts.sources, VERIFIED]
        ):
            answer = await self.answer(theirs, gates)
            if answer.status == "answered" and answer.verified == own.answer:
                return answer
        if given.verified and given.status == "answered":
            return None

        def has_more(hits: Sequence[Hit]) -> bool:
            return any(hit.rule_id not in open_to_all for hit in hits)

        searcher = await search.open((reader,), self.parts.sources_among(question.sources))
        is_unknown_link = given.text == pages.NO_SUCH_PAGE.text
        if not (is_unknown_link or has_more(await searcher.contenders(given.query))):
            return None
        depth = 1 if given.status == "answered" else 3
        answer = await self.answer(theirs, gates, only_if=lambda hits: has_more(hits[:depth]))
        return answer if has_more([each.hit for each in answer.citations]) else None

    def is_sure(self, answer: Answer) -> bool:
        """True if it cleared the threshold with room to spare, and nothing fell back."""
        return deciding.is_beyond_doubt(answer)

    @property
    def context_sources(self) -> list[str]:
        """The sources whose answers may come back as a later question's context."""
        return self.parts.context_sources

    @property
    def _budget(self) -> int | None:
        return self.limits.daily_tokens if self.parts.chat else None

    async def _note_failing_models(self) -> None:
        """Record them for `status`, which runs in another process."""
        problems = dict(self.parts.search.breakers.problems)
        if self._noted_problems is None or problems.keys() != self._noted_problems:
            with suppress(StoreError):
                await self.store.write(state.put, FAILING_MODELS, list(problems.values()))
                self._noted_problems = set(problems)


def _subject_of(question: Question, answer: Answer, subjects: Sequence[Subject]) -> Subject | None:
    """The first whose words stand in the question, the answer or the headings that it cites."""
    if answer.verified and len(answer.quoted) == 1:  # Its verifier has checked it for these.
        subjects = [each for each in subjects if each.name not in answer.verified.subjects]
    if not subjects or not answer.quoted or answer.intent == "links":
        return None
    cited = [citation.hit.passage for citation in answer.quoted]
    headings = [words for each in cited for words in (each.title, *each.headings)]
    texts = [question.text, answer.query, answer.text, *answer.unverified, *headings]
    said = set(keywords.terms(" ".join(texts)))
    for subject in subjects:
        phrases = filter(None, (set(keywords.terms(each)) for each in subject.words))
        if any(phrase <= said for phrase in phrases):
            return subject
    return None
