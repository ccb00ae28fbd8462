"""Save, change and remove verified answers. Chat, commands and imports all come through here."""

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.admin.services import AdminServices
from bot.answer.service import Answerer
from bot.answer.types import Question
from bot.answer.verified import LIKELY
from bot.answer.wording import literal
from bot.store import Store, audit
from bot.teaching.changes import ALL_STAFF, Change, Edit, Reviser
from bot.teaching.teachers import Teacher
from ingest.registry import SourceRegistry
from ingest.sync.writer import Writer, writing
from knowledge.access import COLLEAGUE, EVERYONE, Rule
from knowledge.catalog import batches, documents, quotations, state, verified
from knowledge.catalog.cited_pages import CitedPage
from knowledge.catalog.verified import VerifiedAnswer
from knowledge.document import VERIFIED, Passage, digest
from knowledge.errors import NothingIndexedError, UsageError
from knowledge.text.markup import storable

_CLOCKS_DIFFER_BY = 2  # Seconds, between replicas.


@dataclass(frozen=True)
class Saved:
    """A verified answer as it now stands."""

    answer: VerifiedAnswer
    is_new: bool
    teacher: Teacher
    similar: VerifiedAnswer | None = None
    """Another that fitted its question already."""


@dataclass(frozen=True)
class Keeper:
    """The one writer of verified answers. The caller makes sure that the teacher may teach."""

    store: Store
    sources: SourceRegistry
    answerer: Answerer

    @classmethod
    def of(cls, services: AdminServices) -> "Keeper":
        return cls(services.store, services.sources, services.answerer)

    async def readable(self, teacher: Teacher, key: str | None = None) -> list[VerifiedAnswer]:
        """All that the teacher may read, or the one with this id.

        One that is hidden until it is confirmed counts only for its owner and the admins.
        """

        def read(db: Connection) -> list[VerifiedAnswer]:
            trusted = set(self.sources) - state.get(db).withheld
            return [
                each
                for each in verified.load(db, None if key is None else [key])
                if teacher.may_read(each.rule)
                and (not each.is_hidden or teacher.is_admin or "" != each.owner == teacher.email)
                and (teacher.reader is None or all(_is_trusted(p, trusted) for p in each.pages))
            ]

        return await self.store.read(read)

    async def one(self, teacher: Teacher, key: str) -> VerifiedAnswer:
        if not (found := await self.readable(teacher, storable(key).removeprefix("#"))):
            raise UsageError(f"There is no verified answer {literal(key)}. See `answers list`.")
        return found[0]

    async def add(self, teacher: Teacher, changes: Sequence[Change]) -> list[Saved]:
        """Save all of them, or none. One with the question and readers of another replaces it."""
        async with self._writing() as writer:
            same = await self._by_question(teacher)
            edits = []
            for change in changes:
                readers = change.readers or ALL_STAFF
                old = same.get((_spelling(change.question or ""), readers))
                blank = VerifiedAnswer("", "", "", readers, "", 0, "", 0)
                verifier = change.verified_by or teacher.own_address
                edits.append((old or blank, replace(change, verified_by=verifier)))
            saved = await self._save(writer, teacher, edits, "answers add")
        return [Saved(new, not old.id, teacher) for new, (old, _) in zip(saved, edits, strict=True)]

    async def replaced_by(self, teacher: Teacher, change: Change) -> VerifiedAnswer | None:
        """The answer that `add` would replace. A form asks first."""
        key = _spelling(change.question or ""), change.readers or ALL_STAFF
        return (await self._by_question(teacher)).get(key)

    async def _by_question(self, teacher: Teacher) -> dict[tuple[str, Rule], VerifiedAnswer]:
        known = await self.readable(teacher) if teacher.is_expert else []
        return {(_spelling(each.question), each.readers): each for each in known}

    async def add_one(self, teacher: Teacher, change: Change) -> Saved:
        """As `add`, and also find out whether it competes with another."""
        similar = await self.fitting(teacher, change.question or "")
        [saved] = await self.add(teacher, [change])
        return replace(saved, similar=similar if saved.is_new else None)

    async def fitting(self, teacher: Teacher, question: str) -> VerifiedAnswer | None:
        """The answer that the teacher would be given for this question now."""
        with suppress(NothingIndexedError):
            asked = Question(question, audience=(teacher.reader or COLLEAGUE,))
            match = await self.answerer.verified_match(asked, LIKELY)
            return match.answer if match else None
        return None

    async def edit(
        self,
        teacher: Teacher,
        key: str,
        change: Change,
        check: Callable[[VerifiedAnswer], object] = lambda _: None,
    ) -> Saved:
        """Change an answer. With no change at all, that confirms it.

        `check` gets the answer as it stands, while nobody else can change it, and may raise.
        """
        async with self._writing() as writer:
            check(old := await self.one(teacher, key))
            action = "answers confirm" if change == Change() else "answers edit"
            [new] = await self._save(writer, teacher, [(old, change)], action)
        return Saved(new, is_new=False, teacher=teacher)

    async def remove(self, teacher: Teacher, key: str) -> VerifiedAnswer:
        """Replies that showed it are withdrawn."""

        def erase(db: Connection) -> None:
            audit.add(db, teacher.actor, "answers remove", old.id)
            verified.remove(db, [old.id])

        async with self._writing() as writer:
            old = await self.one(teacher, key)
            await self.store.write_with_corpus(erase)
            await writer.finish()
        return old

    def _writing(self) -> AbstractAsyncContextManager[Writer]:
        return writing(self.answerer.parts.search.base, VERIFIED, lambda: None)

    async def _save(
        self, writer: Writer, teacher: Teacher, edits: Sequence[Edit], action: str
    ) -> list[VerifiedAnswer]:
        """Embed first, so that a model's failure saves nothing."""
        began = time.time() - _CLOCKS_DIFFER_BY
        reviser = Reviser(self.sources, self.answerer.parts.settings.review_every)
        answers = await self.store.read(reviser.all_changed, teacher, edits)
        await writer.lease.write(self.sources.put_verified_in_force)
        answers = await writer.lease.write(verified.with_ids, answers)
        cut = [passage for each in answers for passage in await _passages(writer, each)]
        for batch in batches(cut):
            await writer.embed(batch)

        def save(db: Connection) -> None:
            for each in answers:
                audit.add(db, teacher.actor, action, f"{each.id}, {_audited_readers(each)}")
            for some in batches(answers):
                ids = {each.id for each in some}
                verified.save(db, some, [each for each in cut if each.document in ids])
            # A sync may have stored these meanwhile, and knew nothing of the new words.
            quotations.note(db, list(documents.stored_since(db, began)))

        await self.store.write_with_corpus(save)
        await writer.finish()
        return list(answers)


async def _passages(writer: Writer, answer: VerifiedAnswer) -> list[Passage]:
    """A reply shows the whole answer and cites one passage, so any edit must change every id."""
    if not (cut := await writer.cut(answer.document)):
        raise UsageError(f"The answer to {literal(answer.question)} holds no words to search.")
    return [replace(each, id=digest(each.id, answer.text)) for each in cut]


def _spelling(question: str) -> str:
    return question.casefold().rstrip(" ?.!")


def _is_trusted(page: CitedPage, sources: Collection[str]) -> bool:
    return page.page[0] in sources or not page.limits_readers


def _audited_readers(answer: VerifiedAnswer) -> str:
    """With no words of the answer, and no address, since both may have to be erased."""
    layers = [each for each in answer.rule if EVERYONE not in each] or answer.readers
    names = {name for layer in layers for name in layer}
    whom = (
        "named people"
        if any(each.startswith("user:") for each in names)
        else ", ".join(sorted(names))
    )
    overridden = not all(each.limits_readers for each in answer.pages)
    return f"for {whom}{', beyond the readers of its pages' if overridden else ''}"
