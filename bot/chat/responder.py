"""Decide what one message calls for: nothing, a refusal, a command, a press or an answer."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.chat import audience, intent
from bot.chat.actions import dispatch
from bot.chat.answering import Answering
from bot.chat.audience import Viewer
from bot.chat.context import ReplyContext
from bot.chat.platform import Reply, Said
from bot.store import controls, inbox
from bot.store.controls import Channel, Subject
from bot.store.inbox import Job
from knowledge.errors import ChatError, QuestionError, StoppedError, TooFastError, UnconfirmedError

Commands = Callable[[ReplyContext, Viewer], Awaitable[Reply | str]]
"""Runs a command. One that turns out to be a question returns that question."""

_INTRODUCTION = (
    "Ask me about anything in the company's wiki, and I'll answer with links to my sources. "
    "For more, type `/footnote help`."
)
_NOT_IN_PILOT = "Footnote is on trial, and isn't available here yet."
_BUSY = "I'm too busy to answer just now. Please ask again in a few minutes."
_APOLOGY = "Sorry, something went wrong and I couldn't answer. Please ask again."


@dataclass(frozen=True)
class _Conditions:
    is_stopped: bool
    channel: Channel
    subjects: list[Subject]
    asked_just_before: int

    @classmethod
    def read(cls, db: Connection, job: Job) -> "_Conditions":
        return cls(
            controls.is_stopped(db),
            controls.channel(db, job.message.channel),
            controls.subjects(db),
            inbox.asked_just_before(db, job),
        )


@dataclass(frozen=True)
class Responder:
    errand: ReplyContext
    commands: Commands

    async def respond(self) -> None:
        errand, message = self.errand, self.errand.message
        conditions = await errand.app.catalog.read(_Conditions.read, errand.job)
        if conditions.is_stopped and not errand.here.is_aside:
            raise StoppedError
        if "say" in message.details:
            return await errand.say(Reply(message.details["say"]))
        thread = await errand.platform.said_before(message) if message.kind == "follow_up" else None
        if not self._is_for_the_bot(thread):
            return await errand.ignore()
        if "busy" in message.details:
            return await errand.say(Reply(_BUSY))
        afterwards = None
        async with self._showing_work():
            asker = await audience.sender(errand.app, errand.platform, message)
            text = await self._question_or_reply(asker, conditions)
            if not isinstance(text, str):
                return await (errand.ignore() if message.kind == "overheard" else errand.say(text))
            answering = Answering(errand, asker, conditions.channel, conditions.subjects)
            afterwards = await answering.answer(text, thread)
        if afterwards:  # Only now, so that not even the sign of work hints at it.
            await afterwards()

    async def apologise(self) -> None:
        """The last resort. Where the bot may not post at all, the asker hears of it in private."""
        errand = self.errand
        if errand.message.kind == "overheard":
            return await errand.ignore()
        try:
            await errand.say(Reply(errand.message.details.get("say", _APOLOGY)))
        except UnconfirmedError:
            raise
        except ChatError:
            await errand.say(Reply(_APOLOGY), await errand.platform.private_place(errand.message))

    def _is_for_the_bot(self, thread: list[Said] | None) -> bool:
        message = self.errand.message
        if message.kind == "overheard":
            return intent.may_be_answered(message)
        if thread is not None and not intent.follows_up(message, thread):
            return False
        is_chatter = not message.has_files and intent.is_pleasantry(message.text)
        return self.errand.here.is_aside or not is_chatter

    @asynccontextmanager
    async def _showing_work(self) -> AsyncIterator[None]:
        platform, message = self.errand.platform, self.errand.message
        is_shown = message.kind in ("direct", "mention", "follow_up")
        sign = asyncio.create_task(platform.show_work(message, working=True)) if is_shown else None
        try:
            yield
        except QuestionError as error:
            await self.errand.say(Reply(str(error)))
        finally:
            if sign:
                await sign
                await platform.show_work(message, working=False)

    async def _question_or_reply(self, asker: Viewer, now: _Conditions) -> str | Reply | None:
        errand, app, message = self.errand, self.errand.app, self.errand.message
        is_exempt = message.kind == "press" or (
            message.kind == "command" and audience.is_admin(app, asker)
        )
        channel = message.channel if message.in_channel else None
        if not (is_exempt or audience.is_in_pilot(app, asker, channel)):
            return Reply(_NOT_IN_PILOT)
        text = await self.commands(errand, asker) if message.kind == "command" else message.text
        if isinstance(text, Reply):
            return text
        if now.is_stopped:
            return Reply(str(StoppedError()))
        if message.kind == "press":
            return await dispatch.handle(errand, asker)
        if now.asked_just_before >= (limit := app.settings.limits.questions_per_minute):
            return Reply(str(TooFastError(limit)))
        if intent.is_about_its_file(message):
            return Reply("I can't read images or attached files. Paste the text, and I'll look.")
        return Reply(_INTRODUCTION) if intent.is_greeting(text) else text
