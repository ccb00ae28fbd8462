"""Passages, and the check that stands between any hit and any reader."""

from collections.abc import Collection, Sequence
from typing import Any
from urllib.parse import quote

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from knowledge import access
from knowledge.catalog import cited_pages
from knowledge.catalog.json_rows import JsonRows
from knowledge.catalog.tables import documents, passages
from knowledge.document import VERIFIED, Hit, PageKey, Passage

_COLUMNS = passages.c[
    "id", "source", "document", "title", "headings", "anchor", "text", "labels", "language"
]
_OF_ITS_DOCUMENT = documents.c[
    "rule_id", "url", "updated_at", "is_deprecated", "is_conversation", "embedding_priority"
]
_WITH_DOCUMENTS = (
    select(JsonRows(*_COLUMNS, *_OF_ITS_DOCUMENT))
    .join_from(
        passages,
        documents,
        (documents.c.source == passages.c.source) & (documents.c.id == passages.c.document),
    )
    .where(passages.c.id.in_(bindparam("ids", expanding=True)))
)
_NEIGHBOURS = passages.alias()
_ON_ITS_PAGE = select(JsonRows(_NEIGHBOURS.c.position, passages.c.id, _NEIGHBOURS.c.id)).where(
    passages.c.id.in_(bindparam("ids", expanding=True)),
    *(_NEIGHBOURS.c[name] == passages.c[name] for name in ("source", "document")),
    func.abs(_NEIGHBOURS.c.position - passages.c.position) <= bindparam("reach"),
)
_IN_ITS_SECTION = _ON_ITS_PAGE.where(_NEIGHBOURS.c.anchor == passages.c.anchor)


def readable(
    db: Connection, ids: Sequence[str], rule_ids: Collection[str], sources: Collection[str]
) -> dict[str, Hit]:
    """Those of the passages that still exist, in these sources, under one of these rules."""
    found = {}
    for *own, rule_id, url, updated_at, is_deprecated, is_conversation, priority in (
        db.scalar(_WITH_DOCUMENTS, {"ids": ids}) or ()
    ):
        passage = _passage(own)
        if rule_id in rule_ids and passage.source in sources:
            address = _section_url(url, passage.anchor)
            found[passage.id] = Hit(
                passage,
                address,
                updated_at,
                rule_id,
                is_deprecated=bool(is_deprecated),
                is_conversation=bool(is_conversation),
                is_embedded=priority is None,
            )
    if answers := {hit.page[1] for hit in found.values() if hit.page[0] == VERIFIED}:
        hidden = {
            (VERIFIED, key)
            for key, further in cited_pages.limits(db, list(answers), sources).items()
            if any(access.rule_id(each) not in rule_ids for each in further)
        }
        return {key: hit for key, hit in found.items() if hit.page not in hidden}
    return found


def of_documents(db: Connection, source: str, ids: Sequence[str]) -> list[Passage]:
    these = select(*_COLUMNS).where(passages.c.source == source, passages.c.document.in_(ids))
    return [
        _passage(row) for row in db.execute(these.order_by(*passages.c["document", "position"]))
    ]


def neighbours(
    db: Connection, keys: Sequence[str], reach: int, *, in_section: bool
) -> dict[str, list[str]]:
    """For each passage, its own id and those of up to `reach` passages on each side, in order.

    With `in_section`, they go no further than the passage's section does.
    """
    found: dict[str, list[str]] = {}
    query = _IN_ITS_SECTION if in_section else _ON_ITS_PAGE
    for _, key, neighbour in sorted(db.scalar(query, {"ids": keys, "reach": reach}) or ()):
        found.setdefault(key, []).append(neighbour)
    return found


def openings(db: Connection, pages: Collection[PageKey]) -> list[str]:
    """The id of each page's first passage."""
    return [key for page in sorted(pages) for key in ids_of(db, page, 1)]


def ids_of(db: Connection, page: PageKey, limit: int) -> list[str]:
    """The ids of a page's first passages, in their order."""
    its = select(passages.c.id).where(passages.c.source == page[0], passages.c.document == page[1])
    return list(db.scalars(its.order_by(passages.c.position).limit(limit)))


def count(db: Connection, source: str) -> int:
    return db.scalar(select(func.count()).where(passages.c.source == source)) or 0


def exist(db: Connection, sources: Collection[str]) -> bool:
    return bool(db.scalar(select(passages.c.id).where(passages.c.source.in_(sources)).limit(1)))


def existing(db: Connection, ids: Collection[str]) -> set[str]:
    return set(db.scalars(select(passages.c.id).where(passages.c.id.in_(ids))))


def replace(
    db: Connection, source: str, ids: Sequence[str], cut: Sequence[Passage]
) -> list[Passage]:
    """Give these documents these passages. Return those that they had."""
    old = delete(passages).where(passages.c.source == source, passages.c.document.in_(ids))
    had = [_passage(row) for row in db.execute(old.returning(*_COLUMNS)).all()]
    rows = [
        {
            "id": passage.id,
            "source": source,
            "document": passage.document,
            "position": position,
            "text_hash": passage.text_hash,
            "title": passage.title,
            "headings": passage.headings,
            "anchor": passage.anchor,
            "text": passage.text,
            "labels": passage.labels,
            "language": passage.language,
        }
        for position, passage in enumerate(cut)
    ]
    if rows:
        db.execute(insert(passages), rows)
    return had


def _passage(row: Sequence[Any]) -> Passage:
    key, source, document, title, headings, anchor, text, labels, language = row
    return Passage(
        key, source, document, title, tuple(headings), anchor, text, tuple(labels or ()), language
    )


def _section_url(url: str, anchor: str) -> str:
    return f"{url}#{quote(anchor, safe='%=:,')}" if url and anchor and "#" not in url else url
