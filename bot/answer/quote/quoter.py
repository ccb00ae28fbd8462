"""Reply with no chat model: surely in quotes, or with a guess."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.answer import deciding, rewrite, wording
from bot.answer.follow_up import ThreadSearch
from bot.answer.quote import parts
from bot.answer.quote.quotation import Quotation, length, render
from bot.answer.quote.selection import MAX_CHARACTERS, guess, quote
from bot.answer.types import Citation, Written
from knowledge.models.chat import Message
from knowledge.search.query import Query, Retrieval

_FOUND_BY_THE_WHOLE = 6
_MORE_THAN_ITS_SHARE = 1.2  # Of the room. What an earlier part leaves goes to the later ones.
_UNSURE = "I'm not sure that this answers it, but it is the nearest I found:"


@dataclass(frozen=True)
class Quoter:
    """Answers one question by quoting the pages."""

    search: ThreadSearch

    async def reply(self, found: Retrieval) -> Written | None:
        """A sure or an unsure reply, in quotes. None if nothing comes near."""
        is_plain = not (found.degraded or found.query.antecedent)
        several = parts.questions(found.query.text) if is_plain else []
        if several and (written := await self._to_each(several, found)):
            return written
        if deciding.is_sure(self.search.settings, found):
            chosen = await self._quotes(found, MAX_CHARACTERS)
            return Written(render(chosen), _citations(chosen)) if chosen else None
        if not deciding.is_near(self.search.settings, found):
            return None
        chosen = guess(found.query.standalone, found.hits)
        text = f"{_UNSURE}\n\n{render(chosen, with_marks=False)}"
        return Written(text, _citations(chosen), is_sure=False) if chosen else None

    async def _to_each(self, questions: Sequence[str], whole: Retrieval) -> Written | None:
        """Answer several questions one by one. None if none has a sure answer."""
        chosen: list[Quotation] = []
        unanswered = []
        for n, question in enumerate(questions):
            if n:
                found = await self._later_part(question, questions[0], whole)
            else:
                found = await self.search.run(Query(question))
            if not deciding.is_sure(self.search.settings, found):
                unanswered.append(question)
                continue
            left = MAX_CHARACTERS - length(chosen)
            room = min(left, int(left * _MORE_THAN_ITS_SHARE / (len(questions) - n)))
            shown = {each.hit.passage.id for each in chosen}
            chosen += [q for q in await self._quotes(found, room) if q.hit.passage.id not in shown]
        if not chosen:
            return None
        notes = map(wording.unanswered, unanswered)
        return Written("\n\n".join([render(chosen), *notes]), _citations(chosen))

    async def _later_part(self, question: str, first: str, whole: Retrieval) -> Retrieval:
        """It is on the first part's subject, unless the whole message found its page too."""
        query = rewrite.without_model(question, [Message("user", first)])
        found = await self.search.run(query)
        pages = {hit.page for hit in whole.hits[:_FOUND_BY_THE_WHOLE]}
        if not deciding.is_sure(self.search.settings, found) or found.hits[0].page in pages:
            return found
        joined = replace(query, antecedent=first)
        return await self.search.engine.run(joined, self.search.audience, self.search.sources)

    async def _quotes(self, found: Retrieval, room: int) -> list[Quotation]:
        around = await self.search.engine.around(found.hits[0], self.search.audience)
        return quote(
            found.query.standalone, found.hits, around, deciding.scale_of(found.reranker), room
        )


def _citations(quotations: Sequence[Quotation]) -> list[Citation]:
    return [Citation(n, each.hit, each.written) for n, each in enumerate(quotations, 1)]
