"""Reply with no chat model: surely in quotes, or with a guess."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.answer import deciding, parts, rewrite, wording
from bot.answer.follow_up import ThreadSearch
from bot.answer.quotation import Quotation, length, render
from bot.answer.quote import MAX_CHARACTERS, guess, quote
from bot.answer.types import Citation, Written
from knowledge.models.chat import Message
from knowledge.query import Query, Retrieval

_FOUND_BY_THE_WHOLE = 4
_UNSURE = "I'm not sure that this answers it, but it is the nearest I found:"


@dataclass(frozen=True)
class Quoter:
    """For one question."""

    search: ThreadSearch

    async def reply(self, found: Retrieval) -> Written | None:
        """None if nothing is near."""
        is_plain = not (found.degraded or found.query.antecedent)
        two = parts.two_questions(found.query.text) if is_plain else None
        if two and (both := await self._to_both(*two, found)):
            return both
        if deciding.is_sure(self.search.settings, found):
            chosen = await self._quotes(found, MAX_CHARACTERS)
            return Written(render(chosen), _citations(chosen)) if chosen else None
        if not deciding.is_near(self.search.settings, found):
            return None
        chosen = guess(found.query.standalone, found.hits)
        text = f"{_UNSURE}\n\n{render(chosen, with_marks=False)}"
        return Written(text, _citations(chosen), is_sure=False) if chosen else None

    async def _to_both(self, first: str, second: str, whole: Retrieval) -> Written | None:
        """None if neither part has a sure answer."""
        chosen: list[Quotation] = []
        unanswered = []
        for query, found in zip(
            (first, second), await self._parts(first, second, whole), strict=True
        ):
            if not deciding.is_sure(self.search.settings, found):
                unanswered.append(query)
                continue
            room = MAX_CHARACTERS - length(chosen) if chosen else MAX_CHARACTERS * 3 // 5
            shown = {each.hit.passage.id for each in chosen}
            chosen += [q for q in await self._quotes(found, room) if q.hit.passage.id not in shown]
        if not chosen:
            return None
        notes = map(wording.unanswered, unanswered)
        return Written("\n\n".join([render(chosen), *notes]), _citations(chosen))

    async def _parts(self, first: str, second: str, whole: Retrieval) -> list[Retrieval]:
        """The second part is on the first's subject, unless the whole question found its page."""
        following = rewrite.without_model(second, [Message("user", first)])
        found = await self.search.run(following)
        pages = {hit.page for hit in whole.hits[:_FOUND_BY_THE_WHOLE]}
        if deciding.is_sure(self.search.settings, found) and found.hits[0].page not in pages:
            joined = replace(following, antecedent=first)
            found = await self.search.engine.run(joined, self.search.audience, self.search.sources)
        return [await self.search.run(Query(first)), found]

    async def _quotes(self, found: Retrieval, room: int) -> list[Quotation]:
        around = await self.search.engine.around(found.hits[0], self.search.audience)
        return quote(
            found.query.standalone, found.hits, around, deciding.scale_of(found.judge), room
        )


def _citations(quotations: Sequence[Quotation]) -> list[Citation]:
    return [Citation(n, each.hit, each.written) for n, each in enumerate(quotations, 1)]
