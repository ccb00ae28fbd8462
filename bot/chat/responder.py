"""Decide what one message calls for: nothing, a refusal, a command, a press or an answer."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from bot.answer import wording
from bot.answer.replies.dispatch import CHATTER
from bot.answer.schemas import Intent
from bot.answer.service import Answerer, Gates
from bot.chat import audience, deletion, intent, remarks
from bot.chat.actions.dispatch import Actions
from bot.chat.actions.review import Reviews
from bot.chat.answering import Answering
from bot.chat.attachments import FileReader
from bot.chat.context import ReplyContext
from bot.chat.crisis import CrisisDesk
from bot.chat.feature import Feature
from bot.chat.messages import (
    Aside,
    ButtonPress,
    ChatQuestion,
    Command,
    Deletion,
    Errand,
    Notice,
    is_overheard,
)
from bot.chat.platform import Place, Reply, Said
from bot.people import People, Viewer
from bot.store import controls, inbox, replies
from bot.store.controls import Channel
from bot.store.inbox import Job
from knowledge.errors import ChatError, QuestionError, StoppedError, TooFastError, UnconfirmedError
from knowledge.text import small_talk

Commands = Callable[[ReplyContext, Command, Viewer], Awaitable[Reply | str]]
"""Runs a command. One that turns out to be a question returns that question."""

_INTRODUCTION = (
    "Ask me about anything in the company's wiki, and I'll answer with links to my sources. "
    "For more, type `/footnote help`."
)
_NO_REQUEST = ("question", "chatter", "command")
_NOT_IN_PILOT = "Footnote is on trial, and isn't available here yet."
_NO_FILES = "I can't read images or attached files. Paste the text, and I'll look."
_NOT_KEPT = "I keep no copy of a file. Send it again, or paste its text, and I'll look."
# Seconds. A sign of work for a quicker reply would only flicker, and cost two calls.
_AT_ONCE = 0.7
_BUSY = "I'm too busy to answer just now. Please ask again in a few minutes."
_APOLOGY = "Sorry, something went wrong and I couldn't answer. Please ask again."


@dataclass(frozen=True)
class _Conditions:
    """All that must be read before a reply, so that one transaction does it."""

    gates: Gates
    channel: Channel
    asked_just_before: int


@dataclass(frozen=True)
class Responder:
    """Gives each message of the inbox its one reply, or none."""

    answerer: Answerer
    people: People
    reviews: Reviews
    actions: Actions
    commands: Commands
    features: Sequence[Feature]
    files: FileReader = field(default_factory=FileReader)

    async def respond(self, context: ReplyContext) -> None:
        """Handle a message and close it. If this raises, the worker tries again."""
        try:
            await self._respond(context)
        except StoppedError:
            await self._say_stopped(context)

    async def _respond(self, context: ReplyContext) -> None:
        message = context.message
        if isinstance(message, Deletion):
            return await deletion.take_back(context, message, self.reviews)
        is_ours = isinstance(message, Errand)
        if not is_ours and await CrisisDesk(self.answerer, self.people).has_dealt_with(context):
            return None
        now = await context.store.read(self._read_conditions, context.job)
        # Commands are still answered, or nobody could start the bot again.
        if now.gates.is_stopped and not isinstance(message, Aside):
            raise StoppedError
        if isinstance(message, Notice):
            return await context.say(Reply(message.text))
        for feature in self.features:
            if await feature.has_dealt_with(context):
                return None
        thread = None
        if isinstance(message, ChatQuestion):
            if message.addressing == "follow_up":
                thread = await context.platform.said_before(message)
            if not await self._is_for_the_bot(message, thread):
                return await context.ignore()
        if context.job.is_turned_away:
            return await context.say(Reply(_BUSY))
        afterwards = None
        async with _showing_work(context):
            asker = await audience.sender(self.people, context.platform, message)
            context = replace(context, job=replace(context.job, person=asker.email or ""))
            text = await self._question_or_reply(context, asker, now)
            if not isinstance(text, str):
                return await (context.ignore() if is_overheard(message) else context.say(text))
            afterwards = await self._to_words(context, asker, now, text, thread)
        if afterwards:  # Only now, so that not even the sign of work hints at it.
            await afterwards()

    async def _is_for_the_bot(self, message: ChatQuestion, thread: list[Said] | None) -> bool:
        if message.addressing == "between_people":
            return False
        if intent.is_for_the_bot(message, thread):
            return True
        if thread is None or intent.is_pleasantry(message.text):
            return False
        # It is worded as no question, but may be a remark or a request, such as "that's wrong".
        is_after_the_bot = intent.comes_after_the_bot(message, thread)
        return is_after_the_bot and await self.answerer.intent_of(message.text) not in _NO_REQUEST

    async def _to_words(
        self,
        context: ReplyContext,
        asker: Viewer,
        now: _Conditions,
        text: str,
        thread: list[Said] | None,
    ) -> Callable[[], Awaitable[None]] | None:
        """Reply to a question, a request or a remark. Return what is left to do, if anything."""
        message, in_files, rejection = context.message, "", None
        meant: Intent = "question"
        if isinstance(message, ChatQuestion) and not is_overheard(message):
            in_files = await self.files.words_in(context.platform, message.files)
            if not in_files and intent.is_about_its_file(message):
                await context.say(Reply(_NOT_KEPT if message.is_deep else _NO_FILES))
                return None
        if not (in_files or message.is_deep or is_overheard(message)):
            meant = await self.answerer.intent_of(text)
        if isinstance(message, ChatQuestion) and meant == "wrong":
            found = await remarks.reject(context, asker)
            if isinstance(found, Reply):
                await context.say(found)
                return None
            rejection = found
        elif isinstance(message, ChatQuestion) and await self._is_dealt_with(
            context, message, asker, meant
        ):
            return None
        parts = self.answerer, self.people, self.reviews, context, asker, now.channel, now.gates
        return await Answering(*parts, in_files, meant, rejection).answer(text, thread)

    async def _is_dealt_with(
        self, context: ReplyContext, message: ChatQuestion, asker: Viewer, meant: Intent
    ) -> bool:
        """Reply to what needs no pages, and is not kept as a question. False for anything else."""
        for feature in self.features:
            if reply := await feature.on_intent(context.platform, message, asker, meant):
                await context.say(reply)
                return True
        match meant:
            case "person":
                return await remarks.hand_over(context, asker, self.actions)
            case "chatter" if message.addressing == "follow_up":
                await context.ignore()
            case "chatter":
                await context.say(Reply(CHATTER))
            case "command":
                name = await self.answerer.command_like(message.text) or "help"
                await context.say(Reply(wording.meant_command(name)))
            case _:
                return False
        return True

    async def _say_stopped(self, context: ReplyContext) -> None:
        """Tell the asker that the bot is stopped, in the place of any reply that was begun."""
        message = context.message
        begun = await context.store.read(replies.begun, context.job)
        if not (begun or await _was_asked(context)):
            return await context.ignore()
        channel, thread, reply_id = begun or (message.channel, message.thread, None)
        job = replace(context.job, reply_channel=begun and channel, reply_id=reply_id)
        place = Place(message, channel, thread)
        await replace(context, job=job).say(Reply(str(StoppedError())), place, despite_stop=True)

    async def apologise(self, context: ReplyContext, *, is_last_try: bool = False) -> None:
        """Say that no answer could be given. If the bot may not post there, say it in private."""
        message = context.message
        if isinstance(message, Deletion):
            return await deletion.take_back(context, message, self.reviews, is_last_try=is_last_try)
        if isinstance(message, Errand):  # Nobody waits for an apology, so it is tried again.
            return await self.respond(context)
        if is_overheard(message):
            return await context.ignore()
        try:
            await context.say(Reply(message.text if isinstance(message, Notice) else _APOLOGY))
        except UnconfirmedError:
            raise
        except ChatError:
            await context.say(Reply(_APOLOGY), await context.platform.private_place(message))

    def _read_conditions(self, db: Connection, job: Job) -> _Conditions:
        channel = controls.channel(db, job.message.channel)
        return _Conditions(self.answerer.read_gates(db), channel, inbox.asked_just_before(db, job))

    async def _question_or_reply(
        self, context: ReplyContext, asker: Viewer, now: _Conditions
    ) -> str | Reply | None:
        """The question to answer, or else what to say instead, which may be nothing."""
        message = context.message
        is_exempt = isinstance(message, ButtonPress) or (
            isinstance(message, Command) and self.people.is_admin(asker)
        )
        channel = message.channel if message.in_channel else None
        if not (is_exempt or self.people.is_in_pilot(asker, channel)):
            return Reply(_NOT_IN_PILOT)
        text: str | Reply = message.text
        if isinstance(message, Command):
            text = await self.commands(context, message, asker)
        if isinstance(text, Reply):
            return text
        if now.gates.is_stopped:
            return Reply(str(StoppedError()))
        if isinstance(message, ButtonPress):
            for feature in self.features:
                if reply := await feature.on_press(context.platform, message, asker):
                    return reply
            return await self.actions.handle(context.platform, message, asker)
        try:
            self.answerer.check_pace(now.asked_just_before)
        except TooFastError as error:
            return Reply(str(error))
        has_files = isinstance(message, ChatQuestion) and message.has_files
        return Reply(_INTRODUCTION) if small_talk.is_greeting(text) and not has_files else text


async def _was_asked(context: ReplyContext) -> bool:
    """True if the message's words alone show that someone waits for the bot's reply."""
    message = context.message
    if not isinstance(message, ChatQuestion) or is_overheard(message):
        return isinstance(message, Aside)
    is_in_a_thread = message.addressing == "follow_up"
    thread = await context.platform.said_before(message) if is_in_a_thread else None
    return intent.is_for_the_bot(message, thread)


@asynccontextmanager
async def _showing_work(context: ReplyContext) -> AsyncIterator[None]:
    """Show the platform's sign of work meanwhile, and tell the asker of a malformed question."""
    platform, message = context.platform, context.message
    is_shown = isinstance(message, ChatQuestion) and not is_overheard(message)
    is_done = asyncio.Event()

    async def show_if_slow() -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(is_done.wait(), _AT_ONCE)
            return
        await platform.show_work(message, working=True)
        await is_done.wait()
        await platform.show_work(message, working=False)

    sign = asyncio.create_task(show_if_slow()) if is_shown else None
    try:
        yield
    except QuestionError as error:
        await context.say(Reply(str(error)))
    finally:
        is_done.set()
        if sign:
            await sign
