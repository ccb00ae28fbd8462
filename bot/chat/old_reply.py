"""Withdraw or update one reply whose pages have changed."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.answer import wording
from bot.answer.log import AnswerLog, Asked, to_stored
from bot.answer.service import Answerer
from bot.answer.types import Answer, Question
from bot.chat import audience, buttons, history
from bot.chat.messages import ChatQuestion
from bot.chat.platform import Place, Platform, Reply
from bot.people import People
from bot.store import Store, controls, tallies
from bot.store.answers import StoredAnswer, Use
from bot.store.corrections import Correction
from bot.store.replies import SentReply
from knowledge.access import STRANGER, Audience
from knowledge.document import PageKey
from knowledge.errors import ChatError, ModelError

_PATIENCE = 2  # Attempts on which a failed lookup or a fallback is put down to chance.
ATTEMPTS = {False: 10, True: 30}  # By urgency. The last ones are an hour apart.
_UNAVAILABLE = (
    "I've withdrawn this answer, because a page that it used is no longer available here."
)
_UNCHECKED = "I've withdrawn this answer, because its page has changed. Please ask again."


@dataclass
class OldReply:
    """One reply that stands in a chat, with whoever can see it now."""

    store: Store
    log: AnswerLog
    people: People
    answerer: Answerer
    platform: Platform
    stored: StoredAnswer
    sent: SentReply
    readers: Audience
    announces_edits: bool
    edits: int = 0

    async def mend(self, correction: Correction) -> bool:
        """Bring the reply in step with its pages.

        Return True if its question still has to be asked again, which must wait for its turn.
        """
        stored = self.stored
        is_hidden = stored.text and not await self._may_see(stored.rests_on)
        # A stranger who was not there before may only mean that the platform did not answer.
        is_unsure = STRANGER in self.readers and STRANGER not in stored.readers
        patience = _PATIENCE if correction.is_urgent else ATTEMPTS[False] - 1
        if stored.is_purged or (is_hidden and not (is_unsure and correction.attempts < patience)):
            await self._withdraw(_UNAVAILABLE)
            return not stored.review and stored.shows_passages
        if is_unsure and (is_hidden or not stored.text):
            raise ChatError("Its readers could not be established.")
        is_back = stored.pages("lost") and await self._may_see(stored.pages("lost"))
        # A count is out of date as soon as the table has a new row, anywhere on its page.
        may_stand = not is_back and not (stored.trace.is_worked_out and stored.text)
        if may_stand and (
            not stored.shows_passages or await self.log.restore(stored, self.readers)
        ):
            return False
        if stored.review or not self._is_repeatable:
            await self._withdraw(_UNCHECKED)
        elif correction.is_urgent:
            return True
        else:
            await self._ask_again(is_patient=correction.attempts < _PATIENCE)
        return False

    @property
    def _is_repeatable(self) -> bool:
        """False if it was searched for with the words of a file, which were not kept."""
        message, recorded = self.sent.message, self.stored.trace.is_repeatable
        has_files = isinstance(message, ChatQuestion) and message.has_files
        return not has_files if recorded is None else recorded

    async def _may_see(self, pages: set[PageKey]) -> bool:
        return await self.log.may_see(pages, self.readers)

    async def _withdraw(self, why: str) -> None:
        stored = self.stored
        if not stored.shows_passages:  # It showed no more than the page's title.
            why = "I found no answer to this in the pages that are available here."
        if stored.text or (stored.is_purged and not stored.is_withdrawn):
            await self._edit(Reply(why, note=f"Withdrawn on {wording.date(time.time())}."))
        uses = [
            replace(each, role="lost") if each.role == "cited" else each for each in stored.uses
        ]
        withdrawn = replace(stored, text="", uses=uses, is_purged=False, is_withdrawn=True)
        await self.log.correct(replace(withdrawn, revised_at=time.time()))

    async def _ask_again(self, *, is_patient: bool) -> None:
        stored = self.stored
        await self.store.write(tallies.add, "corrections", 1)
        asked = await self._asked()
        answer = await self.answerer.answer(asked.question, await self.answerer.gates())
        failed = {*answer.degraded} - {"budget", "learning", "verify"}
        if answer.status == "error" or (is_patient and failed):
            raise ModelError("A model or a store failed while it was asked again.")
        if answer.sensitive_subject:
            return await self._withdraw(_UNCHECKED)
        cited = {each.hit.page for each in answer.quoted}
        is_as_before = cited and cited <= stored.pages("lost")
        if not (stored.text or is_as_before or self.answerer.is_sure(answer)):
            return  # It stays withdrawn, and the next best page does not stand in.
        answer = replace(answer, id=stored.id)
        revised = replace(to_stored(asked, answer), revised_at=stored.revised_at)
        revised = replace(revised, trace=replace(revised.trace, author=stored.trace.author))
        # Voters' reasons may still quote these.
        lost = (stored.rests_on | stored.pages("lost")) - revised.rests_on
        revised.uses.extend(Use("lost", "", *page) for page in lost)
        if answer.text != stored.text or revised.pages("cited") != stored.pages("cited"):
            await self._show(answer)
            revised = replace(revised, revised_at=time.time())
        await self.log.correct(revised)

    async def _asked(self) -> Asked:
        message, at = self.sent.message, self.sent.received_at
        thread = await self.platform.said_before(message) if message.in_channel else []
        sources = self.answerer.context_sources
        before = await history.recall(self.store, message, at, thread, self.readers, sources)
        channel = await self.store.read(controls.channel, message.channel)
        only = tuple(channel.sources) if channel.sources and message.in_channel else None
        asker = await audience.sender(self.people, self.platform, message)
        question = Question(
            self.stored.question,
            before.turns,
            self.readers,
            self.sent.in_channel,
            only,
            bool(self.stored.trace.steps),
            intent="question" if self.stored.intent in ("question", "command") else None,
            situation=await audience.situation(
                self.people, self.platform, message, asker, in_channel=self.sent.in_channel
            ),
        )
        others = {*before.speakers} - {message.asker}
        return Asked(question, self.stored.asker, context=before.pages, speakers=others)

    async def _show(self, answer: Answer) -> None:
        reply = buttons.reply_for(
            answer,
            is_sure=self.answerer.is_sure(answer),
            is_private=self.stored.privacy == "private",
            note=f"Updated on {wording.date(time.time())}, because the wiki changed.",
        )
        await self._edit(reply)
        if self.announces_edits:
            with suppress(ChatError):
                notice = Reply("The wiki has changed, so I've updated my answer above.")
                await self.platform.post(Place.of(self.sent), notice)

    async def _edit(self, reply: Reply) -> None:
        self.edits += 1
        await self.platform.replace(Place.of(self.sent), self.sent.reply_id, reply)
