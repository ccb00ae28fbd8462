"""Save, change and remove verified answers. Chat, commands and imports all come through here."""

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.admin.services import AdminServices
from bot.answer import links
from bot.answer.intents.examples import addresses
from bot.answer.service import Answerer
from bot.answer.types import Question
from bot.answer.verified import LIKELY
from bot.answer.wording import literal
from bot.store import Store, audit
from bot.teaching.teachers import Teacher
from ingest.registry import SourceRegistry
from ingest.sync.writer import Writer, writing
from knowledge import access
from knowledge.access import ANYONE, COLLEAGUE, EVERYONE, Rule
from knowledge.catalog import batches, documents, overview, quotations, rules, state, verified
from knowledge.catalog.cited_pages import CitedPage
from knowledge.catalog.verified import VerifiedAnswer
from knowledge.document import VERIFIED, PageKey, Passage, digest
from knowledge.errors import NothingIndexedError, UsageError
from knowledge.text import english, keywords
from knowledge.text.markup import plain, storable

MAX_QUESTION, MAX_TEXT = 300, 8000
_STILL_THE_SAME = 0.4  # The share of an edited text's words that it had before.
_CLOCKS_DIFFER_BY = 2  # Seconds, between replicas.
ALL_STAFF = access.rule([EVERYONE])


@dataclass(frozen=True)
class Change:
    """What someone wants a verified answer to be. None leaves a part as it is."""

    question: str | None = None
    text: str | None = None
    readers: Rule | None = None
    overrides_pages: bool = False
    """The readers were named on purpose. If an admin did that, they hold whatever it quotes."""
    verified_by: str | None = None
    owner: str | None = None
    review_at: float | None = None
    origins: Collection[PageKey] = ()
    """The pages that `proposed` was made from."""
    proposed: str = ""
    """The text as it was before the teacher edited it."""

    def __post_init__(self) -> None:
        """Raise UsageError for a question or a text that is empty or too long."""
        if self.question is not None:
            object.__setattr__(self, "question", " ".join(storable(self.question).split()))
        if self.text is not None:
            object.__setattr__(self, "text", storable(self.text).replace("\r\n", "\n").strip())
        limited = ("question", self.question, MAX_QUESTION), ("answer", self.text, MAX_TEXT)
        for name, words, limit in limited:
            if words is not None and not any(map(str.isalnum, plain(words))):
                raise UsageError(f"The {name} is empty.")
            if words is not None and len(words) > limit:
                raise UsageError(
                    f"The {name} has {len(words):,} characters, and the limit is {limit:,}."
                )


_Edit = tuple[VerifiedAnswer, Change]
"""An answer as it is, which is blank for a new one, and what is to become of it."""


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

    def _all_changed(
        self, db: Connection, teacher: Teacher, edits: Sequence[_Edit]
    ) -> list[VerifiedAnswer]:
        """One pass over the pages serves all of them."""
        texts = {
            n: quotations.text_of(change.question or old.question, change.text or old.text)
            for n, (old, change) in enumerate(edits)
        }
        quoted = quotations.in_sources(db, texts, self.sources.names)
        return [
            self._changed(db, teacher, old, change, [each.page for each in quoted[n]])
            for n, (old, change) in enumerate(edits)
        ]

    def _changed(
        self,
        db: Connection,
        teacher: Teacher,
        old: VerifiedAnswer,
        change: Change,
        quoted: Collection[PageKey],
    ) -> VerifiedAnswer:
        question, text = change.question or old.question, change.text or old.text
        readers = change.readers or old.readers
        if not teacher.is_admin and _admits_anyone(change):
            raise UsageError("Only an admin can open an answer to `anyone`.")
        if question != old.question and _has_no_subject(question):
            raise UsageError(
                f"{literal(question)} does not say what it is about, so its answer would be given "
                "on any subject. Name the subject in the question."
            )
        is_reworded = (question, text) != (old.question, old.text)
        new = replace(old, question=question, text=text, readers=readers)
        # An admin opened the words that stood there then, and not the rest of their page.
        before, after = (quotations.text_of(each.question, each.text) for each in (old, new))
        pages = (
            replace(each, limits_readers=True)
            if not each.limits_readers and _takes_more_from(db, each.page, before, after)
            else each
            for each in new.pages
        )
        new = replace(new, pages=tuple(pages))
        # A new owner, new readers or a new date say nothing about whether it is right.
        is_upkeep = change.readers or change.owner or change.review_at
        if is_reworded or change.verified_by or not is_upkeep:
            with_its_past = replace(change, proposed=change.proposed or old.text)
            new = self._verified_anew(db, teacher, new, with_its_past, quoted)
        if change.overrides_pages and teacher.is_admin:
            pages = (replace(p, limits_readers=not _is_wider(readers, p)) for p in new.pages)
            new = replace(new, readers=readers, pages=tuple(pages))
        elif not access.is_as_narrow(readers, old.readers):  # An admin's word was for the old ones.
            new = replace(new, pages=tuple(replace(p, limits_readers=True) for p in new.pages))
        if not all(new.readers) or not new.readers:
            raise UsageError("Its deleted page had no readers left. Name some with --readers.")
        return replace(
            new,
            owner=change.owner or old.owner or new.verified_by,
            review_at=change.review_at or new.review_at,
            is_owner_asked=False,
            is_announced=old.is_announced and (question, new.rule) == (old.question, old.rule),
        )

    def _verified_anew(
        self,
        db: Connection,
        teacher: Teacher,
        answer: VerifiedAnswer,
        change: Change,
        quoted: Collection[PageKey],
    ) -> VerifiedAnswer:
        parts, now = self.answerer.parts, time.time()
        origins = {*change.origins, *(each.page for each in answer.pages if each.is_quoted)}
        found = _pages_in(
            db,
            quotations.text_of(answer.question, answer.text),
            quoted,
            self.sources.names,
            origins,
            is_rewritten=keywords.coverage(answer.text, change.proposed) < _STILL_THE_SAME,
        )
        pages, readers = {each.page: each for each in found}, answer.readers
        for old in answer.pages:
            if old.page in pages and not old.limits_readers:
                pages[old.page] = replace(pages[old.page], limits_readers=False)
            elif old.page not in pages and old.limits_readers:
                is_gone = old.is_gone or old.page[0] not in self.sources
                if is_gone and not access.allows(old.rule, (COLLEAGUE,)):  # Its last readers stay.
                    readers |= old.rule or {frozenset()}
        return replace(
            answer,
            readers=readers,
            pages=tuple(pages.values()),
            verified_by=change.verified_by or teacher.email or answer.verified_by,
            verified_at=now,
            review_at=now + parts.settings.review_every,
            subjects=teacher.subjects,
            is_disputed=False,
        )

    async def _save(
        self, writer: Writer, teacher: Teacher, edits: Sequence[_Edit], action: str
    ) -> list[VerifiedAnswer]:
        """Embed first, so that a model's failure saves nothing."""
        began = time.time() - _CLOCKS_DIFFER_BY
        answers = await self.store.read(self._all_changed, teacher, edits)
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


def _has_no_subject(question: str) -> bool:
    """As "Is it taxable?" and "And for contractors?" have none."""
    own = {*keywords.terms(question)} - keywords.LIGHT
    return (english.points_back(question) or english.goes_on(question)) and len(own) < 2


def _is_trusted(page: CitedPage, sources: Collection[str]) -> bool:
    return page.page[0] in sources or not page.limits_readers


def _admits_anyone(change: Change) -> bool:
    return any(ANYONE in layer for layer in change.readers or ())


def _is_wider(readers: Rule, page: CitedPage) -> bool:
    """True if someone among the readers may be kept from the page."""
    if page.is_gone or not page.rule:
        return True
    is_for_staff = not any(ANYONE in layer for layer in readers)
    if is_for_staff and access.allows(page.rule, (COLLEAGUE,)):
        return False
    return not access.is_as_narrow(readers, page.rule)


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


def _pages_in(
    db: Connection,
    text: str,
    quoted: Collection[PageKey],
    sources: Sequence[str],
    origins: Collection[PageKey],
    *,
    is_rewritten: bool,
) -> list[CitedPage]:
    """The text's pages, whoever may read them. Those whose words it holds are known already.

    `origins` are the pages that it was made from. Once it `is_rewritten`, only the restricted ones
    among them count whatever it says, since it may say the same in other words.
    """
    linked = overview.at_addresses(db, _links_in(text), sources)
    cited = []
    for page in sorted(documents.summaries(db, {*linked, *origins, *quoted}, None, sources)):
        rule = rules.standing(db, *page).rule
        is_left_behind = is_rewritten and access.allows(rule, (COLLEAGUE,))
        if page in quoted or page in linked or not is_left_behind:
            cited.append(CitedPage(page, page in quoted or page in origins, rule=rule))
    return cited


def _takes_more_from(db: Connection, page: PageKey, old: str, new: str) -> bool:
    """True if an edit has brought any further word of the page into a text."""
    added = set(keywords.terms(new)) - set(keywords.terms(old))
    stored = (each.document for each in documents.load(db, page[0], [page[1]]))
    return any(added.intersection(keywords.terms(f"{e.title} {e.markdown}")) for e in stored)


def _links_in(text: str) -> set[str]:
    """Also as they would be with a scheme, and without a query."""
    whole = {*addresses(text), *(f"https://{each}" for each in links.addresses(text))}
    return whole | {each.partition("?")[0] for each in whole}
