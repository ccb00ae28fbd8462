"""The log of answers: what is stored of one, and the way back from that to an answer."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from bot.answer.schemas import Status
from bot.answer.types import Answer, Citation, Question
from bot.store import Store, answers, replies, versions
from bot.store.answers import Privacy, Role, StoredAnswer, Trace, Use
from bot.store.replies import SentReply
from bot.store.reviews import Review
from ingest.registry import SourceRegistry
from knowledge.access import Audience
from knowledge.catalog.speakers import pseudonym
from knowledge.document import Hit, PageKey, digest
from knowledge.search.snapshot import Snapshots
from knowledge.text import keywords

_TRACED = 10


@dataclass(frozen=True)
class Asked:
    """A question, and what is stored beside it."""

    question: Question
    asker: str
    email: str | None = None
    privacy: Privacy = "private"
    context: Collection[PageKey] = field(default_factory=set)
    stored_as: str | None = None
    """Stands in for the question, if that holds a file's words or only says "that's wrong"."""
    speakers: Collection[str] = ()
    """The ids of those who spoke before it in its thread."""
    author: str | None = None
    """The id of whoever wrote the question, if the asker only pointed at it."""


def to_stored(asked: Asked, answer: Answer) -> StoredAnswer:
    cited = [citation.hit for citation in answer.quoted]
    roles: dict[Role, list[Hit]] = {
        "cited": cited,
        "given": [hit for hit in answer.given if hit not in cited],
        "closest": [] if answer.is_unsure else answer.closest,
        "dropped": answer.dropped,
        "nearest": [] if cited or answer.closest else answer.retrieved[:1],
    }
    basis = {hit.passage.id for hit in answer.rests_on}
    spans = {each.hit.passage.id: _span_of(each) for each in answer.quoted}
    uses = [
        Use(role, key, *hit.page, hit.score, key in basis, hit.relevance, *spans.get(key, (0, 0)))
        for role, hits in roles.items()
        for hit in hits
        for key in [hit.passage.id]
    ]
    # A model's question may have been rewritten from the earlier answers of its thread.
    context = sorted({*asked.context, *(hit.page for hit in answer.read)})
    uses += [Use("context", "", *page, is_basis=answer.is_by_model) for page in context]
    uses += [Use("context", "", *page, is_basis=True) for page in answer.other_pages]
    text = asked.stored_as or asked.question.text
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
        trace=Trace(
            asked.stored_as or answer.query,
            round(answer.confidence, 4),
            answer.degraded,
            answer.steps,
            answer.timings_ms,
            is_repeatable=not asked.stored_as,
            decision=vars(answer.decision) if answer.decision else None,
            rules=sorted({hit.rule_id for hit in answer.rests_on}),
            speakers=sorted(map(pseudonym, asked.speakers)),
            is_worked_out=answer.is_worked_out,
            ranked=[hit.passage.id for hit in answer.ranked[:_TRACED]],
            author=asked.author and pseudonym(asked.author),
        ),
        uses=uses,
        generation=answer.generation,
        intent=answer.intent,
        is_by_model=answer.is_by_model,
        is_unsure=answer.is_unsure,
        milliseconds=answer.timings_ms["total"],
        input_tokens=answer.usage.input_tokens,
        output_tokens=answer.usage.output_tokens,
        cached=answer.cached,
    )


def _span_of(citation: Citation) -> tuple[int, int]:
    start = citation.hit.passage.text.find(citation.quote)
    return (start, start + len(citation.quote)) if start >= 0 else (0, 0)


@dataclass(frozen=True)
class AnswerLog:
    """Stored answers. Whatever it gives back of one has been checked for the given audience."""

    store: Store
    snapshots: Snapshots
    sources: SourceRegistry

    async def load(self, key: str) -> StoredAnswer | None:
        """The answer as it is stored, unchecked. Show only what `restore` makes of it."""
        return await self.store.read(answers.load, key)

    async def sent(self, key: str) -> SentReply | None:
        """Where the answer stands in chat, if it was sent there."""
        return await self.store.read(replies.sent, key)

    async def save(self, stored: StoredAnswer) -> None:
        await self.store.write(answers.save, stored)

    async def revise(self, stored: StoredAnswer) -> None:
        await self.store.write(answers.revise, stored)

    async def correct(self, stored: StoredAnswer) -> None:
        """As `revise`, for a reply that people have read. What it said is kept for its trace.

        If it is withdrawn, all that it ever said is erased.
        """

        def write(db: Connection) -> None:
            old = answers.load(db, stored.id)
            if old and old.text and old.text != stored.text:
                versions.keep(db, old)
            if not stored.text:
                versions.erase(db, [stored.id])
            answers.revise(db, stored)

        await self.store.write(write)

    async def keep_for_program(
        self, question: Question, answer: Answer, caller: str, email: str | None
    ) -> None:
        """Store it as a private question of the person in its `as`, or else of the program."""
        asked = Asked(question, program_asker(email or caller), email and email.strip().lower())
        await self.keep(asked, answer)

    async def keep(
        self, asked: Asked, answer: Answer, conversation: str | None = None
    ) -> StoredAnswer:
        """Store an answer from outside chat, where no expert can check a sensitive one.

        Nothing is stored of a crisis.
        """
        stored = replace(to_stored(asked, answer), conversation=conversation)
        if subject := answer.sensitive_subject:
            stored = replace(stored, review=Review("rejected", subject.name))
        if answer.intent != "crisis":
            await self.save(stored)
        return stored

    async def may_see(self, pages: Collection[PageKey], audience: Audience) -> bool:
        """True if every one of the pages still exists, and this audience may read it."""
        return await self.store.read(answers.may_see, pages, audience, self.sources.with_verified)

    async def hits_of(
        self, stored: StoredAnswer, audience: Audience, *, with_retired: bool = False
    ) -> list[tuple[Use, Hit]]:
        """The passages that it used, as far as they still exist and this audience may read them."""
        if not (uses := [each for each in stored.uses if each.role not in ("context", "lost")]):
            return []  # As for a question that came before any page, when there is no snapshot.
        snapshot = await self.snapshots.of(audience, self.sources.with_verified)
        if with_retired:
            snapshot = replace(snapshot, steering=replace(snapshot.steering, retired={}))
        readable = await self.store.read(snapshot.readable, [each.passage for each in uses])
        return [
            (each, replace(readable[each.passage], score=each.score, relevance=each.relevance))
            for each in uses
            if each.passage in readable
        ]

    async def restore(self, stored: StoredAnswer, audience: Audience) -> Answer | None:
        """The answer again. None if it was withdrawn, or rests on anything gone or hidden."""
        hits = await self.hits_of(stored, audience)
        cited = [hit for use, hit in hits if use.role == "cited"]
        needed = {each.passage for each in stored.used("cited", "given") if each.is_basis}
        if not stored.text or not needed <= {hit.passage.id for _, hit in hits}:
            return None
        if not await self.may_see(stored.rests_on, audience):
            return None
        quoted = [Citation(n, hit, hit.passage.text) for n, hit in enumerate(cited, 1)]
        answer = Answer(stored.id, "declined", stored.text, degraded=stored.trace.degraded)
        if stored.is_unsure:
            return replace(answer, closest=cited, guesses=quoted)
        closest = [hit for use, hit in hits if use.role == "closest"]
        status: Status = "answered" if cited else "declined"
        return replace(answer, status=status, citations=quoted, closest=closest)


def program_asker(name: str) -> str:
    """The id under which a program's questions are stored and counted."""
    return f"api:{name.strip().lower()}"
