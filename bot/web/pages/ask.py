"""The Ask page."""

import asyncio
import re
import uuid
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from fastapi import Response
from markupsafe import escape

from bot.answer.log import AnswerLog
from bot.answer.parts import NOBODY, Watcher
from bot.answer.replies import abilities
from bot.answer.types import Question
from bot.store import answers
from bot.store.answers import StoredAnswer
from bot.web import events, markdown, rendering
from bot.web.pages.actions import Actions
from bot.web.pages.conversation import Conversation, crisis_notice
from bot.web.pages.gaps import GapPages
from bot.web.pages.visit import NotFoundError, Notice, Visit
from bot.web.tasks import Tasks
from knowledge.catalog import sources
from knowledge.errors import FootnoteError, NothingIndexedError

_ID = re.compile("[0-9a-f]{32}")
_TURNS_SHOWN = 20

Work = Callable[[Watcher], Coroutine[Any, Any, StoredAnswer | Notice]]


@dataclass(frozen=True)
class AskPage:
    """Shows a conversation, and takes its questions and the presses of its buttons."""

    log: AnswerLog
    actions: Actions
    gaps: GapPages
    tasks: Tasks
    _pending: dict[tuple[str, str], str] = field(default_factory=dict)
    """By asker and conversation, the question that this process is answering just now."""

    async def current(self, visit: Visit) -> Response:
        """The conversation that this browser was last in."""
        return await self._show(visit, self._conversation(visit, visit.cookies.get("conversation")))

    async def new(self, visit: Visit) -> Response:
        return await visit.go(_path(self._conversation(visit, "")))

    async def one(self, visit: Visit) -> Response:
        if not _ID.fullmatch(visit.path("key")):
            raise NotFoundError
        return await self._show(visit, self._conversation(visit, visit.path("key")))

    async def ask(self, visit: Visit) -> Response:
        """The answer is finished and stored even if the browser leaves meanwhile."""
        key = visit.typed("conversation") or visit.cookies.get("conversation")
        conversation = self._conversation(visit, key)
        paced = None if visit.visitor.is_admin else visit.visitor.asker
        gates = await visit.services.answerer.admit(paced, visit.typed("question"))
        work: Work
        if earlier := visit.typed("deeper") or visit.typed("again"):
            work = partial(conversation.ask_again, earlier, gates, deep="deeper" in visit.form)
        else:
            work = partial(conversation.say, Question(visit.typed("question")).text, gates)
        pieces, is_streamed = events.Pieces(), events.are_wanted(visit.request)
        working = self.tasks.start(work(events.watcher(pieces) if is_streamed else NOBODY))
        self._pending[place := (visit.visitor.asker, conversation.id)] = visit.typed("question")
        working.add_done_callback(lambda _: self._pending.pop(place, None))
        working.add_done_callback(lambda _: pieces.put_nowait(None))
        if is_streamed:
            response: Response = events.response(self._events(visit, conversation, pieces, working))
        else:
            said = self._noted(visit, await asyncio.shield(working))
            response = await visit.go(_path(conversation), said if isinstance(said, Notice) else "")
        visit.cookies.set(response, "conversation", conversation.id, None)
        return response

    async def press(self, visit: Visit) -> Response:
        stored = await self.log.load(visit.path("key"))
        if not stored or stored.asker != visit.visitor.asker:
            raise NotFoundError("I no longer have that answer. Please ask again.")
        answerer = visit.services.answerer
        if danger := await answerer.screen.danger_in(visit.typed("note")):
            return await visit.back(await crisis_notice(answerer, danger, visit.visitor))
        notice = await self.actions.press(
            visit.visitor, stored, visit.typed("action"), visit.typed("note")
        )
        self._freshen_gaps(visit)
        return await visit.back(notice)

    def _conversation(self, visit: Visit, key: str) -> Conversation:
        key = key if _ID.fullmatch(key) else uuid.uuid4().hex
        answerer, people = visit.services.answerer, visit.services.people
        return Conversation(answerer, people, self.log, self.actions, visit.visitor, key)

    def _noted(self, visit: Visit, said: StoredAnswer | Notice) -> StoredAnswer | Notice:
        """Have a miss among the gaps by the time that its asker looks there."""
        if isinstance(said, StoredAnswer) and said.status == "declined":
            self._freshen_gaps(visit)
        return said

    def _freshen_gaps(self, visit: Visit) -> None:
        if visit.visitor.has_role("expert"):
            self.gaps.freshen(visit.visitor.asker)

    async def _show(self, visit: Visit, conversation: Conversation) -> Response:
        pending = self._pending.get((visit.visitor.asker, conversation.id))
        services, given = visit.services, await conversation.answers()
        page = min(visit.page_number, max(len(given) - 1, 0) // _TURNS_SHOWN + 1)
        end = len(given) - (page - 1) * _TURNS_SHOWN
        start = max(end - _TURNS_SHOWN, 0)
        path = _path(conversation)
        response = await visit.page(
            "ask.html",
            here=f"{path}?page={page}" if page > 1 else path,
            path=path,
            conversation=conversation.id,
            turns=[await conversation.turn(each) for each in given[start:end]],
            page=page,
            pending=pending,
            has_earlier=start > 0,
            examples=[] if given or pending else await _examples(visit),
            recent=[]
            if given
            else await services.store.read(answers.conversations, visit.visitor.asker),
            first_syncs=await services.store.read(sources.first_syncs, services.sources.names),
        )
        if pending is not None:  # As after a reload while the answer is being written.
            response.headers["Refresh"] = "1"
        visit.cookies.set(response, "conversation", conversation.id, None)
        return response

    async def _events(
        self,
        visit: Visit,
        conversation: Conversation,
        pieces: events.Pieces,
        working: asyncio.Task[StoredAnswer | Notice],
    ) -> AsyncIterator[str]:
        """`step` and `draft` while it is written, and then `done`. Each holds HTML."""
        written, turn, notice = "", None, None
        while piece := await pieces.get():
            name, text = piece
            if name == "step":
                yield events.event("step", {"html": escape(text)})
            else:
                written += text
                yield events.event(
                    "draft", {"html": await asyncio.to_thread(markdown.answer, written)}
                )
        try:
            said = self._noted(visit, working.result())
            if isinstance(said, Notice):
                notice = said
            else:
                turn = await conversation.turn(said)
        except FootnoteError as error:
            notice = Notice(str(error), 503)
        shared = visit.shared(_path(conversation), notice)
        html = await rendering.html(
            visit.request, "turn.html", turn=turn, conversation=conversation.id, **shared
        )
        yield events.event("done", {"html": html})


async def _examples(visit: Visit) -> list[str]:
    parts = visit.services.answerer.parts
    with suppress(NothingIndexedError):
        snapshot = await parts.search.snapshots.of((visit.visitor.reader,), parts.sources)
        return list(
            (await visit.services.store.read(abilities.example_questions, snapshot)).values()
        )
    return []


def _path(conversation: Conversation) -> str:
    return f"/conversations/{conversation.id}"
