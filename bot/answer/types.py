"""A question, its answer, and the answer as JSON."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from bot.answer import schemas
from bot.store.controls import Subject
from knowledge.access import COLLEAGUE, Audience
from knowledge.catalog.verified import VerifiedAnswer
from knowledge.document import Hit, PageKey
from knowledge.errors import QuestionError
from knowledge.models.chat import Message, TokenUsage
from knowledge.search.situation import Situation
from knowledge.text.cases import Case
from knowledge.text.markup import storable

MAX_QUESTION = 8000
TIMED = ("total", "rewrite", "search", "rerank", "write")

Finding = Literal[
    "nothing",
    "too_low",
    "unquotable",
    "doubtful",
    "no_subject",
    "unknown_subject",
    "another_case",
    "another_time",
    "unclear_table",
    "confident",
    "in_parts",
    "glossary",
    "verified",
    "verified_above",
    "verified_maybe",
    "written",
    "model_saw_none",
]
"""`reasons` has the words for each."""


@dataclass(frozen=True)
class Question:
    """What was asked, what was said before it, and who will see the answer."""

    text: str
    history: tuple[Message, ...] = ()
    audience: Audience = (COLLEAGUE,)
    in_channel: bool = False
    sources: tuple[str, ...] | None = None
    """Only these, if not all."""
    deep: bool | None = None
    """None leaves it to the settings."""
    intent: schemas.Intent | None = None
    """What it means, if the caller knows that already."""
    rejected: frozenset[str] = frozenset()
    """For "that's wrong", the ids of the passages that were shown."""
    situation: Situation = field(default_factory=Situation)
    """The asker's attributes, as far as the audience may learn of them, and the asker's date."""

    def __post_init__(self) -> None:
        if len(self.text) > MAX_QUESTION:
            raise QuestionError(
                f"The question has {len(self.text):,} characters, and the limit is "
                f"{MAX_QUESTION:,}. Please shorten it."
            )
        if not self.text.strip():
            raise QuestionError("The question is empty. Ask something, such as how to book leave.")
        object.__setattr__(self, "text", _whole(self.text))
        history = tuple(
            Message(turn.role, _whole(turn.text[:MAX_QUESTION])) for turn in self.history
        )
        object.__setattr__(self, "history", history)


def _whole(text: str) -> str:
    return storable(text).strip()


@dataclass(frozen=True)
class Citation:
    """A passage that an answer cites as [n], with the words that it rests on."""

    n: int
    hit: Hit
    quote: str
    verified: VerifiedAnswer | None = None

    def to_json(self) -> schemas.Citation:
        verifier = {"verified_by": self.verified.verified_by} if self.verified else {}
        return schemas.Citation.of(self.hit, n=self.n, quote=self.quote, **verifier)


@dataclass(frozen=True)
class Written:
    """The words of a reply, by a chat model or in quotes."""

    text: str
    citations: list[Citation]
    """Empty if the model found no answer."""
    unverified: tuple[str, ...] = ()
    """A chat model's sentences that were marked as not confirmed, or replaced."""
    is_sure: bool = True
    other_pages: tuple[PageKey, ...] = ()
    """Pages whose words it holds, although it cites no passage of them."""
    closest: Sequence[Hit] = ()
    """On a decline with no citations, the pages that came near."""
    is_by_model: bool = False
    was_uncited: bool = False
    """The chat model cited nothing, so all its citations were found for it."""
    is_the_models_decline: bool = False
    given: Sequence[Hit] = ()
    """The passages that a chat model was given, and `dropped` those that it had no room for."""
    dropped: Sequence[Hit] = ()


@dataclass(frozen=True)
class Reason:
    """What `decide` made of a search, and against which numbers. A trace puts it into words."""

    finding: Finding
    threshold: float
    least: float
    """Below this confidence, nothing is shown and the chat model is not asked."""
    used_thread: bool = False
    """The question was searched for together with the messages before it."""


@dataclass(frozen=True)
class Answer:
    """The reply to a question, with its sources and a record of how it was made."""

    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    status: schemas.Status = "error"
    text: str = ""
    query: str = ""
    citations: list[Citation] = field(default_factory=list)
    closest: list[Hit] = field(default_factory=list)
    """On a decline, the pages that came near."""
    retrieved: list[Hit] = field(default_factory=list)
    """The best passage of each document found."""
    ranked: Sequence[Hit] = ()
    """The passages that the search of the pages found, best first."""
    is_withheld: bool = False
    """It is a decline only because its subject is sensitive."""
    confidence: float = 0.0
    cached: bool = False
    generation: str = ""
    """Of the catalog, when it was searched."""
    degraded: list[str] = field(default_factory=list)
    timings_ms: dict[str, int] = field(default_factory=lambda: dict.fromkeys(TIMED, 0))
    steps: list[str] = field(default_factory=list)
    """What deep mode did, if it ran."""
    read: list[Hit] = field(default_factory=list)
    """What the model saw meanwhile, and so what its steps may tell of."""
    usage: TokenUsage = field(default_factory=TokenUsage)
    given: list[Hit] = field(default_factory=list)
    """The passages that the text was written or quoted from."""
    dropped: list[Hit] = field(default_factory=list)
    """The passages for which the token budget had no room."""
    guesses: list[Citation] = field(default_factory=list)
    """In an unsure reply, what it quotes of the closest pages."""
    reranker: str = ""
    """The reranker whose scale `confidence` is on."""
    sensitive_subject: Subject | None = None
    """Set if an expert must check it before anyone sees it."""
    is_by_model: bool = False
    """A chat model wrote the text, and so may have drawn on anything that it was shown."""
    intent: schemas.Intent = "question"
    other_pages: tuple[PageKey, ...] = ()
    """It rests on these too, although it cites no passage of them."""
    unverified: tuple[str, ...] = ()
    """A chat model's sentences that were marked as not confirmed, or replaced by a page's words."""
    decision: Reason | None = None
    """Why a question got this kind of reply. A request has none."""
    open_cases: tuple[Case, ...] = ()
    """Those that it shows side by side, because it is not known which holds for the asker."""
    is_worked_out: bool = False
    """It counts or compares a table's rows, and so depends on some that it does not show."""

    @classmethod
    def of(cls, written: Written, **more: Any) -> "Answer":
        """The answer that shows these words."""
        quoted, is_sure = [each.hit for each in written.citations], written.is_sure
        return cls(
            status="answered" if is_sure else "declined",
            text=written.text,
            citations=written.citations if is_sure else [],
            guesses=[] if is_sure else written.citations,
            closest=[] if is_sure else [*quoted, *written.closest],
            given=list(written.given or quoted),
            dropped=list(written.dropped),
            is_by_model=written.is_by_model,
            other_pages=written.other_pages,
            unverified=written.unverified,
            **more,
        )

    @property
    def is_unsure(self) -> bool:
        """True for a decline that shows the nearest excerpts, which may hold the answer."""
        return bool(self.guesses)

    @property
    def verified(self) -> VerifiedAnswer | None:
        """The verified answer that it leads with, if it does."""
        return self.quoted[0].verified if self.quoted else None

    @property
    def quoted(self) -> list[Citation]:
        """The passages whose words it shows, whether as an answer or as a guess."""
        return self.citations or self.guesses

    @property
    def rests_on(self) -> list[Hit]:
        """Every passage whose words could have reached the reply, cited or not."""
        shown = [*(each.hit for each in self.quoted), *self.closest]
        return [*shown, *self.given, *self.read] if self.is_by_model else shown

    def to_json(self) -> dict[str, Any]:
        """The answer as the command line, the API and MCP give it. `schemas` describes it."""
        quotes = {each.hit.passage.id: {"quote": each.quote} for each in self.guesses}
        return schemas.Answer(
            id=self.id,
            status=self.status,
            intent=self.intent,
            unsure=self.is_unsure,
            text=self.text,
            query=self.query,
            citations=[each.to_json() for each in self.citations],
            closest=[
                schemas.Close.of(hit, **quotes.get(hit.passage.id, {})) for hit in self.closest
            ],
            retrieved=list(map(schemas.Retrieved.of_hit, self.retrieved)),
            confidence=round(self.confidence, 4),
            cached=self.cached,
            degraded=self.degraded,
            unverified=list(self.unverified),
            steps=self.steps,
            timings_ms=self.timings_ms,
            tokens={"input": self.usage.input_tokens, "output": self.usage.output_tokens},
        ).model_dump(exclude_unset=True)
