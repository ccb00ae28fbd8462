"""What is stored of an answer, and the way back from that to an answer."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from bot.answer.types import Answer, Citation, Question
from bot.app import App
from bot.store import answers
from bot.store.answers import Privacy, Role, StoredAnswer, Use
from knowledge.access import Audience
from knowledge.document import Hit, PageKey, digest
from knowledge.text import keywords


@dataclass(frozen=True)
class Asked:
    """A question, and what is stored beside it."""

    question: Question
    asker: str
    email: str | None = None
    privacy: Privacy = "private"
    context: Collection[PageKey] = field(default_factory=set)


def record(asked: Asked, answer: Answer) -> StoredAnswer:
    cited = [citation.hit for citation in answer.quoted]
    roles: dict[Role, list[Hit]] = {
        "cited": cited,
        "given": [hit for hit in answer.given if hit not in cited],
        "closest": [] if answer.is_unsure else answer.closest,
        "dropped": answer.dropped,
        "nearest": [] if cited or answer.closest else answer.retrieved[:1],
    }
    basis = {hit.passage.id for hit in answer.rests_on}
    uses = [
        Use(role, hit.passage.id, *hit.page, hit.score, hit.passage.id in basis)
        for role, hits in roles.items()
        for hit in hits
    ]
    # A model's question may have been rewritten from the earlier answers of its thread.
    context = sorted({*asked.context, *(hit.page for hit in answer.read)})
    uses += [Use("context", "", *page, is_basis=answer.is_by_model) for page in context]
    text, shown = asked.question.text, answer.to_json()
    traced = ("query", "confidence", "cached", "degraded", "steps", "timings_ms", "tokens")
    return StoredAnswer(
        id=answer.id,
        asker=asked.asker,
        person=asked.email or asked.asker,
        audience=[sorted(reader) for reader in asked.question.audience],
        privacy=asked.privacy,
        question=text,
        wording=digest(sorted(set(keywords.terms(text))) or text),
        status=answer.status,
        text=answer.text,
        trace={
            "generation": answer.generation,
            "by_model": answer.is_by_model,
            "unsure": answer.is_unsure,
            **{key: shown[key] for key in traced},
        },
        uses=uses,
        milliseconds=answer.timings_ms["total"],
        input_tokens=answer.usage.input_tokens,
        output_tokens=answer.usage.output_tokens,
        cached=answer.cached,
    )


async def hits_of(app: App, stored: StoredAnswer, audience: Audience) -> list[tuple[Role, Hit]]:
    """The passages that it used, as far as they still exist and this audience may read them."""
    scope = await app.pipeline.search.scopes.of(audience, app.pipeline.sources)
    uses = [each for each in stored.uses if each.role not in ("context", "lost")]
    found = await scope.checked([(each.passage, 0.0, 0.0, "") for each in uses])
    by_id = {hit.passage.id: hit for hit in found}
    return [
        (each.role, replace(by_id[each.passage], score=each.score))
        for each in uses
        if each.passage in by_id
    ]


async def restore(app: App, stored: StoredAnswer, audience: Audience) -> Answer | None:
    """None if it was withdrawn, or anything that it rests on is gone or hidden from them."""
    hits = await hits_of(app, stored, audience)
    cited = [hit for role, hit in hits if role == "cited"]
    needed = {
        each.passage for each in stored.uses if each.is_basis and each.role in ("cited", "given")
    }
    if not stored.text or not needed <= {hit.passage.id for _, hit in hits}:
        return None
    if not await app.catalog.read(answers.may_see, stored.rests_on, audience, app.pipeline.sources):
        return None
    quoted = [Citation(n, hit, hit.passage.text) for n, hit in enumerate(cited, 1)]
    answer = Answer(stored.id, "declined", stored.text, degraded=stored.trace["degraded"])
    if stored.is_unsure:
        return replace(answer, closest=cited, guesses=quoted)
    closest = [hit for role, hit in hits if role == "closest"]
    return replace(
        answer, status="answered" if cited else "declined", citations=quoted, closest=closest
    )
