"""The press of a button that belongs to a stored answer."""

from dataclasses import dataclass

from bot.chat.messages import ButtonPress
from bot.chat.platform import Platform, Reply
from bot.people import Viewer
from bot.store.answers import StoredAnswer
from bot.store.replies import SentReply

NOT_YOURS = Reply("That button is not meant for you.")
MAX_TYPED = 3000
"""What a box in Slack holds."""


@dataclass(frozen=True)
class Press:
    """A pressed button, with who pressed it and the answer that it belongs to."""

    platform: Platform
    """Where others are written to."""
    message: ButtonPress
    presser: Viewer
    stored: StoredAnswer
    sent: SentReply
    argument: str
    """What follows the answer's id in the button's value."""

    @property
    def giver(self) -> str:
        return self.presser.email or self.message.sender

    @property
    def typed(self) -> str:
        return self.message.text.strip()[:MAX_TYPED]

    @property
    def is_by_asker(self) -> bool:
        return self.message.sender == self.stored.asker

    async def is_by_a_reader(self) -> bool:
        """True if the presser is the asker, or can see the channel of the reply."""
        if self.is_by_asker or not (self.sent.in_channel and self.presser.person.is_known):
            return self.is_by_asker
        if self.message.channel == self.sent.channel:
            return True
        # A form may have gone to their own chat.
        room = await self.platform.room(self.sent.message)
        return self.message.asker in {each.id for each in room.people}
