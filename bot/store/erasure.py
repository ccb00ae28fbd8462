"""Erase what is stored: of a page, of a person, or for its age."""

import json
import time
from collections.abc import Collection, Sequence, Set
from typing import NamedTuple

from sqlalchemy import Connection, Text, cast, delete, exists, func, select, update

from bot.store import corrections, proposals, sessions, tallies, versions
from bot.store import tables as t
from knowledge.catalog import batches, cited_pages, history, purges, rereads, speakers, verified
from knowledge.document import VERIFIED, PageKey

_AT_ONCE = 2000  # Of expired answers, so that no question waits long for the catalog.


_SOMEONE = "a colleague"
_IS_ANSWERED = exists().where(t.replies.c.job == t.inbox.c.id, t.replies.c.answer.is_not(None))


class Forgotten(NamedTuple):
    """How much was stored about a person."""

    questions: int
    votes: int
    verified_answers: int
    conversations: int


def purge(db: Connection, page: PageKey) -> list[str]:
    """Erase a page, and its words in every stored answer. Return the answers that rested on it.

    The verified answers that quote it go too.
    """
    shown: set[str] = set()
    for key in cited_pages.quoting(db, page):
        shown.update(purge(db, (VERIFIED, key)))
    source, key = page
    if source == VERIFIED:
        verified.remove(db, [key])
    else:
        purges.purge(db, page)
    return sorted(shown | _erase_its_uses(db, page))


def _erase_its_uses(db: Connection, page: PageKey) -> set[str]:
    """Erase a page's words wherever the bot has kept them. Return the answers that rested on it."""
    source, key = page
    proposals.erase_if(db, lambda each: page in each.pages)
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


def forget(
    db: Connection, senders: Collection[str], email: str | None, *, in_history: bool = False
) -> Forgotten:
    """Erase what is stored about a person.

    `senders` are their ids, as "platform:id". `in_history` is for when chat is a source.
    """
    contact = t.contacts.c.platform + ":" + t.contacts.c.id
    emails = {email} if email else set()
    for known in (
        select(t.answers.c.person).where(t.answers.c.asker.in_(senders)).distinct(),
        select(t.contacts.c.email).where(contact.in_(senders)),
    ):
        emails.update(each for each in db.scalars(known) if each and "@" in each)
    senders = {*senders, *db.scalars(select(contact).where(t.contacts.c.email.in_(emails)))}
    senders |= {sessions.asker(each) for each in senders}
    theirs = t.answers.c.asker.in_(senders) | t.answers.c.person.in_(emails)
    rows = db.execute(select(t.answers.c.id, t.answers.c.asker).where(theirs)).all()
    senders |= {row.asker for row in rows}
    votes = db.execute(delete(t.feedback).where(t.feedback.c.giver.in_(senders | emails))).rowcount
    delete_answers(db, [row.id for row in rows])
    db.execute(
        delete(t.sessions).where(t.sessions.c.sender.in_(senders) | t.sessions.c.email.in_(emails))
    )
    for platform, _, key in (each.partition(":") for each in senders):
        db.execute(
            delete(t.contacts).where(t.contacts.c.platform == platform, t.contacts.c.id == key)
        )
        own = t.inbox.c.platform == platform, t.inbox.c.asker == key, t.inbox.c.state != "working"
        db.execute(delete(t.replies).where(t.replies.c.job.in_(select(t.inbox.c.id).where(*own))))
        db.execute(delete(t.inbox).where(*own))
    reviewed = t.reviews.c.reviewer.in_(senders | emails)
    db.execute(update(t.reviews).where(reviewed).values(reviewer=None))
    for principal in (f"user:{each}" for each in emails):
        names = cast(t.answers.c.audience, Text).contains(json.dumps(principal), autoescape=True)
        for row in db.execute(select(t.answers.c.id, t.answers.c.audience).where(names)).all():
            audience = [[each for each in reader if each != principal] for reader in row.audience]
            db.execute(update(t.answers).where(t.answers.c.id == row.id).values(audience=audience))
    in_chat = {*emails, *(each.partition(":")[2] for each in senders)}
    conversations = _forget_history(db, in_chat) if in_history else 0
    return Forgotten(len(rows), votes, _forget_teaching(db, senders, emails), conversations)


def _forget_history(db: Connection, names: Collection[str]) -> int:
    """Erase the threads in which they spoke. Those are read again, without their messages."""
    pages = speakers.forget(db, names)
    for page in pages:
        purges.erase(db, page)
        _erase_its_uses(db, page)
    rereads.ask_for(db, pages)
    return len(pages)


def _forget_teaching(db: Connection, senders: Set[str], emails: Set[str]) -> int:
    """What they verified is the company's knowledge and stays, without their name."""
    names = {*senders, *emails}
    principals = {
        *(f"user:{each}" for each in emails),
        *(each.partition(":")[2] for each in senders),
    }
    db.execute(delete(t.muted).where(t.muted.c.person.in_(names)))
    db.execute(update(t.gaps).where(t.gaps.c.assignee.in_(principals)).values(assignee=None))
    taught = t.audit.c.actor.in_(names), t.audit.c.action.startswith("answers ")
    db.execute(update(t.audit).where(*taught).values(actor=_SOMEONE))
    proposals.erase_if(
        db,
        lambda each: (
            each.sender in senders
            or not principals.isdisjoint(frozenset(each.invited).union(*each.readers))
        ),
    )
    showing = select(t.uses.c.answer).where(t.uses.c.source == VERIFIED)
    for email in emails:
        for key, text in (t.answers.c["id", "text"], t.versions.c["answer", "text"]):
            unnamed = func.replace(text, f"Verified by `{email}`", f"Verified by {_SOMEONE}")
            db.execute(update(text.table).where(key.in_(showing)).values(text=unnamed))
    return sum(verified.forget(db, email) for email in emails)


def expire(db: Connection, age: float) -> bool:
    """Delete some of what is older than `age` seconds. Return True if more is left to delete."""
    before = time.time() - age
    old = select(t.answers.c.id).where(t.answers.c.created_at < before).limit(_AT_ONCE)
    delete_answers(db, ids := db.scalars(old).all())
    closed = t.inbox.c.state.in_(("done", "failed")), ~_IS_ANSWERED
    db.execute(delete(t.inbox).where(t.inbox.c.received_at < before, *closed))
    purges.forget_removals(db, before)
    history.expire(db, before)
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
        for table in (t.uses, t.feedback, t.corrections, t.replies, t.reviews, t.versions):
            db.execute(delete(table).where(table.c.answer.in_(batch)))
    if ids:  # A gap's vector stands for the words of a question.
        holds = t.answers.c.miss.in_(("open", "closed")), t.answers.c.gap == t.gaps.c.id
        db.execute(delete(t.gaps).where(~exists().where(*holds)))
