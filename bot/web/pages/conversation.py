"""A conversation on the Ask page: its next answer, and its turns as its asker may read them now."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import cast

from sqlalchemy import Connection

from bot.answer.crisis.screen import Alarm
from bot.answer.explain import Explanation, explain_answer
from bot.answer.log import AnswerLog, Asked
from bot.answer.parts import Watcher
from bot.answer.replies.dispatch import CHATTER
from bot.answer.schemas import Intent
from bot.answer.service import Answerer, Gates
from bot.answer.types import Answer, Question
from bot.chat import buttons, remarks
from bot.chat.platform import Button, Reply
from bot.people import People
from bot.store import answers, exchanges, feedback
from bot.store.answers import StoredAnswer
from bot.web.pages.actions import Actions
from bot.web.pages.visit import Notice, Visitor
from knowledge.document import PageKey
from knowledge.models.chat import Message

_TO_REMEMBER = "To keep an answer, an expert writes it down on the page “Verified answers”."


@dataclass(frozen=True)
class Turn:
    """One question, and what may be shown of its answer."""

    stored: StoredAnswer
    answer: Answer | None
    """None if a page that it rests on has changed, or may no longer be read."""
    explanation: Explanation
    buttons: list[Button]
    vote: str
    """The action of the asker's own vote, if they have voted."""


@dataclass(frozen=True)
class Conversation:
    """One visitor's questions under one id. Another visitor finds nothing under that id."""

    answerer: Answerer
    people: People
    log: AnswerLog
    actions: Actions
    visitor: Visitor
    id: str

    async def answers(self) -> list[StoredAnswer]:
        """Oldest first, and unchecked. Show only what `turn` makes of one."""
        return await self.log.store.read(answers.of_conversation, self.id, self.visitor.asker)

    async def turn(self, stored: StoredAnswer) -> Turn:
        audience = (self.visitor.reader,)
        offered: Sequence[Button] = ()
        if answer := await self.log.restore(stored, audience):
            status = "error" if stored.status == "error" else answer.status
            intent = cast("Intent", stored.intent)
            answer = replace(answer, status=status, intent=intent, steps=stored.trace.steps)
            answer = replace(answer, is_withheld=not stored.is_released)
            is_private = stored.privacy == "private"
            offered = buttons.reply_for(answer, is_sure=False, is_private=is_private).buttons
        votes = await self.log.store.read(feedback.votes_on, stored.id)
        return Turn(
            stored,
            answer,
            await explain_answer(self.log, stored, audience),
            [each for each in offered if self.actions.offers(each.action, stored)],
            "".join("helpful" if each.is_helpful else "unhelpful" for each in votes),
        )

    async def say(self, text: str, gates: Gates, watcher: Watcher) -> StoredAnswer | Notice:
        """Reply to the next message. What needs no pages gets a notice, and is not stored."""
        if alarm := await self.answerer.screen.alarm_from(self.visitor.asker, text):
            return await crisis_notice(self.answerer, alarm, self.visitor)
        earlier, meant = await self.answers(), await self.answerer.intent_of(text)
        remarked_on = remarks.open_to_remarks(earlier)
        if meant in ("chatter", "remember"):
            return Notice(CHATTER if meant == "chatter" else _TO_REMEMBER)
        if meant == "person" and remarked_on:
            notice = await self.actions.press(self.visitor, remarked_on[-1], "person")
            return replace(notice, about=remarked_on[-1].id)
        asked = await self._asked(text, earlier, meant)
        if meant == "wrong":
            store, giver = self.log.store, self.visitor.person or self.visitor.asker
            found = await remarks.reject_last(store, remarked_on, text, giver)
            if isinstance(found, Reply):
                return Notice.of(found, remarked_on[-1].id)
            if found:
                question = await found.question(
                    store, asked.question, self.answerer.context_sources
                )
                asked = replace(asked, question=question, stored_as=found.answer.question)
        return await self._answer(asked, gates, watcher)

    async def ask_again(
        self, key: str, gates: Gates, watcher: Watcher, *, deep: bool
    ) -> StoredAnswer | Notice:
        """Answer an earlier question anew, after the turns that came before it."""
        given = await self.answers()
        for at, each in enumerate(given):
            if each.id == key:
                asked = await self._asked(each.question, given[:at], None, deep=deep or None)
                return await self._answer(asked, gates, watcher)
        return Notice("I no longer have that question. Please ask it again.")

    async def _asked(
        self,
        text: str,
        earlier: Sequence[StoredAnswer],
        meant: Intent | None,
        deep: bool | None = None,
    ) -> Asked:
        visitor, sources = self.visitor, self.answerer.context_sources

        def recall(db: Connection) -> tuple[list[Message], Collection[PageKey]]:
            turns, pages = [], set()
            for each in earlier[-exchanges.TURNS :]:
                said, own = exchanges.as_context(db, each, (visitor.reader,), sources)
                turns += [Message("user", each.question), Message("assistant", said)]
                pages |= own
            return [each for each in turns if each.text][-exchanges.TURNS :], pages

        turns, pages = await self.log.store.read(recall)
        question = Question(text, tuple(turns), (visitor.reader,), deep=deep, intent=meant)
        question = replace(question, situation=await self.people.situation(visitor.person))
        return Asked(question, visitor.asker, visitor.person, context=pages)

    async def _answer(self, asked: Asked, gates: Gates, watcher: Watcher) -> StoredAnswer:
        answer = await self.answerer.answer_program(asked.question, gates, watcher)
        return await self.log.keep(asked, answer, self.id)


async def crisis_notice(answerer: Answerer, alarm: Alarm, visitor: Visitor) -> Notice:
    """A notice has no list of citations, and so no marks."""
    answer = await answerer.crisis_reply(alarm, (visitor.reader,))
    return Notice(re.sub(r" \[\d\]$", "", answer.text, flags=re.M))
