"""What the steps of an answer work with: the shared models and settings, and one question's own."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TypeVar

from bot.answer.intents.reading import IntentReader
from bot.answer.pinpoint import Weights, fitted_weights, pinpoint
from bot.answer.quote.spots import Pinpointed
from bot.answer.settings import AnswerSettings, DeepSettings
from bot.answer.types import TIMED, Question
from knowledge.document import VERIFIED, Hit
from knowledge.errors import ModelError
from knowledge.models.chat import Chat, TokenUsage
from knowledge.models.local import LocalEntailment
from knowledge.models.patience import Patience
from knowledge.search.engine import Search, Searcher
from knowledge.search.query import Ranked, log_fallback

T = TypeVar("T")


@dataclass(frozen=True)
class Parts:
    """The models and settings with which a question is turned into an answer."""

    search: Search
    chat: Chat | None
    entailment: LocalEntailment
    """Checks claims and verified answers, as the settings say. It is loaded when needed."""
    settings: AnswerSettings
    deep: DeepSettings
    sources: Sequence[str]
    """Those of the settings. Verified answers are looked up beside them."""
    experts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By source, as the settings name them."""
    patience: Patience = field(default_factory=Patience)
    intents: IntentReader = field(default_factory=IntentReader)
    weights: Weights = field(default_factory=fitted_weights)

    @property
    def context_sources(self) -> list[str]:
        """The sources whose answers may come back as a later question's context."""
        search = self.search
        hidden = search.clearance.hidden_from(search.base.embedder, *search.rerankers, self.chat)
        return [name for name in (*self.sources, VERIFIED) if name not in hidden]

    @property
    def models(self) -> dict[str, str]:
        """By role, the name of its model."""
        return {
            "embedder": self.search.base.embedder.name,
            "reranker": next((each.name for each in self.search.rerankers), "none"),
            "chat": self.chat.name if self.chat else "none",
        }

    async def locate_models(self) -> None:
        """Find out which may see text that must stay inside. One that cannot say may not."""
        for model in (self.search.base.embedder, self.chat):
            if self.search.clearance.hidden_from(model) and model:
                with suppress(ModelError):
                    await model.locate()

    def sources_among(self, only: Sequence[str] | None) -> list[str]:
        """None stands for all."""
        return [name for name in self.sources if only is None or name in only]


@dataclass(frozen=True)
class Watcher:
    """Someone who waits for an answer. Both calls must return at once."""

    text: Callable[[str], None] = lambda _: None
    """Gets the answer in whole, checked sentences. They start its text, unless the writer fails."""
    step: Callable[[str], None] = lambda _: None
    """Gets each step of deep mode, in plain text."""


NOBODY = Watcher()


@dataclass
class Ledger:
    """What one question has cost, and what has failed on its way. It decides nothing."""

    deadline: asyncio.Timeout
    usage: TokenUsage = field(default_factory=TokenUsage)
    failures: dict[str, Exception | None] = field(default_factory=dict)
    """The steps that gave way to a simpler method, each with its error if that is at hand."""
    timings_ms: dict[str, int] = field(default_factory=lambda: dict.fromkeys(TIMED, 0))

    def count(self, usage: TokenUsage) -> None:
        self.usage += usage

    @contextmanager
    def timed(self, step: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.timings_ms[step] += round((time.perf_counter() - started) * 1000)

    @property
    def seconds_left(self) -> float:
        return (self.deadline.when() or 0) - asyncio.get_running_loop().time()

    def extend(self, seconds: float) -> None:
        self.deadline.reschedule((self.deadline.when() or 0) + seconds)


@dataclass(frozen=True)
class Inquiry:
    """One question, with all that its steps need."""

    question: Question
    parts: Parts
    searcher: Searcher
    """It holds the snapshot of what the question's audience may read."""
    chat: Chat | None
    """The parts' chat model, with its tokens counted in the ledger."""
    ledger: Ledger
    watcher: Watcher = NOBODY

    def for_the_chat_model(self, hits: Sequence[Hit]) -> list[Hit]:
        """The hits that it may see. Empty if the best is hidden from it, so that we quote that."""
        return self.parts.search.clearance.hits_for(self.chat, hits) if self.chat else []

    async def pinpoint(self, found: Ranked) -> Pinpointed:
        """A paid reranker is not asked again where a chat model will read the passages anyway."""
        may_judge = found.scale.is_fitted or not self.for_the_chat_model(found.hits)
        return await pinpoint(found, self.searcher, self.parts.weights, may_judge=may_judge)

    async def with_the_chat_model(
        self, step: str, seconds: float | None, work: Callable[[Chat], Awaitable[T]]
    ) -> T | None:
        """The result of the work. None if there is no chat model or it fails, which is noted."""
        if not self.chat:
            return None
        try:
            async with self.parts.search.breakers.calling(self.chat.name, seconds):
                return await work(self.chat)
        except (ModelError, TimeoutError) as error:
            log_fallback(step, error)
            self.ledger.failures[step] = error
            return None
