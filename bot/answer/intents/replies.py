"""The reply to each intent. Where one gives None, the message is answered as a question."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.answer import deciding, wording
from bot.answer.intents import abilities, contacts, pages
from bot.answer.intents.contacts import Experts
from bot.answer.intents.lookup import Lookup
from bot.answer.quote.quotation import render
from bot.answer.quote.selection import guess
from bot.answer.types import Citation, Written
from bot.answer.write.pack import MAX_PASSAGES
from knowledge.search import ranking
from knowledge.search.query import Query, Retrieval

CHATTER = "I'm here. Ask me anything that the company's pages might answer."
_TO_REMEMBER = (
    "To keep an answer, an expert tells me so in Slack or Teams, or runs "
    '`footnote answers add "QUESTION" "ANSWER" --by EMAIL`.'
)
_MOST_OF_THE_WORDS = 0.5
_NEXT_BEST = "Sorry about that. This is the next best that I found:"
_NOTHING_ELSE = "Sorry about that. I found nothing else on it."


@dataclass(frozen=True)
class Requests:
    """Replies to one message that is no plain question."""

    lookup: Lookup
    experts: Experts
    write: Callable[[Retrieval], Awaitable[Written | None]]
    """Has the chat model write from these hits. None if there is no model that may."""
    summarise_thread: Callable[[], Awaitable[Written]]
    command_like: Callable[[], Awaitable[str]]

    async def reply(self) -> Written | None:
        lookup = self.lookup
        match lookup.intent:
            case "links":
                return await pages.where(lookup)
            case "summary":
                return await self._summary()
            case "changes":
                return await pages.changes(lookup)
            case "contact":
                return await contacts.whom_to_ask(lookup, self.experts)
            case "abilities":
                return await abilities.describe(lookup)
            case "thread_summary":
                return await self.summarise_thread()
            case "wrong":
                return await self._next_best()
            case "person":
                return _no_answer(self._whom_to_ask or "Nobody is named for me to turn to.")
            case "remember":
                return _no_answer(_TO_REMEMBER)
            case "command":
                return _no_answer(wording.meant_command(await self.command_like() or "help"))
            case "chatter":
                return _no_answer(CHATTER)
        return None

    async def _summary(self) -> Written | None:
        if not (hits := await self.lookup.one_page()):
            return pages.NO_SUCH_PAGE if self.lookup.addresses else None
        # The opening of each section goes first, spread over the page if there are many.
        openings = list({hit.passage.anchor: hit for hit in reversed(hits)}.values())[::-1]
        spread = openings[:: -(-len(openings) // MAX_PASSAGES)]
        asked = Query(f"Summarise the page “{hits[0].passage.title}”.")
        written = await self.write(Retrieval(asked, spread, confidence=1.0))
        return written if written and written.citations else pages.outline(hits)

    async def _next_best(self) -> Written:
        """What comes after the passages that the last reply showed."""
        question, search = self.lookup.question, self.lookup.search
        asked = [turn.text for turn in question.history if turn.role == "user"]
        if not asked:
            return _no_answer(f"I haven't answered anything here yet. {self._whom_to_ask}")
        found = await search.run(Query(asked[-1]))
        shown = question.rejected or {hit.passage.id for hit in found.hits[:1]}
        least, words = deciding.scale_of(found.reranker).filler, found.query.standalone
        rest = [
            hit
            for hit in found.hits
            if hit.passage.id not in shown
            and (hit.relevance >= least or ranking.share_of(words, hit) >= _MOST_OF_THE_WORDS)
        ]
        is_near = deciding.is_near(search.settings, found)
        if not (chosen := guess(words, rest[:1]) if rest and is_near else []):
            return _no_answer(f"{_NOTHING_ELSE} {self._whom_to_ask}")
        text = f"{_NEXT_BEST}\n\n{render(chosen, with_marks=False)}\n\n{self._whom_to_ask}"
        return Written(text.strip(), [Citation(1, chosen[0].hit, chosen[0].written)], is_sure=False)

    @property
    def _whom_to_ask(self) -> str:
        contact = self.lookup.search.settings.help_contact.rstrip(".")
        named = (
            each for source in self.lookup.scope.sources for each in self.experts.get(source, ())
        )
        experts = ", ".join(wording.literal(e.removeprefix("user:")) for e in dict.fromkeys(named))
        return f"You can ask {contact or experts}." if contact or experts else ""


def _no_answer(text: str) -> Written:
    return Written(text.strip(), [], is_sure=False)
