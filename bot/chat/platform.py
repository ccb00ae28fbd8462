"""What a conversation needs from a chat platform. Failures are ChatErrors."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from bot.answer import wording
from bot.answer.types import Answer
from bot.attributes import Profile
from bot.chat.messages import Aside, Attachment, Incoming, Notice
from bot.people import Person
from bot.store.replies import SentReply


@dataclass(frozen=True)
class Room:
    """A channel, as far as the platform can say who sees it."""

    people: tuple[Person, ...] = ()
    has_unknown_readers: bool = True
    is_private: bool = False
    is_public: bool = False
    """Any colleague may read it. Where the platform does not say, it is neither."""
    is_unchecked: bool = False
    """Its readers are unknown only because the platform did not answer."""


@dataclass(frozen=True)
class Said:
    """One earlier message of a thread."""

    id: str
    """Sorts in the order of speaking."""
    author: str
    text: str
    by_bot: bool
    by_another_app: bool = False
    """Such as an alert. It is part of the thread, but nobody's turn in the talk."""
    written: str = ""
    """Its text with its links and mentions, which `text` may leave out."""


@dataclass(frozen=True)
class Place:
    """Where the reply to a message goes."""

    message: Incoming
    channel: str
    thread: str

    @property
    def is_elsewhere(self) -> bool:
        return self.channel != self.message.channel

    @property
    def is_aside(self) -> bool:
        """True if only the sender of a command, or the presser of a button, sees the reply."""
        return isinstance(self.message, Aside) and not self.is_elsewhere

    @classmethod
    def at(cls, platform: str, channel: str) -> "Place":
        """A place for a message that answers nothing."""
        return cls(Notice(platform=platform, channel=channel), channel, "")

    @classmethod
    def of(cls, sent: SentReply) -> "Place":
        return cls(sent.message, sent.channel, sent.thread)


@dataclass(frozen=True)
class Button:
    """A press comes back as a `ButtonPress` with this `action` and `value`."""

    label: str
    action: str
    value: str


@dataclass(frozen=True)
class Field:
    """A box to write in. What it holds comes back as the text of a press."""

    label: str
    initial: str = ""


@dataclass(frozen=True)
class Reply:
    """A message that the bot sends, before a platform has given it its own layout."""

    text: str
    """Markdown, whose links have been checked."""
    answer: Answer | None = None
    note: str = ""
    """Small print, in plain text."""
    people: tuple[Person, ...] = ()
    """Mentioned at its start. Nothing else in a reply can notify anyone."""
    question_field: Field | None = None
    """It stands above `field`, and comes back as a press's `typed_question`."""
    field: Field | None = None
    buttons: tuple[Button, ...] = ()
    prompts: tuple[str, ...] = ()
    """Questions to suggest, in a place that shows nothing else."""
    closes: bool = False
    """It takes the place of the message whose button was pressed."""

    @property
    def boxes(self) -> dict[str, Field]:
        """Its fields in their order, by the names under which the adapters get them back."""
        named = {"typed_question": self.question_field, "typed": self.field}
        return {name: each for name, each in named.items() if each}

    @property
    def notes(self) -> list[str]:
        fallbacks = wording.fallbacks(self.answer.degraded) if self.answer else ""
        return [each for each in (fallbacks, self.note) if each]


class Stream(Protocol):
    """A reply that is shown while it is still being written.

    Each call raises StreamStoppedError once the asker has pressed the platform's Stop button.
    """

    id: str

    async def append(self, text: str) -> None:
        """Add text to its end."""

    async def finish(self, rest: str, reply: Reply) -> None:
        """Add the rest of the text, and then the reply's sources and buttons."""

    async def end(self) -> None:
        """Close it with what it shows by now. Only then is it sure to take an edit."""


class Platform(Protocol):
    """All that the bot needs from Slack, Teams or another chat.

    `tests/fakes/chat.py` has a short implementation, in memory.
    """

    name: str
    """As its messages give it."""

    async def person(self, user_id: str, near: Incoming | None = None) -> Person:
        """Who someone is. `near` is a message that says where to look for them.

        This never raises. Whoever cannot be identified is returned as no member.
        """

    async def profile(self, person: Person, near: Incoming) -> Profile:
        """Their attributes, as far as the platform tells. This never raises."""

    async def room(self, message: Incoming) -> Room:
        """Who can see the channel of a message. This never raises."""

    async def said_before(self, message: Incoming) -> list[Said]:
        """As much of the message's thread as can be read, oldest first. Never raises."""

    async def described(self, file: Attachment) -> Attachment:
        """The file with its name, type and address, which an event may leave out."""

    async def download(self, file: Attachment, max_bytes: int) -> bytes:
        """Fetch a question's file, from the platform's own hosts alone. Raise ChatError if not."""

    async def show_work(self, message: Incoming, *, working: bool) -> None:
        """Show or hide the sign that the bot is working on a message. This never raises."""

    async def private_place(self, message: Incoming) -> Place:
        """Where a direct message to the sender of this message goes."""

    async def find(self, name: str) -> list[str]:
        """The ids of the people whom an id, a `user:` or one of the platform's groups names."""

    async def tell(self, user_id: str, reply: Reply) -> tuple[str, str]:
        """Send a direct message that answers nothing. Return its channel and its id."""

    async def post(self, place: Place, reply: Reply) -> str:
        """Send a reply, and return its id. That is empty for an aside which cannot be edited."""

    def can_stream(self, place: Place) -> bool:
        """True if a reply in this place can be shown while it is being written."""

    async def start_stream(self, place: Place, text: str) -> Stream:
        """Post the first words of a reply that will grow."""

    async def replace(self, place: Place, reply_id: str, reply: Reply) -> None:
        """Overwrite a reply, ending its stream if it has one."""

    async def delete(self, place: Place, reply_id: str) -> None:
        """Take a reply away. One that is gone already is no failure."""

    async def find_reply(self, place: Place, others: Collection[str]) -> str | None:
        """The id of a reply that was sent but never confirmed, if it can be read back."""
