"""Find the verified answer that fits a question, and the chance that it does.

`python -m bench.verified` fits the weights, on MiniLM and MPNet, and scores them.
"""

import re
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from bot.answer.intents.classifier import Classifier
from bot.answer.intents.reading import IntentReader
from knowledge.catalog import verified
from knowledge.catalog.verified import VerifiedAnswer
from knowledge.document import VERIFIED, Hit
from knowledge.errors import ModelError
from knowledge.search import fitted
from knowledge.search.query import log_fallback
from knowledge.search.retrieve import Retriever
from knowledge.text import keywords
from knowledge.text.markup import plain

WEIGHTS = {"question": 9.38, "whole": 8.14, "swap": -3.67, "words": -3.29, "constant": -6.97}
CLEAR, LIKELY, POSSIBLE = 0.75, 0.35, 0.15
"""Chances that an answer fits. Below `CLEAR`, the pages are searched too."""

_CANDIDATES = 4
_UNRELATED = 0.3  # Between two questions. The answer is then not even embedded.
_WITHOUT_THE_ANSWER = 0.9  # About what a question's cosine loses once its answer is added.
_EMBEDDED = 800  # In characters.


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
        if _words(question) == _words(answer.question):
            return Match(answer, hit, 1.0, 1.0)
        if not classifier or is_about_something_else(question, answer.question, answer.text):
            return Match(answer, hit, 0.0)
        asked, saved = await self.retriever.vectors([question, answer.question])
        if (cosine := classifier.cosine(asked, saved)) < _UNRELATED:
            return Match(answer, hit, 0.0)
        whole = cosine * _WITHOUT_THE_ANSWER
        if not self._must_stay_inside(VERIFIED):
            [vector] = await self.retriever.vectors([as_embedded(answer.question, answer.text)])
            whole = classifier.cosine(asked, vector)
        known = {"question": cosine, "whole": whole}
        known |= word_signals(question, answer.question, answer.text)
        return Match(answer, hit, fitted.chance(WEIGHTS, known), whole)

    def _must_stay_inside(self, source: str) -> bool:
        embedder = self.retriever.embedder
        return bool(embedder and embedder.is_outside and source in self.retriever.inside_only)


def as_embedded(question: str, text: str) -> str:
    return f"{question}\n{plain(text)}"[:_EMBEDDED]


def word_signals(asked: str, question: str, text: str) -> dict[str, float]:
    """What counts against a high cosine: that it comes from shared words, or a shared sentence."""
    theirs, ours = set(keywords.terms(asked)), set(keywords.terms(question))
    is_swapped = bool(ours - theirs and theirs - ours - set(keywords.terms(text)))
    sameness = SequenceMatcher(None, _words(asked), _words(question)).ratio()
    return {"swap": sameness * is_swapped, "words": len(theirs & ours) / max(len(ours), 1)}


def is_about_something_else(asked: str, question: str, text: str) -> bool:
    """True if it names another code, number or name. Embedders hardly tell those apart."""
    held = set(keywords.terms(f"{question} {text}"))
    theirs, ours = (_particulars(each) for each in (asked, question))
    is_other_code = keywords.identifiers(asked) - keywords.identifiers(f"{question} {text}")
    return bool(is_other_code or (theirs - held and ours - set(keywords.terms(asked))))


def _particulars(text: str) -> set[str]:
    """The terms of its numbers, and of the capitalised words inside its sentences."""
    return set(keywords.terms(" ".join(re.findall(r"\b\d+|(?<=[\w,] )[A-Z]\w+", text))))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", keywords.fold(text))
