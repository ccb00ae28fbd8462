"""Erase what is stored: of a page, of a person, or for its age."""

import json
import time
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, Text, cast, delete, exists, select, update

from knowledge.catalog import batches, corrections, dirty, documents, tallies, upsert, vectors
from knowledge.catalog import tables as t
from knowledge.catalog.answers import RELEASED
from knowledge.document import PageKey, digest

_AT_ONCE = 2000  # Of expired answers, so that no question waits long for the catalog.


def purge(db: Connection, page: PageKey, names: Collection[str]) -> list[str]:
    """Return the answers that rested on it. `names` are what it may be called when it is let in."""
    source, key = page
    row = {"source": source, "document": key, "names": [digest(name) for name in names]}
    upsert(db, t.purges, [row])
    dirty.mark(db, source, [key])
    vectors.drop_unused(db, documents.remove(db, source, [key]))
    db.execute(
        delete(t.failures).where(t.failures.c.source == source, t.failures.c.document == key)
    )
    its = t.uses.c.source == source, t.uses.c.document == key
    rows = db.execute(select(t.uses.c.answer, t.uses.c.role).where(*its)).all()
    shown = {row.answer for row in rows if row.role in ("cited", "closest")}
    drafts = set()
    given = {row.answer for row in rows if row.role == "given"}
    for batch in batches(list({row.answer for row in rows})):
        for each in db.execute(select(t.answers).where(t.answers.c.id.in_(batch))).all():
            # A model may draw on a passage without citing it, and a query on an earlier answer.
            if each.id in given and each.output_tokens:
                shown.add(each.id)
            if each.review not in RELEASED:
                drafts.add(each.id)
            trace = {**each.trace, "query": each.question, "steps": []}
            gone = {"text": "", "trace": {**trace, "purged": True}} if each.id in shown else {}
            this = update(t.answers).where(t.answers.c.id == each.id)
            db.execute(this.values({"trace": trace, **gone}))
    db.execute(delete(t.uses).where(*its))
    corrections.mark(db, shown, urgent=True)
    return sorted(shown - drafts)


def purged_as(db: Connection, names: Collection[str]) -> list[PageKey]:
    wanted, rows = set(map(digest, names)), db.execute(select(t.purges))
    return [(row.source, row.document) for row in rows if wanted.intersection(row.names)]


def unpurge(db: Connection, page: PageKey) -> None:
    db.execute(delete(t.purges).where(t.purges.c.source == page[0], t.purges.c.document == page[1]))


def forget(db: Connection, senders: Collection[str], email: str | None) -> int:
    """`senders` are their ids, as "platform:id". Return how many questions they had asked."""
    theirs = t.answers.c.asker.in_(senders) | t.answers.c.person.in_([*senders, email or "?"])
    rows = db.execute(select(t.answers.c.id, t.answers.c.asker).where(theirs)).all()
    senders = {*senders, *(row.asker for row in rows)}
    for platform, key in db.execute(
        select(*t.contacts.c["platform", "id"]).where(t.contacts.c.email == (email or "?"))
    ):
        senders.add(f"{platform}:{key}")
    _delete_answers(db, [row.id for row in rows])
    db.execute(
        delete(t.sessions).where(
            t.sessions.c.sender.in_(senders) | (t.sessions.c.email == (email or "?"))
        )
    )
    db.execute(delete(t.feedback).where(t.feedback.c.giver.in_([*senders, email or "?"])))
    for platform, _, key in (each.partition(":") for each in senders):
        db.execute(
            delete(t.contacts).where(t.contacts.c.platform == platform, t.contacts.c.id == key)
        )
        own = t.inbox.c.platform == platform, t.inbox.c.asker == key
        db.execute(delete(t.inbox).where(*own, t.inbox.c.state != "working"))
    if email:
        principal = f"user:{email}"
        names = cast(t.answers.c.audience, Text).contains(json.dumps(principal), autoescape=True)
        for row in db.execute(select(t.answers.c.id, t.answers.c.audience).where(names)).all():
            audience = [[each for each in reader if each != principal] for reader in row.audience]
            db.execute(update(t.answers).where(t.answers.c.id == row.id).values(audience=audience))
    return len(rows)


def expire(db: Connection, age: float) -> bool:
    """Return True if more is left to delete."""
    before = time.time() - age
    old = select(t.answers.c.id).where(t.answers.c.created_at < before).limit(_AT_ONCE)
    _delete_answers(db, ids := db.scalars(old).all())
    closed = t.inbox.c.state.in_(("done", "failed")), t.inbox.c.answer_id.is_(None)
    db.execute(delete(t.inbox).where(t.inbox.c.received_at < before, *closed))
    db.execute(delete(t.tallies).where(t.tallies.c.day < tallies.day() - 1))
    return len(ids) == _AT_ONCE


def _delete_answers(db: Connection, ids: Sequence[str]) -> None:
    for batch in batches(ids):
        db.execute(delete(t.answers).where(t.answers.c.id.in_(batch)))
        db.execute(delete(t.inbox).where(t.inbox.c.answer_id.in_(batch)))
        for table in (t.uses, t.feedback, t.corrections):
            db.execute(delete(table).where(table.c.answer.in_(batch)))
    if ids:  # A gap's vector stands for the words of a question.
        holds = t.answers.c.miss.in_(("open", "closed")), t.answers.c.gap == t.gaps.c.id
        db.execute(delete(t.gaps).where(~exists().where(*holds)))
