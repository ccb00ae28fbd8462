"""Read a message's intent with the index's embedder. If that fails, the message is a question."""

import asyncio
import re
import uuid
from contextlib import suppress
from pathlib import Path

import numpy as np

from bot.answer.intents import examples
from bot.answer.intents.classifier import SURE, Classifier
from bot.answer.schemas import Intent
from knowledge.document import digest
from knowledge.errors import ModelError
from knowledge.models import Embedder, Vector
from knowledge.models.hub import cache_folder
from knowledge.search.query import log_fallback
from knowledge.search.vectors import Vectors
from knowledge.text import asking, english, keywords, small_talk

_MOST_TERMS = 10  # A longer message is a question, unless its opening says otherwise.
_OPENING = re.compile(r"(.{4,60}?)(?:[,.:;!]| [-–—])\s+(?=\S[^?？]*$)", re.S)
_TWO_WORDS = re.compile(r"(\w+ \w+)\b\s*(\S.*)", re.S)
_A_FEW = 4  # Words. "Remember that for next time" brings no answer of its own.
_WITH_MORE_TO_SAY = ("wrong", "remember")
_TYPED_COMMAND = re.compile(r"/footnote\b\s*", re.I)
_TO_THE_BOT = re.compile(r"\b(?:human|person|expert|someone|somebody|my data|link|summary)\b", re.I)
_WHO_DOES_IT = re.compile(r"(?:and )?who \w+s\W*", re.I)  # It names no subject, and so follows up.
_ASKS_HOW = re.compile(r"(?:how|where|can|should) (?:\w+ )?(?:i|we|to)\b", re.I)
_OF_A_PAGE = re.compile(r"\b(?:page|wiki|doc\w*|policy|guide|handbook|sum\w*|tl;?dr|recap)\b", re.I)
_OF_AN_EVENT = re.compile(
    r"\b(?:release|version|meeting|decided?|agreed?|sprint|launch|v?\d+\.\d+)\b", re.I
)
_LENIENT = 0.2  # A score, for where something else already speaks against a question.
_AFTER_A_GREETING = 3  # Words, as in "good morning to you all".
_PATIENCE = 15  # Seconds. A local model embeds the examples in about five, once on each machine.


class IntentReader:
    """Keeps a classifier for the embedder in use."""

    def __init__(self) -> None:
        self._collection = ""
        self._training: asyncio.Task[Classifier] | None = None

    async def intent_of(self, text: str, vectors: Vectors) -> Intent:
        if _TYPED_COMMAND.match(text):
            return "command"
        if examples.is_bare_link(text):
            return "summary"
        is_pleasantry = text.strip() and small_talk.is_pleasantry(text)  # Also "?" or an emoji.
        if is_pleasantry or small_talk.is_greeting(text):
            return "abilities" if "help" in text.lower().split() else "chatter"
        words = examples.without_addresses(small_talk.without_greeting(text))
        if asking.deed_in(words) and not _TO_THE_BOT.search(words):
            return "question"
        if examples.is_one(opening_of(words), "remember"):
            return "remember"
        if english.questions_in(words):  # Each of several questions gets its own answer.
            return "question"
        intent = await self._classify(words, vectors)
        if intent == "question" and words != text and len(words.split()) <= _AFTER_A_GREETING:
            is_chatter = await self._classify(text, vectors) == "chatter"
            return "chatter" if is_chatter else intent
        # "That's wrong, we left Expensify in March."
        if intent == "question" and (opening := opening_of(words)):
            first = await self._classify(opening, vectors)
            return first if first in _WITH_MORE_TO_SAY else intent
        if intent == "contact" and _WHO_DOES_IT.fullmatch(words):
            return "question"
        if intent == "command" and _ASKS_HOW.match(words):
            return "question"
        if (
            intent in ("changes", "summary")
            and not _OF_A_PAGE.search(words)
            and _OF_AN_EVENT.search(words)
        ):
            return "question"
        if intent in ("summary", "thread_summary") and examples.addresses(text):
            return "summary"
        if intent == "summary" and not examples.subject_of(text, intent):
            return "summary" if "page" in keywords.terms(text) else "thread_summary"
        return intent

    async def command_like(self, text: str, vectors: Vectors) -> str:
        """The command that these words, typed after `/footnote`, are meant as. Empty for none."""
        words = examples.without_addresses(_TYPED_COMMAND.sub("", text), "").strip()
        found = await self._with_vector(words, vectors)
        if not found or found[0].intent_of(words, found[1], _LENIENT) != "command":
            return ""
        return found[0].command_like(words, found[1])

    async def may_be_noise(self, text: str, vectors: Vectors) -> bool:
        """True if it is even somewhat like chatter or a command."""
        found = await self._with_vector(text, vectors)
        return bool(
            found and found[0].intent_of(text, found[1], _LENIENT) in ("chatter", "command")
        )

    async def classifier(self, vectors: Vectors) -> Classifier | None:
        """None if there is no embedder to ask, or it fails."""
        if not vectors.embedder:
            return None
        task, collection = self._training, vectors.collection.name
        has_failed = task and task.done() and (task.cancelled() or task.exception())
        if not task or has_failed or collection != self._collection:
            self._collection = collection
            task = self._training = asyncio.create_task(_train(vectors.embedder))
        try:
            return await asyncio.wait_for(asyncio.shield(task), _PATIENCE)
        except (ModelError, TimeoutError) as error:
            log_fallback("intent", error)
            return None

    async def _classify(self, text: str, vectors: Vectors) -> Intent:
        found = await self._with_vector(text, vectors)
        return found[0].intent_of(text, found[1], SURE) if found else "question"

    async def _with_vector(self, text: str, vectors: Vectors) -> tuple[Classifier, Vector] | None:
        if not any(map(str.isalnum, text)) or len(set(keywords.terms(text))) > _MOST_TERMS:
            return None
        own = await vectors.of([text])  # The search finds it in the cache.
        classifier = await self.classifier(vectors)
        return (classifier, own[0]) if classifier and own else None


def opening_of(text: str) -> str:
    """The first clause of a message that goes on, and that asks nothing. Otherwise empty.

    "Remember that we have a gym" needs no comma, since its first two words are an example.
    """
    two = _TWO_WORDS.match(text)
    if two and examples.is_one(two[1], "remember"):
        goes_on = two[2][0].isalnum() and "?" not in text and len(two[2].split()) > _A_FEW
        if goes_on or two[2].startswith(":"):
            return two[1]
    return match[1] if (match := _OPENING.match(text)) else ""


async def _train(embedder: Embedder) -> Classifier:
    """The examples' vectors are kept beside the models, and are nobody's data."""
    texts = [each.text for each in examples.every()]
    file = cache_folder() / "examples" / f"{digest(await embedder.identity(), texts)}.npy"
    first = await embedder.embed_query(texts[0])
    vectors = await asyncio.to_thread(_kept, file, first)
    if vectors is None:
        vectors = np.array(await embedder.embed_queries(texts))
        await asyncio.to_thread(_keep, file, vectors)
    return await asyncio.to_thread(Classifier, vectors)


def _kept(file: Path, first: Vector) -> Vector | None:
    """A server may have put another model under the same name, so one vector is compared."""
    with suppress(EOFError, OSError, ValueError):
        vectors: Vector = np.load(file)
        if vectors[0] @ first > 0.99:
            return vectors
    return None


def _keep(file: Path, vectors: Vector) -> None:
    with suppress(OSError):  # Then they are embedded again at the next start.
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(draft := file.with_stem(uuid.uuid4().hex), vectors)
        draft.replace(file)
