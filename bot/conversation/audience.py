"""Decide where a question is answered, and so whose rights the answer may use."""

from dataclasses import dataclass

from bot.conversation.platform import Room
from knowledge.access import COLLEAGUE, Audience, Reader


@dataclass(frozen=True)
class Route:
    audience: Audience
    privately: bool = False
    """Asked in a channel, and answered by direct message."""


def route(asker: Reader, room: Room | None) -> Route:
    """`room` is None where only the asker sees the reply."""
    if room is None:
        return Route((asker,))
    only_members = not room.has_unknown_readers and all(each.is_member for each in room.people)
    if only_members and asker >= COLLEAGUE:
        # Any colleague may join later and read the history, so it gets what all of them may read.
        return Route((COLLEAGUE,))
    return Route((asker,), privately=True)
