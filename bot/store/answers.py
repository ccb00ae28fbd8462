"""Answers that were given, with who saw them and what they rested on."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from bot.store import corrections
from bot.store.inbox import Incoming
from knowledge.access import Audience
from knowledge.catalog import documents, passages, state
from knowledge.catalog.tables import answers, gaps, inbox, uses
from knowledge.document import PageKey

Role = Literal["cited", "given", "closest", "dropped", "nearest", "context", "lost"]
"""`nearest` is a decline's best hit. `context` may have lent words to its queries.
`lost` was cited until it was withdrawn, and may come back."""
Privacy = Literal["public", "private", "shared"]
"""`shared` was asked in private, by someone who then agreed to let the admins see it."""
Review = Literal["", "consent", "waiting", "approved", "edited", "rejected"]
"""How far a sensitive answer has come. At `consent`, the asker has yet to let an expert see it."""

RELEASED = ("", "approved", "edited")
_TURNS = 12
_DIRECT_MESSAGES_FADE_AFTER = 24 * 3600
_ADD, _ADD_USES = insert(answers), insert(uses)
_DROP = delete(answers).where(answers.c.id == bindparam("id"))
_ONE = select(answers).where(answers.c.id == bindparam("id"))
_USES = select(uses).where(uses.c.answer.in_(bindparam("ids", expanding=True))).order_by("position")


@dataclass(frozen=True)
class Use:
    role: Role
    passage: str
    source: str
    document: str
    score: float = 0.0
    is_basis: bool = False
    """The reply rests on it. See `Record.rests_on`."""

    @property
    def page(self) -> PageKey:
        return self.source, self.document


@dataclass(frozen=True)
class StoredAnswer:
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
    trace: dict[str, Any]
    uses: list[Use]
    milliseconds: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached: bool = False
    review: Review = ""
    revised_at: float | None = None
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
    def is_unsure(self) -> bool:
        """It is a decline that quotes the nearest passages. Their role is "cited"."""
        return bool(self.trace.get("unsure"))

    @property
    def shows_passages(self) -> bool:
        return self.status == "answered" or self.is_unsure

    @property
    def is_by_model(self) -> bool:
        """Answers from before that was recorded go by their tokens."""
        return bool(self.trace.get("by_model", self.output_tokens))

    def used(self, *roles: Role) -> list[Use]:
        return [each for each in self.uses if each.role in roles]

    def pages(self, *roles: Role) -> set[PageKey]:
        return {each.page for each in self.used(*roles)}


_COLUMNS = [each.name for each in fields(StoredAnswer) if each.name != "uses"]


@dataclass(frozen=True)
class Exchange:
    message_id: str
    question: str
    answer: str
    """Empty if there was none, or if the present audience may not read what it rested on."""
    pages: set[PageKey]


def save(db: Connection, record: StoredAnswer, generation: str) -> None:
    """`generation` is the one that it was searched in. It replaces an earlier attempt's answer."""
    row = {name: getattr(record, name) for name in _COLUMNS}
    is_miss = record.status == "declined" and not record.review
    row["miss"] = "open" if is_miss else None
    if db.execute(_DROP, {"id": record.id}).rowcount:
        db.execute(delete(uses).where(uses.c.answer == record.id))
    db.execute(_ADD, row)
    _add_uses(db, record, generation)


def revise(db: Connection, record: StoredAnswer, generation: str = "") -> None:
    """Store its new text and passages, which are checked unless `generation` is the present one."""
    names = ("status", "text", "trace", "audience", "review", "revised_at")
    change = update(answers).values({name: getattr(record, name) for name in names})
    if record.status == "declined":
        change = change.values(miss="open")
    if db.execute(change.where(answers.c.id == record.id)).rowcount:
        its_gap = select(answers.c.gap).where(answers.c.id == record.id)
        db.execute(update(gaps).where(gaps.c.id.in_(its_gap)).values(checked=""))
        db.execute(delete(uses).where(uses.c.answer == record.id))
        _add_uses(db, record, generation)


def await_review(db: Connection, key: str, drafts: Sequence[tuple[str, str]]) -> None:
    """Record where the drafts went. A correction sees to them if nothing else does."""
    if trace := db.scalar(select(answers.c.trace).where(answers.c.id == key)):
        this = update(answers).where(answers.c.id == key)
        db.execute(this.values(review="waiting", trace={**trace, "drafts": drafts}))
        corrections.mark(db, [key], urgent=False)


def asked_just_now(db: Connection, asker: str) -> int:
    recent = answers.c.created_at > time.time() - 60, answers.c.asker == asker
    return db.scalar(select(func.count()).where(*recent)) or 0


def share(db: Connection, key: str) -> None:
    this = update(answers).where(answers.c.id == key, answers.c.privacy == "private")
    db.execute(this.values(privacy="shared"))


def load(db: Connection, key: str) -> StoredAnswer | None:
    return next(iter(records(db, db.execute(_ONE, {"id": key}).all())), None)


def records(db: Connection, rows: Sequence[Any]) -> list[StoredAnswer]:
    """`rows` are from the table of answers."""
    used = defaultdict(list)
    for row in db.execute(_USES, {"ids": [row.id for row in rows]}) if rows else ():
        used[row.answer].append(Use(*(getattr(row, each.name) for each in fields(Use))))
    return [
        StoredAnswer(**{name: getattr(row, name) for name in _COLUMNS}, uses=used[row.id])
        for row in rows
    ]


def exchanges_before(
    db: Connection, message: Incoming, at: float, audience: Audience, sources: Sequence[str]
) -> list[Exchange]:
    """What the bot answered, oldest first, in the very place where this message stands."""
    here = inbox.c.reply_thread == message.thread
    if message.thread:  # A thread may hang from a question or a reply of the conversation above.
        here |= (inbox.c.message_id == message.thread) | (inbox.c.reply_id == message.thread)
    else:
        here &= answers.c.created_at > at - _DIRECT_MESSAGES_FADE_AFTER
    rows = db.execute(
        select(inbox.c.message_id, answers)
        .join(answers, answers.c.id == inbox.c.answer_id)
        .where(inbox.c.platform == message.platform, inbox.c.reply_channel == message.channel, here)
        .where(inbox.c.received_at < at)
        .order_by(inbox.c.id.desc())
        .limit(_TURNS)
    ).all()[::-1]
    found = []
    for row, each in zip(rows, records(db, rows), strict=True):
        pages = each.rests_on
        is_shown = each.status == "answered" and each.review in RELEASED
        if is_shown and may_see(db, pages, audience, sources):
            found.append(Exchange(row.message_id, each.question, each.text, pages))
        else:
            found.append(Exchange(row.message_id, each.question, "", set()))
    return found


def may_see(
    db: Connection, pages: Collection[PageKey], audience: Audience | None, sources: Sequence[str]
) -> bool:
    """True if every one of the pages still exists, and this audience may read it."""
    return len(documents.summaries(db, pages, audience, sources)) == len(pages)


def _add_uses(db: Connection, record: StoredAnswer, generation: str) -> None:
    rows = [
        {"answer": record.id, "position": n, **vars(each)} for n, each in enumerate(record.uses)
    ]
    if rows:
        db.execute(_ADD_USES, rows)
    if rows and record.text and generation != state.value(db, "generation"):
        # A sync that ran while it was being answered could not mark it.
        pages = record.rests_on
        is_readable = may_see(db, pages, record.readers, [source for source, _ in pages])
        read = {each.passage for each in record.uses if each.is_basis and each.passage}
        if not is_readable or not passages.all_exist(db, read):
            corrections.mark(db, [record.id], urgent=not is_readable)
