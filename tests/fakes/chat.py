"""`Platform` in memory, for tests of the chat logic that need no network."""

import asyncio
import itertools
import re
from collections import defaultdict, deque
from dataclasses import dataclass, replace

from bot import wiring
from bot.attributes import Profile
from bot.chat.context import ReplyContext
from bot.chat.messages import ButtonPress, ChatQuestion, Command, Deletion
from bot.chat.platform import Place, Reply, Room, Said
from bot.people import Person
from bot.requests import reminders
from bot.store import queue
from bot.teaching.messenger import Messenger
from knowledge.errors import UnconfirmedError


@dataclass
class Posted:
    """One of the bot's messages, as it reads now."""

    channel: str
    reply: Reply
    is_aside: bool
    """It answers a command or a button, and only its sender saw it."""

    @property
    def text(self):
        return self.reply.text

    @property
    def buttons(self):
        return {each.label: each for each in self.reply.buttons}


class MemoryPlatform:
    """Each channel has one thread. A person's direct messages are in the channel of their name."""

    def __init__(self, guests=(), *, streams=False):
        self.guests, self.streams = guests, streams
        self.rooms = {}
        self.posted = {}
        """By id, the bot's messages as they read now."""
        self.files = {}
        """By address, what people have attached."""
        self.profiles = {}
        self.calls = []
        self.faults = defaultdict(deque)
        """By method, what befalls its next calls: an error, an event to await, or "unconfirmed"."""
        self._said = defaultdict(list)
        self._numbers = itertools.count(1)

    def add_channel(self, channel, *members, is_private=False):
        people = tuple(map(self._person, members))
        self.rooms[channel] = Room(people, False, is_private, is_public=not is_private)

    def next_id(self):
        return f"{next(self._numbers):09}"

    def overhear(self, channel, who, text, key=None):
        self._said[channel].append(Said(key or self.next_id(), who, text, by_bot=False))

    def in_channel(self, channel):
        """The messages that everyone there can see."""
        here = (each for each in self.posted.values() if each.channel == channel)
        return [each for each in here if not each.is_aside]

    def _person(self, name):
        return Person(name, f"{name}@example.com", name not in self.guests, is_known=True)

    async def _call(self, method):
        """Return True if the call is to take effect and then fail."""
        self.calls.append(method)
        fault = self.faults[method].popleft() if self.faults[method] else None
        if isinstance(fault, Exception):
            raise fault
        if isinstance(fault, asyncio.Event):
            await fault.wait()
        return fault == "unconfirmed"

    async def person(self, user_id, near=None):
        return self._person(user_id)

    async def profile(self, person, near):
        return self.profiles.get(person.id, Profile())

    async def room(self, message):
        await self._call("room")
        return self.rooms[message.channel]

    async def said_before(self, message):
        return [each for each in self._said[message.channel] if each.id < message.message_id]

    async def described(self, file):
        return file

    async def download(self, file, max_bytes):
        await self._call("download")
        return self.files[file.url]

    async def show_work(self, message, *, working):
        await self._call("show_work")

    async def private_place(self, message):
        return Place(message, message.asker, "")

    async def find(self, name):
        found = re.fullmatch(r"user:(.*)@example\.com", name)
        return [found[1]] if found else []

    async def tell(self, user_id, reply):
        return user_id, await self.post(Place.at("memory", user_id), reply)

    async def post(self, place, reply):
        is_unconfirmed = await self._call("post")
        self.posted[key := f"r{self.next_id()}"] = Posted(place.channel, reply, place.is_aside)
        if is_unconfirmed:
            raise UnconfirmedError("The platform did not answer.")
        return "" if place.is_aside else key

    def can_stream(self, place):
        return self.streams and not place.is_aside

    async def start_stream(self, place, text):
        await self._call("start_stream")
        self.posted[key := f"r{self.next_id()}"] = Posted(place.channel, Reply(text), False)
        return _Stream(self, key)

    async def replace(self, place, reply_id, reply):
        await self._call("replace")
        self.posted[reply_id].reply = reply

    async def delete(self, place, reply_id):
        await self._call("delete")
        self.posted.pop(reply_id, None)

    async def find_reply(self, place, others):
        here = (key for key, each in self.posted.items() if each.channel == place.channel)
        return next((key for key in here if key not in others), None)


@dataclass
class _Stream:
    platform: MemoryPlatform
    id: str

    async def append(self, text):
        await self._write("append", text, Reply(""))

    async def finish(self, rest, reply):
        await self._write("finish", rest, reply)

    async def end(self):
        await self.platform._call("end")

    async def _write(self, method, more, reply):
        await self.platform._call(method)
        posted = self.platform.posted[self.id]
        posted.reply = replace(reply, text=posted.text + more)


class MemoryChat(MemoryPlatform):
    """People's side of it. Each action goes through the inbox and the responder, to its end."""

    name = "memory"

    def __init__(self, app, guests=(), **how):
        super().__init__(guests, **how)
        self.app = app

    def question(self, channel, who, text, **more):
        addressing, thread = ("mention", "0") if channel in self.rooms else ("direct", "")
        given = {"addressing": addressing, "thread": thread, "message_id": self.next_id(), **more}
        return ChatQuestion(platform=self.name, channel=channel, asker=who, text=text, **given)

    async def say(self, channel, who, text, **more):
        """Return what the bot posts in reply, wherever it does."""
        replies = await self.receive(message := self.question(channel, who, text, **more))
        self.overhear(channel, who, text, message.message_id)
        return replies

    async def take_back(self, channel, message_id):
        await self.receive(Deletion(platform=self.name, channel=channel, message_id=message_id))

    async def command(self, who, text, channel=None):
        return await self._aside(Command, channel or who, who, text)

    async def press(self, channel, who, action, value, typed="", **more):
        return await self._aside(
            ButtonPress, channel, who, typed, action=action, value=value, **more
        )

    async def click(self, posted, who, label, typed="", **more):
        """Press a button of a message. Return what the presser alone is shown, if anything."""
        button, before = posted.buttons[label], set(self.posted)
        await self.press(posted.channel, who, button.action, button.value, typed, **more)
        new = (each for key, each in self.posted.items() if key not in before)
        return next((each for each in new if each.is_aside), None)

    async def correct(self):
        await wiring.corrector(self.app).correct({self.name: self})

    async def send_what_is_due(self):
        """Return the reminders and the news that the bot sends by itself."""
        before = set(self.posted)
        await Messenger(wiring.admin_services(self.app), {self.name: self}).send()
        await reminders.send(wiring.admin_services(self.app), {self.name: self})
        await self.work()
        return [each for key, each in self.posted.items() if key not in before]

    async def receive(self, message):
        before = set(self.posted)
        await wiring.worker(self.app).receive(message)
        await self.work()
        return [each for key, each in self.posted.items() if key not in before]

    async def work(self):
        store, responder = self.app.store, wiring.responder(self.app)
        while jobs := await store.write(queue.claim, [self.name], "the test", 1, 1):
            await responder.respond(ReplyContext(store, self, jobs[0]))

    async def _aside(self, kind, channel, who, text, **more):
        key = self.next_id()
        place = {"platform": self.name, "channel": channel, "message_id": key, "thread": key}
        posted = await self.receive(kind(**place, asker=who, text=text, **more))
        return "\n".join(each.text for each in posted if each.is_aside)
