"""Handle one message, from reading it to recording the reply."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import structlog

from bot.answer.types import Answer, Question
from bot.app import App
from bot.conversation import audience, history, intent
from bot.conversation.delivery import Delivery
from bot.conversation.platform import Person, Place, Platform, Reply, Said
from knowledge.access import Audience
from knowledge.catalog import answers, inbox
from knowledge.catalog.inbox import Incoming, Job
from knowledge.errors import ChatError, QuestionError, UnconfirmedError

log = structlog.get_logger()

T = TypeVar("T")
Commands = Callable[[App, Person, str], Awaitable[Reply | str]]
"""Runs a command. One that turns out to be a question returns that question."""

_INTRODUCTION = (
    "Ask me about anything in the company's wiki, and I'll answer with links to my sources. "
    "For more, type `/footnote help`."
)
_CANNOT_READ_FILES = "I can't read images or attached files."
_ANSWERED_PRIVATELY = "I've answered by direct message, since guests may read this channel."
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
        if message.kind == "command":
            return await self._run_command()
        thread = None
        if message.kind == "follow_up":
            thread = await self.platform.said_before(message)
        is_chatter = intent.is_pleasantry(message.text) and not message.has_files
        if is_chatter or (thread is not None and not intent.follows_up(message, thread)):
            return await self.app.catalog.write(inbox.ignore, self.job)
        if intent.is_about_its_file(message):
            return await self._say(
                Reply(f"{_CANNOT_READ_FILES} Paste the text, and I'll look it up.")
            )
        if intent.is_greeting(message.text):
            return await self._say(Reply(_INTRODUCTION))
        sign = asyncio.create_task(self.platform.show_work(message, working=True))
        try:
            await self._answer(message.text, thread)
        finally:
            await sign
            await self.platform.show_work(message, working=False)

    async def apologise(self) -> None:
        """The last resort. Where the bot may not post at all, the asker hears of it in private."""
        try:
            await self._say(Reply(_APOLOGY))
        except UnconfirmedError:
            raise
        except ChatError:
            await self._say(Reply(_APOLOGY), await self.platform.private_place(self._message))

    async def _run_command(self) -> None:
        asker = await self.platform.person(self._message.asker)
        outcome = await self.commands(self.app, asker, self._message.text)
        await (self._answer(outcome, []) if isinstance(outcome, str) else self._say(outcome))

    async def _answer(self, text: str, thread: list[Said] | None) -> None:
        message, platform = self._message, self.platform
        in_channel = message.kind in ("mention", "follow_up")
        asker, room, thread = await asyncio.gather(
            platform.person(message.asker),
            platform.room(message) if in_channel else _ready(None),
            platform.said_before(message)
            if in_channel and thread is None
            else _ready(thread or []),
        )
        route = audience.route(self.app.reader(asker.email, member=asker.is_member), room)
        try:
            question = await self._question(text, thread, route.audience)
        except QuestionError as error:
            return await self._say(Reply(str(error)))

        place = await platform.private_place(message) if route.privately else self._here
        delivery = Delivery(self.app.catalog, platform, self.job, place)
        try:
            answer = await self.app.pipeline.answer(question, delivery.show)
            await self.app.catalog.write(answers.save, _record(question, answer))
            note = f"{_CANNOT_READ_FILES} I used only your text." if message.has_files else ""
            reply_id = await delivery.send(Reply(answer.text, answer, note))
        finally:
            delivery.abandon()
        await self.app.catalog.write(inbox.finish, self.job, reply_id, answer.id)
        log.info("replied", answer=answer.id, status=answer.status, ms=answer.timings_ms["total"])
        if route.privately:
            with suppress(ChatError):
                await platform.post(self._here, Reply(_ANSWERED_PRIVATELY))

    async def _question(self, text: str, thread: list[Said], readers: Audience) -> Question:
        message = self._message
        exchanges = await self.app.catalog.read(
            answers.exchanges_before, message, readers, self.app.pipeline.sources
        )
        turns = history.merge(thread, exchanges)
        if not text and turns and turns[-1].role == "user":  # A bare mention under a question.
            text, turns = turns[-1].text, turns[:-1]
        return Question(text, turns, readers, f"{message.platform}:{message.asker}")

    async def _say(self, reply: Reply, place: Place | None = None) -> None:
        delivery = Delivery(self.app.catalog, self.platform, self.job, place or self._here)
        await self.app.catalog.write(inbox.finish, self.job, await delivery.send(reply), None)


async def _ready(value: T) -> T:
    return value


def _record(question: Question, answer: Answer) -> answers.Record:
    cited = [citation.hit.passage for citation in answer.citations]
    used = dict.fromkeys([*cited, *(hit.passage for hit in (*answer.given, *answer.closest))])
    return answers.Record(
        id=answer.id,
        asker=question.asker,
        audience=[sorted(reader) for reader in question.audience],
        question=question.text,
        status=answer.status,
        text=answer.text,
        passages=[
            {
                "id": each.id,
                "source": each.source,
                "document": each.document,
                "cited": each in cited,
            }
            for each in used
        ],
        trace={
            "query": answer.query,
            "scores": {hit.passage.id: hit.score for hit in answer.given},
            "dropped": [hit.passage.id for hit in answer.dropped],
            **{
                key: answer.to_json()[key] for key in ("cached", "degraded", "timings_ms", "tokens")
            },
        },
    )
