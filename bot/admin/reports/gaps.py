"""The report of gaps: what people ask and the wiki does not answer. It names nobody."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import Connection

from bot.admin.reports.grouping import Grouper
from bot.answer.wording import linked, literal
from bot.store import Store, answers, disclosure, gaps
from bot.store.answers import StoredAnswer
from ingest.registry import SourceRegistry
from knowledge.access import Audience
from knowledge.catalog import documents
from knowledge.catalog.documents import PageSummary
from knowledge.document import PageKey
from knowledge.errors import ModelError, NothingIndexedError
from knowledge.text import keywords

T = TypeVar("T")

SHOWN = 10
_WORDINGS = 3
_FRESHENING = 1.5  # Seconds. The background work does what is left.


@dataclass(frozen=True)
class Gap:
    """One gap as a report shows it: how many asked, in which words, and the nearest page."""

    people: int
    questions: list[str]
    reasons: list[str]
    nearest: PageSummary | None


@dataclass(frozen=True)
class GapReporter:
    """Lists the gaps, with only the words and the pages that their readers may see."""

    store: Store
    sources: SourceRegistry
    grouper: Grouper

    async def report(
        self, audience: Audience | None, count: int = SHOWN, *, only_public: bool = False
    ) -> list[Gap]:
        """The top gaps, with only such pages as this audience may read."""
        with suppress(ModelError, NothingIndexedError, TimeoutError):
            async with asyncio.timeout(_FRESHENING):
                await self.grouper.group(batches=1)
                await self.grouper.close_answered(count)
        return await self.store.read(_read, audience, count, only_public, self.sources.names)


def _read(
    db: Connection, audience: Audience | None, count: int, only_public: bool, sources: list[str]
) -> list[Gap]:
    found = []
    for gap in gaps.ranked(db, count, only_public=only_public):
        misses = gaps.misses(db, gap.id)
        if only_public:
            shown = [each for each in misses if each.privacy == "public"]
        else:
            shown = [each for each in misses if disclosure.may_show(db, each)]
        near = [page for each in shown for page in _nearest(each)] or _common(misses, _nearest)
        cards = documents.summaries(db, near, audience, sources)
        told = [
            each.id
            for each in shown
            if each.privacy != "private"  # A reason may quote the answer.
            and answers.may_see(db, each.rests_on | each.pages("lost"), audience, sources)
        ]
        words = ", ".join(_common(misses, lambda each: keywords.words(each.question)))
        unworded = f"(asked in private{f', with the words: {words}' if words else ''})"
        found.append(
            Gap(
                gap.people,
                list({each.wording: each.question for each in shown}.values())[:_WORDINGS]
                or [unworded],
                [] if only_public else gaps.reasons(db, told)[:_WORDINGS],
                next((cards[page] for page in near if page in cards), None),
            )
        )
    return found


def _nearest(miss: StoredAnswer) -> list[PageKey]:
    return [each.page for each in miss.used("cited", "closest", "nearest")[:1]]


def _common(misses: list[StoredAnswer], parts: Callable[[StoredAnswer], Iterable[T]]) -> list[T]:
    """What a crowd of these askers has in common. What only one of them said stays private."""
    askers: dict[T, set[str]] = {}
    for miss in misses:
        for part in parts(miss):
            askers.setdefault(part, set()).add(miss.person)
    return [part for part, people in askers.items() if len(people) >= disclosure.CROWD]


def describe(found: list[Gap]) -> str:
    """The gaps as Markdown."""
    lines = []
    for n, gap in enumerate(found, 1):
        first, *others = map(literal, gap.questions)
        lines.append(f"{n}. {first} ({gap.people:,} {'person' if gap.people == 1 else 'people'})")
        lines += [f"   - Also asked as {each}" for each in others]
        lines += [f"   - Not helpful, because {literal(each)}" for each in gap.reasons]
        if page := gap.nearest:
            owner = f"owner {literal(page.author)}" if page.author else "no known owner"
            lines.append(f"   - Nearest page: {linked(page.title, page.url)}, {owner}")
    return "\n".join(lines) or "No gaps."
