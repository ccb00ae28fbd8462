"""What a search is asked, and what it comes back with."""

from dataclasses import dataclass, field

import structlog

from knowledge.document import Hit
from knowledge.index import keywords

log = structlog.get_logger()

KEYWORDS = "keywords"
"""Stands for the reranker's name where none judged the hits."""


@dataclass(frozen=True)
class Query:
    text: str
    context: str = ""
    """The thread so far, newest first. It steers the search as far as `text` needs it to."""
    antecedent: str = ""
    """The earlier question, where `text` cannot be understood without it."""
    imagined: str = ""
    """A model's guess at a passage that would answer it. It only steers the dense search."""

    @property
    def standalone(self) -> str:
        return f"{self.antecedent} {self.text}".strip()

    @property
    def news(self) -> str:
        """What a follow-up adds to its thread: "contractors", in "and for contractors?"."""
        if not self.antecedent:
            return ""
        old = set(keywords.terms(f"{self.antecedent} {self.context}"))
        return " ".join(
            word for word in keywords.words(self.text) if keywords.stem(word) not in old
        )


@dataclass
class Retrieval:
    query: Query
    hits: list[Hit] = field(default_factory=list)
    confidence: float = 0.0
    judge: str = KEYWORDS
    """Whose scale `confidence` is on."""
    cached: bool = False
    generation: str = ""
    degraded: list[str] = field(default_factory=list)
    rerank_seconds: float = 0.0


def degrade(degraded: list[str], step: str, error: Exception) -> None:
    log.warning("a step fell back", step=step, cause=str(error) or "no answer in time")
    if step not in degraded:
        degraded.append(step)
