"""Handle one message, from reading it to recording the reply."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

import structlog

from bot.answer.types import Answer, Question
from bot.app import App
from bot.conversation import audience, history, intent
from bot.conversation.audience import Viewer
from bot.conversation.delivery import Delivery
from bot.conversation.platform import Place, Platform, Reply, Said
from bot.conversation.record import record
from knowledge.access import Audience
from knowledge.catalog import answers, inbox
from knowledge.catalog.inbox import Incoming, Job
from knowledge.document import Hit
from knowledge.errors import ChatError, FootnoteError, QuestionError, UnconfirmedError

log = structlog.get_logger()

Commands = Callable[[App, Platform, Viewer, str], Awaitable[Reply | str]]
"""Runs a command. One that turns out to be a question returns that question."""

_INTRODUCTION = (
    "Ask me about anything in the company's wiki, and I'll answer with links to my sources. "
    "For more, type `/footnote help`."
)
_NOT_IN_PILOT = "Footnote is on trial, and isn't available here yet."
_CANNOT_READ_FILES = "I can't read images or attached files."
_ANSWERED_PRIVATELY = "I've answered by direct message, since guests may read this channel."
_FOR_YOU_ALONE = "This uses pages that you may read and that channel may not."
_APOLOGY = "Sorry, something went wrong and I couldn't answer. Please ask again."


@dataclass(frozen=True)
class Responder:
    app: App
    platform: Platform
    commands: Commands
    job: Job

    @property
    def _message(self) -> Incoming:
        return self.job.message

    @property
    def _here(self) -> Place:
        return Place(self._message, self._message.channel, self._message.thread)

    async def respond(self) -> None:
        message = self._message
        in_channel = message.kind in ("mention", "follow_up")
        thread = await self.platform.said_before(message) if message.kind == "follow_up" else None
        is_chatter = (
            message.kind != "command"
            and not message.has_files
            and intent.is_pleasantry(message.text)
        )
        if is_chatter or (thread is not None and not intent.follows_up(message, thread)):
            return await self.app.catalog.write(inbox.ignore, self.job)

        shown = None
        async with self._showing_work():
            asker = await audience.viewer(self.app, await self.platform.person(message.asker))
            text = await self._question_or_reply(asker, message.channel if in_channel else None)
            if isinstance(text, Reply):
                return await self._say(text)
            if not in_channel:
                return await self._answer_privately(text, [], asker, self._here)
            thread = await self.platform.said_before(message) if thread is None else thread
            shown = await self._answer_in_channel(text, thread, asker)
        if shown:  # Only now, so that not even the sign of work hints at it.
            with suppress(FootnoteError):
                await self._offer_better(*shown, asker)

    async def apologise(self) -> None:
        """The last resort. Where the bot may not post at all, the asker hears of it in private."""
        try:
            await self._say(Reply(_APOLOGY))
        except UnconfirmedError:
            raise
        except ChatError:
            await self._say(Reply(_APOLOGY), await self.platform.private_place(self._message))

    @asynccontextmanager
    async def _showing_work(self) -> AsyncIterator[None]:
        sign = asyncio.create_task(self.platform.show_work(self._message, working=True))
        try:
            yield
        except QuestionError as error:
            await self._say(Reply(str(error)))
        finally:
            await sign
            await self.platform.show_work(self._message, working=False)

    async def _question_or_reply(self, asker: Viewer, channel: str | None) -> str | Reply:
        message = self._message
        runs_the_pilot = message.kind == "command" and audience.is_admin(self.app, asker)
        if not (runs_the_pilot or audience.is_in_pilot(self.app, asker, channel)):
            return Reply(_NOT_IN_PILOT)
        if message.kind == "command":
            return await self.commands(self.app, self.platform, asker, message.text)
        if intent.is_about_its_file(message):
            return Reply(f"{_CANNOT_READ_FILES} Paste the text, and I'll look it up.")
        return Reply(_INTRODUCTION) if intent.is_greeting(message.text) else message.text

    async def _answer_privately(
        self, text: str, thread: list[Said], asker: Viewer, place: Place
    ) -> None:
        question = await self._question(text, thread, (asker.reader,))
        with Delivery(self.app.catalog, self.platform, self.job, place) as delivery:
            await self._deliver(
                delivery, question, await self.app.pipeline.answer(question, delivery.show)
            )

    async def _answer_in_channel(
        self, text: str, thread: list[Said], asker: Viewer
    ) -> tuple[Question, Answer] | None:
        """Return what the channel was given, if it was not the asker alone who got an answer."""
        message = self._message
        readers = await audience.of_room(
            self.app, asker, await self.platform.room(message), message.channel
        )
        question = replace(await self._question(text, thread, readers), in_channel=True)
        with Delivery(self.app.catalog, self.platform, self.job, self._here) as delivery:
            answer = await self.app.pipeline.answer(question, delivery.show)
            if not (
                answer.status == "declined" and asker.is_member and audience.has_outsiders(readers)
            ):
                await self._deliver(delivery, question, answer)
                return question, answer
        # The thread is told the same whatever the direct message says.
        await self._answer_privately(
            text, thread, asker, await self.platform.private_place(message)
        )
        with suppress(ChatError):
            await self.platform.post(self._here, Reply(_ANSWERED_PRIVATELY))
        return None

    async def _offer_better(self, public: Question, given: Answer, asker: Viewer) -> None:
        pipeline = self.app.pipeline
        open_to_room = await pipeline.rules_for(public.audience)
        if await pipeline.rules_for((asker.reader,)) <= open_to_room:
            return

        def has_more(hits: Sequence[Hit]) -> bool:
            return any(hit.rule_id not in open_to_room for hit in hits)

        question = replace(public, audience=(asker.reader,), in_channel=False)
        depth = 1 if given.status == "answered" else 3
        answer = await pipeline.answer(question, only_if=lambda hits: has_more(hits[:depth]))
        if has_more([citation.hit for citation in answer.citations]):
            place = await self.platform.private_place(self._message)
            await self.app.catalog.write(answers.save, record(question, answer))
            reply_id = await self.platform.post(place, Reply(answer.text, answer, _FOR_YOU_ALONE))
            await self.app.catalog.write(
                inbox.add_reply, self._message, place.channel, reply_id, answer.id
            )

    async def _question(self, text: str, thread: list[Said], readers: Audience) -> Question:
        message = self._message
        exchanges = await self.app.catalog.read(
            answers.exchanges_before, message, readers, self.app.pipeline.context_sources
        )
        turns = history.merge(thread, exchanges)
        if not text and turns and turns[-1].role == "user":  # A bare mention under a question.
            text, turns = turns[-1].text, turns[:-1]
        return Question(text, turns, readers, f"{message.platform}:{message.asker}")

    async def _deliver(self, delivery: Delivery, question: Question, answer: Answer) -> None:
        await self.app.catalog.write(answers.save, record(question, answer))
        note = f"{_CANNOT_READ_FILES} I used only your text." if self._message.has_files else ""
        reply_id = await delivery.send(Reply(answer.text, answer, note))
        await self.app.catalog.write(inbox.finish, self.job, reply_id, answer.id)
        log.info("replied", answer=answer.id, status=answer.status, ms=answer.timings_ms["total"])

    async def _say(self, reply: Reply, place: Place | None = None) -> None:
        delivery = Delivery(self.app.catalog, self.platform, self.job, place or self._here)
        await self.app.catalog.write(inbox.finish, self.job, await delivery.send(reply), None)
