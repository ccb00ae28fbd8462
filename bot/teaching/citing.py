"""Find the pages that an answer's text links to or quotes."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from bot.answer import links
from bot.answer.intents.examples import addresses
from knowledge import access
from knowledge.access import COLLEAGUE
from knowledge.catalog import documents, overview, rules
from knowledge.catalog.cited_pages import CitedPage
from knowledge.document import Hit, PageKey
from knowledge.errors import NothingIndexedError
from knowledge.search.engine import Search
from knowledge.search.scope import Steering
from knowledge.text import keywords
from knowledge.text.markup import plain

_RUN = 8  # Words in a row. Fewer are shared by chance.
_WORD = re.compile(rf"[{keywords.UNSPACED}]{{1,2}}|\w+")


async def pages_in(
    text: str,
    search: Search,
    sources: Sequence[str],
    origins: Collection[PageKey],
    *,
    is_rewritten: bool,
) -> list[CitedPage]:
    """The text's pages, whoever may read them.

    `origins` are the pages that it was made from. Once it `is_rewritten`, only the restricted ones
    among them count whatever it says, since it may say the same in other words.
    """
    hits = await _sharing_words(text, search, sources)

    def read(db: Connection) -> list[CitedPage]:
        linked = overview.at_addresses(db, _links_in(text), sources)
        every = {*linked, *origins, *(hit.page for hit in hits)}
        stored = documents.summaries(db, every, None, sources)
        ruled = {page: rules.standing(db, *page).rule for page in stored}
        is_open = {page: access.allows(rule, (COLLEAGUE,)) for page, rule in ruled.items()}
        quoted = {
            page for page in origins if page in ruled and not (is_open[page] and is_rewritten)
        }
        # Words that stand on an open page too are not taken from a restricted one.
        left = _runs(text)
        for hit in sorted(hits, key=lambda hit: not is_open.get(hit.page)):
            if hit.page in ruled and left & (own := _runs(hit.passage.text)):
                quoted.add(hit.page)
                left -= own
        cited = quoted | {page for page in linked if page in ruled}
        return [
            CitedPage(page, page in quoted or page in origins, rule=ruled[page])
            for page in sorted(cited)
        ]

    return await search.base.catalog.read(read)


async def _sharing_words(text: str, search: Search, sources: Sequence[str]) -> list[Hit]:
    """By keywords, so that no model is sent a text that may have to stay inside."""
    if not _runs(text):
        return []
    try:
        retriever = await search.retriever((COLLEAGUE,), sources)
    except NothingIndexedError:
        return []
    every_rule = frozenset(await retriever.scope.catalog.read(rules.by_id))
    scope = replace(retriever.scope, rule_ids=every_rule, steering=Steering())  # Retired pages too.
    retriever = replace(retriever, scope=scope, by_keywords_alone=True)
    return await retriever.hits(await retriever.probe([(plain(text), 1.0)]))


def moved(db: Connection, gone: PageKey) -> list[PageKey]:
    """A file that moves is removed and added. So this is the one other of its name, if any."""
    source, name = gone[0], gone[1].rpartition("/")[2]
    same = documents.ids_of_files_named(db, source, name)
    return [(source, key) for key in same] if len(same) == 1 else []


def _links_in(text: str) -> set[str]:
    """Also as they would be with a scheme, and without a query."""
    whole = {*addresses(text), *(f"https://{each}" for each in links.addresses(text))}
    return whole | {each.partition("?")[0] for each in whole}


def _runs(markdown: str) -> set[tuple[str, ...]]:
    words = _WORD.findall(keywords.fold(plain(markdown)))
    return {tuple(words[at : at + _RUN]) for at in range(len(words) - _RUN + 1)}
