"""Answer one question in the right place, for the right audience, and record that."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import structlog
from sqlalchemy import Connection

from bot.answer.log import Asked, to_stored
from bot.answer.parts import Watcher
from bot.answer.schemas import Intent
from bot.answer.service import Answerer, Gates
from bot.answer.types import Answer, Question
from bot.chat import audience, buttons, history, intent
from bot.chat.actions.review import Reviews
from bot.chat.context import ReplyContext
from bot.chat.delivery import Delivery
from bot.chat.messages import ChatQuestion, Notice, is_overheard
from bot.chat.platform import Place, Reply, Said
from bot.chat.remarks import Rejection
from bot.people import People, Viewer
from bot.store import answers, erasure, exchanges, inbox, replies
from bot.store.answers import Privacy, StoredAnswer
from bot.store.controls import Channel
from knowledge.access import Audience
from knowledge.errors import FootnoteError
from knowledge.search.situation import Situation

log = structlog.get_logger()

_ANSWERED_PRIVATELY = "I've answered by direct message, since guests may read this channel."
_UNCHECKED = "I've answered by direct message, since I couldn't check who may read this channel."
_FOR_YOU_ALONE = "This uses pages that you may read and that channel may not."
_ONLY_YOUR_TEXT = "I can't read images or attached files. I used only your text."
_FROM_YOUR_FILE = "I searched for the words in your file, and kept no copy of it."
_WHOLE_THREAD = 200  # Turns.
_ONLY_A_FILE = "(a file)"
_UNIDENTIFIED = "I couldn't confirm who you are, so I searched only what guests may read."


@dataclass(frozen=True)
class Answering:
    """The work on one question: from choosing its place to storing what was said."""

    answerer: Answerer
    people: People
    reviews: Reviews
    context: ReplyContext
    asker: Viewer
    channel: Channel
    gates: Gates
    in_files: str = ""
    """The words to search for from the question's files. They are never stored."""
    meant: Intent = "question"
    rejection: Rejection | None = None

    async def answer(
        self, text: str, thread: list[Said] | None
    ) -> Callable[[], Awaitable[None]] | None:
        """Reply. Return what is left to do once the sign of work is gone, if anything."""
        context, platform, message = self.context, self.context.platform, self.context.message
        if not message.in_channel:
            await self._privately(await self._asked(text, [], None, "private"), context.here)
            return None
        thread = await platform.said_before(message) if thread is None else thread
        room = await platform.room(message)
        ask = partial(self._asked, text, thread, privacy="public" if room.is_public else "private")
        readers = await audience.of_room(self.people, self.asker, room, message.channel)
        if is_overheard(message):
            await self._unprompted(await ask(None if self.channel.private else readers))
            return None
        if self.channel.private:
            await self._privately(await ask(None), await platform.private_place(message))
            return None
        asked = await ask(readers)
        async with context.delivery(context.here) as delivery:
            has_guests = self.asker.is_member and audience.has_outsiders(readers)
            # Steps are not shown where the reply may yet go to a direct message.
            watcher = (
                Watcher(delivery.show) if has_guests else Watcher(delivery.show, delivery.step)
            )
            answer = await self.answerer.answer(asked.question, self.gates, watcher)
            if not (answer.status == "declined" and has_guests) or delivery.has_begun:
                await self._deliver(delivery, asked, answer)
                return partial(self._offer_better, asked, answer)
        # The thread is told the same whatever the direct message says.
        why = _UNCHECKED if room.is_unchecked else _ANSWERED_PRIVATELY
        await self._privately(await ask(None), await platform.private_place(message), why)
        return None

    async def _privately(self, asked: Asked, place: Place, then_say: str = "") -> None:
        async with self.context.delivery(place) as delivery:
            watcher = Watcher(delivery.show, delivery.step)
            answer = await self.answerer.answer(asked.question, self.gates, watcher)
            await self._deliver(delivery, asked, answer, then_say)

    async def _unprompted(self, asked: Asked) -> None:
        """Nobody asked the bot, so it speaks only when it is sure, and otherwise keeps nothing."""
        context = self.context
        if self.channel.private and not self.asker.person.is_known:
            return await context.ignore()
        answer = await self.answerer.answer(asked.question, self.gates)
        if not self.answerer.is_sure(answer) or answer.sensitive_subject:
            return await context.ignore()
        place = context.here
        if self.channel.private:
            place = await context.platform.private_place(context.message)
        await self._deliver(context.delivery(place), asked, answer)

    async def _offer_better(self, public: Asked, given: Answer) -> None:
        """If the asker may read more than the channel, send a better answer by direct message."""
        store, platform, job = self.context.store, self.context.platform, self.context.job
        reader = self.asker.reader
        if not self.answerer.may_know_more(reader, than=public.question.audience):
            return
        with suppress(FootnoteError):
            theirs = replace(public.question, situation=await self._situation(in_channel=False))
            answer = await self.answerer.better_answer(theirs, given, reader, self.gates)
            if not answer or (await self.answerer.gates()).is_stopped:
                return
            question = replace(public.question, audience=(reader,), in_channel=False)
            asked = replace(public, question=question, privacy="private")
            place = await platform.private_place(job.message)
            reply, unsaved = await self._reply_for(asked, answer, _FOR_YOU_ALONE)
            if unsaved:
                await store.write(answers.save, unsaved)
            reply_id = await platform.post(place, reply)
            if await store.write(replies.add_private, job, place.channel, reply_id, answer.id):
                self.answerer.count_answer(answer)
            else:  # The question has been deleted meanwhile.
                await store.write(erasure.delete_answers, [answer.id])
                await platform.delete(place, reply_id)

    async def _asked(
        self, text: str, thread: list[Said], readers: Audience | None, privacy: Privacy
    ) -> Asked:
        """Put the question together with its history. Without `readers`, it is private."""
        job, message = self.context.job, self.context.message
        present = readers or (self.asker.reader,)
        sources = self.answerer.context_sources
        limit = _WHOLE_THREAD if self.meant == "thread_summary" else exchanges.TURNS
        before = await history.recall(
            self.context.store, message, job.received_at, thread, present, sources, limit
        )
        turns, author = before.turns, None
        is_a_bare_mention = not (text or self.in_files)
        if is_a_bare_mention and turns and turns[-1].role == "user":
            text, turns = turns[-1].text, turns[:-1]
            author = before.speakers[-1] if before.speakers else None
        only = tuple(self.channel.sources) if self.channel.sources and message.in_channel else None
        deep = False if is_overheard(message) else message.is_deep or None
        stored_as = None
        if self.in_files:  # Deep mode would store its steps, which repeat the question.
            stored_as, deep = text or _ONLY_A_FILE, False
            text = intent.with_forwarded(text, self.in_files)
        # After `/footnote ask`, even what reads like a command is searched for.
        meant = "question" if self.meant == "command" else self.meant
        question = Question(text, turns, present, bool(readers), only, deep, meant)
        question = replace(question, situation=await self._situation(in_channel=bool(readers)))
        if rejection := self.rejection:
            stored_as = rejection.answer.question
            question = await rejection.question(self.context.store, question, sources)
        return Asked(
            question,
            message.sender,
            self.asker.email,
            privacy,
            before.pages,
            stored_as,
            {*before.speakers} - {message.asker},
            author,
        )

    async def _situation(self, *, in_channel: bool) -> Situation:
        platform, message = self.context.platform, self.context.message
        return await audience.situation(
            self.people, platform, message, self.asker, in_channel=in_channel
        )

    async def _reply_for(
        self, asked: Asked, answer: Answer, note: str
    ) -> tuple[Reply, StoredAnswer | None]:
        """What the asker may be shown now, and the answer to store unless a review did that."""
        stored = to_stored(asked, answer)
        if self.meant == "command":  # So that it is no gap.
            stored = replace(stored, intent=self.meant)
        if self.context.job.attempt > 1 and (notice := await self.reviews.notice_for(answer.id)):
            return notice, None
        if subject := answer.sensitive_subject:
            return await self.reviews.hold(self.context.platform, subject, stored, answer), None
        is_sure, is_private = self.answerer.is_sure(answer), asked.privacy == "private"
        return buttons.reply_for(answer, is_sure=is_sure, is_private=is_private, note=note), stored

    async def _deliver(
        self, delivery: Delivery, asked: Asked, answer: Answer, then_say: str = ""
    ) -> None:
        """Send the reply and close the message. `then_say` follows in the question's own thread."""
        job, message = self.context.job, self.context.message
        note = ""
        if isinstance(message, ChatQuestion) and message.has_files:
            note = _FROM_YOUR_FILE if self.in_files else _ONLY_YOUR_TEXT
        if self.rejection:
            note = "I've counted your vote."
        if not (self.asker.person.is_known or self.asker.is_member):
            note = f"{_UNIDENTIFIED} {note}".strip()
        answer = replace(answer, id=job.answer_id)
        reply_id = await delivery.send(*await self._reply_for(asked, answer, note))

        def finish(db: Connection) -> None:
            replies.finish(db, job, reply_id, answer.id)
            if then_say:
                inbox.receive(db, Notice(**{**message.envelope, "text": then_say}))

        await self.context.store.write(finish)
        self.answerer.count_answer(answer)
        log.info("replied", answer=answer.id, status=answer.status, ms=answer.timings_ms["total"])
