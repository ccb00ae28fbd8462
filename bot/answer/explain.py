"""How an answer came about, as far as one reader may know."""

from dataclasses import dataclass

from bot.answer import reasons, wording
from bot.answer.log import AnswerLog
from bot.store.answers import StoredAnswer, Use
from knowledge.access import Audience
from knowledge.document import Hit

_ROLES = {
    "cited": "cited",
    "given": "given to the chat model, and not cited",
    "closest": "listed among the closest pages",
    "nearest": "the best found, and not shown",
    "dropped": "dropped for the token budget",
}


@dataclass(frozen=True)
class UsedPassage:
    """A passage, and what became of it."""

    hit: Hit
    fate: str
    quote: str
    """The words that the answer took from it. Empty if it is not cited, or that is not known."""
    n: int | None
    """Its number in the answer, if it was cited."""
    is_quoted: bool
    """It was cited, or shown as a guess."""
    standing: str
    """How it scored beside the others, as a sentence. Empty if it was not reranked."""


@dataclass(frozen=True)
class Explanation:
    """What "Why this answer?" and the pages of traces show."""

    why: str
    query: str | None
    """None where it may hold words of a page that is hidden from this reader."""
    passages: list[UsedPassage]
    facts: dict[str, str]
    steps: list[str]


async def explain_answer(
    log: AnswerLog, stored: StoredAnswer, audience: Audience, *, with_retired: bool = False
) -> Explanation:
    trace, why = stored.trace, reasons.why(stored)
    facts = {
        "Confidence": "not recorded" if trace.confidence is None else f"{trace.confidence:.2f}",
        "Retrieval": "from the cache" if stored.cached else "fresh",
        "Fallbacks": wording.fallbacks(trace.degraded) or "none",
        "Time": ", ".join(f"{step} {ms:,} ms" for step, ms in trace.timings_ms.items()),
        "Tokens": f"{stored.input_tokens:,} read, {stored.output_tokens:,} written",
    }
    hits = await log.hits_of(stored, audience, with_retired=with_retired)
    passages = [_used(stored, use, hit) for use, hit in hits]
    if not await log.may_see(stored.pages("context"), audience):
        return Explanation(why, None, passages, facts, [])
    return Explanation(why, trace.query, passages, facts, trace.steps)


def _used(stored: StoredAnswer, use: Use, hit: Hit) -> UsedPassage:
    quote, is_cited = hit.passage.text[use.quote_start : use.quote_end], use.role == "cited"
    if is_cited and stored.is_unsure:
        return UsedPassage(hit, "shown as a guess", quote, None, is_cited, _standing(stored, use))
    n = stored.used("cited").index(use) + 1 if is_cited else None
    return UsedPassage(hit, _ROLES[use.role], quote, n, is_cited, _standing(stored, use))


def _standing(stored: StoredAnswer, use: Use) -> str:
    """A relevance has no scale that holds for every reranker, so it is only compared."""
    if not use.relevance:
        return ""
    best = max(each.relevance for each in stored.uses)
    if use.relevance == best:
        return "It scored best."
    return f"It scored {use.relevance / best:.0%} of the best."
