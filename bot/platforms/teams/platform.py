"""Teams as a chat platform."""

import asyncio
import math
import re
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import structlog
from microsoft_teams.api import Account, TypingActivityInput
from microsoft_teams.api.activities.message import MessageActivityInput
from microsoft_teams.api.clients.conversation import CreateConversationParams

from bot.attributes import Profile
from bot.chat.messages import Attachment, ButtonPress, Incoming
from bot.chat.platform import Place, Reply, Room, Said
from bot.people import Person
from bot.platforms.ids import TEAMS
from bot.platforms.teams import render, threads
from bot.platforms.teams.activities import conversation_of, is_personal, reply_id
from bot.platforms.teams.api import TeamsApi, TeamsRefusedError
from bot.platforms.teams.people import TeamsPeople
from bot.store import Store, replies
from knowledge.errors import ChatError, StreamStoppedError

log = structlog.get_logger()

_POST_PATIENCE = 60
_BETWEEN_CHUNKS = 1


class Teams:
    """`Platform` for one Microsoft Teams tenant."""

    name = TEAMS

    def __init__(self, api: TeamsApi, store: Store) -> None:
        self.people = TeamsPeople(api, store)
        self._api = api
        self._store = store

    async def person(self, user_id: str, near: Incoming | None = None) -> Person:
        return await self.people.person(user_id, near)

    async def profile(self, person: Person, near: Incoming) -> Profile:
        return await self.people.profile(person, near)

    async def room(self, message: Incoming) -> Room:
        return await self.people.room(message)

    async def said_before(self, message: Incoming) -> list[Said]:
        return await threads.said_before(self._api, self.people, message)

    async def described(self, file: Attachment) -> Attachment:
        return file

    async def download(self, file: Attachment, max_bytes: int) -> bytes:
        return await self._api.download(file.url, max_bytes)

    async def show_work(self, message: Incoming, *, working: bool) -> None:
        """The sign of typing fades by itself."""
        with suppress(ChatError):
            if working:
                conversation = conversation_of(message.channel, message.thread)
                await _send(self._api, conversation, {"type": "typing"}, patience=0)

    async def private_place(self, message: Incoming) -> Place:
        return Place(message, await self._personal_chat(message.asker), "")

    async def find(self, name: str) -> list[str]:
        return await self.people.find(name)

    async def tell(self, user_id: str, reply: Reply) -> tuple[str, str]:
        chat = await self._personal_chat(user_id)
        return chat, await self._post(chat, reply)

    async def post(self, place: Place, reply: Reply) -> str:
        """What only one person in a channel may see goes to their personal chat."""
        message = place.message
        if not place.is_aside:
            return await self._post(conversation_of(place.channel, place.thread), reply)
        if isinstance(message, ButtonPress):
            if message.is_native and not reply.buttons:  # Teams has thanked them.
                return ""
            if reply.closes and message.pressed_in and is_personal(message):
                await self.replace(place, message.pressed_in, reply)
                return ""
        if is_personal(message):
            return await self._post(message.channel, reply)
        return await self._post(await self._personal_chat(message.asker), reply)

    def can_stream(self, place: Place) -> bool:
        """Teams streams only a reply, so not into a chat that the bot has opened."""
        return is_personal(place.message) and not (place.is_elsewhere or place.is_aside)

    async def start_stream(self, place: Place, text: str) -> "TeamsStream":
        stream = TeamsStream(self._api, place.channel, place.message.message_id, self._set_card)
        await stream.append(text)
        return stream

    async def replace(self, place: Place, reply_id: str, reply: Reply) -> None:
        await _edit(self._api, reply_id, render.message(reply))
        await self._set_card(reply_id, reply)

    async def delete(self, place: Place, reply_id: str) -> None:
        await self._set_card(reply_id, Reply(""))
        conversation, _, key = reply_id.partition(" ")
        try:
            await self._api.call(
                "a deletion",
                lambda api: api.conversations.delete_activity(conversation, key),
                _POST_PATIENCE,
            )
        except TeamsRefusedError as error:
            if error.status != 404:
                raise

    async def find_reply(self, place: Place, others: Collection[str]) -> str | None:
        """Always None, since a bot cannot read its own messages back."""
        return None

    async def _post(self, conversation: str, reply: Reply) -> str:
        key = reply_id(conversation, await _send(self._api, conversation, render.message(reply)))
        try:
            await self._set_card(key, reply)
        except ChatError as error:  # The reply has been sent, and to raise would send it again.
            log.warning("a reply's buttons could not be sent", cause=str(error))
        return key

    async def _set_card(self, key: str, reply: Reply) -> None:
        conversation, card = key.partition(" ")[0], render.card(reply)
        old = await self._store.read(replies.card_of, key)
        try:
            if old and card:
                await _edit(self._api, reply_id(conversation, old), card)
            elif old:
                await self._api.call(
                    "a deletion", lambda api: api.conversations.delete_activity(conversation, old)
                )
                await self._store.write(replies.set_card, TEAMS, key, None)
            elif card:
                await self._store.write(
                    replies.set_card, TEAMS, key, await _send(self._api, conversation, card)
                )
        except TeamsRefusedError as error:
            if error.status != 404:
                raise

    async def _personal_chat(self, user_id: str) -> str:
        wanted = CreateConversationParams(
            members=[Account(id=user_id)], tenant_id=self._api.me.tenant
        )
        opened = await self._api.call(
            "a personal chat", lambda api: api.conversations.create(wanted), 30
        )
        return opened.id


@dataclass
class TeamsStream:
    """A Teams message that is still growing. Each update repeats all the text so far."""

    api: TeamsApi
    conversation: str
    question_id: str
    set_card: Callable[[str, Reply], Awaitable[None]]
    id: str = ""
    _text: str = ""
    _shown: str = ""
    _sequence: int = 0
    _sent_at: float = -math.inf

    async def append(self, text: str) -> None:
        self._text += text
        if not (shown := render.settled(self._text)):
            raise ChatError("The answer starts with a table, so it is sent whole.")
        if shown != self._shown:
            self._sequence += 1
            activity = {"type": "typing", "text": shown, "entities": []}
            key = await self._send(activity, "streaming", streamSequence=self._sequence)
            self.id = self.id or reply_id(self.conversation, key)

    async def finish(self, rest: str, reply: Reply) -> None:
        await self._send(render.message(reply), "final")
        await self.set_card(self.id, reply)

    async def end(self) -> None:
        await self._send({"type": "message", "text": self._shown, "entities": []}, "final")

    async def _send(self, activity: dict[str, Any], kind: str, **more: int) -> str:
        if not activity["text"].startswith(
            self._shown
        ):  # As when a line turns out to be a heading.
            raise ChatError("Teams lets no text that was streamed be changed.")
        info = {
            "type": "streaminfo",
            "streamType": kind,
            "streamId": self.id.partition(" ")[2] or None,
        }
        activity["entities"].append(info | more)
        activity["replyToId"] = self.question_id
        await asyncio.sleep(self._sent_at + _BETWEEN_CHUNKS - time.monotonic())
        try:
            key = await _send(self.api, self.conversation, activity, patience=5 if self.id else 0)
        except TeamsRefusedError as error:
            if error.status == 403 and re.search("cancell?ed", error.said, re.I):
                raise StreamStoppedError("The asker has stopped the reply.") from None
            raise
        finally:
            self._sent_at = time.monotonic()
        self._shown = activity["text"]
        return key


async def _send(
    api: TeamsApi, conversation: str, activity: dict[str, Any], patience: float = _POST_PATIENCE
) -> str:
    shape = TypingActivityInput if activity["type"] == "typing" else MessageActivityInput
    checked = shape.model_validate(activity)
    sent = await api.call(
        "a message", lambda sdk: sdk.conversations.create_activity(conversation, checked), patience
    )
    return sent.id


async def _edit(api: TeamsApi, which: str, activity: dict[str, Any]) -> None:
    conversation, _, key = which.partition(" ")
    checked = MessageActivityInput.model_validate({**activity, "id": key})
    await api.call(
        "an edit",
        lambda sdk: sdk.conversations.update_activity(conversation, key, checked),
        _POST_PATIENCE,
    )
