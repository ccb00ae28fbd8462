"""From a query to words: rewrite, search, rerank, dig deeper, pack, write or quote.

A step that fails gives way to a simpler one, and is named in the answer's `degraded`.
"""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from bot.answer import caveats, deciding, rewrite
from bot.answer.follow_up import ThreadSearch
from bot.answer.parts import Parts, Watcher
from bot.answer.quote.quoter import Quoter
from bot.answer.types import Answer, Question, Written
from bot.answer.verified.choice import Offer
from bot.answer.write import writer
from bot.answer.write.judges import ClaimCheck, judge_named
from bot.answer.write.pack import MAX_PASSAGES, pack
from bot.answer.write.research import Research
from knowledge.document import VERIFIED, Hit
from knowledge.errors import ModelError
from knowledge.models import Reranker
from knowledge.models.chat import Chat, MeteredChat
from knowledge.search import ranking
from knowledge.search.query import Query, Retrieval, log_fallback
from knowledge.text import keywords


@dataclass
class Steps:
    """The steps on the pages, for one question. They note in `answer` what they did."""

    pipeline: Parts
    question: Question
    watcher: Watcher
    deadline: asyncio.Timeout
    answer: Answer = field(default_factory=Answer)
    hits: Sequence[Hit] = ()
    """What the search of the pages found."""

    async def from_pages(
        self, query: Query, only_if: Callable[[Sequence[Hit]], bool], offer: Offer | None = None
    ) -> Written | None:
        """Search, and write or quote. A doubtful verified answer competes with what is found.

        None if nothing comes near. It has no citations if the chat model found no answer.
        """
        pipeline, question, answer = self.pipeline, self.question, self.answer
        with self.timed("search"):
            first = await self._search(query, deep=bool(question.deep))
            may_dig = question.deep is None and pipeline.deep.when_weak
            if may_dig and not deciding.is_sure(pipeline.settings, first):
                first = await self._search(query, deep=True)
            found = await self._research(first) if answer.steps else first
        self._record(found)
        if offer and (written := await self._verified_instead(offer, found)):
            self.note_verified(offer)
            return written
        may_write = pipeline.chat and deciding.is_worth_writing(pipeline.settings, found)
        if not ((may_write or deciding.is_near(pipeline.settings, found)) and only_if(found.hits)):
            return None
        with self.timed("write"):
            # What a model found may fit only its own queries, so quotes never come from that.
            written = await self.write(found) or await self._quote(first)
        if not (written and written.is_sure and written.citations):
            return written
        if pipeline.settings.show_conflicts:
            written = caveats.with_rival(written, answer.query, found.hits)
        return caveats.with_warning(written)

    async def _verified_instead(self, offer: Offer, found: Retrieval) -> Written | None:
        pipeline, chat = self.pipeline, self.pipeline.chat
        if chat and VERIFIED not in self._hidden:
            try:
                async with pipeline.search.breakers.calling(
                    chat.name, pipeline.search.timeouts.chat
                ):
                    fits, usage = await offer.fits_by_model(chat)
                self.answer.usage += usage
                return offer.written() if fits else None
            except (ModelError, TimeoutError) as error:
                log_fallback("verified", error)
        is_sure = deciding.is_sure(pipeline.settings, found)
        quotes = await Quoter(self.thread_search).reply(found) if is_sure else None
        return await offer.against(found, quotes)

    def note_verified(self, offer: Offer) -> None:
        answer, hit = self.answer, offer.match.hit
        answer.confidence, answer.given = offer.match.chance, [hit]
        answer.retrieved.insert(0, hit)
        answer.decision = None  # Its numbers were about the pages.

    @contextmanager
    def timed(self, step: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.answer.timings_ms[step] = round((time.perf_counter() - started) * 1000)

    async def rewritten(self, chat: Chat | None) -> Query:
        question, answer = self.question, self.answer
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
            return await self.thread_search.run(query)
        self.deadline.reschedule(self._ends + self.pipeline.deep.seconds)
        self._report("Following the links between pages")
        return await replace(self.thread_search, engine=self.pipeline.search.deeper()).run(query)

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
        self.hits = found.hits
        answer.retrieved = ranking.by_document(found.hits, pool=not reranker or reranker.is_small)
        answer.query, answer.cached = found.query.standalone, found.cached
        answer.confidence, answer.reranker = found.confidence, found.reranker
        has_writer = bool(self.pipeline.chat and self._for_the_model(found.hits))
        answer.decision = deciding.decide(self.pipeline.settings, found, has_writer=has_writer)
        answer.degraded += found.degraded
        answer.timings_ms["rerank"] = round(found.rerank_seconds * 1000)
        answer.timings_ms["search"] = max(
            answer.timings_ms["search"] - answer.timings_ms["rerank"], 0
        )

    async def write(self, found: Retrieval) -> Written | None:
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
        chat = MeteredChat(pipeline.chat)
        check = ClaimCheck(judge_named(settings.judge, chat, pipeline.entailment), timeouts.chat)
        left = self._ends - asyncio.get_running_loop().time() - timeouts.quoting
        if not answer.steps:  # Deep mode has more to read, and a deadline of its own.
            left = min(left, timeouts.writing)
        try:
            async with pipeline.search.breakers.calling(pipeline.chat.name, left):
                watch = partial(pipeline.patience.unless_overdue, seconds=left)
                written = await writer.write(
                    chat,
                    found.query.standalone,
                    extracts,
                    check,
                    self.watcher.text,
                    aiter if timeouts.waits_for_writing else watch,
                )
        except (ModelError, TimeoutError) as error:
            if isinstance(error, writer.UnsupportedError):
                answer.unverified = error.unverified
            self._fall_back("write", error)
            return None
        finally:
            answer.usage += chat.usage
        answer.unverified = written.unverified
        if written.unverified or check.has_failed:
            answer.degraded.append("verify")
        answer.is_by_model = bool(written.citations)
        if answer.decision and not written.citations:
            answer.decision = replace(answer.decision, finding="model_saw_none")
        return written

    async def _quote(self, found: Retrieval) -> Written | None:
        quoted = await Quoter(self.thread_search).reply(found)
        self.answer.given = [each.hit for each in quoted.citations] if quoted else []
        return quoted

    @property
    def thread_search(self) -> ThreadSearch:
        pipeline, question = self.pipeline, self.question
        sources = pipeline.sources_of(question)
        return ThreadSearch(pipeline.search, pipeline.settings, question.audience, sources)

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
