"""Answers that were given, with who saw them and what they rested on."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from bot.store import corrections, reviews
from bot.store.reviews import Review
from bot.store.tables import answers, gaps, uses
from bot.store.tables import reviews as reviews_table
from knowledge.access import Audience
from knowledge.catalog import batches, documents, passages, retirements, state
from knowledge.document import PageKey

Role = Literal["cited", "given", "closest", "dropped", "nearest", "context", "lost"]
"""`nearest` is a decline's best hit. `context` may have lent words to its queries.
`lost` was cited until it was withdrawn, and may come back."""
Privacy = Literal["public", "private", "shared"]
"""`shared` was asked in private, by someone who then agreed to let the admins see it."""

_ADD, _ADD_USES = insert(answers), insert(uses)
_DROP = delete(answers).where(answers.c.id == bindparam("id"))
_ONE = select(answers).where(answers.c.id == bindparam("id"))


@dataclass(frozen=True)
class Use:
    """The part that one passage played in an answer."""

    role: Role
    passage: str
    source: str
    document: str
    score: float = 0.0
    is_basis: bool = False
    """The reply rests on it. See `StoredAnswer.rests_on`."""
    relevance: float = 0.0
    quote_start: int = 0
    quote_end: int = 0
    """Where, in a cited passage's text, the words stand that the answer took from it."""

    @property
    def page(self) -> PageKey:
        return self.source, self.document


@dataclass(frozen=True)
class Trace:
    """How an answer came about. It is kept only to explain the answer."""

    query: str
    confidence: float | None
    """None in the oldest answers, for which it was not recorded."""
    degraded: list[str]
    steps: list[str]
    timings_ms: dict[str, int]
    is_repeatable: bool | None = None
    """The stored question is all that was asked. None in answers from before this was recorded."""
    decision: dict[str, Any] | None = None
    """The fields of a `Decision`. None if no page was searched, and in older answers."""
    rules: list[str] | None = None
    """The ids of the rules that its passages had at the time. None in older answers."""
    speakers: list[str] = field(default_factory=list)
    """The pseudonyms of the others in its thread, whose words the query may hold."""
    author: str | None = None
    """Of a question that the asker only pointed at, the pseudonym of whoever wrote it."""
    is_worked_out: bool = False
    """It counts or compares a table's rows, and so depends on some that it does not show."""
    ranked: list[str] = field(default_factory=list)
    """The ids of the best passages that the search found, in their order."""


@dataclass(frozen=True)
class StoredAnswer:
    """An answer as it is kept, with who saw it and which passages it used."""

    id: str
    asker: str
    person: str
    """The asker's address where it is known, so that one person counts once on all platforms."""
    audience: list[list[str]]
    privacy: Privacy
    question: str
    wording: str
    """Equal for questions that differ only in case, punctuation and small words."""
    status: str
    text: str
    trace: Trace
    uses: list[Use]
    generation: str = ""
    """The catalog's generation at the time of the search."""
    intent: str = "question"
    is_by_model: bool = False
    is_unsure: bool = False
    """It is a decline that quotes the nearest passages. Their role is "cited"."""
    is_purged: bool = False
    """A page that it rested on was purged, and its reply in chat is yet to be withdrawn."""
    is_withdrawn: bool = False
    review: Review | None = None
    """Set if its subject is sensitive."""
    milliseconds: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached: bool = False
    revised_at: float | None = None
    conversation: str | None = None
    """Set if it was asked on the web pages."""
    created_at: float = field(default_factory=time.time)

    @property
    def platform(self) -> str:
        return self.asker.partition(":")[0]

    @property
    def readers(self) -> Audience:
        return tuple(map(frozenset, self.audience))

    @property
    def rests_on(self) -> set[PageKey]:
        """Every page whose words could have reached the reply, cited or not.

        Withdrawals, corrections, purges, drafts, thread context and reports all go by this.
        """
        return {each.page for each in self.uses if each.is_basis}

    @property
    def shows_passages(self) -> bool:
        return self.status == "answered" or self.is_unsure

    @property
    def is_released(self) -> bool:
        """True unless it needed an expert's approval and has none."""
        return self.review is None or self.review.state in ("approved", "edited")

    @property
    def awaits_expert(self) -> bool:
        return self.review is not None and self.review.state == "waiting"

    def used(self, *roles: Role) -> list[Use]:
        """Its uses of passages, as far as they have one of these roles."""
        return [each for each in self.uses if each.role in roles]

    def pages(self, *roles: Role) -> set[PageKey]:
        """The pages of those uses."""
        return {each.page for each in self.used(*roles)}


_USES = (
    select(uses.c.answer, *(uses.c[each.name] for each in fields(Use)))
    .where(uses.c.answer.in_(bindparam("ids", expanding=True)))
    .order_by(uses.c.position)
)
_COLUMNS = [each.name for each in fields(StoredAnswer) if each.name in answers.c]
_REVISED = (
    *("status", "text", "trace", "audience", "generation", "revised_at", "intent"),
    *("is_by_model", "is_unsure", "is_purged", "is_withdrawn"),
)


def save(db: Connection, answer: StoredAnswer) -> None:
    """Store an answer, in the place of any that an earlier attempt stored under its id."""
    if db.execute(_DROP, {"id": answer.id}).rowcount:
        for table in (uses, reviews_table):
            db.execute(delete(table).where(table.c.answer == answer.id))
    is_miss = answer.status == "declined" and answer.intent == "question" and not answer.review
    db.execute(_ADD, {**_row(answer, _COLUMNS), "miss": "open" if is_miss else None})
    _add_details(db, answer)


def revise(db: Connection, answer: StoredAnswer) -> None:
    """Store an answer's new text, passages and review."""
    change = update(answers).values(_row(answer, _REVISED))
    if answer.status == "declined" and answer.intent == "question":
        change = change.values(miss="open")
    if db.execute(change.where(answers.c.id == answer.id)).rowcount:
        its_gap = select(answers.c.gap).where(answers.c.id == answer.id)
        db.execute(update(gaps).where(gaps.c.id.in_(its_gap)).values(checked=""))
        db.execute(delete(uses).where(uses.c.answer == answer.id))
        _add_details(db, answer)


def asked_just_now(db: Connection, asker: str) -> int:
    recent = answers.c.created_at > time.time() - 60, answers.c.asker == asker
    return db.scalar(select(func.count()).where(*recent)) or 0


def share(db: Connection, key: str) -> None:
    this = update(answers).where(answers.c.id == key, answers.c.privacy == "private")
    db.execute(this.values(privacy="shared"))


def load(db: Connection, key: str) -> StoredAnswer | None:
    return next(iter(from_rows(db, db.execute(_ONE, {"id": key}).all())), None)


def questions(db: Connection, ids: Sequence[str]) -> dict[str, str]:
    """By id. The caller decides who may see them."""
    asked = select(answers.c.id, answers.c.question)
    rows = (row for some in batches(ids) for row in db.execute(asked.where(answers.c.id.in_(some))))
    return {row.id: row.question for row in rows}


def of_conversation(db: Connection, key: str, asker: str) -> list[StoredAnswer]:
    """This asker's answers in one conversation, oldest first."""
    theirs = answers.c.conversation == key, answers.c.asker == asker
    return from_rows(db, db.execute(select(answers).where(*theirs).order_by("created_at")).all())


def conversations(db: Connection, asker: str, count: int = 5) -> list[tuple[str, str, float]]:
    """An asker's latest conversations: each one's id, first question and time."""
    key, began = answers.c.conversation, func.min(answers.c.created_at).label("began")
    theirs = select(key, began).where(key > "", answers.c.asker == asker).group_by(key)
    found = []
    for each, at in db.execute(theirs.order_by(began.desc()).limit(count)).all():
        first = key == each, answers.c.asker == asker, answers.c.created_at == at
        found.append((each, db.scalar(select(answers.c.question).where(*first)) or "", at))
    return found


def from_rows(db: Connection, rows: Sequence[Any]) -> list[StoredAnswer]:
    """Complete rows of the table of answers with their uses and reviews."""
    if not (ids := [row.id for row in rows]):
        return []
    used, reviewed = defaultdict(list), reviews.of(db, ids)
    for answer, *use in db.execute(_USES, {"ids": ids}):
        used[answer].append(Use(*use))
    return [
        StoredAnswer(
            **{name: getattr(row, name) for name in _COLUMNS if name != "trace"},
            trace=Trace(**row.trace),
            uses=used[row.id],
            review=reviewed.get(row.id),
        )
        for row in rows
    ]


def may_see(
    db: Connection, pages: Collection[PageKey], audience: Audience | None, sources: Sequence[str]
) -> bool:
    """True if every one of the pages still exists, and this audience may read it."""
    return len(documents.summaries(db, pages, audience, sources)) == len(pages)


def _row(answer: StoredAnswer, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(answer, name) for name in names} | {"trace": vars(answer.trace)}


def _add_details(db: Connection, answer: StoredAnswer) -> None:
    if answer.review:
        reviews.put(db, answer.id, answer.review)
    rows = [
        {"answer": answer.id, "position": n, **vars(each)} for n, each in enumerate(answer.uses)
    ]
    if rows:
        db.execute(_ADD_USES, rows)
    if rows and answer.text and answer.generation != state.value(db, "generation"):
        # The news of a sync that ran while it was being answered may have been taken already.
        pages = answer.rests_on
        is_readable = may_see(db, pages, answer.readers, [source for source, _ in pages])
        read = {each.passage for each in answer.uses if each.is_basis and each.passage}
        is_retired = not pages.isdisjoint(retirements.load(db))
        if not is_readable or passages.existing(db, read) != read or is_retired:
            corrections.mark(db, [answer.id], urgent=not is_readable)
