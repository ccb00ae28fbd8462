"""The [answer] table."""

from typing import Annotated

from pydantic import Field

from knowledge.section import Duration, Section


class AnswerSettings(Section):
    help_contact: str = Field("", max_length=300)
    """Whom to ask when the pages hold no answer."""
    deadline: Duration = 30
    context_tokens: int = Field(3000, ge=300)
    """The budget for the passages that a chat model is given."""
    thresholds: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(default_factory=dict)
    """By reranker, the confidence under which a question is declined."""
