"""How an answer came about, as far as one reader may know."""

from dataclasses import dataclass

from bot.answer import wording
from bot.answer.log import AnswerLog
from bot.store.answers import StoredAnswer
from knowledge.access import Audience
from knowledge.document import Hit

_ROLES = {
    "cited": "cited",
    "given": "not cited",
    "closest": "close, but no answer",
    "nearest": "the best found",
    "dropped": "dropped for the token budget",
}


@dataclass(frozen=True)
class Explanation:
    """What "Why this answer?" and the pages of traces show."""

    query: str | None
    """None where it may hold words of a page that is hidden from this reader."""
    passages: list[tuple[Hit, str]]
    """Each with what became of it."""
    facts: dict[str, str]
    steps: list[str]


async def explain_answer(log: AnswerLog, stored: StoredAnswer, audience: Audience) -> Explanation:
    trace = stored.trace
    facts = {
        "Confidence": "not recorded" if trace.confidence is None else f"{trace.confidence:.2f}",
        "Retrieval": "from the cache" if stored.cached else "fresh",
        "Fallbacks": wording.fallbacks(trace.degraded) or "none",
        "Time": ", ".join(f"{step} {ms:,} ms" for step, ms in trace.timings_ms.items()),
        "Tokens": f"{stored.input_tokens:,} read, {stored.output_tokens:,} written",
    }
    passages = [(hit, _ROLES[role]) for role, hit in await log.hits_of(stored, audience)]
    if not await log.may_see(stored.pages("context"), audience):
        return Explanation(None, passages, facts, [])
    return Explanation(trace.query, passages, facts, trace.steps)
