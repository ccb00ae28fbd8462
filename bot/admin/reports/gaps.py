"""The report of gaps: what people ask and the wiki does not answer. It names nobody."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection

from bot.admin.reports.grouping import Grouper
from bot.answer import plan
from bot.answer.wording import counted, linked, literal
from bot.store import Store, answers, disclosure, gaps
from bot.store.answers import StoredAnswer
from bot.store.gaps import RankedGap
from ingest.registry import SourceRegistry
from knowledge.access import Audience
from knowledge.catalog import documents
from knowledge.catalog.documents import PageSummary
from knowledge.document import VERIFIED, PageKey
from knowledge.errors import ModelError, NothingIndexedError, UsageError
from knowledge.text import keywords

T = TypeVar("T")

SHOWN = 10
_VERDICTS = {
    True: "A page probably answers this, and the bot missed it.",
    False: "No page seems to answer this.",
}
_HOW = "To close one: `gaps answer NUMBER`, `gaps assign NUMBER @PERSON` or `gaps dismiss NUMBER`."
_WORDINGS, _SUBJECT_WORDS = 3, 8
_FRESHENING = 1.5  # Seconds. The background work does what is left.


@dataclass(frozen=True)
class Gap:
    """One gap as a report shows it: how many asked, in which words, and the nearest page."""

    people: int
    questions: list[str]
    reasons: list[str]
    nearest: PageSummary | None
    id: int
    assignee: str | None
    is_in_the_wiki: bool | None
    """The nearest page probably answers it, and the bot missed that. None if that is not known."""
    is_voted_down: bool
    """It got a sure answer, and someone voted against that."""

    @property
    def verdict(self) -> str:
        """Both of those in words. It may be empty."""
        said = ["Its answer was voted down."] if self.is_voted_down else []
        if self.is_in_the_wiki is not None:
            said.append(_VERDICTS[self.is_in_the_wiki])
        return " ".join(said)


@dataclass(frozen=True)
class GapPage:
    """One page of the gaps. `footnote gaps --json` prints it."""

    gaps: list[Gap]
    page: int
    pages: int
    private_not_shown: int
    """Missed questions whose words no admin may see."""
    dismissed: bool
    total: int
    """The gaps on all pages together."""

    def described(self) -> str:
        lines = [describe(self.gaps)]
        if self.page < self.pages:
            turn = f"gaps {'dismissed ' if self.dismissed else ''}{self.page + 1}"
            lines.append(f"Page {self.page} of {self.pages}. `{turn}` shows the next.")
        if self.private_not_shown and not self.dismissed:
            lines.append(f"Not shown: {counted(self.private_not_shown, 'private question')}.")
        if self.gaps:
            lines.append("To take one up again: `gaps restore NUMBER`." if self.dismissed else _HOW)
        return "\n\n".join(lines)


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
        await self.freshen(count, _FRESHENING)
        ranked = await self.store.read(gaps.ranked, count, only_public=only_public)
        return await self.store.read(
            _read, ranked, audience, only_public, self.sources.with_verified
        )

    async def page(
        self, audience: Audience | None, number: int, *, dismissed: bool, is_patient: bool
    ) -> GapPage:
        """`is_patient` is for the shell, where no background work may be running."""
        await self.freshen(number * SHOWN, None if is_patient else _FRESHENING)
        found = await self.store.read(
            self.read_page, audience, number, dismissed=dismissed, size=SHOWN
        )
        if number > found.pages:
            raise UsageError(f"The gaps fill only {counted(found.pages, 'page')}.")
        return found

    def read_page(
        self,
        db: Connection,
        audience: Audience | None,
        number: int,
        *,
        dismissed: bool,
        own: str = "",
        size: int,
    ) -> GapPage:
        """That page of the gaps as they stand, or else the last. `own` is as in `disclosure`."""
        part = partial(gaps.ranked_and_counted, db, size, dismissed=dismissed, own=own)
        these, total = part((number - 1) * size)
        if number > 1 and not these:
            number = max(-(-part(0)[1] // size), 1)
            these, total = part((number - 1) * size)
        found = _read(db, these, audience, False, self.sources.with_verified, own)
        pages = max(-(-total // size), 1)
        return GapPage(found, number, pages, gaps.private_misses(db, own), dismissed, total)

    def read_one(self, db: Connection, audience: Audience, key: int, own: str) -> Gap | None:
        """None unless it is an open gap that the reports show."""
        this = gaps.one(db, key, own)
        return next(iter(_read(db, this, audience, False, self.sources.with_verified, own)), None)

    async def freshen(
        self, count: int, seconds: float | None, own: str = "", skip: int = 0
    ) -> None:
        """Group the newest misses, and look again at so many gaps after the top `skip`."""
        with suppress(ModelError, NothingIndexedError, TimeoutError):
            async with asyncio.timeout(seconds):
                await self.grouper.group(batches=1 if seconds else 5)
                await self.grouper.close_answered(count, own, skip)
                await self.grouper.find_likely_pages(count, own, skip)


def _read(
    db: Connection,
    ranked: list[RankedGap],
    audience: Audience | None,
    only_public: bool,
    sources: list[str],
    own: str = "",
) -> list[Gap]:
    found = []
    for gap in ranked:
        misses = gaps.misses(db, gap.id, own=own)
        if only_public:
            shown = [each for each in misses if each.privacy == "public"]
        else:
            shown = disclosure.shown_of(db, misses, own)
        near = [page for each in shown for page in _nearest(each)] or _common(misses, _nearest)
        # They were looked for with the gap's first question, whose words may be private.
        is_judged = gap.likely_pages is not None and shown[:1] == misses[:1]
        if any(source == VERIFIED for source, _ in near[:1]):  # That answer is what needs a look.
            is_judged = False
        if shown and not _can_be_judged(shown[0], gap):
            is_judged = False
        likely = [(source, key) for source, key in gap.likely_pages or () if is_judged]
        near = likely + near
        cards = documents.summaries(db, near, audience, sources)
        told = {each.id: each for each in shown if each.privacy != "private" or each.asker == own}
        reasons = [
            text
            for key, text in ([] if only_public else gaps.reasons(db, list(told)))
            for quotable in [told[key].rests_on | told[key].pages("lost")]
            if answers.may_see(db, quotable, audience, sources)  # A reason may quote the answer.
        ]
        worded = {
            each.wording: standalone(db, each, audience, sources, own)
            for each in {each.wording: each for each in shown}.values()
        }
        found.append(
            Gap(
                gap.people,
                list(worded.values())[:_WORDINGS] or [_unworded(misses)],
                reasons[:_WORDINGS],
                next((cards[page] for page in near if page in cards), None),
                gap.id,
                None if only_public else gap.assignee and gap.assignee.removeprefix("user:"),
                any(page in cards for page in likely) if is_judged else None,
                any(each.status == "answered" for each in shown),
            )
        )
    return found


def standalone(
    db: Connection, miss: StoredAnswer, audience: Audience | None, sources: Sequence[str], own: str
) -> str:
    """Its question, behind the subject that a follow-up took from its thread.

    Whoever shares a private question does not share the ones before it.
    """
    said = keywords.terms(f"{miss.question} much many long often get")
    subject = [e for e in keywords.words(miss.trace.query) if keywords.stem(e) not in said]
    is_open = miss.privacy == "public" or miss.asker == own
    if not (subject and is_open and plan.leans(miss.question)):
        return miss.question
    if not answers.may_see(db, miss.pages("context"), audience, sources):
        return miss.question
    return f"{' '.join([*dict.fromkeys(subject)][:_SUBJECT_WORDS]).capitalize()}: {miss.question}"


def _can_be_judged(miss: StoredAnswer, gap: RankedGap) -> bool:
    """A follow-up's query begins with the question before it, and finds that one's page.

    An answer that was voted down came from a page, so it is not true that no page seems to fit.
    """
    query = miss.trace.query
    is_joined = query != miss.question and query.endswith(miss.question)
    return not is_joined and bool(gap.likely_pages or miss.status != "answered")


def _unworded(misses: list[StoredAnswer]) -> str:
    words = ", ".join(_common(misses, lambda each: keywords.words(each.question)))
    return f"(asked in private{f', with the words: {words}' if words else ''})"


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
    for gap in found:
        first, *others = map(literal, gap.questions)
        people = f"{gap.people:,} {'person' if gap.people == 1 else 'people'}"
        lines.append(f"- **Gap {gap.id}:** {first} ({people})")
        lines += [f"  - Also asked as {each}" for each in others]
        lines += [f"  - Not helpful, because {literal(each)}" for each in gap.reasons]
        said = [gap.verdict] if gap.verdict else []
        if (page := gap.nearest) and page.source == VERIFIED:
            said.append(f"It got verified answer {page.id}. See `answers edit {page.id}`.")
        elif page:
            owner = f"owner {literal(page.author)}" if page.author else "no known owner"
            said.append(f"Nearest page: {linked(page.title, page.url)}, {owner}")
        lines += [f"  - {' '.join(said)}"] if said else []
        lines += [f"  - Assigned to {literal(gap.assignee)}"] if gap.assignee else []
    return "\n".join(lines) or "No gaps."
