"""The kinds of message that pass through the inbox. They are the same on every platform."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

Addressing = Literal["direct", "mention", "follow_up", "overheard", "between_people"]
"""How a question reached the bot. A follow-up (in a thread) and an overheard message (outside one)
do not mention the bot, and may not be meant for it. One between people is surely not: it is read
only after "Ask a person", in case it is an expert's answer."""

SHORTCUT = "shortcut"
"""The action of a press that is "Save as an answer", in the menu of any message."""


class PlatformData(BaseModel):
    """What only a platform's adapter needs to know of a message. Each adapter has a subclass."""

    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)

    @classmethod
    def of(cls, message: "Envelope") -> Self:
        """The message's data as this class, also after it has been through the inbox."""
        return cls.model_validate(message.platform_data.model_dump())


@dataclass(frozen=True, kw_only=True)
class Envelope:
    """What every kind of message has."""

    platform: str
    channel: str
    message_id: str = ""
    """The platform's own."""
    thread: str = ""
    """Messages of one thread are handled in order. Empty outside any thread."""
    asker: str = ""
    """The platform's id of whoever sent it."""
    text: str = ""
    first_asked_at: float | None = None
    """Set when "Dig deeper" puts a question through the inbox a second time."""
    platform_data: PlatformData = field(default_factory=PlatformData)

    @property
    def sender(self) -> str:
        """The asker, as an id that no other platform has."""
        return f"{self.platform}:{self.asker}"

    @property
    def envelope(self) -> dict[str, Any]:
        """The fields that every kind has, for making a message of another kind."""
        return {each.name: getattr(self, each.name) for each in fields(Envelope)}

    @property
    def is_deep(self) -> bool:
        return self.first_asked_at is not None

    @property
    def in_channel(self) -> bool:
        """True if others can see it, and so can see a reply in the same place."""
        return False


@dataclass(frozen=True)
class Attachment:
    """A file that came with a question, and that its platform lets the bot download."""

    name: str
    media_type: str
    url: str
    """It may grant access by itself, so it is a secret."""
    id: str = ""


@dataclass(frozen=True, kw_only=True)
class ChatQuestion(Envelope):
    """Something that a person wrote, which may be a question for the bot."""

    addressing: Addressing
    has_files: bool = False
    files: tuple[Attachment, ...] = ()
    """Those of its files that can be downloaded. They are forgotten once it is answered."""
    workflow: str | None = None
    """The name of the workflow that posted it, if no person did."""

    @property
    def in_channel(self) -> bool:
        return self.addressing != "direct"


@dataclass(frozen=True, kw_only=True)
class Aside(Envelope):
    """A message whose reply only its sender sees."""

    reply_url: str | None = None
    """Where that reply goes, on a platform that gives an address. It is a secret."""


@dataclass(frozen=True, kw_only=True)
class Command(Aside):
    """What someone typed after `/footnote`."""

    is_own_chat: bool = False
    """It was sent in the sender's own chat with the bot, which is no channel."""


@dataclass(frozen=True, kw_only=True)
class ButtonPress(Aside):
    """A press of a button. `text` is what stood in the box beside it."""

    action: str
    value: str
    """The answer's id, and after a space whatever else the action needs."""
    pressed_in: str | None = None
    """The id of the message that has the button, on a platform that says."""
    is_native: bool = False
    """The button is the platform's own, so it has no `value`, and the platform gives thanks."""
    typed_question: str | None = None
    """What stood in the box for the question, if there was one."""

    @property
    def chosen(self) -> ChatQuestion:
        """For a shortcut, the message that it was used on. `value` is its addressing and id."""
        addressing, _, key = self.value.partition(" ")
        envelope = {**self.envelope, "message_id": key}
        return ChatQuestion(
            **envelope, addressing="direct" if addressing == "direct" else "mention"
        )


@dataclass(frozen=True, kw_only=True)
class Notice(Envelope):
    """Something for the bot to say in a channel. Through the inbox, it is said exactly once."""

    @property
    def in_channel(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class Deletion(Envelope):
    """Word that someone has deleted the message with this id."""


@dataclass(frozen=True, kw_only=True)
class Errand(Envelope):
    """A message that a feature has to send. Through the inbox, it is sent exactly once.

    The feature words it only then, and chooses its place. `channel` merely keeps errands in order.
    """

    action: str
    value: str


Incoming = ChatQuestion | Command | ButtonPress | Notice | Deletion | Errand


def is_overheard(message: Incoming) -> bool:
    """True for a message that nobody expects the bot to reply to."""
    unaddressed = ("overheard", "between_people")
    return isinstance(message, ChatQuestion) and message.addressing in unaddressed
