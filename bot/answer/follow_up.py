"""With no chat model, search for a question by itself and with its thread, and choose between them.

`python -m bench.fit_follow_ups` fits the weights in follow_up.json.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import zip_longest
from pathlib import Path

from bot.answer import deciding, rewrite, wiki_first
from bot.answer.settings import AnswerSettings
from knowledge.access import Audience
from knowledge.document import Hit
from knowledge.errors import NothingIndexedError
from knowledge.search import fitted, ranking
from knowledge.search.engine import Search
from knowledge.search.query import Query, Retrieval
from knowledge.text import keywords

WEIGHTS = Path(__file__).with_name("follow_up.json")

# Chances that a question follows up on its thread. They were chosen on the sets of the fit.
_POSSIBLE, _WORTH_A_GUESS, _LIKELY, _BEYOND_DOUBT = 0.1, 0.3, 0.5, 0.8
_FEW_TERMS = 3
_SOME_WORDS = 0.25  # With no more of the question's words, the thread found only its old answer.


@dataclass(frozen=True)
class BothWays:
    """The results for a question by itself, and for it together with its thread."""

    alone: Retrieval
    joined: Retrieval
    signals: fitted.Signals


@dataclass(frozen=True)
class ThreadSearch:
    """Searches for one question, with as much of its thread as it needs."""

    engine: Search
    settings: AnswerSettings
    audience: Audience
    sources: Sequence[str]

    async def run(self, query: Query) -> Retrieval:
        """Search, with the wiki ahead of chat's history."""
        found = await self._with_its_thread(query)
        if not (chats := wiki_first.chats_in(found)):
            return found
        without = replace(self, sources=[each for each in self.sources if each not in chats])
        try:
            return wiki_first.choose(self.settings, found, await without.run(query))
        except NothingIndexedError:  # Chat is the only source.
            return found

    async def _with_its_thread(self, query: Query) -> Retrieval:
        """If the question may be a follow-up, try both ways and choose the likelier."""
        if not query.context or rewrite.is_a_fragment(query.text):
            return await self.engine.run(query, self.audience, self.sources)
        both = await self.both_ways(query)
        alone, joined = both.alone, both.joined
        chance = fitted.chance(_weights(), both.signals)
        is_sure = deciding.is_sure(self.settings, alone)
        if _leans_on_its_thread(query):
            follows_up = chance > _LIKELY
        else:
            is_addressed = both.signals["words_found"] > _SOME_WORDS
            follows_up = is_addressed and chance > (_BEYOND_DOUBT if is_sure else _LIKELY)
        if follows_up:
            return _moved_on(joined, alone.hits[0]) if is_sure else joined
        if chance < _POSSIBLE:
            return alone
        # An earlier question finds its own answer again, so the new one leads and says how sure.
        others = joined.hits
        if is_sure or chance < _WORTH_A_GUESS or not both.signals["words_found"]:
            others = [replace(hit, relevance=0.0) for hit in others]
        return replace(alone, hits=_in_turns(alone.hits, others))

    async def both_ways(self, query: Query) -> BothWays:
        bare = replace(query, context="", antecedent="")
        alone = await self.engine.run(bare, self.audience, self.sources)
        is_sure = deciding.is_sure(self.settings, alone)
        # For a question that stands alone, the thread may still say which page is meant.
        stands_alone = is_sure and not _leans_on_its_thread(query)
        steered = replace(query, antecedent="") if stands_alone else query
        joined = await self.engine.run(steered, self.audience, self.sources)
        signals = {
            "likeness": await self.engine.likeness(query.text, query.context),
            "is_sure_alone": float(is_sure),
            "points_back": float(rewrite.points_back(query.text)),
            "length": math.log(len(set(keywords.terms(query.text))) + 1),
            "words_found": ranking.share_of(query.text, joined.hits[0]) if joined.hits else 0.0,
        }
        return BothWays(alone, joined, signals)


def _leans_on_its_thread(query: Query) -> bool:
    """True for a short question that points back, as "is it paid?" does."""
    is_brief = len(set(keywords.terms(query.text))) <= _FEW_TERMS
    return bool(query.antecedent) and is_brief and rewrite.points_back(query.text)


def _moved_on(joined: Retrieval, best_alone: Hit) -> Retrieval:
    """The thread says which page is meant, but pulls towards the passage that was just quoted.

    So if the question has a sure answer of its own on that page, that passage leads.
    """
    if not joined.hits or joined.hits[0].page != best_alone.page:
        return joined
    first, *rest = joined.hits
    behind = [replace(first, relevance=0.0), *rest]  # It has given way, and is not quoted again.
    others = [hit for hit in behind if hit.passage.id != best_alone.passage.id]
    return replace(joined, hits=[replace(best_alone, score=first.score), *others])


def _in_turns(first: Sequence[Hit], second: Sequence[Hit]) -> list[Hit]:
    """One hit of each in turn, on the scores of the first. If they agree on a page, the first."""
    if not first or not second or first[0].page == second[0].page:
        return list(first)
    merged = {hit.passage.id: hit for hit in (*second, *first)}
    order = dict.fromkeys(
        hit.passage.id for pair in zip_longest(first, second) for hit in pair if hit
    )
    return [
        replace(merged[key], score=place.score) for key, place in zip(order, first, strict=False)
    ]


@cache
def _weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS.read_text()))
