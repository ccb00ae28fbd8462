"""Retrieve and rank for each query of a message: the pages, and verified answers beside them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.answer import verified
from bot.answer.parts import Inquiry
from bot.answer.quote.spots import Pinpointed
from bot.answer.verified import CLEAR, Match
from knowledge.document import Hit
from knowledge.search.engine import Retrieved
from knowledge.search.query import Query
from knowledge.text.glossary import Entry


@dataclass(frozen=True)
class Candidates:
    """What the index offers for one query."""

    query: Query
    pages: Retrieved
    verified: Sequence[verified.Candidate]


@dataclass(frozen=True)
class Found:
    """What was found for one query."""

    pages: Pinpointed
    verified: Match | None = None

    @property
    def is_settled(self) -> bool:
        """A verified answer clearly fits, so the pages do not matter."""
        return bool(self.verified and (self.verified.chance >= CLEAR or self.verified.is_confirmed))


@dataclass(frozen=True)
class Research:
    """What deep mode did, and the passages that a chat model gathered on the way."""

    steps: Sequence[str] = ()
    hits: Sequence[Hit] = ()
    confidence: float = 0.0

    def ahead_of(self, found: Pinpointed) -> Pinpointed:
        """For the writer. What a model found may fit only its own queries, so it is not quoted."""
        if not self.hits:
            return found
        ids = {hit.passage.id for hit in self.hits}
        top = found.hits[0].score + len(ids)
        lifted = [hit.scored(top - n, hit.relevance) for n, hit in enumerate(self.hits)]
        hits = [*lifted, *(hit for hit in found.hits if hit.passage.id not in ids)]
        return replace(found, hits=hits, confidence=max(found.confidence, self.confidence))


@dataclass(frozen=True)
class Findings:
    """All that `decide` has to go on."""

    whole: Found
    parts: Sequence[Found] = ()
    """For each of its questions, if the message asks several."""
    meanings: Sequence[Entry] = ()
    """From the glossary, if it asks what a term means."""
    research: Research = field(default_factory=Research)


async def retrieve(queries: Sequence[Query], inquiry: Inquiry) -> list[Candidates]:
    searcher = inquiry.searcher
    with inquiry.ledger.timed("search"):
        return [
            Candidates(
                query,
                await searcher.retrieve(query),
                await verified.candidates(query.text, searcher),
            )
            for query in queries
        ]


async def rank(candidates: Sequence[Candidates], inquiry: Inquiry) -> Findings:
    with inquiry.ledger.timed("rerank"):
        whole, *parts = await asyncio.gather(*(_ranked(each, inquiry) for each in candidates))
    for found in (whole, *parts):
        inquiry.ledger.failures |= dict.fromkeys(found.pages.degraded)
    if not any(each.is_settled for each in parts):
        whole = await _with_the_chat_models_word(whole, inquiry)
    glossary = inquiry.searcher.snapshot.steering.glossary
    return Findings(whole, parts, glossary.definitions(candidates[0].query.text))


async def _ranked(candidates: Candidates, inquiry: Inquiry) -> Found:
    match = await verified.best(candidates.verified, inquiry.parts, inquiry.searcher)
    found = Found(Pinpointed(candidates.query), match)
    if found.is_settled:  # That saves a call to the reranker.
        return found
    ranked = await inquiry.searcher.rank(candidates.pages)
    return replace(found, pages=await inquiry.pinpoint(ranked))


async def _with_the_chat_models_word(found: Found, inquiry: Inquiry) -> Found:
    """Have the chat model say whether a doubtful verified answer fits."""
    match = found.verified
    if not match or found.is_settled or not inquiry.for_the_chat_model([match.hit]):
        return found
    fits = await inquiry.with_the_chat_model(
        "verified",
        inquiry.parts.search.timeouts.chat,
        lambda chat: verified.fits_by_model(chat, found.pages.query.text, match.answer),
    )
    if fits is None:
        return found
    return replace(found, verified=replace(match, is_confirmed=True) if fits else None)
