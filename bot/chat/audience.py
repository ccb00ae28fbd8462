"""Decide who can see a reply, and so whose rights its answer may use.

A reply in a direct message has its asker as its audience. For one in a channel, see `of_room`.
"""

import asyncio

from bot.chat.messages import ChatQuestion, Incoming
from bot.chat.platform import Platform, Room
from bot.people import People, Person, Viewer
from bot.store.replies import SentReply
from knowledge.access import COLLEAGUE, STRANGER, Audience
from knowledge.search.situation import Situation


async def of_room(people: People, asker: Viewer, room: Room, channel: str) -> Audience:
    """The audience of a reply in a channel. A page is used only if each of them may read it."""
    goes_by_those_present = room.is_private and people.goes_by_its_members(channel)
    # Otherwise COLLEAGUE stands for all the company's staff, so only guests need looking up.
    present = [each for each in room.people if goes_by_those_present or not each.is_member]
    readers = [each.reader for each in await asyncio.gather(*map(people.viewer, present))]
    if goes_by_those_present or not asker.is_member:
        readers.append(asker.reader)
    if not goes_by_those_present:  # Any colleague may join later, and read the history.
        readers.append(COLLEAGUE)
    if room.has_unknown_readers:
        readers.append(STRANGER)
    return tuple(dict.fromkeys(readers))


async def of_reply(people: People, platform: Platform, sent: SentReply) -> Audience:
    """Who can see an earlier reply now."""
    asker = await sender(people, platform, sent.message)
    if not sent.in_channel:
        return (asker.reader,)
    return await of_room(people, asker, await platform.room(sent.message), sent.channel)


async def sender(people: People, platform: Platform, message: Incoming) -> Viewer:
    """Whoever sent a message, with their rights."""
    if isinstance(message, ChatQuestion) and message.workflow is not None:
        return Viewer(Person(message.asker), COLLEAGUE)  # The channel alone sets the audience.
    return await people.viewer(await platform.person(message.asker, message))


async def situation(
    people: People, platform: Platform, message: Incoming, asker: Viewer, *, in_channel: bool
) -> Situation:
    """The asker's attributes, as far as those who see the reply may learn of them."""
    profile = await platform.profile(asker.person, message) if asker.person.is_known else None
    return await people.situation(asker.email or message.sender, profile, in_channel=in_channel)


def has_outsiders(audience: Audience) -> bool:
    return not all(reader >= COLLEAGUE for reader in audience)
