"""From question to answer: rewrite, search, rerank, pack, write or quote.

A step that fails gives way to a simpler one, and is named in the answer's `degraded`.
"""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import structlog

from bot.answer import rewrite
from bot.answer.pack import pack
from bot.answer.quote import PASSAGES, quote
from bot.answer.settings import AnswerSettings
from bot.answer.types import Answer, Question
from bot.answer.write import Written, write
from knowledge import ranking
from knowledge.access import Audience
from knowledge.document import Hit
from knowledge.errors import FootnoteError, ModelError
from knowledge.index import keywords
from knowledge.models import Chat, Reranker
from knowledge.query import KEYWORDS, Query, Retrieval, degrade
from knowledge.search import Search

log = structlog.get_logger()

STEP_SHARE = 1 / 7
"""Of the deadline, what one call to a model may take before it is given up."""
_WRITING_ENDS_AT = 0.85  # Of the deadline. The rest is for quoting instead.
_CLOSEST = 3
_ROOM_TO_SPARE = 0.5  # Of the way from the threshold to certainty.
# By provider: the confidence that an answer needs, and the relevance that counts as close.
# Tuned on the handbook set for local models, and on the german and chinese sets for keywords.
# Cohere's are unmeasured.
_THRESHOLD = {"local": 0.5, "cohere": 0.2, KEYWORDS: 0.3}
_CLOSE = {"local": 0.002, "cohere": 0.08, KEYWORDS: 0.25}
_DECLINE = "I couldn't find an answer to that in the pages I can see."
_DECLINE_IN_CHANNEL = "I found nothing on that in the pages this channel can see."


@dataclass(frozen=True)
class Pipeline:
    search: Search
    chat: Chat | None
    settings: AnswerSettings
    sources: Sequence[str]

    @property
    def context_sources(self) -> list[str]:
        """The sources whose answers may come back as a later question's context."""
        models = [self.search.base.embedder, *self.search.rerankers, self.chat]
        uses_outside = any(each and each.is_outside for each in models)
        return [
            name for name in self.sources if not (uses_outside and name in self.search.inside_only)
        ]

    async def rules_for(self, audience: Audience) -> frozenset[str]:
        return (await self.search.scopes.of(audience, self.sources)).rule_ids

    async def answer(
        self,
        question: Question,
        show: Callable[[str], None] = lambda _: None,
        only_if: Callable[[Sequence[Hit]], bool] = bool,
    ) -> Answer:
        """Never raises. `show` gets the text as it is written, in whole, checked sentences.

        The answer's text is those sentences joined, unless the writer fails part-way.
        It declines, and writes nothing, unless `only_if` holds for the hits.
        """
        answer = Answer(query=question.text)
        with _timed(answer, "total"):
            try:
                async with asyncio.timeout(self.settings.deadline):
                    await self._answer(question, answer, show, only_if)
            except FootnoteError as error:
                answer.text = str(error)
            except TimeoutError:
                answer.text = (
                    f"I found no answer within {self.settings.deadline:g} s. Please try again."
                )
            except Exception:
                log.exception("answering crashed", answer=answer.id)
                answer.text = f"Something went wrong on my side. The log has it under {answer.id}."
        return answer

    def threshold(self, judge: str) -> float:
        """The confidence under which a question is declined. Each judge has its own scale."""
        return self.settings.thresholds.get(judge, _THRESHOLD[judge.partition(":")[0]])

    def is_sure(self, answer: Answer) -> bool:
        """True if it cleared the threshold with room to spare, and nothing fell back."""
        if answer.status != "answered" or {"search", "rerank"} & {*answer.degraded}:
            return False
        least = self.threshold(answer.judge)
        return answer.confidence >= least + (1 - least) * _ROOM_TO_SPARE

    def sources_of(self, question: Question) -> list[str]:
        only = self.sources if question.sources is None else question.sources
        return [name for name in self.sources if name in only]

    async def _answer(
        self,
        question: Question,
        answer: Answer,
        show: Callable[[str], None],
        only_if: Callable[[Sequence[Hit]], bool],
    ) -> None:
        write_by = asyncio.get_running_loop().time() + self.settings.deadline * _WRITING_ENDS_AT
        with _timed(answer, "rewrite"):
            query = await self._rewrite(question, answer)
        with _timed(answer, "search"):
            found = await self.search.run(query, question.audience, self.sources_of(question))
        self._record(found, answer)

        written = Written("", [])
        has_subject = bool(keywords.terms(found.query.standalone))
        if has_subject and only_if(found.hits) and found.confidence >= self.threshold(found.judge):
            with _timed(answer, "write"):
                prose = await self._write(found, answer, show, write_by)
                written = prose or await self._quote(found, answer)
        if written.citations:
            answer.status = "answered"
            answer.text, answer.citations = written.text, written.citations
        else:
            self._decline(question, found, answer)

    async def _rewrite(self, question: Question, answer: Answer) -> Query:
        if self.chat and question.history:
            try:
                async with asyncio.timeout(self.search.timeout):
                    query, usage = await rewrite.with_model(
                        self.chat, question.text, question.history
                    )
                answer.usage += usage
                return query
            except (ModelError, TimeoutError) as error:
                degrade(answer.degraded, "rewrite", error)
        return rewrite.without_model(question.text, question.history)

    def _record(self, found: Retrieval, answer: Answer) -> None:
        reranker = self._reranker(found)
        answer.retrieved = ranking.by_document(found.hits, pool=not reranker or reranker.is_small)
        answer.query, answer.cached = found.query.standalone, found.cached
        answer.confidence, answer.judge = found.confidence, found.judge
        answer.generation = found.generation
        answer.degraded += found.degraded
        answer.timings_ms["rerank"] = round(found.rerank_seconds * 1000)
        answer.timings_ms["search"] = max(
            answer.timings_ms["search"] - answer.timings_ms["rerank"], 0
        )

    async def _write(
        self, found: Retrieval, answer: Answer, show: Callable[[str], None], by: float
    ) -> Written | None:
        if not self.chat:
            return None
        hidden = self.search.inside_only if self.chat.is_outside else frozenset()
        if found.hits[0].passage.source in hidden:
            return None
        hits = [hit for hit in found.hits if hit.passage.source not in hidden]
        answer.given, answer.dropped = pack(hits, self.settings.context_tokens)
        try:
            async with asyncio.timeout_at(by):
                written = await write(self.chat, found.query.standalone, answer.given, show)
        except (ModelError, TimeoutError) as error:
            degrade(answer.degraded, "write", error)
            return None
        answer.usage += written.usage
        if written.trimmed:
            answer.degraded.append("verify")
        return written

    async def _quote(self, found: Retrieval, answer: Answer) -> Written:
        answer.given = found.hits[:PASSAGES]
        reranker = self._reranker(found)
        scorer = reranker if reranker and reranker.is_small else None
        return await quote(found.query, found.hits, scorer, self.search.cache)

    def _decline(self, question: Question, found: Retrieval, answer: Answer) -> None:
        contact = self.settings.help_contact
        answer.status = "declined"
        answer.text = _DECLINE_IN_CHANNEL if question.in_channel else _DECLINE
        answer.text += f" You can ask {contact.rstrip('.')}." if contact else ""
        close = _CLOSE[found.judge.partition(":")[0]]
        answer.closest = [
            hit
            for hit in answer.retrieved[:_CLOSEST]
            if hit.relevance >= close and keywords.coverage(answer.query, hit.passage.search_text)
        ]

    def _reranker(self, found: Retrieval) -> Reranker | None:
        return next((each for each in self.search.rerankers if each.name == found.judge), None)


@contextmanager
def _timed(answer: Answer, step: str) -> Iterator[None]:
    started = time.perf_counter()
    try:
        yield
    finally:
        answer.timings_ms[step] = round((time.perf_counter() - started) * 1000)
