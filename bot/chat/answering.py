"""Answer one question in the right place, for the right audience, and record that."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import structlog

from bot.answer.pipeline import Watcher
from bot.answer.types import Answer, Question
from bot.app import App
from bot.chat import audience, buttons, history
from bot.chat.actions import review
from bot.chat.audience import Viewer
from bot.chat.context import ReplyContext
from bot.chat.delivery import Delivery
from bot.chat.platform import Place, Reply, Said
from bot.chat.record import Asked, record
from bot.store import answers, controls, erasure, inbox
from bot.store.answers import Privacy
from bot.store.controls import Channel, Subject
from knowledge.access import Audience
from knowledge.document import Hit
from knowledge.errors import FootnoteError

log = structlog.get_logger()

_ANSWERED_PRIVATELY = "I've answered by direct message, since guests may read this channel."
_UNCHECKED = "I've answered by direct message, since I couldn't check who may read this channel."
_FOR_YOU_ALONE = "This uses pages that you may read and that channel may not."
_ONLY_YOUR_TEXT = "I can't read images or attached files. I used only your text."
_UNIDENTIFIED = "I couldn't confirm who you are, so I searched only what guests may read."


@dataclass(frozen=True)
class Answering:
    errand: ReplyContext
    asker: Viewer
    channel: Channel
    subjects: Sequence[Subject]

    @property
    def _app(self) -> App:
        return self.errand.app

    async def answer(
        self, text: str, thread: list[Said] | None
    ) -> Callable[[], Awaitable[None]] | None:
        """Return what is left to do once the sign of work is gone, if anything."""
        errand, platform, message = self.errand, self.errand.platform, self.errand.message
        if not message.in_channel:
            await self._privately(await self._asked(text, [], None, "private"), errand.here)
            return None
        thread = await platform.said_before(message) if thread is None else thread
        room = await platform.room(message)
        ask = partial(self._asked, text, thread, privacy="public" if room.is_public else "private")
        readers = await audience.of_room(self._app, self.asker, room, message.channel)
        if message.kind == "overheard":
            await self._unprompted(await ask(None if self.channel.private else readers))
            return None
        if self.channel.private:
            await self._privately(await ask(None), await platform.private_place(message))
            return None
        asked = await ask(readers)
        with errand.delivery(errand.here) as delivery:
            has_guests = self.asker.is_member and audience.has_outsiders(readers)
            answer = await self._ask(asked, delivery, may_move=has_guests)
            if not (answer.status == "declined" and has_guests) or delivery.has_begun:
                await self._deliver(delivery, asked, answer)
                return partial(self._offer_better, asked, answer)
        # The thread is told the same whatever the direct message says.
        why = _UNCHECKED if room.is_unchecked else _ANSWERED_PRIVATELY
        await self._privately(await ask(None), await platform.private_place(message), why)
        return None

    async def _privately(self, asked: Asked, place: Place, then_say: str = "") -> None:
        with self.errand.delivery(place) as delivery:
            await self._deliver(delivery, asked, await self._ask(asked, delivery), then_say)

    async def _unprompted(self, asked: Asked) -> None:
        """Nobody asked the bot, so it speaks only when it is sure, and otherwise keeps nothing."""
        errand = self.errand
        if self.channel.private and not self.asker.person.is_known:
            return await errand.ignore()
        answer = await self._app.ask(asked.question, counts=False)
        if not self._app.pipeline.is_sure(answer) or review.subject_of(self.subjects, answer):
            return await errand.ignore()
        place = errand.here
        if self.channel.private:
            place = await errand.platform.private_place(errand.message)
        await self._deliver(errand.delivery(place), asked, answer)

    async def _offer_better(self, public: Asked, given: Answer) -> None:
        app, platform, message = self._app, self.errand.platform, self.errand.message
        with suppress(FootnoteError):
            open_to_room = app.pipeline.search.scopes.rules_for(public.question.audience)
            if app.pipeline.search.scopes.rules_for((self.asker.reader,)) <= open_to_room:
                return

            def has_more(hits: Sequence[Hit]) -> bool:
                return any(hit.rule_id not in open_to_room for hit in hits)

            question = replace(
                public.question, audience=(self.asker.reader,), in_channel=False, deep=False
            )
            asked = replace(public, question=question, privacy="private")
            depth = 1 if given.status == "answered" else 3
            answer = await app.ask(
                question, only_if=lambda hits: has_more(hits[:depth]), counts=False
            )
            cited = [citation.hit for citation in answer.citations]
            if has_more(cited) and not await app.catalog.read(controls.is_stopped):
                place = await platform.private_place(message)
                reply_id = await platform.post(
                    place, await self._keep(asked, answer, _FOR_YOU_ALONE)
                )
                if await app.catalog.write(
                    inbox.add_reply, message, place.channel, reply_id, answer.id
                ):
                    app.count_answer(answer)
                else:  # The question has been deleted meanwhile.
                    await app.catalog.write(erasure.delete_answers, [answer.id])
                    await platform.delete(place, reply_id)

    async def _asked(
        self, text: str, thread: list[Said], readers: Audience | None, privacy: Privacy
    ) -> Asked:
        """With no `readers`, it is for the asker alone."""
        message, at = self.errand.message, self.errand.job.received_at
        present = readers or (self.asker.reader,)
        turns, context = await history.recall(self._app, message, at, thread, present)
        if not text and turns and turns[-1].role == "user":  # A bare mention under a question.
            text, turns = turns[-1].text, turns[:-1]
        only = tuple(self.channel.sources) if self.channel.sources and message.in_channel else None
        question = Question(
            text,
            turns,
            present,
            in_channel=bool(readers),
            sources=only,
            deep=False if message.kind == "overheard" else message.details.get("deep"),
        )
        return Asked(question, message.sender, self.asker.email, privacy, context)

    async def _ask(self, asked: Asked, delivery: Delivery, *, may_move: bool = False) -> Answer:
        """Steps are not shown where the reply may yet go to another place."""
        if self.subjects:  # Only the whole answer shows whether it is sensitive.
            return await self._app.ask(asked.question, counts=False)
        return await self._app.ask(
            asked.question,
            Watcher(delivery.show) if may_move else Watcher(delivery.show, delivery.step),
            counts=False,
        )

    async def _keep(self, asked: Asked, answer: Answer, note: str) -> Reply:
        """Store the answer, and return what the asker may be shown of it now."""
        app, stored = self._app, record(asked, answer)
        if self.errand.job.attempt > 1 and (waiting := await review.notice_if_held(app, answer.id)):
            return waiting
        if subject := review.subject_of(self.subjects, answer):
            return await review.hold(self.errand, subject, stored, answer)
        await app.catalog.write(answers.save, stored, answer.generation)
        is_sure, is_private = app.pipeline.is_sure(answer), asked.privacy == "private"
        return buttons.reply_for(answer, is_sure=is_sure, is_private=is_private, note=note)

    async def _deliver(
        self, delivery: Delivery, asked: Asked, answer: Answer, then_say: str = ""
    ) -> None:
        note = _ONLY_YOUR_TEXT if self.errand.message.has_files else ""
        if not (self.asker.person.is_known or self.asker.is_member):
            note = f"{_UNIDENTIFIED} {note}".strip()
        answer.id = self.errand.job.answer_id
        reply_id = await delivery.send(await self._keep(asked, answer, note))
        await self._app.catalog.write(inbox.finish, self.errand.job, reply_id, answer.id, then_say)
        self._app.count_answer(answer)
        log.info("replied", answer=answer.id, status=answer.status, ms=answer.timings_ms["total"])
