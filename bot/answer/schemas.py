"""What the API returns, for its OpenAPI description. A test holds these to the real replies."""

from pydantic import BaseModel, ConfigDict, Field

from bot.answer.types import Status


class Page(BaseModel):
    model_config = ConfigDict(extra="forbid")

    source: str
    document: str = Field(description="The page's id within its source.")


class Section(Page):
    title: str
    section: str
    url: str


class Citation(Section):
    n: int = Field(description="The number in the text's [n] marks.")
    quote: str


class Close(Section):
    quote: str | None = Field(None, description="In an unsure reply, what it shows of the page.")


class Retrieved(Page):
    score: float = Field(description="It compares only within one reply.")


class Result(Section, Retrieved):
    text: str = Field(description="The passage, in Markdown.")
    updated_at: float | None = Field(description="In seconds since 1970.")
    deprecated: bool


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid")

    query: str = Field(description="What was searched for.")
    results: list[Result]
    cached: bool
    degraded: list[str] = Field(description="The steps that fell back.")


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid")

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
