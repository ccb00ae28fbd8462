"""The JSON of an answer and of a search. It is defined here alone.

The classes' names are public: they stand in the API's OpenAPI description.
"""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from knowledge.document import Hit

Status = Literal["answered", "declined", "error"]
Intent = Literal[
    "question",
    "wrong",
    "person",
    "remember",
    "contact",
    "links",
    "summary",
    "thread_summary",
    "changes",
    "abilities",
    "command",
    "chatter",
    "crisis",
]


class Page(BaseModel):
    """A document, named by its source and its id."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    source: str
    document: str = Field(description="The page's id within its source.")


class Section(Page):
    """A section of a document, with its address."""

    title: str
    section: str
    url: str

    @classmethod
    def of(cls, hit: Hit, **more: Any) -> Self:
        """The section that a hit stands in, with the further fields of a subclass."""
        passage = hit.passage
        place = {"title": passage.title, "section": passage.section, "url": hit.url}
        return cls(source=passage.source, document=passage.document, **place, **more)


class Citation(Section):
    """A section that the answer cites as [n], with the words that it rests on."""

    n: int = Field(description="The number in the text's [n] marks.")
    quote: str
    verified_by: str | None = Field(None, description="On a verified answer, who verified it.")


class Close(Section):
    """A section that came near to answering. In an unsure reply, it has its quote."""

    quote: str | None = Field(None, description="In an unsure reply, what it shows of the page.")


class Retrieved(Page):
    """A document that the search found, with its score."""

    score: float = Field(description="It compares only within one reply.")

    @staticmethod
    def of_hit(hit: Hit) -> "Retrieved":
        return Retrieved(source=hit.page[0], document=hit.page[1], score=round(hit.score, 4))


class Result(Section, Retrieved):
    """A passage that the search found."""

    text: str = Field(description="The passage, in Markdown.")
    updated_at: float | None = Field(description="In seconds since 1970.")
    deprecated: bool


class Search(BaseModel):
    """The passages that were found for a question."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    query: str = Field(description="What was searched for.")
    results: list[Result]
    cached: bool
    degraded: list[str] = Field(description="The steps that fell back.")


class Answer(BaseModel):
    """An answer, or a decline, with its sources and how it was made."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    id: str
    status: Status
    intent: Intent = Field(description="What the message was taken to mean.")
    unsure: bool = Field(description="It is declined, but quotes what may be the answer.")
    text: str = Field(description="Markdown, with [n] marks.")
    query: str = Field(description="What was searched for.")
    citations: list[Citation]
    closest: list[Close] = Field(description="On a decline, the pages that came near.")
    retrieved: list[Retrieved] = Field(description="The best pages that this reader may see.")
    confidence: float
    cached: bool
    degraded: list[str] = Field(description="The steps that fell back.")
    unverified: list[str] = Field(
        description="A chat model's sentences that were marked as not confirmed, or replaced."
    )
    steps: list[str] = Field(description="What deep mode did.")
    timings_ms: dict[str, int]
    tokens: dict[str, int]


class Problem(BaseModel):
    """Why a request failed."""

    detail: str = Field(description="What is wrong.")
