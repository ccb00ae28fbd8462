"""What every step of an answer works with."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from bot.answer.intents.contacts import Experts
from bot.answer.intents.reading import IntentReader
from bot.answer.settings import AnswerSettings, DeepSettings
from bot.answer.types import Question
from bot.answer.verified.matching import Matcher
from knowledge.access import Audience
from knowledge.document import VERIFIED
from knowledge.errors import ModelError
from knowledge.models.chat import Chat
from knowledge.models.local import LocalEntailment
from knowledge.models.patience import Patience
from knowledge.search.engine import Search


@dataclass(frozen=True)
class Watcher:
    """Someone who waits for an answer. Both calls must return at once."""

    text: Callable[[str], None] = lambda _: None
    """Gets the answer in whole, checked sentences. They start its text, unless the writer fails."""
    step: Callable[[str], None] = lambda _: None
    """Gets each step of deep mode, in plain text."""


NOBODY = Watcher()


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
    experts: Experts = field(default_factory=dict)
    patience: Patience = field(default_factory=Patience)
    intents: IntentReader = field(default_factory=IntentReader)

    @property
    def context_sources(self) -> list[str]:
        """The sources whose answers may come back as a later question's context."""
        models = [self.search.base.embedder, *self.search.rerankers, self.chat]
        uses_outside = any(each and each.is_outside for each in models)
        hidden = self.search.inside_only if uses_outside else ()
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
            if model and self.search.inside_only:
                with suppress(ModelError):
                    await model.locate()

    def sources_of(self, question: Question) -> list[str]:
        only = self.sources if question.sources is None else question.sources
        return [name for name in self.sources if name in only]

    async def matcher(self, audience: Audience, sources: Sequence[str]) -> Matcher:
        """For the verified answers that this audience may read, beside these sources."""
        return Matcher(
            await self.search.retriever(audience, [*sources, VERIFIED]),
            self.intents,
            self.entailment if self.settings.match_verified_by == "entailment" else None,
        )
