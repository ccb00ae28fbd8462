"""What a search is asked, and what it comes back with."""

from dataclasses import dataclass, field
from typing import Literal

import structlog
from pydantic import Field

from knowledge.document import Hit
from knowledge.settings import SettingsTable
from knowledge.text import keywords

log = structlog.get_logger()

HITS = 60
"""How many passages a search brings from the index."""
KEYWORDS = "keywords"
"""Stands for the reranker's name where none judged the hits."""


class SearchSettings(SettingsTable):
    """The [search] table."""

    mode: Literal["hybrid", "dense", "keywords"] = "hybrid"
    keyword_weight: float = Field(0.045, gt=0)
    """What one point of BM25 is worth, beside a cosine."""
    candidates: int | None = Field(None, ge=1, le=HITS)
    """How many passages are reranked, if not the reranker's own number."""
    mend_typos: bool = True
    graph: bool = False
    """Follow the page graph for every question, and not only for deep ones."""
    merge_duplicates: bool = True
    prefer_newer: bool = True


@dataclass(frozen=True)
class Query:
    """A question to search for, with whatever its thread adds to it."""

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
    def new_terms(self) -> str:
        """What a follow-up adds to its thread: "contractors", in "and for contractors?"."""
        if not self.antecedent:
            return ""
        old = set(keywords.terms(f"{self.antecedent} {self.context}"))
        return " ".join(
            word for word in keywords.words(self.text) if keywords.stem(word) not in old
        )


@dataclass(frozen=True)
class Retrieval:
    """What one search found, best first, and how sure it is of the best hit."""

    query: Query
    hits: list[Hit] = field(default_factory=list)
    confidence: float = 0.0
    reranker: str = KEYWORDS
    """The name of the reranker whose scale `confidence` is on."""
    near: float | None = None
    """From a fitted model: the confidence under which the best hit is not even worth a guess."""
    is_unknown_subject: bool = False
    """The question is about a kind of thing that no page names, so no answer to it is sure."""
    cached: bool = False
    generation: str = ""
    """The catalog's generation at the time of the search."""
    degraded: tuple[str, ...] = ()
    """The steps whose model failed, so that a simpler method stood in."""
    rerank_seconds: float = 0.0


def log_fallback(step: str, error: Exception) -> None:
    """Log that a step's model failed, and that a simpler method stands in."""
    log.warning("a step fell back", step=step, cause=str(error) or "no answer in time")
