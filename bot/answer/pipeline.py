"""From question to answer: rewrite, search, rerank, dig deeper, pack, write or quote.

A step that fails gives way to a simpler one, and is named in the answer's `degraded`.
"""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import structlog

from bot.answer import deciding, rewrite
from bot.answer.claims import conflicts
from bot.answer.claims.judge import ClaimCheck, Judge
from bot.answer.follow_up import ThreadSearch
from bot.answer.quote.quoter import Quoter
from bot.answer.settings import AnswerSettings, DeepSettings
from bot.answer.types import Answer, Question, Written
from bot.answer.write.pack import MAX_PASSAGES, pack
from bot.answer.write.research import Research
from bot.answer.write.writer import write
from knowledge.catalog.sources import first_sync_time_left
from knowledge.document import Hit
from knowledge.errors import FootnoteError, ModelError
from knowledge.models import Reranker
from knowledge.models.chat import Chat
from knowledge.search import ranking
from knowledge.search.engine import Search
from knowledge.search.query import Query, Retrieval, log_fallback
from knowledge.text import keywords

log = structlog.get_logger()

_CLOSEST = 3
_ROOM_TO_SPARE = 0.5  # Of the way from the threshold to certainty.

_DECLINE = "I couldn't find an answer to that in the pages I can see."
_DECLINE_IN_CHANNEL = "I found nothing on that in the pages this channel can see."


@dataclass(frozen=True)
class Watcher:
    """Someone who waits for an answer. Both calls must return at once."""

    text: Callable[[str], None] = lambda _: None
    """Gets the answer in whole, checked sentences. They start its text, unless the writer fails."""
    step: Callable[[str], None] = lambda _: None
    """Gets each step of deep mode, in plain text."""


NOBODY = Watcher()


@dataclass(frozen=True)
class Pipeline:
    """The models and settings with which a question is turned into an answer.

    It knows nothing of the stop switch or the limits. Surfaces go through `Answerer` for those.
    """

    search: Search
    chat: Chat | None
    judge: Judge | None
    settings: AnswerSettings
    deep: DeepSettings
    sources: Sequence[str]

    @property
    def context_sources(self) -> list[str]:
        """The sources whose answers may come back as a later question's context."""
        models = [self.search.base.embedder, *self.search.rerankers, self.chat]
        uses_outside = any(each and each.is_outside for each in models)
        return [
            name for name in self.sources if not (uses_outside and name in self.search.inside_only)
        ]

    @property
    def models(self) -> dict[str, str]:
        """By role, the name of its model."""
        return {
            "embedder": self.search.base.embedder.name,
            "reranker": next((each.name for each in self.search.rerankers), "none"),
            "chat": self.chat.name if self.chat else "none",
        }

    def sources_of(self, question: Question) -> list[str]:
        only = self.sources if question.sources is None else question.sources
        return [name for name in self.sources if name in only]

    def is_sure(self, answer: Answer) -> bool:
        """True if it cleared the threshold with room to spare, and nothing fell back."""
        if answer.status != "answered" or {"search", "rerank"} & {*answer.degraded}:
            return False
        least = deciding.threshold(self.settings, answer.reranker)
        return answer.confidence >= least + (1 - least) * _ROOM_TO_SPARE

    async def answer(
        self,
        question: Question,
        watcher: Watcher = NOBODY,
        only_if: Callable[[Sequence[Hit]], bool] = bool,
    ) -> Answer:
        """Answer a question. This never raises: a failure gives an answer with the status "error".

        If `only_if` is false for the hits, the question is declined and nothing is written.
        """
        deadline = self.search.timeouts.deadline
        run = _Run(self, question, watcher, asyncio.timeout(deadline))
        answer = run.answer
        with run.timed("total"):
            try:
                async with run.deadline:
                    await run.all_steps(only_if)
                    await run.own_up_to_a_first_sync()
            except FootnoteError as error:
                answer.text = str(error)
            except TimeoutError:
                answer.text = f"I found no answer within {deadline:g} s. Please try again."
            except Exception:
                log.exception("answering crashed", answer=answer.id)
                answer.text = f"Something went wrong on my side. The log has it under {answer.id}."
        return answer


@dataclass
class _Run:
    pipeline: Pipeline
    question: Question
    watcher: Watcher
    deadline: asyncio.Timeout
    answer: Answer = field(default_factory=Answer)

    async def all_steps(self, only_if: Callable[[Sequence[Hit]], bool]) -> None:
        pipeline, question, answer = self.pipeline, self.question, self.answer
        answer.query = question.text
        with self.timed("rewrite"):
            query = await self._rewrite()
        with self.timed("search"):
            first = await self._search(query, deep=bool(question.deep))
            may_dig = question.deep is None and pipeline.deep.when_weak
            if may_dig and not deciding.is_sure(pipeline.settings, first):
                first = await self._search(query, deep=True)
            found = await self._research(first) if answer.steps else first
        self._record(found)
        may_write = pipeline.chat and deciding.is_worth_writing(pipeline.settings, found)
        if not ((may_write or deciding.is_near(pipeline.settings, found)) and only_if(found.hits)):
            return self._decline([])
        with self.timed("write"):
            # What a model found may fit only its own queries, so quotes never come from that.
            written = await self._write(found) or await self._quote(first)
        if not written:
            return self._decline([])
        if not written.is_sure:
            return self._guess(written)
        if not written.citations:
            return self._decline(found.hits)
        if pipeline.settings.show_conflicts:
            written = conflicts.with_rival(written, answer.query, found.hits)
        written = conflicts.with_warning(written)
        answer.status, answer.text, answer.citations = "answered", written.text, written.citations

    async def own_up_to_a_first_sync(self) -> None:
        """If a first sync is still running, add that to a decline."""
        if self.answer.status != "declined":
            return
        catalog = self.pipeline.search.base.catalog
        if left := await catalog.read(first_sync_time_left, self._thread_search.sources):
            self.answer.text += f"\n\nI am still reading the pages ({left}), so try again later."

    @contextmanager
    def timed(self, step: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.answer.timings_ms[step] = round((time.perf_counter() - started) * 1000)

    async def _rewrite(self) -> Query:
        chat, question, answer = self.pipeline.chat, self.question, self.answer
        search, query = self.pipeline.search, rewrite.without_model(question.text, question.history)
        try:
            if chat and question.history:
                async with search.breakers.calling(chat.name, search.timeouts.chat):
                    query, usage = await rewrite.with_model(chat, question.text, question.history)
                answer.usage += usage
            if chat and self.pipeline.settings.hyde:
                async with search.breakers.calling(chat.name, search.timeouts.chat):
                    query, usage = await rewrite.with_guess(chat, query)
                answer.usage += usage
        except (ModelError, TimeoutError) as error:
            self._fall_back("rewrite", error)
        return query

    async def _search(self, query: Query, *, deep: bool) -> Retrieval:
        if not deep or not keywords.terms(query.standalone):
            return await self._thread_search.run(query)
        self.deadline.reschedule(self._ends + self.pipeline.deep.seconds)
        self._report("Following the links between pages")
        return await replace(self._thread_search, engine=self.pipeline.search.deeper()).run(query)

    async def _research(self, found: Retrieval) -> Retrieval:
        pipeline, answer = self.pipeline, self.answer
        hits = self._for_the_model(found.hits)
        if not (pipeline.chat and pipeline.chat.calls_tools and hits):
            return found
        sources = [name for name in pipeline.sources_of(self.question) if name not in self._hidden]
        research = Research(
            pipeline.chat,
            pipeline.search,
            pipeline.deep,
            self.question.audience,
            sources,
            self._report,
        )
        try:
            async with pipeline.search.breakers.calling(pipeline.chat.name, None):
                await research.run(found.query.standalone, hits)
        except (ModelError, TimeoutError) as error:
            self._fall_back("deep", error)
        answer.usage += research.usage
        answer.read = research.hits
        confidence = max(found.confidence, research.confidence)
        return replace(found, hits=ranking.led_by(research.hits, found.hits), confidence=confidence)

    def _fall_back(self, step: str, error: Exception) -> None:
        log_fallback(step, error)
        self.answer.degraded.append(step)

    def _report(self, step: str) -> None:
        self.answer.steps.append(step)
        self.watcher.step(step)

    def _record(self, found: Retrieval) -> None:
        answer, reranker = self.answer, self._reranker(found)
        answer.retrieved = ranking.by_document(found.hits, pool=not reranker or reranker.is_small)
        answer.query, answer.cached = found.query.standalone, found.cached
        answer.confidence, answer.reranker = found.confidence, found.reranker
        answer.generation = found.generation
        answer.degraded += found.degraded
        answer.timings_ms["rerank"] = round(found.rerank_seconds * 1000)
        answer.timings_ms["search"] = max(
            answer.timings_ms["search"] - answer.timings_ms["rerank"], 0
        )

    async def _write(self, found: Retrieval) -> Written | None:
        pipeline, answer, settings = self.pipeline, self.answer, self.pipeline.settings
        if not pipeline.chat or not (hits := self._for_the_model(found.hits)):
            return None
        if not deciding.is_worth_writing(settings, found):
            return None
        room = 2 if answer.steps else 1
        best = hits[: MAX_PASSAGES * room]
        sections = await pipeline.search.sections(best, self.question.audience)
        extracts, answer.dropped = pack(best, sections, settings.context_tokens * room)
        answer.given = [hit for each in extracts for hit in each.hits]
        timeouts = pipeline.search.timeouts
        check = ClaimCheck(pipeline.judge, found.query.standalone, timeouts.chat)
        left = self._ends - asyncio.get_running_loop().time() - timeouts.quoting
        if not answer.steps:  # Deep mode has more to read, and a deadline of its own.
            left = min(left, timeouts.writing)
        try:
            async with pipeline.search.breakers.calling(pipeline.chat.name, left):
                written = await write(pipeline.chat, check, extracts, self.watcher.text)
        except (ModelError, TimeoutError) as error:
            self._fall_back("write", error)
            return None
        finally:
            answer.usage += check.usage
        if written.is_degraded:
            answer.degraded.append("verify")
        answer.is_by_model = bool(written.citations)
        return written

    async def _quote(self, found: Retrieval) -> Written | None:
        quoted = await Quoter(self._thread_search).reply(found)
        self.answer.given = [each.hit for each in quoted.citations] if quoted else []
        return quoted

    def _guess(self, quoted: Written) -> None:
        answer = self.answer
        answer.status, answer.guesses, answer.closest = "declined", quoted.citations, answer.given
        answer.text = f"{quoted.text}\n\n{self._whom_to_ask}".strip()

    def _decline(self, near: Sequence[Hit]) -> None:
        """`near` are hits that seemed good, and in which the writer found no answer."""
        answer, scale = self.answer, deciding.scale_of(self.answer.reranker)
        opening = _DECLINE_IN_CHANNEL if self.question.in_channel else _DECLINE
        answer.status, answer.text = "declined", f"{opening} {self._whom_to_ask}".strip()
        answer.closest = [
            hit
            for hit in ranking.by_document(near, pool=False)[:_CLOSEST]
            if hit.relevance >= scale.close and ranking.share_of(answer.query, hit)
        ]

    @property
    def _thread_search(self) -> ThreadSearch:
        pipeline, question = self.pipeline, self.question
        sources = pipeline.sources_of(question)
        return ThreadSearch(pipeline.search, pipeline.settings, question.audience, sources)

    @property
    def _whom_to_ask(self) -> str:
        contact = self.pipeline.settings.help_contact
        return f"You can ask {contact.rstrip('.')}." if contact else ""

    @property
    def _ends(self) -> float:
        return self.deadline.when() or 0.0

    @property
    def _hidden(self) -> frozenset[str]:
        """The sources that the chat model may not see."""
        chat = self.pipeline.chat
        return self.pipeline.search.inside_only if chat and chat.is_outside else frozenset()

    def _for_the_model(self, hits: Sequence[Hit]) -> list[Hit]:
        """The hits that it may see. Empty if the best is hidden from it, so that we quote that."""
        if not hits or hits[0].passage.source in self._hidden:
            return []
        return [hit for hit in hits if hit.passage.source not in self._hidden]

    def _reranker(self, found: Retrieval) -> Reranker | None:
        rerankers = self.pipeline.search.rerankers
        return next((each for each in rerankers if each.name == found.reranker), None)
