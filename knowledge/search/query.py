"""What a search is asked, and what it comes back with."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Literal

import structlog
from pydantic import Field

from knowledge.document import Hit, PageKey
from knowledge.search.fitted import KEYWORDS, Scale, scale_of
from knowledge.settings import SettingsTable
from knowledge.text import english, keywords

log = structlog.get_logger()

_MEASURES = ("how long", "how much", "how many", "how often")
HITS = 60
"""How many passages a search brings from the index."""
DOUBT = 1.5
"""Log odds are divided by this before they are added up. Chosen on policies and threads."""

Doubt = Literal["unknown_subject", "another_case", "another_time", "unclear_table"]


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
    def is_a_fragment(self) -> bool:
        """True if `text` cannot stand alone, as "and in Berlin?" cannot."""
        asks_a_measure = self.text.lower().rstrip("? ").endswith(_MEASURES)
        subject = {*keywords.terms(self.text)} - (keywords.LIGHT if asks_a_measure else set())
        return english.goes_on(self.text) or not subject

    @property
    def new_terms(self) -> str:
        """What a follow-up adds to its thread: "contractors", in "and for contractors?"."""
        if not self.antecedent:
            return ""
        old = set(keywords.terms(f"{self.antecedent} {self.context}"))
        old |= keywords.LIGHT
        return " ".join(
            word for word in keywords.words(self.text) if keywords.stem(word) not in old
        )


@dataclass(frozen=True)
class Ranked:
    """What a search found, best first, and how sure it is of the best hit.

    A hit's score is the log odds that it holds the answer, against the last hit.
    """

    query: Query
    hits: Sequence[Hit] = ()
    confidence: float = 0.0
    reranker: str = KEYWORDS
    scale: Scale = field(default=scale_of(KEYWORDS))
    """What the confidence and the hits' relevance mean, for that reranker."""
    doubt: Doubt | None = None
    """Why no answer from these hits is sure, whatever the confidence."""
    cached: bool = False
    degraded: tuple[str, ...] = ()
    """The steps whose model failed, so that a simpler method stood in."""

    @property
    def is_confident(self) -> bool:
        """By the reranker's own threshold. What a reply makes of it is decided later."""
        return self.confidence >= self.scale.sure and not self.doubt

    @property
    def chances(self) -> dict[str, float]:
        """By passage, the chance that it is the one that answers, if any does."""
        best = self.hits[0].score if self.hits else 0
        odds = {hit.passage.id: math.exp((hit.score - best) / DOUBT) for hit in self.hits}
        whole = sum(odds.values())
        return {key: each / whole for key, each in odds.items()}

    @property
    def pages(self) -> list[Hit]:
        """Each page's best hit, with the chance that the page answers as its score."""
        chances, by_page = self.chances, defaultdict[PageKey, float](float)
        firsts = best_of_each_page(self.hits)
        for hit in self.hits if self.scale.pools else firsts:
            by_page[hit.page] += chances[hit.passage.id]
        return best_first(hit.scored(by_page[hit.page], hit.relevance) for hit in firsts)


def best_of_each_page(hits: Iterable[Hit]) -> list[Hit]:
    firsts: dict[PageKey, Hit] = {}
    for hit in hits:
        firsts.setdefault(hit.page, hit)
    return list(firsts.values())


def in_turns(lists: Iterable[Sequence[Hit]]) -> list[Hit]:
    """The first hit of each list, then the second of each, and so on. None comes twice."""
    taken = filter(None, chain.from_iterable(zip_longest(*lists)))
    return list({hit.passage.id: hit for hit in taken}.values())


def best_first(hits: Iterable[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: -hit.score)


def log_fallback(step: str, error: Exception) -> None:
    """Log that a step's model failed, and that a simpler method stands in."""
    log.warning("a step fell back", step=step, cause=str(error) or "no answer in time")
