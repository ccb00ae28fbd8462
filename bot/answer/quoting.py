"""Reply with no chat model: surely in quotes, or with a guess."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.answer import deciding, follow_up, parts, rewrite, wording
from bot.answer.quotation import Quotation, length, render
from bot.answer.quote import MAX_CHARACTERS, guess, quote
from bot.answer.settings import AnswerSettings
from bot.answer.types import Citation
from knowledge.access import Audience
from knowledge.models.chat import Message
from knowledge.query import Query, Retrieval
from knowledge.search import Search

_UNSURE = "I'm not sure that this answers it, but it is the nearest I found:"


@dataclass(frozen=True)
class Quoted:
    text: str
    citations: list[Citation]
    is_sure: bool


@dataclass(frozen=True)
class Quoter:
    """For one question."""

    search: Search
    settings: AnswerSettings
    audience: Audience
    sources: Sequence[str]

    async def reply(self, found: Retrieval) -> Quoted | None:
        """None if nothing is near."""
        is_plain = not (found.degraded or found.query.antecedent)
        two = parts.two_questions(found.query.text) if is_plain else None
        if two and (both := await self._to_both(*two)):
            return both
        if deciding.is_sure(self.settings, found):
            chosen = await self._quotes(found, MAX_CHARACTERS)
            return Quoted(render(chosen), _citations(chosen), is_sure=True) if chosen else None
        if not deciding.is_near(self.settings, found):
            return None
        chosen = guess(found.query.standalone, found.hits)
        text = f"{_UNSURE}\n\n{render(chosen, with_marks=False)}"
        return Quoted(text, _citations(chosen), is_sure=False) if chosen else None

    async def _to_both(self, first: str, second: str) -> Quoted | None:
        """None if neither part has a sure answer."""
        chosen: list[Quotation] = []
        unanswered = []
        following = rewrite.without_model(second, [Message("user", first)])
        for query in (Query(first), following):
            found = await follow_up.search(
                self.search, self.settings, query, self.audience, self.sources
            )
            if not deciding.is_sure(self.settings, found):
                unanswered.append(query.text)
                continue
            room = MAX_CHARACTERS - length(chosen) if chosen else MAX_CHARACTERS * 3 // 5
            shown = {each.hit.passage.id for each in chosen}
            chosen += [q for q in await self._quotes(found, room) if q.hit.passage.id not in shown]
        if not chosen:
            return None
        notes = (f"I found no sure answer to {wording.literal(each)}" for each in unanswered)
        return Quoted("\n\n".join([render(chosen), *notes]), _citations(chosen), is_sure=True)

    async def _quotes(self, found: Retrieval, room: int) -> list[Quotation]:
        around = await self.search.around(found.hits[0], self.audience)
        return quote(
            found.query.standalone, found.hits, around, deciding.scale_of(found.judge), room
        )


def _citations(quotations: Sequence[Quotation]) -> list[Citation]:
    return [Citation(n, each.hit, each.written) for n, each in enumerate(quotations, 1)]
