"""Erase what is stored about a person. Only hashes of their names stay, so that it lasts."""

import json
import re
import time
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, Text, cast, delete, false, func, or_, select, update

from bot.store import erasure, proposals, requests, sessions, test_questions
from bot.store import tables as t
from knowledge.catalog import purges, rereads, speakers, verified
from knowledge.document import VERIFIED

_SOMEONE = "a colleague"
_CONTACT = t.contacts.c.platform + ":" + t.contacts.c.id
_SENDER = t.inbox.c.platform + ":" + t.inbox.c.asker
_IDS_WITH_ADDRESSES = (
    (t.answers.c.asker, t.answers.c.person),
    (_CONTACT, t.contacts.c.email),
    (_SENDER, t.inbox.c.person),
    (t.sessions.c.sender, t.sessions.c.email),
)


class Forgotten(NamedTuple):
    """How much was stored about a person."""

    questions: int
    votes: int
    verified_answers: int
    conversations: int


@dataclass(frozen=True)
class _Names:
    """All that one person goes by."""

    senders: Set[str]
    """As "platform:id"."""
    emails: Set[str]

    @property
    def all(self) -> Set[str]:
        return self.senders | self.emails

    @property
    def ids(self) -> set[str]:
        return {each.partition(":")[2] for each in self.senders}

    @property
    def pseudonyms(self) -> set[str]:
        return set(map(speakers.pseudonym, self.ids | self.emails))


def forget(db: Connection, senders: Collection[str], email: str | None) -> Forgotten:
    """`senders` are the person's ids, as "platform:id"."""
    names = _all_names(db, set(senders), {email} if email else set())
    speakers.bar(db, dict.fromkeys(names.pseudonyms, time.time()))
    return _erase(db, names, names.pseudonyms)


def forget_again(db: Connection, forgotten: Mapping[str, float]) -> int:
    """After a restore, erase those who were forgotten since the backup. Return how many were found.

    `forgotten` is what `speakers.barred` gave before the restore.
    """
    known = speakers.barred(db)
    since = {name: at for name, at in forgotten.items() if at > known.get(name, 0)}
    if not since:
        return 0
    speakers.bar(db, since)
    senders, emails = set(), set()
    for name in _everyone(db):
        if speakers.pseudonym(name) in since:
            emails.add(name)
        elif speakers.pseudonym(name.partition(":")[2]) in since:
            senders.add(name)
    names = _all_names(db, senders, emails)
    return sum(_erase(db, names, {*since, *names.pseudonyms}))


def _everyone(db: Connection) -> set[str]:
    """Every id and address that the bot's tables name."""
    columns = (
        *(column for pair in _IDS_WITH_ADDRESSES for column in pair),
        *(t.feedback.c.giver, t.reviews.c.reviewer, t.proposals.c.sender, t.muted.c.person),
        *(t.audit.c.actor, t.choices.c.person),
    )
    names = {name for each in columns for name in db.scalars(select(each).distinct()) if name}
    lists = (
        t.requests.c.experts,
        t.answers.c.audience,
        t.proposals.c.readers,
        t.proposals.c.invited,
        t.gaps.c.assignee,
    )
    written = [text for each in lists for text in db.scalars(select(cast(each, Text)).distinct())]
    for answer in verified.load(db):
        names |= {answer.verified_by, answer.owner}
        written += [name for layer in answer.readers for name in layer]
    return names.union(*(re.findall(r'user:([^"]+)', each or "") for each in written))


def _all_names(db: Connection, senders: set[str], emails: set[str]) -> _Names:
    for sender, email in _IDS_WITH_ADDRESSES:
        known = db.scalars(select(email).where(sender.in_(senders)).distinct())
        emails |= {each for each in known if each and "@" in each}
    for sender, email in _IDS_WITH_ADDRESSES:
        senders |= set(db.scalars(select(sender).where(email.in_(emails), sender != "").distinct()))
    return _Names(senders | {sessions.asker(each) for each in senders}, emails)


def _erase(db: Connection, names: _Names, pseudonyms: Collection[str]) -> Forgotten:
    theirs = t.answers.c.asker.in_(names.senders) | t.answers.c.person.in_(names.emails)
    asked = db.execute(select(*t.answers.c["id", "question"]).where(theirs)).all()
    votes = db.execute(delete(t.feedback).where(t.feedback.c.giver.in_(names.all))).rowcount
    questions = {_spelling(row.question) for row in asked}
    questions |= _erase_from_threads(db, names, pseudonyms, questions)
    erasure.delete_answers(db, [row.id for row in asked])
    own_session = t.sessions.c.sender.in_(names.senders) | t.sessions.c.email.in_(names.emails)
    db.execute(delete(t.sessions).where(own_session))
    db.execute(update(t.sessions).values(notice=None))  # One may repeat a question of theirs.
    db.execute(delete(t.contacts).where(_CONTACT.in_(names.senders)))
    db.execute(delete(t.chat_changes).where(t.chat_changes.c.subject.in_(names.senders)))
    db.execute(delete(t.look_ups))  # Any channel's members may name them.
    db.execute(delete(t.choices).where(t.choices.c.person.in_(names.all)))
    sent = _SENDER.in_(names.senders), t.inbox.c.state != "working"
    db.execute(delete(t.replies).where(t.replies.c.job.in_(select(t.inbox.c.id).where(*sent))))
    db.execute(delete(t.inbox).where(*sent))
    db.execute(update(t.reviews).where(t.reviews.c.reviewer.in_(names.all)).values(reviewer=None))
    for principal in (f"user:{each}" for each in names.emails):
        named = cast(t.answers.c.audience, Text).contains(json.dumps(principal), autoescape=True)
        for row in db.execute(select(t.answers.c.id, t.answers.c.audience).where(named)).all():
            audience = [[each for each in reader if each != principal] for reader in row.audience]
            db.execute(update(t.answers).where(t.answers.c.id == row.id).values(audience=audience))
    test_questions.erase_if(
        db,
        lambda each: (
            _spelling(each.question) in questions or bool({*each.speakers} & {*pseudonyms})
        ),
    )
    taught = _erase_from_teaching(db, names, questions)
    return Forgotten(len(asked), votes, taught, _erase_from_history(db, pseudonyms))


def _erase_from_threads(
    db: Connection, names: _Names, pseudonyms: Collection[str], questions: Set[str]
) -> set[str]:
    """Take their words out of what colleagues asked after them, in the same thread.

    Return the questions of theirs that a colleague had put to the bot.
    """
    place = ("platform", "channel", "thread")
    beside = t.inbox.alias()
    in_their_threads = (
        select(t.replies.c.answer)
        .join(beside, beside.c.id == t.replies.c.job)
        .where(_SENDER.in_(names.senders), *(t.inbox.c[each] == beside.c[each] for each in place))
    )
    heard_them = or_(false(), *map(cast(t.answers.c.trace, Text).contains, pseudonyms))
    rows: Sequence[Any] = db.execute(
        select(t.answers).where(t.answers.c.id.in_(in_their_threads) | heard_them)
    ).all()
    borrowed = set()
    for row in rows:
        is_theirs = _spelling(row.question) in questions or row.trace.get("author") in pseudonyms
        if is_theirs:
            borrowed.add(_spelling(row.question))
        if is_theirs or row.intent == "thread_summary":
            erasure.delete_answers(db, [row.id])
            continue
        others = [each for each in row.trace.get("speakers", ()) if each not in pseudonyms]
        trace = {**row.trace, "query": row.question, "steps": [], "speakers": others}
        db.execute(update(t.answers).where(t.answers.c.id == row.id).values(trace=trace))
    return borrowed


def _erase_from_history(db: Connection, pseudonyms: Collection[str]) -> int:
    """Erase the threads of a chat source in which they spoke. Those are read again without them."""
    pages = speakers.documents_of(db, pseudonyms)
    for page in pages:
        purges.erase(db, page)
        erasure.erase_its_uses(db, page)
    rereads.ask_for(db, pages)
    return len(pages)


def _erase_from_teaching(db: Connection, names: _Names, questions: Set[str]) -> int:
    """What they verified is the company's knowledge and stays, without their name."""
    principals = {*(f"user:{each}" for each in names.emails), *names.ids}
    requests.forget(db, principals)
    db.execute(delete(t.muted).where(t.muted.c.person.in_(names.all)))
    db.execute(update(t.gaps).where(t.gaps.c.assignee.in_(principals)).values(assignee=None))
    taught = t.audit.c.actor.in_(names.all), t.audit.c.action.startswith("answers ")
    db.execute(update(t.audit).where(*taught).values(actor=_SOMEONE))
    proposals.erase_if(
        db,
        lambda each: (
            each.sender in names.senders
            or _spelling(each.question) in questions
            or not principals.isdisjoint(frozenset(each.invited).union(*each.readers))
        ),
    )
    showing = select(t.uses.c.answer).where(t.uses.c.source == VERIFIED)
    for email in names.emails:
        for key, text in (t.answers.c["id", "text"], t.versions.c["answer", "text"]):
            unnamed = func.replace(text, f"Verified by `{email}`", f"Verified by {_SOMEONE}")
            db.execute(update(text.table).where(key.in_(showing)).values(text=unnamed))
    return sum(verified.forget(db, email) for email in names.emails)


def _spelling(question: str) -> str:
    return " ".join(question.casefold().split())
