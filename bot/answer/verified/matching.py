"""Find the verified answer that comes nearest to a question."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.answer.intents.classifier import Classifier
from bot.answer.intents.reading import IntentReader
from bot.answer.verified import likeness
from knowledge.catalog import verified
from knowledge.catalog.verified import VerifiedAnswer
from knowledge.document import VERIFIED, Hit
from knowledge.errors import ModelError
from knowledge.models.local import LocalEntailment
from knowledge.search.query import log_fallback
from knowledge.search.retrieve import Retriever

CLEAR, PROBABLE, LIKELY, POSSIBLE = 0.85, 0.65, 0.35, 0.08
"""Chances that an answer fits. Below `CLEAR`, the pages are searched too."""

_CANDIDATES = 4
UNRELATED = 0.3  # Between two questions. The answer is then not even embedded.
_WITHOUT_THE_ANSWER = 0.9  # About what a question's cosine loses once its answer is added.
_WORTH_A_SECOND_LOOK = 0.01  # The chance by vectors alone.
_PATIENCE = 5  # Seconds, for the entailment model. Its first download goes on meanwhile.


@dataclass(frozen=True)
class Match:
    """A verified answer that the audience may read, and the chance that it fits."""

    answer: VerifiedAnswer
    hit: Hit
    chance: float
    cosine: float = 0.0
    """Between the question and the whole answer, to compare with a page's."""


@dataclass(frozen=True)
class Matcher:
    """Compares questions with the verified answers of one scope."""

    retriever: Retriever
    intents: IntentReader
    entailment: LocalEntailment | None

    async def best(self, question: str) -> Match | None:
        """None if no answer can fit. With no embedder, only one in the same words does."""
        if not self.retriever.scope.steering.has_verified_answers:
            return None
        try:
            return await self._best(question, await self.intents.classifier(self.retriever))
        except (ModelError, TimeoutError) as error:
            log_fallback("verified", error)
        by_words = replace(self, retriever=replace(self.retriever, by_keywords_alone=True))
        return await by_words._best(question, None)

    async def is_nearer_than(self, match: Match, question: str, hit: Hit) -> bool:
        """True if the verified answer is more like the question than a page's passage is."""
        try:
            classifier = await self.intents.classifier(self.retriever)
            if not classifier or self._must_stay_inside(hit.passage.source):
                return False
            asked, page = await self.retriever.vectors([question, hit.passage.search_text])
        except (ModelError, TimeoutError):
            return False
        return match.cosine > classifier.cosine(asked, page)

    async def _best(self, question: str, classifier: Classifier | None) -> Match | None:
        scope, matches = self.retriever.scope, []
        for text, _ in scope.steering.glossary.wordings(question):
            nearest = (await self.retriever.verified_answers(text))[:_CANDIDATES]
            hits = {hit.page[1]: replace(hit, is_deprecated=False) for hit in nearest}
            for answer in await scope.catalog.read(verified.load, list(hits)):
                left_out = self.retriever.inside_only - {*scope.sources}
                if not any(each.page[0] in left_out for each in answer.pages):
                    matches.append(await self._judged(text, answer, hits[answer.id], classifier))
        best = max(matches, key=lambda each: (each.chance, each.answer.verified_at), default=None)
        return best if best and best.chance >= POSSIBLE else None

    async def _judged(
        self, question: str, answer: VerifiedAnswer, hit: Hit, classifier: Classifier | None
    ) -> Match:
        if likeness.is_the_same(question, answer.question):
            return Match(answer, hit, 1.0, 1.0)
        if not classifier or likeness.has_another_code(
            question, f"{answer.question} {answer.text}"
        ):
            return Match(answer, hit, 0.0)
        asked, saved = await self.retriever.vectors([question, answer.question])
        if (cosine := classifier.cosine(asked, saved)) < UNRELATED:
            return Match(answer, hit, 0.0)
        whole = cosine * _WITHOUT_THE_ANSWER
        if not self._must_stay_inside(VERIFIED):
            [vector] = await self.retriever.vectors(
                [likeness.as_embedded(answer.question, answer.text)]
            )
            whole = classifier.cosine(asked, vector)
        known = {"question": cosine, "whole": whole}
        known |= likeness.word_signals(question, answer.question, answer.text)
        model = None if hit.passage.is_foreign else self.entailment  # It knows only English.
        if model and likeness.chance(known) >= _WORTH_A_SECOND_LOOK:
            with suppress(ModelError, TimeoutError):  # The vectors then decide alone.
                async with asyncio.timeout(_PATIENCE):
                    known |= await likeness.entailment_signals(model, question, answer.question)
        chance = likeness.chance(known)
        if likeness.has_another_name(question, answer.question, answer.text):
            chance = min(chance, POSSIBLE)  # To these models, one city is much like another.
        if likeness.is_broader(question, answer.question):
            chance = min(chance, PROBABLE)
        return Match(answer, hit, chance, whole)

    def _must_stay_inside(self, source: str) -> bool:
        embedder = self.retriever.embedder
        return bool(embedder and embedder.is_outside and source in self.retriever.inside_only)
