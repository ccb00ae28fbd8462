"""What a change makes of a verified answer: its words, its readers, and its pages."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.answer import links
from bot.answer.intents.examples import addresses
from bot.answer.wording import literal
from bot.teaching.teachers import Teacher
from ingest.registry import SourceRegistry
from knowledge import access
from knowledge.access import ANYONE, COLLEAGUE, EVERYONE, Rule
from knowledge.catalog import documents, overview, quotations, rules
from knowledge.catalog.cited_pages import CitedPage
from knowledge.catalog.verified import VerifiedAnswer
from knowledge.document import PageKey
from knowledge.errors import UsageError
from knowledge.text import english, keywords
from knowledge.text.markup import plain, storable

MAX_QUESTION, MAX_TEXT = 300, 8000
_STILL_THE_SAME = 0.4  # The share of an edited text's words that it had before.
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


Edit = tuple[VerifiedAnswer, Change]
"""An answer as it is, which is blank for a new one, and what is to become of it."""


@dataclass(frozen=True)
class Reviser:
    """Works out the changed answers. It saves nothing."""

    sources: SourceRegistry
    review_every: float

    def all_changed(
        self, db: Connection, teacher: Teacher, edits: Sequence[Edit]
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
        now = time.time()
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
            review_at=now + self.review_every,
            subjects=teacher.subjects,
            is_disputed=False,
        )


def _has_no_subject(question: str) -> bool:
    """As "Is it taxable?" and "And for contractors?" have none."""
    own = {*keywords.terms(question)} - keywords.LIGHT
    return (english.points_back(question) or english.goes_on(question)) and len(own) < 2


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
