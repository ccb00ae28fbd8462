"""The four lists of faults, for one reader. Those that have touched the most replies go first."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Literal, NamedTuple, get_args
from urllib.parse import unquote, urlsplit

from sqlalchemy import Connection

from bot.answer.excerpts import excerpts
from bot.answer.wording import ago, date
from bot.answer.write.claims import words_of
from bot.settings import Settings
from bot.store import findings, usage
from bot.store.findings import Pair
from knowledge.access import Audience
from knowledge.catalog import batches, documents, passages, retirements, rules
from knowledge.catalog.documents import PageSummary
from knowledge.document import Hit, PageKey, digest
from knowledge.text import graph

Kind = Literal["conflicts", "stale", "duplicates", "broken_links"]
KINDS: tuple[Kind, ...] = get_args(Kind)

_COPIED = 0.6  # The share of the shorter page's passages that a duplicate has.
_TO_A_FILE = re.compile(r"\.(?:md|markdown|rst)$", re.I)
_TO_NO_PAGE = re.compile(r"\.(?!html?$)\w{1,5}$|[{}]", re.I)
_LONGEST_QUOTE = 500


@dataclass(frozen=True)
class Finding:
    """One fault, on one page or between two."""

    kind: Kind
    key: str
    """It changes with the fault, so that a dismissal does not hide a new one."""
    pages: Sequence[PageSummary]
    details: Sequence[str]
    """In plain text: each page's statement, or the broken addresses, or what is wrong."""
    replies: int
    """How many sure replies cited its pages."""


class _Fault(NamedTuple):
    kind: Kind
    pages: Sequence[PageKey]
    details: Sequence[str]
    weight: float
    """Orders those that have touched equally many replies."""
    stamp: object = ""
    """What makes it the same fault as before, if its details do not."""


def read(
    db: Connection, settings: Settings, sources: Sequence[str], audience: Audience | None
) -> list[Finding]:
    """With None for the audience, as in the shell, every page may be read."""
    cited, stored = usage.citations(db, 0), {name: findings.pages(db, name) for name in sources}
    pairs, every_rule, hits = findings.pairs(db), rules.by_id(db), dict[str, Hit]()
    for some in batches(list({key for pair in pairs for key in pair[:2]})):
        hits |= passages.readable(db, some, every_rule, sources)
    pairs = [each for each in pairs if each.one in hits and each.other in hits]
    faults = [
        *_conflicts([each for each in pairs if each.kind == "conflict"], hits),
        *_duplicates(db, [each for each in pairs if each.kind == "copy"], hits),
        *_stale(stored, cited, settings.wiki_check.stale_after),
        *_broken_links(stored),
    ]
    wanted = {page for each in faults for page in each.pages} - retirements.load(db).keys()
    readable, dismissed = documents.summaries(db, wanted, audience, sources), findings.dismissed(db)
    found = {}
    for fault in sorted(faults, key=lambda each: (-each.weight, [*each.pages])):
        key = digest(fault.kind, sorted(fault.pages), fault.stamp or sorted(fault.details))[:8]
        if key not in dismissed and all(page in readable for page in fault.pages):
            pages, replies = [readable[e] for e in fault.pages], sum(cited[e] for e in fault.pages)
            found[key] = Finding(fault.kind, key, pages, fault.details, replies)
    return sorted(found.values(), key=lambda each: -each.replies)


def _conflicts(pairs: Sequence[Pair], hits: Mapping[str, Hit]) -> Iterator[_Fault]:
    for pair in pairs:
        sides = (hits[pair.one], pair.one_excerpt), (hits[pair.other], pair.other_excerpt)
        said = [words_of(e.text) for hit, n in sides for e in excerpts(hit.passage.text)[n : n + 1]]
        if len(said) == 2 and not any(hit.is_deprecated for hit, _ in sides):
            weight = pair.likeness - 2  # A conflict is a guess, so it follows what is certain.
            yield _Fault("conflicts", [hit.page for hit, _ in sides], said, weight)


def _duplicates(db: Connection, pairs: Sequence[Pair], hits: Mapping[str, Hit]) -> Iterator[_Fault]:
    copied = defaultdict[tuple[PageKey, ...], set[str]](set)
    for pair in pairs:
        copied[tuple(sorted(hits[key].page for key in pair[:2]))].update(pair[:2])
    for pages, ids in copied.items():
        sizes = (passages.ids_of(db, page, 10**6) for page in pages)
        if (share := max(len(ids.intersection(own)) / len(own) for own in sizes)) >= _COPIED:
            said = f"{share:.0%} of one page stands on the other too."
            yield _Fault("duplicates", pages, [said], share, stamp="copy")


def _stale(
    stored: Mapping[str, Sequence[Any]], cited: Mapping[PageKey, int], stale_after: float
) -> Iterator[_Fault]:
    """A page that nobody reads and that names no review date may be as old as it likes."""
    now = time.time()
    for source, row in ((source, row) for source, rows in stored.items() for row in rows):
        if row.review_at and row.review_at < now and not row.is_deprecated:
            said, since = f"Its review was due on {date(row.review_at)}.", row.review_at
        elif (
            not row.review_at
            and cited[source, row.id]
            and (row.updated_at or now) < now - stale_after
        ):
            said, since = f"It was last edited {ago(row.updated_at)}.", row.updated_at
        else:
            continue
        yield _Fault("stale", [(source, row.id)], [said], min((now - since) / 1e9, 0.5), since)


def _broken_links(stored: Mapping[str, Sequence[Any]]) -> Iterator[_Fault]:
    """Only links that stay within the addresses of the page's own source are judged.

    A site generator moves pages into folders of their own, and makes a page for a folder. So a link
    that names no file is broken only if its last part is in no address of any page.
    """
    known = {graph.address("", row.url) or "" for rows in stored.values() for row in rows}
    others = (each for rows in stored.values() for row in rows for each in row.addresses or ())
    every = known.union(graph.address("", each) or "" for each in others)
    parts = {part.lstrip("_") for each in every for part in each.rstrip("?").split("/")}

    def is_broken(link: str, is_exact: bool) -> bool:
        path, address = urlsplit(link).path, graph.address("", link) or ""
        if is_exact and _TO_A_FILE.search(path):
            return address not in known
        name = unquote(_TO_A_FILE.sub("", path))
        return not (_TO_NO_PAGE.search(name) or _last_part(address) in parts)

    for source, rows in stored.items():
        folders = zip(*(row.url.split("/")[:-1] for row in rows), strict=False)
        home = "".join(f"{each[0]}/" for each in takewhile(lambda e: len({*e}) == 1, folders))
        for row in rows if len(home) > 1 else ():
            # In a folder with no address of its own, a link from the site's root is a `file:` one.
            inside = (
                link.removeprefix(home).removeprefix("file://")
                for link in row.links
                if link.startswith((home, "file:")) and is_broken(link, link.startswith(home))
            )
            if broken := [unquote(each)[:_LONGEST_QUOTE] for each in inside]:
                yield _Fault("broken_links", [(source, row.id)], broken, 0.6)


def _last_part(address: str) -> str:
    return address.rstrip("?").rpartition("/")[2].lstrip("_")  # As Jekyll names its folders.
