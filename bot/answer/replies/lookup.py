"""Find the pages that a request is about: by its link, its subject, or the question before it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from bot.answer import deciding
from bot.answer.intents import examples
from bot.answer.parts import Inquiry
from bot.answer.schemas import Intent
from bot.answer.types import Question
from knowledge.catalog import overview
from knowledge.document import Hit, PageKey
from knowledge.search.query import Query
from knowledge.search.snapshot import Snapshot
from knowledge.text import keywords

P = ParamSpec("P")
T = TypeVar("T")

_CONSIDERED = 10
_NAMED = 0.5  # The share of the subject's words above which a title names it.
_NEARLY_AS_GOOD = 0.1  # Of the best hit's relevance.


@dataclass(frozen=True)
class Lookup:
    """One request about pages, with the means to find them for its audience."""

    inquiry: Inquiry
    intent: Intent

    @property
    def question(self) -> Question:
        return self.inquiry.question

    @property
    def snapshot(self) -> Snapshot:
        return self.inquiry.searcher.snapshot

    @cached_property
    def subject(self) -> str:
        """The request's own. For "where is that page?", what was asked before."""
        said = [turn.text for turn in self.question.history if turn.role == "user"]
        subjects = (examples.subject_of(each, self.intent) for each in (*said, self.question.text))
        return next(filter(None, reversed(list(subjects))), "")

    @property
    def addresses(self) -> list[str]:
        return examples.addresses(self.question.text)

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self.snapshot.catalog.read(query, *args, **kwargs)

    async def whole(self, page: PageKey) -> list[Hit]:
        """The page's passages. Empty if the audience may not read it."""
        return await self.read(self.snapshot.page, page)

    async def pages(self) -> list[Hit]:
        """The best passage of each page that is on the subject, those named after it first."""
        if not self.subject:
            return []
        found = await self.inquiry.searcher.find(Query(self.subject))
        subject, settings = found.query.text, self.inquiry.parts.settings
        is_near, is_sure = deciding.is_near(found, settings), deciding.is_sure(found, settings)

        def is_on_it(hit: Hit) -> bool:
            is_good = is_near and hit.relevance >= _NEARLY_AS_GOOD * found.hits[0].relevance
            return is_good and (is_sure or hit.share_of(subject) > _NAMED)

        best = found.pages[:_CONSIDERED]
        named = [hit for hit in best if naming(subject, hit)[0] > _NAMED]
        named.sort(key=lambda hit: naming(subject, hit), reverse=True)
        return named + [hit for hit in best if hit not in named and is_on_it(hit)]

    async def one_page(self) -> list[Hit]:
        """The passages of the page that it links to, or else of the best page on its subject."""
        if self.addresses:
            keys = await self.read(overview.at_addresses, self.addresses[:1], self.snapshot.sources)
        else:
            # A list of links may hold a wrong one. This is about the one page that was named.
            found = await self.pages()
            words = [each.text for each in self.snapshot.steering.glossary.wordings(self.subject)]
            keys = [
                h.page
                for h in found
                if any(naming(e, h)[0] > _NAMED or h.share_of(e) == 1 for e in words)
            ]
        for key in keys:
            if hits := await self.whole(key):
                return hits
        return []


def naming(subject: str, hit: Hit) -> tuple[float, float]:
    """How much of the subject the page's title holds, and how much of the title that is."""
    title = hit.passage.title
    return keywords.coverage(subject, title), keywords.coverage(title, subject)
