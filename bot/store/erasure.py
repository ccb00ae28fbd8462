"""Erase what is stored of a page, or for its age."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection, delete, exists, select, update

from bot.store import chat_changes, corrections, proposals, tallies, test_questions, versions
from bot.store import tables as t
from knowledge.catalog import batches, cited_pages, departures, history, purges, verified
from knowledge.document import VERIFIED, PageKey

_AT_ONCE = 2000  # Of expired answers, so that no question waits long for the catalog.
_IS_ANSWERED = exists().where(t.replies.c.job == t.inbox.c.id, t.replies.c.answer.is_not(None))


def purge(db: Connection, page: PageKey) -> list[str]:
    """Erase a page, and its words in every stored answer. Return the answers that rested on it.

    The verified answers that quote it go too, and so does what used it before it moved.
    """
    shown: set[str] = set()
    for key in quoting(db, page):
        shown.update(purge(db, (VERIFIED, key)))
    for each in _every_place(db, page):
        shown |= erase_its_uses(db, each)
    source, key = page
    if source == VERIFIED:
        verified.remove(db, [key])
        purges.bar(db, {page: []})  # No sync brings one back, but a backup could.
    else:
        purges.purge(db, page)
    return sorted(shown)


def quoting(db: Connection, page: PageKey) -> list[str]:
    """The verified answers that hold a page's words, from here or from where it stood before."""
    places = _every_place(db, page)
    return sorted({key for each in places for key in cited_pages.quoting(db, each)}, key=int)


def _every_place(db: Connection, page: PageKey) -> set[PageKey]:
    return {page, *departures.earlier_places(db, [page])[page]}


def erase_its_uses(db: Connection, page: PageKey) -> set[str]:
    """Erase a page's words wherever the bot has kept them. Return the answers that rested on it."""
    source, key = page
    proposals.erase_if(db, lambda each: page in each.pages)
    test_questions.erase_if(db, lambda each: page in each.pages)
    its = t.uses.c.source == source, t.uses.c.document == key
    rows = db.execute(select(*t.uses.c["answer", "role", "is_basis"]).where(*its)).all()
    shown = {row.answer for row in rows if row.is_basis or row.role == "lost"}
    for batch in batches(list({row.answer for row in rows})):
        db.execute(update(t.feedback).where(t.feedback.c.answer.in_(batch)).values(text=""))
        versions.erase(db, batch)
        for each in db.execute(select(t.answers).where(t.answers.c.id.in_(batch))).all():
            # A query may draw on an earlier answer, even where the reply does not.
            trace = {**each.trace, "query": each.question, "steps": []}
            gone = {"text": "", "is_purged": True} if each.id in shown else {}
            this = update(t.answers).where(t.answers.c.id == each.id)
            db.execute(this.values({"trace": trace, **gone}))
    db.execute(delete(t.uses).where(*its))
    corrections.mark(db, shown, urgent=True)
    return shown


def expire(db: Connection, age: float) -> bool:
    """Delete some of what is older than `age` seconds. Return True if more is left to delete."""
    before = time.time() - age
    old = select(t.answers.c.id).where(t.answers.c.created_at < before).limit(_AT_ONCE)
    delete_answers(db, ids := db.scalars(old).all())
    closed = t.inbox.c.state.in_(("done", "failed")), ~_IS_ANSWERED
    db.execute(delete(t.inbox).where(t.inbox.c.received_at < before, *closed))
    purges.forget_removals(db, before)
    history.expire(db, before)
    chat_changes.expire(db)
    db.execute(delete(t.proposals).where(t.proposals.c.created_at < before))
    has_no_answer = t.replies.c.answer.is_(None)
    db.execute(delete(t.replies).where(t.replies.c.created_at < before, has_no_answer))
    db.execute(delete(t.tallies).where(t.tallies.c.day < tallies.day() - 1))
    return len(ids) == _AT_ONCE


def delete_answers(db: Connection, ids: Sequence[str]) -> None:
    for batch in batches(ids):
        db.execute(delete(t.answers).where(t.answers.c.id.in_(batch)))
        jobs = select(t.replies.c.job).where(t.replies.c.answer.in_(batch))
        db.execute(delete(t.inbox).where(t.inbox.c.id.in_(jobs.where(t.replies.c.role == "reply"))))
        db.execute(delete(t.proposals).where(t.proposals.c.miss.in_(batch)))
        for table in (
            t.uses,
            t.feedback,
            t.corrections,
            t.replies,
            t.reviews,
            t.versions,
            t.requests,
        ):
            db.execute(delete(table).where(table.c.answer.in_(batch)))
    if ids:  # A gap's vector stands for the words of a question.
        holds = t.answers.c.miss.in_(("open", "closed")), t.answers.c.gap == t.gaps.c.id
        db.execute(delete(t.gaps).where(~exists().where(*holds)))
