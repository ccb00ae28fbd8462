"""The JSON of an answer and of a search. It is defined here alone.

The classes' names are public: they stand in the API's OpenAPI description.
"""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from knowledge.document import Hit

Status = Literal["answered", "declined", "error"]


class Page(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    source: str
    document: str = Field(description="The page's id within its source.")


class Section(Page):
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
    n: int = Field(description="The number in the text's [n] marks.")
    quote: str


class Close(Section):
    quote: str | None = Field(None, description="In an unsure reply, what it shows of the page.")


class Retrieved(Page):
    score: float = Field(description="It compares only within one reply.")

    @staticmethod
    def of_hit(hit: Hit) -> "Retrieved":
        return Retrieved(source=hit.page[0], document=hit.page[1], score=round(hit.score, 4))


class Result(Section, Retrieved):
    text: str = Field(description="The passage, in Markdown.")
    updated_at: float | None = Field(description="In seconds since 1970.")
    deprecated: bool


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    query: str = Field(description="What was searched for.")
    results: list[Result]
    cached: bool
    degraded: list[str] = Field(description="The steps that fell back.")


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    id: str
    status: Status
    unsure: bool = Field(description="It is declined, but quotes what may be the answer.")
    text: str = Field(description="Markdown, with [n] marks.")
    query: str = Field(description="What was searched for.")
    citations: list[Citation]
    closest: list[Close] = Field(description="On a decline, the pages that came near.")
    retrieved: list[Retrieved] = Field(description="The best pages that this reader may see.")
    confidence: float
    cached: bool
    degraded: list[str] = Field(description="The steps that fell back.")
    steps: list[str] = Field(description="What deep mode did.")
    timings_ms: dict[str, int]
    tokens: dict[str, int]


class Problem(BaseModel):
    detail: str = Field(description="What is wrong.")
