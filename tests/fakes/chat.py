"""A chat platform in memory, for tests that need many conversations and no network."""

import itertools
from dataclasses import dataclass, replace

from bot.admin.commands import dispatch
from bot.chat.context import ReplyContext
from bot.chat.platform import Person, Place, Reply, Room, Said
from bot.chat.responder import Responder
from bot.store import inbox, queue
from bot.store.inbox import Incoming


@dataclass(frozen=True)
class Posted:
    channel: str
    reply: Reply
    is_aside: bool
    """It answers a command or a button, and only its sender saw it."""


class MemoryChat:
    """Each channel has one thread. A person's direct messages are in the channel of their name."""

    name = "memory"

    def __init__(self, app, guests=()):
        self.app, self.guests = app, guests
        self.rooms = {}
        self.posted = {}
        self._said = {}
        self._numbers = itertools.count(1)

    def add_channel(self, channel, *members, is_private=False):
        people = tuple(map(self._person, members))
        self.rooms[channel] = Room(people, False, is_private, is_public=not is_private)

    async def say(self, channel, who, text):
        """Return what the bot posts in reply, wherever it does."""
        key = f"{next(self._numbers):09}"
        kind, thread = ("mention", "0") if channel in self.rooms else ("direct", "")
        replies = await self.receive(Incoming(self.name, channel, key, thread, who, kind, text))
        self._said.setdefault(channel, []).append(Said(key, who, text, by_bot=False))
        return replies

    def overhear(self, channel, who, text):
        self._said.setdefault(channel, []).append(
            Said(f"{next(self._numbers):09}", who, text, False)
        )

    async def command(self, who, text):
        return await self._aside(who, who, "command", text)

    async def press(self, channel, who, action, value, typed=""):
        return await self._aside(channel, who, "press", typed, action=action, value=value)

    async def _aside(self, channel, who, kind, text, **details):
        key = f"{next(self._numbers):09}"
        message = Incoming(self.name, channel, key, key, who, kind, text, details=details)
        return "\n".join(each.reply.text for each in await self.receive(message))

    async def receive(self, message):
        before, catalog = len(self.posted), self.app.catalog
        await catalog.write(inbox.receive, message, 1000)
        while jobs := await catalog.write(queue.claim, [self.name], "the test", 1, 1):
            await Responder(ReplyContext(self.app, self, jobs[0]), dispatch.from_chat).respond()
        return list(self.posted.values())[before:]

    def _person(self, name):
        return Person(name, f"{name}@example.com", name not in self.guests, is_known=True)

    async def person(self, user_id, near=None):
        return self._person(user_id)

    async def room(self, message):
        return self.rooms[message.channel]

    async def said_before(self, message):
        said = self._said.get(message.channel, ())
        return [each for each in said if each.id < message.message_id]

    async def show_work(self, message, *, working):
        pass

    async def private_place(self, message):
        return Place(message, message.asker, "")

    async def find(self, name):
        return [name[5:].partition("@")[0]] if name.startswith("user:") else []

    async def tell(self, user_id, reply):
        return user_id, await self.post(Place.at(self.name, user_id), reply)

    async def post(self, place, reply):
        key = f"r{next(self._numbers)}"
        self.posted[key] = Posted(place.channel, reply, place.is_aside)
        return key

    def can_stream(self, place):
        return False

    async def replace(self, place, reply_id, reply):
        self.posted[reply_id] = replace(self.posted[reply_id], reply=reply)

    async def find_reply(self, place, others):
        return None
