"""Documents, stored whole, so that the index can be rebuilt without the wiki."""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, func, select, update

from knowledge import access
from knowledge.access import Audience, Paths
from knowledge.catalog import (
    batches,
    changes,
    cited_pages,
    graph,
    history,
    passages,
    quotations,
    rules,
    state,
    upsert,
)
from knowledge.catalog.tables import documents, failures, purges
from knowledge.catalog.tables import rules as rules_table
from knowledge.document import VERIFIED, Document, PageKey, Passage, digest, names_of
from knowledge.text.markup import plain
from knowledge.versions import says_it_is_deprecated

IS_MISSING = documents.c.held & ~exists().where(
    failures.c.source == documents.c.source, failures.c.document == documents.c.id
)
"""A document is held because it has left its source, or else because it has broken."""


@dataclass(frozen=True)
class Revision:
    """A document as one sync saw it."""

    document: Document
    origin: str
    """Stands for the place that the source read it from."""
    version: str
    path: str
    """What `restrict` patterns are matched against."""
    aliases: tuple[str, ...] = ()
    """The paths of links to it, which the patterns are matched against too."""
    cause: Literal["edit", "new_reader", "both"] = "edit"
    """Why it was fetched: its source has another version, or Footnote now reads it better."""
    fingerprint: str | None = None
    """As in its listing's entry."""
    is_embedded: bool = True
    """If not, it is indexed by its words alone for now."""

    @property
    def paths(self) -> Paths:
        return self.path, *self.aliases

    @property
    def content_hash(self) -> str:
        return digest(self.document.title, self.document.markdown, *self.document.labels)


@dataclass(frozen=True, slots=True)
class Known:
    """What a sync needs to know of a stored document, to tell whether it has changed."""

    version: str
    content_hash: str
    held: bool
    """Kept, but shown to nobody, until it is listed and read again, or is removed."""


def known(db: Connection, source: str, ids: Sequence[str] | None = None) -> dict[str, Known]:
    """By id, what is stored of these documents, or of all of the source's."""
    these = select(*documents.c["id", "version", "content_hash", "held"])
    these = these.where(documents.c.source == source)
    if ids is not None:
        these = these.where(documents.c.id.in_(ids))
    return {key: Known(*facts) for key, *facts in db.execute(these).all()}


def stored_since(db: Connection, since: float) -> dict[PageKey, float]:
    """The pages that were stored after that time, new or changed, each with its own time."""
    these = documents.c.stored_at > since, documents.c.source != VERIFIED
    rows = db.execute(select(*documents.c["source", "id", "stored_at"]).where(*these))
    return {(row.source, row.id): row.stored_at for row in rows}


def origin_of(db: Connection, source: str) -> str | None:
    """Stands for the place that a source's documents were read from. None if it has none."""
    return db.scalars(
        select(documents.c.origin).where(documents.c.source == source).limit(1)
    ).first()


def count(db: Connection, source: str) -> int:
    return db.scalar(select(func.count()).where(documents.c.source == source)) or 0


def ids_after(db: Connection, source: str, last: str | None) -> list[str]:
    """The next 500 of the source's ids, for `all_ids`."""
    these = select(documents.c.id).where(documents.c.source == source)
    if last is not None:
        these = these.where(documents.c.id > last)
    return list(db.scalars(these.order_by(documents.c.id).limit(500)))


def hold(db: Connection, source: str, ids: Sequence[str], *, held: bool) -> None:
    for batch in batches(ids):
        db.execute(update(documents).where(*_these(source, batch)).values(held=held))
    rules.refresh(db, source, ids)


def names(db: Connection, sources: Sequence[str]) -> list[tuple[str, str, str, str]]:
    """Each document's source, id, title and address."""
    columns = documents.c["source", "id", "title", "url"]
    rows = db.execute(select(*columns).where(documents.c.source.in_(sources)))
    return [(row.source, row.id, row.title, row.url) for row in rows]


def paths(
    db: Connection, source: str, *, missing: bool | None = None, ids: Sequence[str] | None = None
) -> dict[str, Paths]:
    """By id, the paths of a source's documents. `missing` and `ids` narrow down which."""
    these = select(*documents.c["id", "path", "aliases"]).where(documents.c.source == source)
    if missing is not None:
        these = these.where(IS_MISSING if missing else ~IS_MISSING)
    if ids is not None:
        these = these.where(documents.c.id.in_(ids))
    return {row.id: rules.paths_of(row) for row in db.execute(these)}


def move(db: Connection, source: str, moved: Mapping[str, Paths]) -> None:
    """Store new paths. The caller works out the rules again."""
    rows = [{"key": key, "path": own[0], "aliases": own[1:]} for key, own in moved.items()]
    if rows:
        this = documents.c.source == source, documents.c.id == bindparam("key")
        db.execute(update(documents).where(*this), rows)


def load(db: Connection, source: str, ids: Sequence[str]) -> list[Revision]:
    revisions = []
    for row in db.execute(select(documents).where(*_these(source, ids))):
        values = {field.name: getattr(row, field.name) for field in fields(Document)}
        lists: dict[str, Any] = {
            name: tuple(values[name] or ())
            for name in ("links", "labels", "unread", "speakers", "addresses")
        }
        document = Document(**(values | lists))
        aliases = tuple(row.aliases or ())
        revisions.append(
            Revision(document, row.origin, row.version, row.path, aliases, "edit", row.fingerprint)
        )
    return revisions


def rule_ids(db: Connection, source: str, ids: Sequence[str]) -> dict[str, str]:
    rows = db.execute(select(documents.c.id, documents.c.rule_id).where(*_these(source, ids)))
    return {row.id: row.rule_id for row in rows}


def replace(
    db: Connection, source: str, revisions: Sequence[Revision], cut: Sequence[Passage]
) -> set[str]:
    """Swap in these documents with their passages. Return the text hashes that they had."""
    barred = purged(db, source)  # One may have been purged since it was fetched.
    revisions = [each for each in revisions if each.document.id not in barred]
    unwanted = {each.text_hash for each in cut if each.document in barred}
    cut = [each for each in cut if each.document not in barred]
    ruled = rules.for_paths(db, source, {each.document.id: each.paths for each in revisions})
    rules.save(db, ruled.values())
    stored = select(*documents.c["id", "origin", "updated_at", "speakers"])
    earlier = {row.id: row for row in db.execute(stored.where(*_these(source, list(ruled))))}
    rows = [
        {
            **asdict(revision.document),
            "speakers": _ever_speaking(revision.document, earlier.get(revision.document.id)),
            "origin": revision.origin,
            "version": revision.version,
            "content_hash": revision.content_hash,
            "path": revision.path,
            "aliases": revision.aliases,
            "rule_id": access.rule_id(ruled[revision.document.id]),
            "fingerprint": revision.fingerprint,
            "held": False,
            "embedding_priority": None if revision.is_embedded else 0,
            "stored_at": time.time(),
            "unread": revision.document.unread or None,
            "linked": graph.UNNAMED,
            "is_deprecated": revision.document.is_deprecated
            or says_it_is_deprecated(revision.document.title, revision.document.markdown),
        }
        for revision in revisions
    ]
    before = rule_ids(db, source, list(ruled))
    moved = [key for key, rule in ruled.items() if before.get(key) != access.rule_id(rule)]
    changes.note_readers(db, source, moved)
    upsert(db, documents, rows)
    state.next_generation(db)
    old = passages.replace(db, source, list(ruled), cut)
    _note_edits(db, source, revisions, old, {each.id for each in cut})
    pages = [e for e in revisions if source != VERIFIED and e.document.id in earlier]
    _record_edits(db, [(each, earlier[each.document.id]) for each in pages], old, cut)
    if source != VERIFIED:
        quotations.note(db, [(source, key) for key in ruled])
    return unwanted | {each.text_hash for each in old}


def _ever_speaking(document: Document, before: Any) -> list[str] | None:
    """A stored answer may still quote a message that has left the document."""
    return sorted({*document.speakers, *((before and before.speakers) or ())}) or None


def _record_edits(
    db: Connection,
    versions: Sequence[tuple[Revision, Any]],
    old: Sequence[Passage],
    new: Sequence[Passage],
) -> None:
    """Keep what each edit changed, and flag the verified answers that cite its page.

    `versions` pairs each new one with the row of the one before.
    """
    unchanged = {each.id for each in old} & {each.id for each in new}
    changed: defaultdict[str, tuple[list[Passage], list[Passage]]] = defaultdict(lambda: ([], []))
    for side, cut in enumerate((old, new) if versions else ()):
        for passage in (each for each in cut if each.id not in unchanged):
            changed[passage.document][side].append(passage)
    for revision, before in versions:
        page = revision.document
        if before.origin != revision.origin:  # Another wiki's page, which merely has the same id.
            history.erase(db, page.source, [page.id])
        # A new reader's own differences would pass for the author's. And what someone takes back
        # in chat is not kept.
        elif revision.cause == "edit" and not page.is_conversation:
            history.add(db, page, before.updated_at, *changed[page.id])
        if revision.cause != "new_reader" and any(changed[page.id]):
            cited_pages.note_change(db, page.source, [page.id])


def _note_edits(
    db: Connection, source: str, revisions: Sequence[Revision], old: list[Passage], kept: set[str]
) -> None:
    """Log what has changed in the source. To read the same page better is no change to it."""
    edited = {each.document.id for each in revisions if each.cause == "edit"}
    gone = [each for each in old if each.id not in kept]
    # With both causes, an edit shows by words that no longer stand on the page.
    in_doubt = (each.document for each in revisions if each.cause == "both")
    words = {each.id: _words(each.markdown) for each in in_doubt}
    for passage in gone:
        if passage.document in words and not _words(passage.text) <= words[passage.document]:
            edited.add(passage.document)
    removed = {each.id for each in gone if each.document in edited}
    changes.note_text(db, source, sorted(edited), removed)


def _words(markdown: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", plain(markdown)))


def remove(db: Connection, source: str, ids: Sequence[str]) -> set[str]:
    """Delete documents with their passages. Return the text hashes of those passages."""
    cited_pages.note_removal(db, source, ids)
    history.erase(db, source, ids)
    columns = documents.c["id", "title", "url", "speakers"]
    gone = db.execute(delete(documents).where(*_these(source, ids)).returning(*columns)).all()
    # Hashes of their names and speakers stay for a while, so that `purge` and `forget` find them.
    row = {"source": source, "removed_at": time.time()}
    upsert(
        db,
        purges,
        [
            {
                **row,
                "document": key,
                "names": [*map(digest, names_of(source, key, title, url)), *(speakers or ())],
            }
            for key, title, url, speakers in gone
        ],
    )
    graph.remove(db, source, ids)
    changes.note_readers(db, source, ids)
    state.next_generation(db)
    old = passages.replace(db, source, ids, [])
    changes.note_text(db, source, ids, {each.id for each in old})
    return {each.text_hash for each in old}


@dataclass(frozen=True)
class PageSummary:
    """What a report says of a page."""

    source: str
    id: str
    title: str
    url: str
    author: str
    updated_at: float | None


def summaries(
    db: Connection, keys: Collection[PageKey], audience: Audience | None, sources: Collection[str]
) -> dict[PageKey, PageSummary]:
    """Describe those of the pages that exist and that the audience may read.

    With None for the audience, as in the shell, every page may be read.
    """
    columns = documents.c[tuple(each.name for each in fields(PageSummary))]
    with_rule = select(*columns, rules_table.c.layers).join(
        rules_table, rules_table.c.id == documents.c.rule_id
    )
    trusted = set(sources) - state.get(db).withheld
    found = {
        (source, row.id): PageSummary(*row[:-1])
        for source in trusted & {source for source, _ in keys}
        for batch in batches([key for own, key in keys if own == source])
        for row in db.execute(with_rule.where(*_these(source, batch)))
        if audience is None or access.allows(access.load_rule(row.layers), audience)
    }
    answers = [key for source, key in found if source == VERIFIED]
    for key, further in cited_pages.limits(db, answers, trusted).items():
        if audience is not None and not all(access.allows(each, audience) for each in further):
            del found[VERIFIED, key]
    return found


def _these(source: str, ids: Sequence[str]) -> tuple[ColumnElement[bool], ...]:
    return documents.c.source == source, documents.c.id.in_(ids)


def purged(db: Connection, source: str) -> frozenset[str]:
    """The documents that an admin has barred from every sync."""
    return frozenset(
        db.scalars(
            select(purges.c.document).where(
                purges.c.source == source, purges.c.removed_at.is_(None)
            )
        )
    )
