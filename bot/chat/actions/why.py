"""How an answer came about, as far as one reader may know."""

from dataclasses import dataclass

from bot.answer import wording
from bot.app import App
from bot.chat.actions.press import Press
from bot.chat.platform import Reply
from bot.chat.record import hits_of
from bot.store import answers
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
class Trace:
    query: str | None
    """None where it may hold words of a page that is hidden from this reader."""
    passages: list[tuple[Hit, str]]
    """Each with what became of it."""
    facts: dict[str, str]
    steps: list[str]


async def of(app: App, stored: StoredAnswer, audience: Audience) -> Trace:
    told = stored.trace
    is_open = await app.catalog.read(
        answers.may_see, stored.pages("context"), audience, app.pipeline.sources
    )
    facts = {
        "Confidence": f"{told['confidence']:.2f}" if "confidence" in told else "not recorded",
        "Retrieval": "from the cache" if told["cached"] else "fresh",
        "Fallbacks": wording.fallbacks(told["degraded"]) or "none",
        "Time": ", ".join(f"{step} {ms:,} ms" for step, ms in told["timings_ms"].items()),
        "Tokens": "{input:,} read, {output:,} written".format(**told["tokens"]),
    }
    passages = [(hit, _ROLES[role]) for role, hit in await hits_of(app, stored, audience)]
    if not is_open:
        return Trace(None, passages, facts, [])
    return Trace(told["query"], passages, facts, told.get("steps", []))


async def why(press: Press) -> Reply:
    found = await of(press.app, press.stored, (press.presser.reader,))
    lines = [f"**Searched for:** {wording.literal(found.query, 500)}"] if found.query else []
    lines += [f"{n}. {wording.literal(step)}" for n, step in enumerate(found.steps, 1)]
    lines += ["", "**Passages, with their scores:**" if found.passages else "**Passages:** none"]
    lines += [
        f"- {hit.score:.2f} {wording.linked(wording.place(hit), hit.url)}: {fate}"
        for hit, fate in found.passages
    ]
    facts = (f"**{name}:** {fact}" for name, fact in found.facts.items())
    return Reply("\n".join([*lines, "", *facts]).strip())
