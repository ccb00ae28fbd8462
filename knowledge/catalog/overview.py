"""Find pages without a search: by their address, or as samples of a source."""

import re
from collections.abc import Collection
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from sqlalchemy import Connection, func, select

from knowledge.catalog import documents as stored
from knowledge.catalog.tables import documents
from knowledge.document import PageKey

_PAGE_ID = re.compile(r"(?:/pages/|pageid=)(\d+)|([0-9a-f]{32})$")  # In Confluence and Notion.


def at_addresses(
    db: Connection, addresses: Collection[str], sources: Collection[str]
) -> list[PageKey]:
    """The pages that these links open. The caller checks who may read them."""
    wanted = {key for each in addresses for key in _keys(each)}
    if not wanted:
        return []
    names = stored.names(db, list(sources))
    return [(source, key) for source, key, _, url in names if url and wanted & _keys(url)]


def counts(db: Connection, rule_ids: Collection[str], sources: Collection[str]) -> dict[str, int]:
    """By source, how many pages it has under these rules. Sources with none are left out."""
    columns = documents.c.source, documents.c.rule_id
    found: dict[str, int] = {}
    for source, rule_id, count in db.execute(select(*columns, func.count()).group_by(*columns)):
        if source in sources and rule_id in rule_ids:
            found[source] = found.get(source, 0) + count
    return dict(sorted(found.items()))


def newest(db: Connection, rule_ids: Collection[str], source: str, count: int) -> list[PageKey]:
    """A source's pages that were updated last, among those under these rules."""
    its = select(*documents.c["id", "rule_id"]).where(documents.c.source == source)
    rows = db.execute(its.order_by(func.coalesce(documents.c.updated_at, 0).desc(), documents.c.id))
    return [(source, row.id) for row in rows if row.rule_id in rule_ids][:count]


@lru_cache(50_000)
def _keys(address: str) -> set[tuple[str, str]]:
    """What stays the same in the many addresses of one page."""
    try:
        parts = urlsplit(unquote(address).lower())
    except ValueError:
        return set()
    host, path = parts.netloc.removeprefix("www."), parts.path.rstrip("/")
    query = "&".join(each for each in parts.query.split("&") if not each.startswith("utm_"))
    page_id = _PAGE_ID.search(path) or _PAGE_ID.search(query)
    keys = {(host, f"{path.removesuffix('/index.html')}?{query}")}
    return keys | {(host, page_id[1] or page_id[2])} if page_id else keys
